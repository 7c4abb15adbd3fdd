#pragma once

// Drafts the steps of a flat program. The lowering describes each number of a row as an *element*:
// a constant, or the slot that will hold it. So rearranging elements costs nothing at run time.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "labelfuse/detail/stored_index.hpp"
#include "labelfuse/dynamic/detail/lookup_table.hpp"
#include "labelfuse/predict/schedule.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

// Gives up on the node that is being lowered.
[[noreturn]] inline void decline(std::initializer_list<piece> reason) {
  fail(errc::unsupported, reason);
}

// The most items that a tensor of one row, or the table of one step, may have.
inline constexpr std::size_t most_items = std::size_t{1} << 26U;

inline std::size_t limited(std::size_t lines, std::size_t width) {
  if (width != 0 && lines > most_items / width)
    decline({"it needs a table or a row past the limit of ", most_items, " items"});
  return lines * width;
}

struct element {
  [[nodiscard]] bool is_constant() const { return slot == none; }

  word bits = 0;  // of a constant; a string's number in `builder::text_of`
  std::uint32_t slot = none;
  input_item origin{};  // the one item that it depends on, for messages
};
using elements = std::vector<element>;

inline bool are_constants(std::span<const element> items) {
  return std::ranges::all_of(items, &element::is_constant);
}

inline input_item common_origin(std::span<const element> parts) {
  const element* first = nullptr;
  for (const element& part : parts) {
    if (part.is_constant()) continue;
    if (first != nullptr && first->origin != part.origin) return {};
    first = &part;
  }
  return first != nullptr ? first->origin : input_item();
}

inline elements elements_in(slot_range range, input_item origin = {}) {
  elements all(range.count, {.origin = origin});
  for (element& each : all) each.slot = range.first++;
  return all;
}

class builder {
 public:
  [[nodiscard]] std::string_view text_of(word number) const {
    return texts_[static_cast<std::size_t>(number)];
  }

  element constant(const raw_column& items, std::size_t at) {
    if (!items.is_text()) return {.bits = items.words[at]};
    const auto [found, is_new] =
        numbers_.try_emplace(std::string(items.strings[at]), texts_.size());
    if (is_new) texts_.push_back(found->first);
    return {.bits = found->second};
  }

  // Precondition: all are constants.
  [[nodiscard]] raw_column column_of(data_type type, std::span<const element> items) const {
    raw_builder all(type);
    for (const element& each : items) {
      if (type == data_type::string) {
        all.push_text(text_of(each.bits));
      } else {
        all.push_word(each.bits);
      }
    }
    return all.finish();
  }

  slot_range new_slots(pool kind, std::size_t count) {
    const std::uint32_t first =
        regions_.empty() ? 0 : regions_.back().slots.first + regions_.back().slots.count;
    limited(1, (first + count) / 4);
    return regions_.emplace_back(kind, slot_range{.first = first, .count = narrow(count)}).slots;
  }
  slot_range new_slots(data_type type, std::size_t count) {
    return new_slots(with_storage(type, []<class T>(T /*type*/) { return pool_of<T>(); }), count);
  }

  template <class Step>
  void add(const Step& step, op code = op::add) {
    made.steps.push_back({step, code});
  }

  // Adds a check for each element, and returns the number of the first.
  std::uint32_t add_checks(std::span<const element> items, const std::string& reason) {
    for (const element& each : items)
      made.checks.push_back({.item = each.origin, .reason = reason});
    return narrow(made.checks.size() - items.size() + 1);
  }

  slot_list list(std::vector<std::uint32_t> slots) {
    return {.count = narrow(slots.size()), .numbers = drafts_.keep(std::move(slots))};
  }

  // The slots of these elements. The constants among them are put into new ones.
  slot_list list(data_type type, std::span<const element> items) {
    elements fixed;
    std::ranges::copy_if(items, std::back_inserter(fixed), &element::is_constant);
    std::uint32_t next =
        fixed.empty() ? 0 : add_table(column_of(type, fixed), fixed.size(), {}, {}).first;
    std::vector<std::uint32_t> slots;
    for (const element& each : items) slots.push_back(each.is_constant() ? next++ : each.slot);
    return list(std::move(slots));
  }

  // See `table_step`.
  slot_range add_table(const raw_column& lines, std::size_t width, slot_list outcomes,
                       std::vector<std::uint32_t> first_lines = {0}) {
    const slot_range results = new_slots(
        lines.type, limited(first_lines.empty() ? 1 : outcomes.count / first_lines.size(), width));
    if (first_lines.size() <= 1) note_values(results, lines);
    with_storage(lines.type, [&]<class T>(T /*type*/) {
      add(table_step<T>{results, outcomes, narrow(width), made.arrays.keep(std::move(first_lines)),
                        made.arrays.keep_items<T>(lines)});
    });
    return results;
  }

