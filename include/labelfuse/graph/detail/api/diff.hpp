#pragma once

// Compares the columns of two models.

#include <algorithm>
#include <cstddef>
#include <map>

#include "labelfuse/graph/diff.hpp"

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

// Where each key of `sought` is in `among`, or no_entry.
inline buffer<entry_t> match_keys(const lookup_table& sought, const lookup_table& among) {
  if (sought.keys().type == among.keys().type) return among.finder().locate(sought.keys());
  const auto as_text = [](const raw_column& keys) {
    raw_builder texts(data_type::string);
    for (std::size_t at = 0; at < keys.size(); ++at) texts.push_text(keys.text_at(at));
    return texts.finish();
  };
  return key_finder(as_text(among.keys())).locate(as_text(sought.keys()));
}

inline any_column keys_not_in(const lookup_table& own, const lookup_table& other) {
  const buffer<entry_t> places = match_keys(own, other);
  std::vector<entry_t> entries;
  for (entry_t at = 0; at < places.size(); ++at) {
    if (places[at] == no_entry) entries.push_back(at);
  }
  return to_any_column(own.keys().pick(entries));
}

inline column_diff compare_columns(const column_info& before, const column_info& after) {
  const lookup_table& old_table = table_of(before.table);
  const lookup_table& new_table = table_of(after.table);
  const buffer<entry_t> places = match_keys(new_table, old_table);
  std::vector<entry_t> changed;
  for (entry_t at = 0; at < places.size(); ++at) {
    if (places[at] != no_entry && !same_outcomes(before, places[at], after, at))
      changed.push_back(at);
  }
  return {.column = before.name,
          .before = before,
          .after = after,
          .added = keys_not_in(new_table, old_table),
          .removed = keys_not_in(old_table, new_table),
          .changed = to_any_column(new_table.keys().pick(changed)),
          .unknown_changed = before.unknown != after.unknown ||
                             (before.unknown != on_unknown::error &&
                              !same_outcomes(before, old_table.size(), after, new_table.size())),
          .type_changed = before.table.key_type() != after.table.key_type()};
}

inline column_diff lone_column(const column_info& column, bool is_new) {
  const any_column none = to_any_column(table_of(column.table).keys().first(0));
  return {.column = column.name,
          .before = is_new ? std::nullopt : std::optional(column),
          .after = is_new ? std::optional(column) : std::nullopt,
          .added = is_new ? column.table.keys() : none,
          .removed = is_new ? none : column.table.keys(),
          .changed = none,
          .unknown_changed = true};
}

inline std::vector<column_info> readable_columns(model_view model, std::string_view which) {
  std::vector<column_info> all = labelfuse::columns(model);
  for (const column_info& each : all) {
    if (each.problem.empty()) continue;
    fail(errc::unsupported, {"the column ", quote(each.name), " of the ", which,
                             " model cannot be read: ", each.problem});
  }
  return all;
}

}  // namespace detail::inline LABELFUSE_BUILD

LABELFUSE_FUNCTION std::vector<column_diff> diff(model_view before, model_view after) {
  const std::vector<column_info> old_columns = detail::readable_columns(before, "first");
  const std::vector<column_info> new_columns = detail::readable_columns(after, "second");
  std::map<std::string_view, const column_info*> unmatched;
  for (const column_info& each : new_columns) unmatched[each.name] = &each;
  std::vector<column_diff> all;
  for (const column_info& each : old_columns) {
    const auto match = unmatched.extract(each.name);
    all.push_back(match ? detail::compare_columns(each, *match.mapped())
                        : detail::lone_column(each, /*is_new=*/false));
  }
  for (const column_info& each : new_columns) {
    if (unmatched.contains(each.name)) all.push_back(detail::lone_column(each, /*is_new=*/true));
  }
  return all;
}

}  // namespace labelfuse
