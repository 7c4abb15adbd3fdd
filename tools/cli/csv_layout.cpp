#include "csv_layout.hpp"

#include <algorithm>
#include <map>
#include <span>
#include <tuple>

#include "cells.hpp"
#include "csv.hpp"
#include "labelfuse/column_names.hpp"
#include "log_cells.hpp"
#include "text_file.hpp"

namespace labelfuse::cli {
namespace {

struct sampled_row {
  std::size_t line;
  std::vector<std::string> cells;
};

bool has_several_cells(const sampled_row& row) {
  return std::any_of(row.cells.begin() + 1, row.cells.end(),
                     [](const std::string& cell) { return !cell.empty(); });
}

std::optional<int> column_number(const std::string& name) {
  const std::optional<any_value> number = any_value::parse(data_type::uint16, name);
  return number ? std::optional(number->as<int>()) : std::nullopt;
}

// The top of the file, as one separator divides it.
class reading {
 public:
  reading(std::string_view text, char divider, const table_format& format) : separator(divider) {
    try {
      for_each_row(text, separator, [&](const csv_row& row) {
        if (row.cells.size() == 1 && trim(row.cells[0]).empty() && rows.empty() &&
            !format.no_header)
          return true;
        rows.push_back({.line = row.line, .cells = {row.cells.begin(), row.cells.end()}});
        return rows.size() < 100;
      });
    } catch (const error&) {
      parses = false;  // said with its line when the file is read, if this is the separator
    }
    std::map<std::size_t, std::size_t> rows_of_width;
    for (const sampled_row& row : rows) ++rows_of_width[row.cells.size()];
    std::size_t most = 0;
    for (const auto& [width, count] : rows_of_width) {
      if (count >= most) std::tie(usual_width, most) = std::pair(width, count);
    }
    if (!format.no_header) find_header(format);
  }

  [[nodiscard]] std::size_t width() const { return rows.empty() ? 0 : rows[header].cells.size(); }

  // Greater is likelier.
  [[nodiscard]] auto likelihood() const {
    const bool even =
        parses && std::all_of(rows.begin() + static_cast<std::ptrdiff_t>(header), rows.end(),
                              [&](const sampled_row& row) { return row.cells.size() == width(); });
    const auto line = rows.empty() ? 0 : static_cast<std::ptrdiff_t>(rows[header].line);
    return std::tuple(has_names, width() > 1 && usual_width > 1, even, -line, width() > 1);
  }

  char separator;
  std::vector<sampled_row> rows;
  std::size_t header = 0;
  std::size_t usual_width = 0;
  bool parses = true;
  bool has_names = false;

 private:
  // A title fills only the first cell of its row, or fewer cells than the table has.
  [[nodiscard]] bool is_title(const sampled_row& row) const {
    return row.cells.size() < usual_width || (usual_width > 1 && !has_several_cells(row));
  }

