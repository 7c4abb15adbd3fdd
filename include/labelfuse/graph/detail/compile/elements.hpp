#pragma once

// The lowering runs the graph on descriptions of one row's numbers. Such an *element* is a
// constant, a function of one source's outcome, or a slot. Rearranging elements costs nothing at
// run time, and a step on functions of one source gives another function. Only the rest adds steps
// to the program.
//
// A function lists the outcomes for which it differs from its usual value. So a one-hot column
// takes one item, however many categories there are, and is never built unless it is an output.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <initializer_list>
#include <iterator>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "labelfuse/graph/detail/compile/program.hpp"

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

struct special_case {
  std::uint32_t outcome;
  word value;
};
using special_cases = std::vector<special_case>;  // in the order of their outcomes

// A string's value is its number in `builder::texts`.
struct element {
  [[nodiscard]] bool is_slot() const { return slot != none; }
  [[nodiscard]] bool is_function() const { return cases != nullptr; }
  [[nodiscard]] bool is_constant() const { return !is_slot() && !is_function(); }
  [[nodiscard]] std::span<const special_case> specials() const {
    return is_function() ? *cases : std::span<const special_case>();
  }
  // Precondition: it is not a slot.
  [[nodiscard]] word at(std::uint32_t outcome) const {
    const auto found = std::ranges::lower_bound(specials(), outcome, {}, &special_case::outcome);
    return found != specials().end() && found->outcome == outcome ? found->value : usual;
  }

  word usual = 0;
  const special_cases* cases = nullptr;
  std::uint32_t source = none;  // which is also the slot of its outcome
  std::uint32_t slot = none;
  input_item origin{};  // the one item that it depends on, for messages
};
using elements = std::vector<element>;

inline input_item common_origin(std::span<const element> parts) {
  const element* first = nullptr;
  for (const element& part : parts) {
    if (part.is_constant()) continue;
    if (first != nullptr && first->origin != part.origin) return {};
    first = &part;
  }
  return first != nullptr ? first->origin : input_item();
}

class builder {
 public:
  struct source_facts {
    std::uint32_t outcome_count = 0;
    owned_step* finder = nullptr;          // the find that makes it, if one does
    std::vector<std::uint32_t> refused{};  // the check that each outcome fails, if any does
  };

  word intern(std::string_view text) {
    const auto [found, is_new] = numbers_.try_emplace(std::string(text), texts.size());
    if (is_new) texts.push_back(found->first);
    return found->second;
  }
  [[nodiscard]] std::string_view text_of(word number) const {
    return texts[static_cast<std::size_t>(number)];
  }
  word value_of(const raw_column& items, std::size_t at) {
    return items.is_text() ? intern(items.strings[at]) : items.words[at];
  }

  elements new_slots(data_type type, std::size_t count, input_item origin = {}) {
    std::uint32_t& used = slots_used(type);
    limited(1, used + count);
    elements made_slots(count, {.origin = origin});
    for (element& each : made_slots) each.slot = used++;
    return made_slots;
  }

  // The function that gives a new source's outcome. Its last outcome is the usual one.
  element new_source(std::size_t outcome_count, input_item origin, owned_step* finder = nullptr) {
    sources.push_back({.outcome_count = narrow(outcome_count), .finder = finder});
    special_cases cases;
    for (std::uint32_t outcome = 0; outcome + 1 < outcome_count; ++outcome)
      cases.push_back({.outcome = outcome, .value = outcome});
    return function_like({.source = made.size.outcomes++, .origin = origin},
                         static_cast<word>(outcome_count) - 1, std::move(cases));
  }

  // A function of the same source as `other`, or a constant if no case is special.
  element function_like(element other, word usual, special_cases cases) {
    std::erase_if(cases, [&](const special_case& each) { return each.value == usual; });
    other.usual = usual;
    other.cases = cases.empty() ? nullptr : &cases_.emplace_back(std::move(cases));
    return other;
  }

  // Precondition: `from` is not a slot.
  template <class Change>
  element map(const element& from, const Change& change) {
    special_cases cases(from.specials().begin(), from.specials().end());
    for (special_case& each : cases) each.value = change(each.value);
    return function_like(from, change(from.usual), std::move(cases));
  }

