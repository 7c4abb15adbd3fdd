#include "table_reader.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <limits>
#include <utility>

#include "cells.hpp"
#include "csv.hpp"
#include "csv_layout.hpp"
#include "text_file.hpp"
#include "totals.hpp"

namespace labelfuse::cli {
namespace {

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
      if (unguards && cell.starts_with('\'') && needs_guard(cell)) {
        cell.remove_prefix(1);
        if (notice.empty())
          notice = concat({"line ", line,
                           ": dropped the ' that export puts before a formula; --exact keeps it"});
      }
      if (notice.empty()) notice = odd_text_notice(cell, line);
      items_.push_back(cell);
      return;
    }
    const std::string_view digits = trim(cell);
    const std::size_t at = is_real(type_) ? digits.find_first_of(".,") : std::string_view::npos;
    if (at != std::string_view::npos) note_mark(digits, at, line);
    const std::optional<any_value> number = parse_cell(
        type_, at != std::string_view::npos && digits[at] == ',' ? with_point(digits) : digits);
    if (!number) fail_at(line, {not_a_number(type_, cell)}, {"correct it, or choose another type"});
    items_.push_back(*number);
  }

  any_column finish() {
    const auto& [point, comma] = marks_;
    if (comma.line != 0 && point.line != 0) {
      fail_at(comma.line, {"a number has a comma, but one on line ", point.line, " has a point"},
              {"use one decimal mark, and none for thousands"});
    }
    for (const mark& each : marks_) {
      if (each.line == 0 || (stated_mark_.empty() ? each.is_decimal : stated_mark_ == each.name))
        continue;
      fail_at(each.line, {"the ", each.name, " in a number could mark decimals or thousands"},
              {"give --decimal-mark ", each.name, ", or remove it"});
    }
    return items_.finish();
  }

  bool unguards = false;
  std::string notice;  // about the first string that is probably not what was meant

 private:
  struct mark {
    std::string_view name;
    std::size_t line = 0;  // where it is first seen
    bool is_decimal = false;
  };

  void note_mark(std::string_view digits, std::size_t at, std::size_t line) {
    mark& seen = marks_[digits[at] == ',' ? 1 : 0];
    if (seen.line == 0) seen.line = line;
    const std::size_t sign = digits.starts_with('-') || digits.starts_with('+') ? 1 : 0;
    const bool may_group =
        digits.size() - at == 4 && at - sign <= 3 && at > sign && digits[sign] != '0';
    seen.is_decimal = seen.is_decimal || !may_group;
  }

  data_type type_;
  any_column::builder items_;
  std::string_view stated_mark_;
  std::array<mark, 2> marks_{mark{.name = "point"}, mark{.name = "comma"}};
};

struct read_rows {
  any_column keys = any_column::builder(data_type::string).finish();
  std::optional<any_column> values;
  std::vector<std::uint32_t> lines;
  std::vector<std::string> notices;
};

read_rows read_word_list(std::string_view text, const table_format& format) {
  std::vector<std::string_view> words = split_lines(text);
  while (!words.empty() && words.back().empty()) words.pop_back();
  read_rows rows;
  column_reader keys(format.lists_values ? format.value_type : format.key_type, ',', format);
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
  check_row_width(row, layout);
  if (row.cells[0].starts_with("\uFEFF") && !layout.header.empty() &&
      row.cells[0].substr(3) == layout.header[0]) {
    fail_at(row.line, {"another file starts here, with its header"}, {"remove the row"});
  }
  // A table that `export` wrote may really map "key" to "value".
  if (layout.width > 1 && std::ranges::equal(row.cells, layout.header) &&
      layout.header != std::vector<std::string>{"key", "value"}) {
    fail_at(row.line, {"the header is repeated"}, {"remove the row"});
  }
}

std::string ignored_columns(const csv_layout& layout) {
  std::vector<std::string> ignored;
  for (std::size_t at = 0; at < layout.width; ++at) {
    if (at != layout.key && at != layout.value)
      ignored.push_back(layout.header.empty() ? std::to_string(at + 1) : layout.header[at]);
  }
  if (ignored.empty()) return {};
  return concat(
      {ignored.size() == 1 ? "the column " : "the columns ", quote_all(ignored, 5),
       ignored.size() == 1 ? " is" : " are", " ignored",
       layout.value
           ? ""
           : ", and the values are row numbers; to take them from a column, give --value"});
}

bool is_entry(const csv_row& row, const csv_layout& layout) {
  const bool blank = layout.width > 1 && row.cells.size() == 1 && trim(row.cells[0]).empty();
  return row.line > layout.header_line && !blank && layout.width > 0;
}

// The last row has this label. Precondition: no row is too short.
void refuse_totals(std::string_view text, const csv_layout& layout, const std::string& label,
                   std::size_t line) {
  std::vector<column_sum> sums(layout.width);
  for_each_row(text, layout.separator, [&](const csv_row& row) {
    for (std::size_t at = 0; at < sums.size() && is_entry(row, layout); ++at)
      sums[at].add(row.cells[at]);
    return true;
  });
  if (std::ranges::none_of(sums, &column_sum::ends_in_sum)) return;
  fail_at(line, {"the row ", quote(label), " is the sum of those above it"},
          {"remove it, or give --exact if it is an entry"});
}

