#include "log_reader.hpp"

#include <algorithm>

#include "cells.hpp"
#include "labelfuse/column_names.hpp"
#include "log_cells.hpp"

namespace labelfuse::cli {

log_reader::log_reader(const std::string& path, const std::string& encoding,
                       const std::string& separators, const std::vector<std::string>& names,
                       first_row top)
    : text_(path, encoding),
      block_(text_.next_lines()),
      layout_(find_header(
          block_, {.separators = separators,
                   .sought_columns = top == first_row::data ? std::vector<std::string>() : names})),
      top_(top) {
  if (layout_.header.empty()) fail(errc::io_error, {"the file is empty"}, {"save it again"});
  if (top == first_row::data) {
    // The empty cells at the row's end count too.
    layout_.width = layout_.header.size();
    layout_.header_line = 0;
    for (std::size_t at = 0; at < layout_.width; ++at) layout_.header[at] = concat({at + 1});
  }
  layout_.header.resize(layout_.width);
}

std::vector<std::size_t> log_reader::places_of(const std::vector<std::string>& names,
                                               const std::string& mend) const {
  std::vector<std::size_t> places;
  for (const std::vector<std::size_t>& named : match_columns(names, layout_.header)) {
    const std::string& name = names[places.size()];
    if (named.empty()) {
      fail_at(layout_.header_line,
              {"there is no column ", quote(name), ", only ", quote_all(layout_.header, 100)},
              {mend});
    }
    if (named.size() > 1) {
      fail_at(layout_.header_line,
              {"columns ", named[0] + 1, " and ", named[1] + 1, " are both named ", quote(name)},
              {"rename one"});
    }
    places.push_back(named[0]);
  }
  return places;
}

void log_reader::expect_width(const std::string& input, std::size_t width) const {
  if (width == layout_.width) return;
  fail_at(layout_.header_line,
          {"the input ", quote(input), " takes ", counted(width, "column"), ", and the file has ",
           layout_.width},
          {"name each with --map, in place of --in-order"});
}

void log_reader::expect_header(const std::vector<any_encoder>& tables) const {
  if (top_ != first_row::unstated) return;
  for (const std::string& cell : layout_.header) {
    const auto knows = [&](const any_encoder& table) {
      return !cell.empty() && table.key_type() == data_type::string && table.contains(cell);
    };
    if (!number_in(cell, data_type::float64, ';') && std::ranges::none_of(tables, knows)) continue;
    fail_at(layout_.header_line, {quote(cell), " could be a value or the name of a column"},
            {"give --no-header if the row is data, or else --header"});
  }
}

std::string log_reader::empty_rows_notice() const {
  if (empty_rows_ == 0) return {};
  return concat({"every value is missing in ", counted(empty_rows_, "empty row"),
                 ", the first in line ", first_empty_line_});
}

bool log_reader::is_data(const csv_row& row) const {
  const bool is_blank = row.is_empty || (row.cells.size() == 1 && trim(row.cells[0]).empty());
  if (row.line <= layout_.header_line || (is_blank && row.cells.size() < layout_.width))
    return false;
  check_row_width(row, layout_);
  // Logs that were joined end to end repeat their header. With one column it could be a value.
  std::string_view first = row.cells[0];
  if (first.starts_with("\uFEFF")) first.remove_prefix(3);
  return layout_.width == 1 || layout_.header_line == 0 || first != layout_.header[0] ||
         !std::equal(layout_.header.begin() + 1, layout_.header.end(), row.cells.begin() + 1);
}

void log_reader::read(const std::function<bool(const csv_row&)>& take) {
  row_reader rows(layout_.separator, [&](const csv_row& row) {
    if (!is_data(row)) return true;
    if (row.is_empty && empty_rows_++ == 0) first_empty_line_ = row.line;
    return take(row);
  });
  for (; !block_.empty(); block_ = text_.next_lines()) {
    if (!rows.read(block_)) return;
  }
  rows.finish();
}

}  // namespace labelfuse::cli
