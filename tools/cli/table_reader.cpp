#include "table_reader.hpp"

#include <algorithm>
#include <array>
#include <cstddef>

#include "cells.hpp"
#include "csv.hpp"
#include "csv_layout.hpp"
#include "labelfuse/detail/codes.hpp"
#include "labelfuse/proto/detail/cast.hpp"
#include "labelfuse/proto/detail/read_table.hpp"
#include "text_file.hpp"

namespace labelfuse::cli {
namespace {

using detail::any_column;

std::string with_point(std::string_view number) {
  std::string text(number);
  std::ranges::replace(text, ',', '.');
  return text;
}

// One column's cells. In "1,234" the mark could be for decimals or for thousands. The file's usual
// mark is taken for decimals, and the other only if some cell of the column shows that it is.
class column_reader {
 public:
  column_reader(data_type type, char separator, const table_format& format)
      : type_(type), items_(type), stated_mark_(format.decimal_mark) {
    marks_[separator == ';' ? 1 : 0].is_decimal = true;
  }

  void add(std::string_view cell, std::size_t line) {
    if (type_ == data_type::string) {
      if (notice.empty()) note_odd_text(cell, line);
      items_.push_text(cell);
      return;
    }
    const std::string_view digits = trim(cell);
    const std::size_t at =
        detail::is_float(type_) ? digits.find_first_of(".,") : std::string_view::npos;
    if (at != std::string_view::npos) note_mark(digits, at, line);
    const std::optional<detail::word> number = parse_cell(
        type_, at != std::string_view::npos && digits[at] == ',' ? with_point(digits) : digits);
    if (!number) fail_at(line, {not_a_number(type_, cell), "; correct it, or choose another type"});
    items_.push_word(*number);
  }

  any_column finish() {
    const auto& [point, comma] = marks_;
    if (comma.line != 0 && point.line != 0) {
      fail_at(comma.line, {"a number has a comma, but one on line ", point.line,
                           " has a point; use one decimal mark, and none for thousands"});
    }
    for (const mark& each : marks_) {
      if (each.line == 0 || (stated_mark_.empty() ? each.is_decimal : stated_mark_ == each.name))
        continue;
      fail_at(each.line, {"the ", each.name,
                          " in a number could mark decimals or thousands; give --decimal-mark ",
                          each.name, ", or remove it"});
    }
    return items_.finish();
  }

  std::string notice;  // about the first string that is probably not what was meant

 private:
  struct mark {
    std::string_view name;
    std::size_t line = 0;  // where it is first seen
    bool is_decimal = false;
  };

  void note_odd_text(std::string_view cell, std::size_t line) {
    if (!cell.empty() && trim(cell).size() == cell.size() &&
        cell.find('\0') == std::string_view::npos)
      return;
    notice =
        detail::concat({"line ", line, ": ", detail::quote(cell),
                        " is empty, or has a NUL or spaces at an end; it is taken as written"});
  }

  void note_mark(std::string_view digits, std::size_t at, std::size_t line) {
    mark& seen = marks_[digits[at] == ',' ? 1 : 0];
    if (seen.line == 0) seen.line = line;
    const std::size_t sign = digits.starts_with('-') || digits.starts_with('+') ? 1 : 0;
    const bool may_group =
        digits.size() - at == 4 && at - sign <= 3 && at > sign && digits[sign] != '0';
    seen.is_decimal = seen.is_decimal || !may_group;
  }

