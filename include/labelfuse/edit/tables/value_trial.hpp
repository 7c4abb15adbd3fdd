#pragma once

// What the nodes after a table would do with values that are new to it.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <unordered_set>
#include <vector>

#include "labelfuse/optimize/one_hot.hpp"
#include "labelfuse/optimize/rule.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Follows new values through the nodes after a table, and throws if one of those would fail on any.
class value_trial {
 public:
  value_trial(const rule_context& run, const raw_column& values)
      : run_(&run), values_(values), is_category_(values.size()) {}

  // A node that takes the first value as an index, with no other table on the way.
  struct indexed_pick {
    node* reader;
    word index;
  };

  // `items` are what the values have become in this tensor.
  void follow(const value& tensor, const raw_column& items, bool is_past_table = false) {
    if (!seen_.insert(&tensor).second ||
        seen_.size() > most_readers_examined * most_nodes_looked_past)
      return;
    if (!throws && !is_past_table && twin == 0) {
      const buffer<entry_t> same = key_finder(items.at(0)).locate(items);
      twin = static_cast<std::size_t>(std::find(same.begin() + 1, same.end(), 0U) - same.begin()) %
             items.size();
    }
    for (const auto [reader, slot] : tensor.uses) {
      if (reader->op == opcode::opaque) continue;
      if (throws) check(*reader, slot, items);
      if (takes_indices(*reader, slot, items) && !is_past_table)
        picks.push_back({.reader = reader, .index = items.words[0]});
      if (const attempt<raw_column> next =
              copies_elements({reader, slot}) ? items : evaluate(*reader, slot, items))
        follow(reader->out(), *next, is_past_table || reader->is(family::lookup));
    }
  }

  // After `follow`, describes the first value that reaches one-hots and is a category of none;
  // empty if there is no such value. The table's `fallback` is meant to be none.
  [[nodiscard]] std::string describe_zeros(const raw_column& fallback) const {
    for (std::size_t entry = 0; one_hot_ != nullptr && entry < values_.size(); ++entry) {
      if (!is_category_[entry] && !same_item(values_, entry, fallback, 0))
        return concat(
            {"the value ", values_.show(entry), " sets no column of ", describe(*one_hot_->proto)});
    }
    return {};
  }

  // How many positions a Gather or its like chooses from; `open_dim` if that is not known.
  static std::int64_t extent_of(const node& pick) {
    const dims shape = pick.in().known.shape.value_or(dims());
    const auto axis = to_axis(
        pick.op == opcode::extractor ? -1 : int_attribute(*pick.proto, "axis", 0), shape.size());
    return axis ? shape[*axis] : open_dim;
  }

  bool throws = true;
  std::vector<indexed_pick> picks;
  std::size_t twin = 0;  // a later value that becomes the same as the first before any table

 private:
  static bool takes_indices(const node& reader, std::size_t slot, const raw_column& items) {
    return slot == 1 && is_integer(items.type) &&
           is_any_of(reader.op, {opcode::gather, opcode::gather_nd, opcode::extractor});
  }

  [[noreturn]] void refuse_value(const node& reader, std::size_t entry,
                                 const std::string& mend) const {
    fail(errc::invalid_argument,
         {describe(*reader.proto), " would fail on the value ", values_.show(entry)}, {mend});
  }

  void check(const node& reader, std::size_t slot, const raw_column& items) {
    const data_type to = reader.op == opcode::cast ? cast_target(reader) : data_type::unknown;
    if (to != data_type::unknown && to != data_type::string) {
      const std::size_t entry = first_uncastable(items, to);
      if (entry < items.size())
        refuse_value(reader, entry, concat({"give values that can be cast to ", type_name(to)}));
    }
    if (takes_indices(reader, slot, items)) check_indices(reader, items);
    if (reader.op == opcode::one_hot) check_categories(reader, items);
  }

  void check_categories(const node& reader, const raw_column& items) {
    const attempt<lookup_table> categories = categories_of(reader);
    const attempt<raw_column> keys =
        categories ? cast_column(items, categories->keys().type) : refusal{};
    if (!keys) return;
    const buffer<entry_t> places = categories->locate(*keys, semantics::runtime);
    one_hot_ = &reader;
    for (std::size_t at = 0; at < std::min(places.size(), is_category_.size()); ++at)
      is_category_[at] = is_category_[at] || places[at] != no_entry;
    const auto entry =
        static_cast<std::size_t>(std::ranges::find(places, no_entry) - places.begin());
    if (entry < places.size() && refuses_unknown(reader))
      refuse_value(reader, entry,
                   concat({"give one of its ", categories->size(), " categories, such as ",
                           categories->keys().show(0)}));
  }

  void check_indices(const node& pick, const raw_column& indices) const {
    const bool is_extractor = pick.op == opcode::extractor;
    const std::int64_t extent = extent_of(pick);
    if (extent == open_dim) return;
    for (std::size_t entry = 0; entry < indices.size(); ++entry) {
      const word index = indices.words[entry];
      if (index >= extent || index < (is_extractor ? 0 : -extent))
        refuse_value(pick, entry, concat({"it takes the indices 0 to ", extent - 1}));
    }
  }

  [[nodiscard]] attempt<raw_column> evaluate(const node& reader, std::size_t slot,
                                             const raw_column& items) const {
    attempt<raw_column> results = run_->evaluate_alone(
        reader, slot, items, growth_limit({items, items, key_rules::version4}));
    if (throws && results.why().fails_run)
      fail(errc::invalid_argument,
           {describe(*reader.proto), " would fail on a new value: ", results.why().reason},
           {"give another value"});
    return results;
  }

  const rule_context* run_;
  raw_column values_;
  std::vector<bool> is_category_;  // for each value, in any of the one-hots that it reaches
  const node* one_hot_ = nullptr;  // the last of those
  std::unordered_set<const value*> seen_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
