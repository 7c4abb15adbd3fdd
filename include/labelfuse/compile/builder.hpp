#pragma once

// Adds steps to a flat program. The lowering describes each number of a row as an *element*: a
// constant, or the slot that will hold it. So rearranging elements costs nothing at run time.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "labelfuse/compile/program.hpp"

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

inline input_item common_origin(std::span<const element> parts) {
  const element* first = nullptr;
  for (const element& part : parts) {
    if (part.is_constant()) continue;
    if (first != nullptr && first->origin != part.origin) return {};
    first = &part;
  }
  return first != nullptr ? first->origin : input_item();
}

// An element-wise step on constants, by the function that its kernel calls.
template <class T, std::size_t... Codes>
word fold_as(op code, word x, word y, std::index_sequence<Codes...> /*all*/) {
  static constexpr std::array<word (*)(T, T), sizeof...(Codes)> all{[](T a, T b) -> word {
    if constexpr (takes<T>(static_cast<op>(Codes)))
      return to_word(compute<static_cast<op>(Codes)>(a, b));
    return 0;
  }...};
  return all[static_cast<std::size_t>(code)](from_word<T>(x), from_word<T>(y));
}

inline word fold(op code, data_type type, const std::array<element, 3>& parts) {
  if (code == op::where) return parts[parts[2].bits != 0 ? 0 : 1].bits;
  return with_storage(type, [&]<class T>(T /*type*/) {
    return fold_as<std::conditional_t<std::is_arithmetic_v<T>, T, word>>(
        code, parts[0].bits, parts[1].bits,
        std::make_index_sequence<static_cast<std::size_t>(op::where)>());
  });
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

  elements new_slots(data_type type, std::size_t count, input_item origin = {}) {
    std::uint32_t& used = slots_used(type);
    limited(1, used + count);
    elements made_slots(count, {.origin = origin});
    for (element& each : made_slots) each.slot = used++;
    return made_slots;
  }

  std::uint32_t new_outcome() { return made.size.outcomes++; }

  owned_step& add_step(op code, data_type type, const step& fields) {
    expect_kernel(code, type);
    return made.steps.emplace_back(
        owned_step{.code = code, .type = storage_of(type), .fields = fields});
  }

  // The same with constants.
  owned_step& add_step(op code, const raw_column& items, const step& fields) {
    owned_step& added = add_step(code, items.type, fields);
    for (const std::string_view each : items.strings) added.push_text(each);
    for (const word each : items.words) added.push_number(items.type, each);
    return added;
  }

  std::uint32_t add_check(input_item origin, std::string reason) {
    made.checks.push_back({.item = origin, .reason = std::move(reason)});
    return narrow(made.checks.size());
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

  // The first of adjacent slots that hold these elements.
  std::uint32_t place(data_type type, std::span<const element> items) {
    const auto is_apart = [](const element& a, const element& b) { return b.slot != a.slot + 1; };
    if (items.empty()) return 0;
    if (!items[0].is_constant() && std::ranges::adjacent_find(items, is_apart) == items.end())
      return items[0].slot;
    const std::uint32_t first = new_slots(type, items.size())[0].slot;
    write(type, items, first);
    return first;
  }

  // Puts the elements into the slots from `to` on.
  void write(data_type type, std::span<const element> items, std::uint32_t to) {
    while (!items.empty()) {
      const bool is_fixed = items[0].is_constant();
      const std::span run(items.begin(),
                          std::ranges::find(items, !is_fixed, &element::is_constant));
      const step fields{.to = to, .count = narrow(run.size())};
      if (is_fixed) {
        add_step(op::fill, column_of(type, run), fields);
      } else {
        owned_step& copy = add_step(op::copy, type, fields);
        for (const element& each : run) copy.indices.push_back(each.slot);
      }
      items = items.subspan(run.size());
      to += fields.count;
    }
  }

  // An element-wise step on one, two or three lists of one length. The third is a condition.
  elements apply(op code, data_type type, std::span<const elements> operands) {
    expect_kernel(code, type);
    elements results(operands[0].size());
    std::vector<std::size_t> left;
    std::array<elements, 3> rest;
    for (std::size_t at = 0; at < results.size(); ++at) {
      std::array<element, 3> parts{};
      for (std::size_t i = 0; i < operands.size(); ++i) parts[i] = operands[i][at];
      if (std::ranges::all_of(parts, &element::is_constant)) {
        results[at].bits = fold(code, type, parts);
        continue;
      }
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

 private:
  static void expect_kernel(op code, data_type type) {
    if (!with_storage(type, [&]<class T>(T /*type*/) { return takes<T>(code); }))
      decline({"it cannot take ", type_name(type)});
  }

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

  std::uint32_t operand_for(owned_step& reader, data_type type, const elements& items) {
    if (items.empty() || type == data_type::string ||
        !std::ranges::all_of(items, &element::is_constant))
      return place(type, items);
    for (const element& each : items) reader.push_number(type, each.bits);
    const std::size_t floats = type == data_type::float32 ? reader.floats.size() : 0;
    const std::size_t doubles = type == data_type::float64 ? reader.doubles.size() : 0;
    const std::size_t end = is_float(type) ? floats + doubles : reader.integers.size();
    return constant_bit + narrow(end - items.size());
  }

  std::vector<std::string_view> texts_;
  std::unordered_map<std::string, word> numbers_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