read_rows read_csv(std::string_view text, const table_format& format) {
  const csv_layout layout = find_layout(text, format);
  column_reader keys(format.lists_values && !layout.value ? format.value_type : format.key_type,
                     layout.separator, format);
  column_reader values(format.value_type, layout.separator, format);
  keys.unguards = values.unguards = !format.exact && !columns_named(layout.header, "key").empty() &&
                                    !columns_named(layout.header, "value").empty();
  read_rows rows;
  std::optional<std::string> label;
  for_each_row(text, layout.separator, [&](const csv_row& row) {
    if (!is_entry(row, layout)) return true;
    check_width(row, layout);
    label = total_label(row.cells);
    keys.add(row.cells[layout.key], row.line);
    if (layout.value) values.add(row.cells[*layout.value], row.line);
    rows.lines.push_back(static_cast<std::uint32_t>(row.line));
    if (rows.lines.size() > max_entries)
      fail(errc::limit_exceeded, {"the table is past the limit of ", max_entries, " entries"},
           {"split it"});
    return true;
  });
  // Whatever `export` wrote must be read whole.
  const bool may_be_export = layout.separator == ',' && layout.header_line == 1 &&
                             layout.header == std::vector<std::string>{"key", "value"};
  if (label && !format.exact && !may_be_export)
    refuse_totals(text, layout, *label, rows.lines.back());
  rows.keys = keys.finish();
  if (layout.value) rows.values = values.finish();
  rows.notices = {keys.notice, values.notice};
  rows.notices.push_back(ignored_columns(layout));
  if (layout.header_is_guessed) {
    rows.notices.push_back(concat(
        {"line ", layout.header_line, " is taken as the header, and the keys are its column ",
         quote(layout.header[layout.key]), "; if not, give --key or --no-header"}));
  }
  return rows;
}

any_column row_numbers(std::size_t count, std::int64_t base, data_type type) {
  if (base > std::numeric_limits<std::int64_t>::max() - static_cast<std::int64_t>(count - 1))
    fail(errc::invalid_argument,
         {counted(count, "code"), " from ", base, " do not fit the value type"},
         {"choose another base"});
  any_column::builder numbers(type == data_type::string ? type : data_type::int64);
  for (std::size_t row = 0; row < count; ++row) {
    const any_value number = base + static_cast<std::int64_t>(row);
    numbers.push_back(type == data_type::string ? number.to_string() : number);
  }
  try {
    return numbers.finish().to(type);
  } catch (const error&) {
    fail(errc::invalid_argument,
         {counted(count, "code"), " from ", base, " do not fit the value type"},
         {"choose a wider type or another base"});
  }
}

// A key may be repeated with the same value.
void refuse_conflicts(const read_rows& rows, const any_column& values) {
  const any_encoder first_rows(rows.keys, row_numbers(values.size(), 0, data_type::int64), -1,
                               on_repeat::keep_first);
  const auto firsts = first_rows.apply(rows.keys).as<std::int64_t>();
  for (std::size_t row = 0; row < values.size(); ++row) {
    const auto first = static_cast<std::size_t>(firsts[row]);
    if (first == row || values[first] == values[row]) continue;
    fail_at(rows.lines[row],
            {"the key ", show(rows.keys[row]), " is repeated with the value ", show(values[row]),
             ", but line ", rows.lines[first], " gives it ", show(values[first])},
            {"remove one, or give --on-repeat first or last"});
  }
}

}  // namespace

any_value parse_fallback(data_type type, std::string_view text) {
  return parse_item(type, is_real(type) ? with_point(text) : text, "the default");
}

any_value usual_fallback(data_type type) {
  if (type == data_type::string) return "_Unused";
  const std::optional<any_value> negative = any_value::parse(type, is_real(type) ? "-0" : "-1");
  return negative ? *negative : parse_fallback(type, "0");
}

table_file read_table_file(std::string_view text, const table_format& format) {
  read_rows rows = format.word_list ? read_word_list(text, format) : read_csv(text, format);
  if (rows.lines.empty())
    fail(errc::invalid_argument, {"the table has no rows"},
         {"if its one row is data, give --no-header"});
  const bool is_numbered = !rows.values;
  if (is_numbered) {
    const data_type usual = format.lists_values ? format.key_type : format.value_type;
    const any_column numbers =
        row_numbers(rows.lines.size(), format.base, format.row_number_type.value_or(usual));
    rows.values = format.lists_values ? std::exchange(rows.keys, numbers) : numbers;
  }
  const any_column values = *rows.values;
  const any_value fallback = format.fallback ? parse_fallback(values.type(), *format.fallback)
                                             : usual_fallback(values.type());
  const bool rejects = format.repeats == on_repeat::reject;
  const any_encoder table(rows.keys, values, fallback,
                          rejects ? on_repeat::keep_first : format.repeats);
  if (rejects && table.size() < values.size()) refuse_conflicts(rows, values);
  std::erase(rows.notices, "");
  return {.table = table, .notices = rows.notices, .is_numbered = is_numbered};
}

}  // namespace labelfuse::cli
