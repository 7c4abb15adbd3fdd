#pragma once

// From the text of a CSV file or a word list to a table.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "labelfuse/dynamic/any_encoder.hpp"

namespace labelfuse::cli {

struct table_format {
  bool word_list = false;
  bool no_header = false;
  bool has_header = false;           // without either, the file must show that it has one
  std::string separators = ",;\t|";  // the candidates
  std::string key_column{};          // empty: the first
  std::string value_column{};        // empty: row numbers
  std::string decimal_mark{};        // "point", "comma", or empty
  data_type key_type = data_type::string;
  data_type value_type = data_type::int64;
  std::optional<std::string> fallback{};
  std::int64_t base = 0;
  on_repeat repeats = on_repeat::reject;
  // With no value column named, one that is headed "value" is taken, or else the other of two.
  bool finds_values = false;
  // A file of one column lists the values, and the keys are its row numbers.
  bool lists_values = false;
  // Keep the apostrophes that `export` puts before formulas, under the header key,value, and a
  // last row that looks like totals.
  bool exact = false;
  // Set where the values are few, so that a first row with any other value is the header.
  std::function<bool(const std::string&)> is_value{};
  std::optional<data_type> row_number_type{};  // where it is not the type of their side
  std::vector<std::string> sought_columns{};   // a row that has one of these is the header
};

struct table_file {
  any_encoder table;
  std::vector<std::string> notices;
  bool is_numbered = false;  // the file has one side, and row numbers are the other
};

any_value parse_fallback(data_type type, std::string_view text);
// What ONNX gives for unknown keys if a node does not say, and 0 in a type without a sign.
any_value usual_fallback(data_type type);

// Throws, naming the line, on anything wrong or ambiguous.
table_file read_table_file(std::string_view text, const table_format& format);

}  // namespace labelfuse::cli
