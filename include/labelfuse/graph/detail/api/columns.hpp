#pragma once

// The public view of a model's columns, and how those of two models differ.

#include <algorithm>
#include <cstddef>
#include <map>

#include "labelfuse/dynamic/detail/wording.hpp"
#include "labelfuse/graph/columns.hpp"
#include "labelfuse/inspect/check/declaration_checks.hpp"
#include "labelfuse/inspect/columns/key_changes.hpp"
#include "labelfuse/inspect/columns/view.hpp"

namespace labelfuse {

namespace detail::inline LABELFUSE_BUILD {

// Numbers of different types are the same if they are equal.
inline bool same_outcome(const raw_column& a, std::size_t in_a, const raw_column& b,
                         std::size_t in_b) {
  if (a.type == b.type) return same_item(a, in_a, b, in_b);
  return !a.is_text() && !b.is_text() && fit_word(a.type, a.words[in_a], b.type) == b.words[in_b];
}

// What an entry becomes, in each table that reads the column.
inline bool same_outcomes(const column_info& a, std::size_t in_a, const column_info& b,
                          std::size_t in_b) {
  const auto same = [&](const any_encoder& left, const any_encoder& right) {
    return same_outcome(table_of(left).outcomes(), in_a, table_of(right).outcomes(), in_b);
  };
  return a.is_one_hot == b.is_one_hot && same(a.table, b.table) &&
         std::ranges::equal(a.internal.other_tables, b.internal.other_tables, same);
}

inline column_diff compare_columns(const column_info& before, const column_info& after) {
  const auto is_same = [&](std::size_t old_entry, std::size_t new_entry) {
    return same_outcomes(before, old_entry, after, new_entry);
  };
  const replace_report keys = key_changes(table_of(before.table), table_of(after.table), is_same);
  const missing_rule& null = before.missing;
  return {.column = before.name,
          .before = before,
          .after = after,
          .added = keys.added,
          .removed = keys.removed,
          .changed = keys.changed,
          .unknown_changed = before.unknown != after.unknown ||
                             (before.unknown != on_unknown::error &&
                              !is_same(before.table.size(), after.table.size())),
          .type_changed = before.table.key_type() != after.table.key_type(),
          .missing_changed = null.kind != after.missing.kind ||
                             (null.kind == on_missing::value && null.value != after.missing.value)};
}

inline column_diff keyless_diff(const std::string& name, const any_column& none) {
  return {
      .column = name, .before = {}, .after = {}, .added = none, .removed = none, .changed = none};
}

inline column_diff lone_column(const column_info& column, bool is_new) {
  column_diff found =
      keyless_diff(column.name, to_any_column(table_of(column.table).keys().first(0)));
  (is_new ? found.after : found.before) = column;
  (is_new ? found.added : found.removed) = column.table.keys();
  found.unknown_changed = true;
  return found;
}

// All that is compared of one model.
struct diff_side {
  diff_side(model_view model, std::string_view which) {
    column_view view(model);
    for (const column_info& each : view.all) {
      if (!each.problem.empty()) {
        fail(errc::unsupported, {"the column ", quote(each.name), " of the ", which,
                                 " model cannot be read: ", each.problem});
      }
      if (each.note.text.empty()) continue;
      fail(errc::unsupported,
           {"in the ", which, " model, ", each.note.text,
            ", so a difference may be the work of fusion, or hidden by it"},
           {"compare the models as they were exported, before optimize"});
    }
    unread = view.unread();
    for (const auto& declared : view.index.main().graph->input()) {
      const tensor_info input = describe_tensor(declared);
      std::string& text = inputs[input.name] = input.type;
      if (input.shape) text += shape_text(*input.shape);
    }
    for (const auto& [output, labels] : classes_by_output(view.index.main())) {
      const raw_column positions = join(count_from(0, labels.size()), one_item(word{-1}));
      classes.push_back(
          column_with(output, to_any_encoder({raw_of(labels), positions, key_rules::version4})));
    }
    columns = std::move(view.all);
  }