  data_type type_;
  detail::any_builder items_;
  std::string_view stated_mark_;
  std::array<mark, 2> marks_{mark{.name = "point"}, mark{.name = "comma"}};
};

struct read_rows {
  any_column keys;
  std::optional<any_column> values;
  std::vector<std::uint32_t> lines;
  std::vector<std::string> notices;
};

read_rows read_word_list(std::string_view text, const table_format& format) {
  std::vector<std::string_view> words = split_lines(text);
  while (!words.empty() && words.back().empty()) words.pop_back();
  read_rows rows;
  column_reader keys(format.key_type, ',', format);
  for (const std::string_view word : words) {
    const std::uint32_t line =
        rows.lines.emplace_back(static_cast<std::uint32_t>(rows.lines.size() + 1));
    keys.add(word, line);
  }
  rows.keys = keys.finish();
  rows.notices = {keys.notice};
  return rows;
}

void check_width(const csv_row& row, const csv_layout& layout) {
  const auto is_filled = [](const std::string& cell) { return !cell.empty(); };
  const bool is_short = row.cells.size() < layout.width;
  if (is_short || std::ranges::any_of(row.cells.subspan(layout.width), is_filled)) {
    fail_at(row.line, {"the row has ", detail::counted(row.cells.size(), "cell"),
                       " but the table has ", detail::counted(layout.width, "column"),
                       is_short ? "; fill it or remove it"
                                : "; put a cell that holds the separator in quotes"});
  }
  if (row.cells[0].starts_with("\uFEFF") && !layout.header.empty() &&
      row.cells[0].substr(3) == layout.header[0]) {
    fail_at(row.line, {"another file starts here, with its header; remove the row"});
  }
  // A table that `export` wrote may really map "key" to "value".
  if (layout.width > 1 && std::ranges::equal(row.cells, layout.header) &&
      layout.header != std::vector<std::string>{"key", "value"}) {
    fail_at(row.line, {"the header is repeated; remove the row"});
  }
}

read_rows read_csv(std::string_view text, const table_format& format) {
  const csv_layout layout = find_layout(text, format);
  column_reader keys(format.key_type, layout.separator, format);
  column_reader values(format.value_type, layout.separator, format);
  read_rows rows;
  for_each_row(text, layout.separator, [&](const csv_row& row) {
    const bool blank = layout.width > 1 && row.cells.size() == 1 && trim(row.cells[0]).empty();
    if (row.line <= layout.header_line || blank || layout.width == 0) return true;
    check_width(row, layout);
    keys.add(row.cells[layout.key], row.line);
    if (layout.value) values.add(row.cells[*layout.value], row.line);
    rows.lines.push_back(static_cast<std::uint32_t>(row.line));
    detail::check_entry_count(rows.lines.size());
    return true;
  });
  rows.keys = keys.finish();
  if (layout.value) rows.values = values.finish();
  rows.notices = {keys.notice, values.notice};
  if (layout.header_is_guessed) {
    rows.notices.push_back(detail::concat({"line ", layout.header_line,
                                           " is taken as the header, and the keys are its column ",
                                           detail::quote(layout.header[layout.key]),
                                           "; if not, give --key with a name, or --no-header"}));
  }
  return rows;
}

any_column row_numbers(std::size_t count, const table_format& format) {
  detail::check_codes<std::int64_t>(format.base, count);
  const any_column numbers = detail::count_from(format.base, count);
  const auto typed = format.value_type == data_type::string
                         ? detail::cast_column(numbers, format.value_type)
                         : detail::recast_exactly(numbers, format.value_type);
  if (!typed) detail::the_codes_do_not_fit_the_value_type(format.base, count);
  return *typed;
}

}  // namespace

table_file read_table_file(std::string_view text, const table_format& format) {
  const any_column fallback = format.fallback ? parse_item(format.value_type,
                                                           detail::is_float(format.value_type)
                                                               ? with_point(*format.fallback)
                                                               : *format.fallback,
                                                           "the default")
                                              : detail::read_fallback({}, format.value_type);
  read_rows rows = format.word_list ? read_word_list(text, format) : read_csv(text, format);
  if (rows.lines.empty())
    detail::fail(errc::invalid_argument,
                 {"the table has no rows; if its one row is data, give --no-header"});
  const any_column values = rows.values ? *rows.values : row_numbers(rows.lines.size(), format);
  const detail::lookup_table table(rows.keys, join(values, fallback), detail::key_rules::version4);
  if (const detail::repeat* clash = table.conflicting_repeat();
      clash != nullptr && format.repeats == on_repeat::reject) {
    fail_at(rows.lines[clash->row],
            {"the key ", rows.keys.show(clash->row), " is repeated with the value ",
             values.show(clash->row), ", but line ", rows.lines[clash->first_row], " gives it ",
             values.show(clash->first_row), "; remove one, or give --on-repeat first or last"});
  }
  std::erase(rows.notices, "");
  return {.table = detail::to_any_encoder(table.without_repeats(format.repeats)),
          .notices = rows.notices};
}

}  // namespace labelfuse::cli
