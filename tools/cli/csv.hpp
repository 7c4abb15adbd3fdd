#pragma once

// Rows and cells, through libcsv.

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

struct csv_parser;

namespace labelfuse::cli {

struct csv_row {
  std::size_t line;  // where it starts, from 1
  std::span<const std::string> cells;
  bool is_empty = false;  // it has nothing but separators, if those
};

// Calls `take` for each row that has anything in it, until it returns false. Throws on a stray or
// unclosed quote.
void for_each_row(std::string_view text, char separator,
                  const std::function<bool(const csv_row&)>& take);

// The same for a text that comes in parts, but with the empty rows too. Each part but the last must
// end with a whole line.
class row_reader {
 public:
  row_reader(char separator, std::function<bool(const csv_row&)> take);
  row_reader(const row_reader&) = delete;
  row_reader& operator=(const row_reader&) = delete;
  ~row_reader();

  // Returns false once `take` has.
  bool read(std::string_view text);
  void finish();

 private:
  static void on_cell(void* bytes, std::size_t size, void* self);
  static void on_row(int ending, void* self);
  void add_cell(std::string_view cell, bool is_something);
  std::size_t split_plain_line(std::string_view text);
  std::size_t parse_line(std::string_view text);
  bool end_row();

  char separator_;
  std::function<bool(const csv_row&)> take_;
  std::unique_ptr<csv_parser> parser_;
  std::size_t line_ = 1;
  // The row so far.
  std::size_t start_ = 1;
  std::vector<std::string> cells_;
  std::size_t count_ = 0;
  std::size_t row_bytes_ = 0;
  bool filled_ = false;
  bool complete_ = false;
};

// In quotes if a reader could take part of it for a separator, or drop it.
std::string quoted_cell(const std::string& text);

}  // namespace labelfuse::cli
