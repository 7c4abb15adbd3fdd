#pragma once

// Gives a table in a model other entries, or another default.

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "labelfuse/graph/detail/fuse/one_hot.hpp"
#include "labelfuse/graph/detail/tables/attaching.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Follows new values through the nodes after a table, and throws if one of those would fail on any.
class value_trial {
 public:
  value_trial(const rule_context& run, const raw_column& values) : run_(&run), values_(values) {}

  // `items` are what the values have become in this tensor.
  void follow(const value& tensor, const raw_column& items) {
    if (!seen_.insert(&tensor).second ||
        seen_.size() > most_readers_examined * most_nodes_looked_past)
      return;
    for (const auto [reader, slot] : tensor.uses) {
      if (reader->op == opcode::opaque) continue;
      check(*reader, slot, items);
      if (const attempt<raw_column> next =
              copies_elements({reader, slot}) ? items : evaluate(*reader, slot, items))
        follow(reader->out(), *next);
    }
  }

 private:
  [[noreturn]] void refuse_value(const node& reader, std::size_t entry,
                                 const std::string& mend) const {
    fail(errc::invalid_argument,
         {describe(*reader.proto), " would fail on the value ", values_.show(entry)}, {mend});
  }

  void check(const node& reader, std::size_t slot, const raw_column& items) const {
    const data_type to = reader.op == opcode::cast ? cast_target(reader) : data_type::unknown;
    if (to != data_type::unknown && to != data_type::string) {
      const std::size_t entry = first_uncastable(items, to);
      if (entry < items.size())
        refuse_value(reader, entry, concat({"give values that can be cast to ", type_name(to)}));
    }
    if (slot == 1 && is_integer(items.type) &&
        is_any_of(reader.op, {opcode::gather, opcode::gather_nd, opcode::extractor}))
      check_indices(reader, items);
    const attempt<lookup_table> categories =
        reader.op == opcode::one_hot && refuses_unknown(reader) ? categories_of(reader) : refusal{};
    const attempt<raw_column> keys =
        categories ? cast_column(items, categories->keys().type) : refusal{};
    if (!keys) return;
    const buffer<entry_t> places = categories->locate(*keys, semantics::runtime);
    const auto entry =
        static_cast<std::size_t>(std::ranges::find(places, no_entry) - places.begin());
    if (entry < places.size())
      refuse_value(reader, entry,
                   concat({"give one of its ", categories->size(), " categories, such as ",
                           categories->keys().show(0)}));
  }

  void check_indices(const node& pick, const raw_column& indices) const {
    const dims shape = pick.in().known.shape.value_or(dims());
    const bool is_extractor = pick.op == opcode::extractor;
    const auto axis =
        to_axis(is_extractor ? -1 : int_attribute(*pick.proto, "axis", 0), shape.size());
    if (!axis || shape[*axis] == open_dim) return;
    for (std::size_t entry = 0; entry < indices.size(); ++entry) {
      const word index = indices.words[entry];
      if (index >= shape[*axis] || index < (is_extractor ? 0 : -shape[*axis]))
        refuse_value(pick, entry, concat({"it takes the indices 0 to ", shape[*axis] - 1}));
    }
  }

  [[nodiscard]] attempt<raw_column> evaluate(const node& reader, std::size_t slot,
                                             const raw_column& items) const {
    attempt<raw_column> results = run_->evaluate_alone(
        reader, slot, items, growth_limit({items, items, key_rules::version4}));
    if (results.why().fails_run)
      fail(errc::invalid_argument,
           {describe(*reader.proto), " would fail on a new value: ", results.why().reason},
           {"give another value"});
    return results;
  }

  const rule_context* run_;
  raw_column values_;
  std::unordered_set<const value*> seen_;
};

inline replace_report compare_tables(const lookup_table& before, const lookup_table& after) {
  const buffer<entry_t> old_entries = before.finder().locate(after.keys());
  std::vector<entry_t> added;
  std::vector<entry_t> changed;
  std::vector<bool> kept(before.size());
  for (entry_t entry = 0; entry < after.size(); ++entry) {
    if (old_entries[entry] == no_entry) {
      added.push_back(entry);
      continue;
    }
    kept[old_entries[entry]] = true;
    if (!same_item(before.outcomes(), old_entries[entry], after.outcomes(), entry))
      changed.push_back(entry);
  }
  std::vector<entry_t> removed;
  for (entry_t entry = 0; entry < before.size(); ++entry) {
    if (!kept[entry]) removed.push_back(entry);
  }
  return {.added = to_any_column(after.keys().pick(added)),
          .removed = to_any_column(before.keys().pick(removed)),
          .changed = to_any_column(after.keys().pick(changed))};
}

inline void replace_one_hot(editor& graph, node& one_hot, const lookup_table& positions) {
  const std::size_t width = category_count(one_hot);
  const auto is_column = [&](word position) {
    return position >= 0 && std::cmp_less(position, width);
  };
  if (positions.fallback().words[0] != -1) {
    fail(errc::invalid_argument,
         {describe(*one_hot.proto), " has no default: an unknown key sets no column"},
         {"leave the default out"});
  }
  const attempt<raw_column> categories = std::ranges::all_of(positions.values().words, is_column)
                                             ? as_categories(positions, width)
                                             : refusal{};
  if (!categories) {
    fail(errc::invalid_argument,
         {describe(*one_hot.proto), " has ", counted(width, "column"),
          ", and its width cannot change, but the table has ", counted(positions.size(), "key"),
          positions.size() == width ? " at other positions" : ""},
         {"give one key for each position from 0 to ", width - 1});
  }
  graph.set_list(one_hot, categories->is_text() ? "cats_strings" : "cats_int64s", *categories);
}

// With `entries` null the entries stay, and with `fallback` empty the default.
inline replace_report replace_entries(model_ref model, std::string_view name,
                                      const lookup_table* entries, const raw_column& fallback,
                                      std::vector<builtin_rule> rules) {
  rule_context run(model, semantics::runtime, {});
  run.rules = std::move(rules);
  node& holder = table_list(run.graph.index).find(name);
  const lookup_table old = table_of(read_any_table(holder));
  const std::string place = describe(*holder.proto);
  const data_type type = old.outcomes().type;
  const raw_column keys =
      entries != nullptr ? fit_side(entries->keys(), old.keys().type, "keys", place) : old.keys();
  const raw_column values =
      entries != nullptr ? fit_side(entries->values(), type, "values", place) : old.values();
  const lookup_table table =
      distinct_table(keys,
                     join(values, fallback.size() > 0 ? fit_side(fallback, type, "default", place)
                                                      : old.fallback()),
                     holder.home->ml_opset);
  if (holder.op == opcode::one_hot) {
    replace_one_hot(run.graph, holder, table);
  } else {
    if (!holder.table)
      fail(errc::unsupported, {place, " cannot be changed: ", holder.table.why().reason});
    // What the table gave before may fail on purpose, as the default of a strict one-hot does.
    const buffer<entry_t> known = key_finder(old.outcomes()).locate(table.outcomes());
    std::vector<entry_t> fresh;
    for (entry_t entry = 0; entry < known.size(); ++entry) {
      if (known[entry] == no_entry || (known[entry] == old.size() && entry < table.size()))
        fresh.push_back(entry);
    }
    const raw_column tried = table.outcomes().pick(fresh);
    if (!fresh.empty()) value_trial(run, tried).follow(holder.out(), tried);
    run.graph.set_table(holder, table);
  }
  run.graph.commit();
  return compare_tables(old, table);
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