  // The outcomes of these keys, which the table's values give. With a reason, a row whose outcome
  // is `unknown` is refused. Precondition: the table's keys are distinct.
  slot_list add_find(std::span<const element> keys, const lookup_table& given, std::size_t unknown,
                     const std::string& reason) {
    const lookup_table table = with_an_entry(given);
    const slot_range results = new_slots(outcome_pool, keys.size());
    std::vector<outcome> outcomes;
    if (first_difference(table.outcomes(), count_from(0, table.size() + 1)) <= table.size()) {
      for (const word each : table.outcomes().words) outcomes.push_back(static_cast<outcome>(each));
    }
    with_storage(table.keys().type, [&]<class T>(T /*type*/) {
      add(find_step<T>{results, list(table.keys().type, keys), index_of<T>(table.keys()),
                       made.arrays.keep(std::move(outcomes)), narrow(unknown),
                       reason.empty() ? 0 : add_checks(keys, reason)});
    });
    return {.first = results.first, .count = results.count};
  }

  // Notes that these slots hold nothing but such values.
  void note_values(slot_range slots, const raw_column& values) {
    if (slots.count > 0) values_[slots.first + slots.count] = {slots.first, values};
  }
  // Null if the slot may hold anything.
  [[nodiscard]] const raw_column* values_in(std::uint32_t slot) const {
    const auto found = values_.upper_bound(slot);
    return found != values_.end() && found->second.first <= slot ? &found->second.second : nullptr;
  }

  template <class T>
  operand<T> operand_of(data_type type, const elements& items) {
    if constexpr (std::is_arithmetic_v<T>) {
      if (are_constants(items))
        return {.constants = made.arrays.keep_items<T>(column_of(type, items))};
    }
    return {.slots = list(type, items)};
  }

  // An operation on one, two or three lists of one length, of which the third is a condition.
  // Precondition: it maps this type.
  elements apply(op code, data_type type, data_type result_type,
                 std::span<const elements> operands) {
    elements results(operands[0].size());
    std::vector<std::size_t> left;
    std::array<elements, 3> rest;
    for (std::size_t at = 0; at < results.size(); ++at) {
      std::array<element, 3> parts{};
      for (std::size_t i = 0; i < operands.size(); ++i) parts[i] = operands[i][at];
      if (code == op::where && parts[2].is_constant()) {
        results[at] = parts[parts[2].bits != 0 ? 0 : 1];
      } else if (are_constants(parts) && code != op::contains) {
        fold(code, type, {&parts[0].bits, 1}, {&parts[1].bits, 1}, {&results[at].bits, 1});
      } else {
        results[at].origin = common_origin(parts);
        left.push_back(at);
        for (std::size_t i = 0; i < operands.size(); ++i) rest[i].push_back(parts[i]);
      }
    }
    if (left.empty()) return results;
    const slot_range slots = new_slots(result_type, left.size());
    with_storage(type, [&]<class T>(T /*type*/) {
      add(map_step<T>{slots, operand_of<T>(type, rest[0]), operand_of<T>(type, rest[1]),
                      list(data_type::int64, rest[2])},
          code);
    });
    for (std::uint32_t slot = slots.first; const std::size_t at : left) results[at].slot = slot++;
    return results;
  }

  // Refuses the rows in which a condition holds.
  void refuse_where(elements conditions, const std::string& reason) {
    std::erase_if(conditions,
                  [](const element& each) { return each.is_constant() && each.bits == 0; });
    if (!conditions.empty())
      add(check_step{list(data_type::int64, conditions), add_checks(conditions, reason)});
  }

  program finish() {
    const scheduler order(made, regions_);
    return std::move(made);
  }

  program made;

 private:
  template <class T>
  typename step_index<T>::type index_of(const raw_column& keys) {
    array_store unless_counting;
    stored_index<T> built(unless_counting.keep_items<T>(keys));
    typename step_index<T>::type index{
        .keys = built.plan.counting ? span_t<T>() : made.arrays.keep_items<T>(keys),
        .multipliers = made.arrays.keep(std::move(built.multipliers)),
        .entries = made.arrays.keep(std::move(built.entries)),
        .size = narrow(keys.size())};
    if constexpr (text<T>) {
      index.method = built.method;
      index.lengths = built.lengths;
    } else {
      index.plan = built.plan;
    }
    return index;
  }

  std::vector<region> regions_;
  std::map<std::uint32_t, std::pair<std::uint32_t, raw_column>> values_;  // by the slots' end
  array_store drafts_;
  std::vector<std::string_view> texts_;
  std::unordered_map<std::string, word> numbers_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