  owned_step& add_step(op code, data_type type, const step& fields) {
    if (kernel_of(code, type).run == nullptr) decline({"it cannot take ", type_name(type)});
    return made.steps.emplace_back(
        owned_step{.code = code, .type = storage_of(type), .fields = fields});
  }

  std::uint32_t add_check(input_item origin, std::string reason) {
    made.checks.push_back({.item = origin, .reason = std::move(reason)});
    return narrow(made.checks.size());
  }

  // Refuses the rows for which a function has this value.
  void refuse_where(const element& function, word bad, const std::string& reason) {
    if (!function.is_function()) {
      if (function.usual == bad) decline({"it refuses every row"});
      return;
    }
    source_facts& facts = sources[function.source];
    const std::uint32_t check = add_check(function.origin, reason);
    facts.refused.resize(facts.outcome_count);
    for (std::uint32_t outcome = 0; outcome < facts.outcome_count; ++outcome) {
      if (facts.refused[outcome] == 0 && function.at(outcome) == bad)
        facts.refused[outcome] = check;
    }
  }

  // Adds the steps for `refuse_where`. Usually only unknown keys fail, which a find sees by itself.
  void add_refusals() {
    for (std::uint32_t source = 0; source < sources.size(); ++source) {
      const source_facts& facts = sources[source];
      const auto first = std::ranges::find_if(facts.refused, [](auto check) { return check != 0; });
      if (first == facts.refused.end()) continue;
      if (facts.finder != nullptr && first + 1 == facts.refused.end()) {
        facts.finder->fields.c = *first;
      } else {
        add_step(op::require, data_type::int64, {.a = source}).indices = facts.refused;
      }
    }
  }

  // The first of adjacent slots that hold these elements.
  std::uint32_t place(data_type type, std::span<const element> items) {
    const auto is_apart = [](const element& a, const element& b) { return b.slot != a.slot + 1; };
    if (items.empty()) return 0;
    if (items[0].is_slot() && std::ranges::adjacent_find(items, is_apart) == items.end())
      return items[0].slot;
    const std::uint32_t first = new_slots(type, items.size())[0].slot;
    for (std::size_t begin = 0, end = 0; begin < items.size(); begin = end) {
      std::uint32_t source = none;
      for (; end < items.size() && items[end].is_slot() == items[begin].is_slot(); ++end) {
        if (!items[end].is_function()) continue;
        if (source != none && source != items[end].source) break;
        source = items[end].source;
      }
      write(type, items.subspan(begin, end - begin), source, first + narrow(begin));
    }
    return first;
  }

  // An element-wise step on one, two or three lists of one length. The third is a condition.
  elements apply(op code, data_type type, const std::vector<const elements*>& operands) {
    const bool is_text = type == data_type::string;
    const kernel folder = kernel_of(code, is_text ? data_type::int64 : type);
    if (kernel_of(code, type).run == nullptr) decline({"it cannot take ", type_name(type)});
    elements results(operands[0]->size());
    std::vector<std::size_t> left;
    std::array<elements, 3> rest;
    for (std::size_t at = 0; at < results.size(); ++at) {
      std::array<element, 3> parts{};
      for (std::size_t i = 0; i < operands.size(); ++i) parts[i] = (*operands[i])[at];
      if (fold(folder, parts, results[at])) continue;
      results[at].origin = common_origin(parts);
      left.push_back(at);
      for (std::size_t i = 0; i < operands.size(); ++i) rest[i].push_back(parts[i]);
    }
    if (left.empty()) return results;
    owned_step next{.code = code, .type = storage_of(type)};
    next.fields = {.to = new_slots(result_type(code, type), left.size())[0].slot,
                   .count = narrow(left.size()),
                   .a = operand_for(next, type, rest[0]),
                   .b = operand_for(next, type, rest[1]),
                   .c = operand_for(next, data_type::int64, rest[2])};
    for (std::uint32_t slot = next.fields.to; const std::size_t at : left)
      results[at].slot = slot++;
    made.steps.push_back(std::move(next));
    return results;
  }

  program made;
  std::vector<source_facts> sources{1};  // the first outcome slot is the row's refusal
  std::vector<std::string_view> texts;

 private:
  static data_type result_type(op code, data_type type) {
    if (code == op::to_float) return data_type::float32;
    if (code == op::to_double) return data_type::float64;
    const bool is_whole = is_comparison(code) || code == op::to_int64 || code == op::to_int32;
    return is_whole ? data_type::int64 : type;
  }

