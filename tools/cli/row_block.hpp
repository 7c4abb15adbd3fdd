#pragma once

// Scores some rows of a CSV file, and writes them as rows of another.

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "csv.hpp"
#include "labelfuse/dynamic.hpp"
#include "labelfuse/graph/compile.hpp"

namespace labelfuse::cli {

// Gives 1 for a key of a table, and 0 for other text.
using text_keys = encoder<std::string, std::uint8_t>;
text_keys text_keys_of(const any_encoder& table);

// What is the same for every row of a file.
struct scoring_plan {
  predictor model;
  std::vector<std::size_t> inputs{};   // those that are needed
  std::vector<std::size_t> outputs{};  // those that are written
  // The file's columns: first those that are kept, and then one for each item of the inputs.
  std::vector<std::size_t> places{};
  std::size_t kept = 0;
  std::vector<std::optional<text_keys>> keys{};  // those of each place, if they are text
  std::vector<std::string> nulls{};              // the words that the user says are missing values
  std::vector<std::string> header{};
  char separator = ',';
};

// The cells of a column that have text which is no key.
struct unknown_text {
  std::size_t rows = 0;
  std::string first;
  std::size_t line = 0;  // of the first
};

struct scored_rows {
  std::string text;
  std::size_t rows = 0;
  std::size_t refused = 0;
  std::string first_refusal;                    // with its line
  std::map<std::size_t, unknown_text> unknown;  // by position in the plan's places
};

// A cell of the result, which a spreadsheet shows as it is.
void append_cell(std::string& out, std::string_view text);

class row_block {
 public:
  // The plan must outlive it.
  explicit row_block(const scoring_plan& plan);

  void add(const csv_row& row);
  [[nodiscard]] bool is_full() const;
  [[nodiscard]] bool is_empty() const { return lines_.empty(); }

  [[nodiscard]] scored_rows score() const;

 private:
  class scorer;

  [[nodiscard]] std::string_view cell(std::size_t row, std::size_t column) const;

  const scoring_plan* plan_;
  std::size_t most_rows_;
  std::string bytes_;
  std::vector<std::size_t> ends_{0};  // of each cell of the plan's places, row after row
  std::vector<std::size_t> lines_;
};

}  // namespace labelfuse::cli
