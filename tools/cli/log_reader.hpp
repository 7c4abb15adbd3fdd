#pragma once

// A CSV file of any length, read a block at a time.

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "csv.hpp"
#include "csv_layout.hpp"
#include "text_file.hpp"

namespace labelfuse::cli {

// Everything throws on what is wrong or ambiguous, and names the line but not the file.
class log_reader {
 public:
  // Reads as far as the header, which is the first row that has one of `names`, if any does.
  log_reader(const std::string& path, const std::string& encoding, const std::string& separators,
             const std::vector<std::string>& names);

  [[nodiscard]] char separator() const { return layout_.separator; }
  [[nodiscard]] const std::vector<std::string>& header() const { return layout_.header; }
  [[nodiscard]] bool has(const std::string& name) const;
  [[nodiscard]] std::size_t place_of(const std::string& name) const;

  // Each row that `take` gets has a cell for every column of the header.
  void read(const std::function<void(const csv_row&)>& take);

 private:
  [[nodiscard]] bool is_data(const csv_row& row) const;

  text_stream text_;
  std::string_view block_;
  csv_layout layout_;
};

}  // namespace labelfuse::cli
