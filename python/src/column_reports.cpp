// Columns, diff and coverage, for labelfuse/_columns.py. Reports go as tuples, in the order of
// their fields there.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cmath>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "column_reader.hpp"
#include "columns.hpp"
#include "labelfuse/column_names.hpp"
#include "labelfuse/graph/text.hpp"

namespace labelfuse::python {
namespace {

const char* unknown_name(on_unknown unknown) {
  if (unknown == on_unknown::error) return "error";
  return unknown == on_unknown::zeros ? "zeros" : "default";
}

nb::tuple column_fields(const column_info& column) {
  return nb::make_tuple(
      to_str(column.name), column.table, column.first_table, to_array(column.imputed),
      unknown_name(column.unknown), column.is_one_hot, to_str(column.node), to_str(column.input),
      column.position, column.note.text, column.problem, missing_fields(column.missing),
      static_cast<std::uint8_t>(column.cast_to.value_or(data_type::unknown)), to_text(column));
}

// Null if the raw value, an array of one item, is unknown. A `cast_to` of 0 is no Cast.
nb::object known_item(const any_encoder& table, std::uint8_t cast_to, nb::handle raw) {
  column_info column{.name = {}, .table = table, .first_table = table, .imputed = table.keys()};
  if (cast_to != 0) column.cast_to = static_cast<data_type>(cast_to);
  const std::optional<any_value> key = known_key(column, to_column(raw)[0]);
  return key ? to_item(*key) : nb::none();
}

std::vector<std::string> names_in(const nb::list& names) {
  std::vector<std::string> all;
  nb::object encoded;
  for (const nb::handle each : names)
    all.emplace_back(bytes_of(each.ptr(), encoded).value_or("\xFF"));
  return all;
}

nb::tuple diff_models(const model_file& before, const model_file& after) {
  const std::vector<column_diff> all = without_gil([&] { return diff(before, after); });
  nb::list rows;
  for (const column_diff& each : all) {
    rows.append(nb::make_tuple(
        to_str(each.column), to_array(each.added), to_array(each.removed), to_array(each.changed),
        each.unknown_changed, each.type_changed, each.before, each.after, each.missing_changed,
        each.input_before, each.input_after, each.is_classes, to_str(each.unread), to_text(each)));
  }
  return nb::make_tuple(rows, to_text(all));
}

template <class Item>
void count_items(coverage_counter& counter, const std::vector<Item>& items,
                 std::span<const std::size_t> missing, std::span<const std::uint64_t> counts,
                 data_type type) {
  any_column::builder present(any_value(Item()).type());
  std::vector<std::uint64_t> present_counts;
  std::uint64_t nulls = 0;
  for (std::size_t at = 0; at < items.size(); ++at) {
    const std::uint64_t count = counts.empty() ? 1 : counts[at];
    bool is_null = !missing.empty() && missing.front() == at;
    if (is_null) missing = missing.subspan(1);
    if constexpr (std::is_floating_point_v<Item>) is_null = is_null || std::isnan(items[at]);
    if (is_null) {
      nulls += count;
      continue;
    }
    present.push_back(items[at]);
    if (!counts.empty()) present_counts.push_back(count);
  }
  counter.add_nulls(nulls);
  // A block holds bools as integers.
  const any_column values = present.finish();
  counter.add(type == data_type::boolean ? values.to(type) : values, present_counts);
}

nb::tuple cover_column(const column_info& column, const std::vector<column_reader>& parts,
                       std::size_t top) {
  coverage_counter counter(column);
  for (const column_reader& part : parts) {
    part.tally([&](const item_block& block, std::span<const std::uint64_t> counts) {
      std::visit(
          [&](const auto& items) {
            count_items(counter, items, block.missing, counts, part.type());
          },
          block.items);
    });
  }
  const column_coverage found = counter.result(top);
  nb::list commonest;
  for (const value_count& each : found.commonest)
    commonest.append(
        nb::make_tuple(each.is_missing ? nb::none() : to_item(each.value), each.count));
  return nb::make_tuple(to_str(found.column), found.rows, found.unknown, found.distinct_unknown,
                        commonest, found.refuses_unknown, to_text(found));
}

}  // namespace

void bind_column_reports(nb::module_& core) {
  const nb::call_guard<nb::gil_scoped_release> no_gil;
  nb::class_<column_info>(core, "Column").def("fields", &column_fields).def("cover", &cover_column);
  core.def("columns", [](const model_file& file) { return columns(file); }, no_gil);
  core.def(
      "coverage_columns", [](const model_file& file) { return coverage_columns(file); }, no_gil);
  core.def(
      "unreadable_columns", [](const model_file& file) { return unreadable_columns(file); },
      no_gil);
  core.def("match_columns", [](const nb::list& wanted, const nb::list& given) {
    return match_columns(names_in(wanted), names_in(given));
  });
  core.def("known_key", &known_item);
  core.def("diff", &diff_models);
}

}  // namespace labelfuse::python