  void find_header(const table_format& format) {
    const auto names_all = [&](const sampled_row& row) {
      bool any = !format.sought_columns.empty() &&
                 std::ranges::any_of(match_columns(format.sought_columns, row.cells),
                                     [](const auto& places) { return !places.empty(); });
      for (const std::string* name : {&format.key_column, &format.value_column}) {
        if (name->empty() || column_number(*name)) continue;
        if (columns_named(row.cells, *name).empty()) return false;
        any = true;
      }
      return any;
    };
    const auto is_table_row = [&](const sampled_row& row) { return !is_title(row); };
    auto found = std::ranges::find_if(
        rows, [&](const sampled_row& row) { return is_table_row(row) && names_all(row); });
    if (found == rows.end()) found = std::ranges::find_if(rows, names_all);
    has_names = found != rows.end();
    if (!has_names) found = std::ranges::find_if(rows, is_table_row);
    header = found != rows.end() ? static_cast<std::size_t>(found - rows.begin()) : 0;
  }
};

std::size_t find_column(const csv_layout& layout, const std::string& name) {
  const std::vector<std::size_t> named = columns_named(layout.header, name);
  if (named.size() == 1) return named[0];
  if (named.size() > 1) {
    fail_at(layout.header_line,
            {"columns ", named[0] + 1, " and ", named[1] + 1, " are both named ", quote(name)},
            {"give its number"});
  }
  const std::optional<int> number = column_number(name);
  if (number && *number >= 1 && std::cmp_less_equal(*number, layout.width))
    return static_cast<std::size_t>(*number - 1);
  if (layout.header_line == 0) {
    fail(errc::not_found, {"there is no column ", quote(name)},
         {"without a header they are 1 to ", layout.width});
  }
  fail_at(layout.header_line, {"there is no column ", quote(name)},
          {"choose from ", quote_all(layout.header)});
}

void find_values(csv_layout& layout, const table_format& format) {
  const std::vector<std::size_t> keys = columns_named(layout.header, "key");
  const std::vector<std::size_t> values = columns_named(layout.header, "value");
  if (format.key_column.empty() && keys.size() == 1) {
    layout.key = keys[0];
    layout.header_is_guessed = false;
  }
  if (layout.width == 2) layout.value = 1 - layout.key;
  if (values.size() == 1 && values[0] != layout.key) layout.value = values[0];
  if (layout.value) return;
  fail_at(std::max<std::size_t>(layout.header_line, 1),
          {"the table has ", layout.width, " columns"},
          {"choose its values with --value",
           layout.header.empty() ? "" : ", from " + quote_all(layout.header)});
}

reading likeliest_reading(std::string_view text, const table_format& format) {
  std::vector<reading> readings;
  for (const char separator : format.separators) readings.emplace_back(text, separator, format);
  const reading& best = *std::ranges::max_element(readings, {}, &reading::likelihood);
  for (const reading& rival : readings) {
    if (&rival == &best || best.width() <= 1 || rival.likelihood() != best.likelihood()) continue;
    fail_at(best.rows[best.header].line,
            {"both ", quote({&best.separator, 1}), " and ", quote({&rival.separator, 1}),
             " could separate the columns"},
            {"give --separator"});
  }
  return best;
}

bool is_number(std::string cell) {
  std::ranges::replace(cell, ',', '.');
  return parse_cell(data_type::float64, cell).has_value();
}

// An empty cell is no such word: pandas writes one above its row numbers.
bool is_missing_word(std::string_view cell) { return !cell.empty() && is_missing_number(cell); }

// Whether the rows show that the top one is no data: it has no number, and it heads a column of
// numbers, or has the word "key" or "value", or a value that the table cannot have.
bool shows_header(const reading& best, const csv_layout& layout, const table_format& format) {
  if (!columns_named(layout.header, "key").empty()) return true;
  if (layout.value && format.is_value && format.is_value(layout.header[*layout.value]))
    return false;
  if (std::ranges::any_of(layout.header, is_number)) return false;
  const auto below = std::span(best.rows).subspan(best.header + 1);
  for (std::size_t at = 0; at < layout.width; ++at) {
    const auto numbers = std::ranges::count_if(below, [&](const sampled_row& row) {
      return at < row.cells.size() && is_number(row.cells[at]);
    });
    // Above numbers, a word such as NA may be a value that is missing.
    if (std::cmp_greater(2 * numbers, below.size())) return !is_missing_word(layout.header[at]);
  }
  return (layout.value && format.is_value) || !columns_named(layout.header, "value").empty();
}

csv_layout layout_of(const reading& best, const table_format& format) {
  csv_layout layout;
  layout.separator = best.separator;
  if (best.rows.empty()) return layout;
  const sampled_row& top = best.rows[best.header];
  layout.width = top.cells.size();
  if (format.no_header) return layout;
  layout.header_line = top.line;
  layout.header = top.cells;
  while (layout.width > 1 && layout.header[layout.width - 1].empty()) --layout.width;
  if (top.cells[0].find('\0') != std::string::npos)
    fail_at(top.line, {"the header has a NUL"}, {"give the file's --encoding, such as UTF-16LE"});
  return layout;
}

}  // namespace

std::vector<std::size_t> columns_named(const std::vector<std::string>& header,
                                       const std::string& name) {
  return match_columns({&name, 1}, header)[0];
}

void check_row_width(const csv_row& row, const csv_layout& layout) {
  const auto is_filled = [](const std::string& cell) { return !cell.empty(); };
  const bool is_short = row.cells.size() < layout.width;
  if (is_short || std::ranges::any_of(row.cells.subspan(layout.width), is_filled)) {
    fail_at(row.line,
            {"the row has ", counted(row.cells.size(), "cell"), " but the table has ",
             counted(layout.width, "column")},
            {is_short ? "fill it or remove it" : "put a cell that holds the separator in quotes"});
  }
}

csv_layout find_header(std::string_view text, const table_format& format) {
  return layout_of(likeliest_reading(text, format), format);
}

csv_layout find_layout(std::string_view text, const table_format& format) {
  const reading best = likeliest_reading(text, format);
  csv_layout layout = layout_of(best, format);
  if (best.rows.empty()) return layout;
  const sampled_row& top = best.rows[best.header];
  if (!format.no_header) {
    // Without a name to go by, a skipped row of several cells may be a header over rows that are
    // too long.
    for (std::size_t at = 0; !best.has_names && at < best.header; ++at) {
      const sampled_row& skipped = best.rows[at];
      if (has_several_cells(skipped)) {
        fail_at(skipped.line,
                {"the row is shorter than those below it, so it could be a title or the header"},
                {""
                 "name a column with --key, or put cells that hold the separator in quotes"});
      }
    }
    layout.header_is_guessed = !best.has_names && !format.has_header;
    const bool set_apart =
        best.rows.size() > best.header + 1 && best.rows[best.header + 1].line > top.line + 1;
    if (!best.has_names && layout.width == 1 && set_apart) {
      fail_at(top.line, {quote(top.cells[0]), " could be a title or the header"},
              {"name the column with --key"});
    }
  }
  if (!format.key_column.empty()) layout.key = find_column(layout, format.key_column);
  if (!format.value_column.empty()) {
    layout.value = find_column(layout, format.value_column);
  } else if (format.finds_values && layout.width > 1) {
    find_values(layout, format);
  }
  if (layout.header_is_guessed && !shows_header(best, layout, format)) {
    fail_at(top.line, {quote(top.cells[layout.key]), " could be a key or the name of a column"},
            {"give --no-header if the row is data, or else --header"});
  }
  if (!layout.value && format.key_column.empty() &&
      !columns_named(layout.header, "value").empty() && layout.width > 1) {
    fail_at(top.line, {"row numbers would take the place of the column \"value\""},
            {"give --value and --value-type, or for row numbers name the keys with --key"});
  }
  return layout;
}

}  // namespace labelfuse::cli
