#pragma once

// Scores some rows of a CSV file, and writes them as rows of another.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "csv.hpp"
#include "labelfuse/dynamic.hpp"
#include "labelfuse/graph/compile.hpp"

namespace labelfuse::cli {

// What is the same for every row of a file.
struct scoring_plan {
  predictor model;
  std::vector<std::size_t> inputs{};   // those that are needed
  std::vector<std::size_t> outputs{};  // those that are written
  // The file's columns: first those that are kept, and then one for each item of the inputs.
  std::vector<std::size_t> places{};
  std::size_t kept = 0;
  std::vector<std::optional<any_encoder>> tables{};  // that of each place, if its keys are text
  std::vector<std::string> nulls{};  // the words that the user says are missing values
  std::vector<std::string> header{};
  char separator = ',';
};

struct scored_rows {
  std::string text;
  std::size_t rows = 0;
  std::size_t refused = 0;
  std::string first_refusal;  // with its line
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
  // A sentence for each column of text that has values which are no keys.
  [[nodiscard]] std::vector<std::string> unknown_values() const;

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