  std::uint32_t& slots_used(data_type type) {
    if (type == data_type::float32) return made.size.floats;
    if (type == data_type::float64) return made.size.doubles;
    return type == data_type::string ? made.size.texts : made.size.integers;
  }

  // Computes the result now, unless that takes a slot or two sources.
  bool fold(const kernel& folder, const std::array<element, 3>& parts, element& result) {
    element like;
    for (const element& part : parts) {
      if (part.is_slot() ||
          (part.is_function() && like.is_function() && part.source != like.source))
        return false;
      if (part.is_function()) like = part;
    }
    const auto evaluate = [&](std::uint32_t outcome) {
      if (folder.fold == nullptr) return parts[parts[2].at(outcome) != 0 ? 0 : 1].at(outcome);
      return folder.fold(parts[0].at(outcome), parts[1].at(outcome));
    };
    special_cases cases;
    for (const element& part : parts) {
      const special_cases earlier = std::exchange(cases, {});
      std::ranges::set_union(earlier, part.specials(), std::back_inserter(cases), {},
                             &special_case::outcome, &special_case::outcome);
    }
    for (special_case& each : cases) each.value = evaluate(each.outcome);
    result = function_like(like, evaluate(none), std::move(cases));
    return true;
  }

  std::uint32_t operand_for(owned_step& reader, data_type type, const elements& items) {
    if (items.empty() || type == data_type::string ||
        !std::ranges::all_of(items, &element::is_constant))
      return place(type, items);
    for (const element& each : items) reader.push_number(type, each.usual);
    const std::size_t floats = type == data_type::float32 ? reader.floats.size() : 0;
    const std::size_t doubles = type == data_type::float64 ? reader.doubles.size() : 0;
    const std::size_t end = is_float(type) ? floats + doubles : reader.integers.size();
    return constant_bit + narrow(end - items.size());
  }

  void push(owned_step& holder, word item) const {
    if (holder.type == data_type::string) {
      holder.push_text(text_of(item));
    } else {
      holder.push_number(holder.type, item);
    }
  }

  // Precondition: all are slots, or else each is a constant or a function of `source`.
  void write(data_type type, std::span<const element> items, std::uint32_t source,
             std::uint32_t to) {
    const step fields{.to = to, .count = narrow(items.size()), .a = source == none ? 0 : source};
    if (items[0].is_slot()) {
      owned_step& copy = add_step(op::copy, type, fields);
      for (const element& each : items) copy.indices.push_back(each.slot);
      return;
    }
    const std::size_t outcomes = source == none ? 1 : sources[source].outcome_count;
    std::size_t specials = 0;
    for (const element& each : items) specials += each.specials().size();
    const bool is_sparse =
        type != data_type::string && items.size() > 8 + (4 * specials / outcomes);
    const bool is_table = source != none && !is_sparse;
    owned_step& lines = add_step(is_table ? op::table : op::fill, type, fields);
    limited(is_table ? outcomes : 1, items.size());
    for (std::uint32_t outcome = 0; outcome < (is_table ? outcomes : 1); ++outcome) {
      for (const element& each : items) push(lines, is_table ? each.at(outcome) : each.usual);
    }
    if (source != none && is_sparse) write_specials(add_step(op::scatter, type, fields), items);
  }

  void write_specials(owned_step& scatter, std::span<const element> items) const {
    std::vector<std::vector<std::uint32_t>> changed(sources[scatter.fields.a].outcome_count);
    for (std::uint32_t at = 0; at < items.size(); ++at) {
      for (const special_case& each : items[at].specials()) changed[each.outcome].push_back(at);
    }
    scatter.fields.b = narrow(changed.size() + 1);
    scatter.indices.resize(scatter.fields.b);
    for (std::uint32_t outcome = 0; outcome < changed.size(); ++outcome) {
      for (const std::uint32_t at : changed[outcome]) {
        scatter.indices.push_back(at);
        push(scatter, items[at].at(outcome));
      }
      scatter.indices[outcome + 1] = narrow(scatter.indices.size()) - scatter.fields.b;
    }
  }

  std::deque<special_cases> cases_;
  std::unordered_map<std::string, word> numbers_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