  std::vector<column_info> columns;
  std::vector<column_info> unread;
  std::vector<column_info> classes;
  std::map<std::string, std::string> inputs;
};

inline std::vector<column_diff> compare_by_name(const std::vector<column_info>& before,
                                                const std::vector<column_info>& after) {
  std::map<std::string_view, const column_info*> unmatched;
  for (const column_info& each : after) unmatched[each.name] = &each;
  std::vector<column_diff> all;
  for (const column_info& each : before) {
    const auto match = unmatched.extract(each.name);
    all.push_back(match ? compare_columns(each, *match.mapped()) : lone_column(each, false));
  }
  for (const column_info& each : after) {
    if (unmatched.contains(each.name)) all.push_back(lone_column(each, true));
  }
  return all;
}

}  // namespace detail::inline LABELFUSE_BUILD

LABELFUSE_FUNCTION std::vector<column_info> columns(model_view model) {
  return detail::column_view(model).all;
}

LABELFUSE_FUNCTION std::vector<column_info> unreadable_columns(model_view model) {
  return detail::column_view(model).unread();
}

LABELFUSE_FUNCTION std::vector<any_column> class_labels(model_view model) {
  detail::model_index index(model);
  std::vector<any_column> all;
  for (const auto& each : detail::classes_by_output(index.main())) all.push_back(each.second);
  return all;
}

LABELFUSE_FUNCTION column_info find_column(model_view model, std::string_view name) {
  return detail::column_view(model).find(name);
}

LABELFUSE_FUNCTION std::optional<any_value> known_key(const column_info& column,
                                                      const any_value& raw) {
  if (column.table.contains(raw)) return raw;
  if (!column.cast_to) return {};
  // ONNX Runtime reads "07" as 7.
  const std::optional<any_value> number =
      raw.type() == data_type::string ? any_value::parse(*column.cast_to, raw.to_string()) : raw;
  if (!number) return {};
  const auto rounded = detail::cast_column(detail::raw_of(*number), *column.cast_to);
  const auto key = rounded ? detail::cast_column(*rounded, column.table.key_type()) : rounded;
  if (!key) return {};
  const any_value found = detail::to_any_column(*key)[0];
  return column.table.contains(found) ? std::optional(found) : std::nullopt;
}

LABELFUSE_FUNCTION std::vector<column_diff> diff(model_view before, model_view after) {
  detail::diff_side first(before, "first");
  detail::diff_side second(after, "second");
  std::vector<column_diff> all = detail::compare_by_name(first.columns, second.columns);
  std::map<std::string, std::size_t> places;
  for (const column_diff& each : all) places.emplace(each.column, places.size());
  const auto entry_of = [&](const std::string& name) -> column_diff& {
    const auto [place, is_new] = places.emplace(name, all.size());
    if (is_new) all.push_back(detail::keyless_diff(name, std::vector<std::string>()));
    return all[place->second];
  };
  for (const auto& each : second.inputs) first.inputs.try_emplace(each.first);
  for (const auto& [name, declared] : first.inputs) {
    if (declared == second.inputs[name]) continue;
    entry_of(name).input_before = declared;
    entry_of(name).input_after = second.inputs[name];
  }
  for (const auto* side : {&first, &second}) {
    for (const column_info& each : side->unread) entry_of(each.name).unread = each.problem;
  }
  // An export's options change the names of its outputs, so classes go by their order.
  for (std::size_t at = 0; at < (std::min)(first.classes.size(), second.classes.size()); ++at)
    second.classes[at].name = first.classes[at].name;
  for (column_diff& each : detail::compare_by_name(first.classes, second.classes)) {
    each.is_classes = true;
    if (each.differs()) all.push_back(std::move(each));
  }
  return all;
}

}  // namespace labelfuse
