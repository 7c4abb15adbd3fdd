#include "log_reader.hpp"

#include <algorithm>

#include "cells.hpp"

namespace labelfuse::cli {

log_reader::log_reader(const std::string& path, const std::string& encoding,
                       const std::string& separators, const std::vector<std::string>& names)
    : text_(path, encoding),
      block_(text_.next_lines()),
      layout_(find_header(block_, {.separators = separators, .sought_columns = names})) {
  if (layout_.header.empty()) fail(errc::io_error, {"the file is empty"}, {"save it again"});
  layout_.header.resize(layout_.width);
}

bool log_reader::has(const std::string& name) const {
  return !columns_named(layout_.header, name).empty();
}

std::size_t log_reader::place_of(const std::string& name) const {
  const std::vector<std::size_t> named = columns_named(layout_.header, name);
  if (named.empty()) {
    fail_at(layout_.header_line,
            {"there is no column ", quote(name), ", only ", quote_all(layout_.header, 100)},
            {"give its name there with --map, or choose other columns with --column"});
  }
  if (named.size() > 1) {
    fail_at(layout_.header_line,
            {"columns ", named[0] + 1, " and ", named[1] + 1, " are both named ", quote(name)},
            {"rename one"});
  }
  return named[0];
}

bool log_reader::is_data(const csv_row& row) const {
  const bool blank = layout_.width > 1 && row.cells.size() == 1 && trim(row.cells[0]).empty();
  if (row.line <= layout_.header_line || blank) return false;
  check_row_width(row, layout_);
  // Logs that were joined end to end repeat their header. With one column it could be a value.
  std::string_view first = row.cells[0];
  if (first.starts_with("\uFEFF")) first.remove_prefix(3);
  return layout_.width == 1 || first != layout_.header[0] ||
         !std::equal(layout_.header.begin() + 1, layout_.header.end(), row.cells.begin() + 1);
}

void log_reader::read(const std::function<void(const csv_row&)>& take) {
  row_reader rows(layout_.separator, [&](const csv_row& row) {
    if (is_data(row)) take(row);
    return true;
  });
  for (; !block_.empty(); block_ = text_.next_lines()) rows.read(block_);
  rows.finish();
}

}  // namespace labelfuse::cli
