#pragma once

// A compiled model is a *flat program*: a list of steps without jumps, which every row goes
// through. A step reads some slots of a block, and writes others. These are its kinds, except for
// trees, which forest.hpp has. `name` and `fields` are for the code that gives the slots their
// numbers and that prints a step.
//
// Generated headers store steps: a change of their meaning needs a new format in compiled.hpp.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "labelfuse/detail/static_storage.hpp"
#include "labelfuse/detail/text_span.hpp"
#include "labelfuse/options.hpp"
#include "labelfuse/predict/block.hpp"
#include "labelfuse/predict/operation.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

// The slots that a step reads. They are those from `first` on, unless `numbers` lists them.
struct slot_list {
  LABELFUSE_INLINE std::size_t operator[](std::size_t at) const {
    return numbers.empty() ? first + at : numbers[at];
  }
  auto fields() { return std::tie(first, count, numbers); }

  std::uint32_t first = 0;
  std::uint32_t count = 0;
  std::span<const std::uint32_t> numbers{};
};

// The slots that a step writes. It reads none of them.
struct slot_range {
  auto fields() { return std::tie(first, count); }

  std::uint32_t first = 0;
  std::uint32_t count = 0;
};

// An item for each result: a constant if there are any, and otherwise a slot.
template <class T>
struct operand {
  auto fields() { return std::tie(slots, constants); }

  slot_list slots{};
  std::span<const T> constants{};
};

// An operation, item by item. Only `where` has conditions, which are integers.
template <class T>
struct map_step {
  static constexpr std::string_view name = "map_step";
  auto fields() { return std::tie(results, left, right, conditions); }

  slot_range results{};
  operand<T> left{};
  operand<T> right{};
  slot_list conditions{};
};

// Each result combines an equal part of the terms, from the first on. Of equal terms, a choice
// takes the first unless `takes_last`.
template <class T>
struct reduce_step {
  static constexpr std::string_view name = "reduce_step";
  auto fields() { return std::tie(results, terms, takes_last); }

  slot_range results{};
  slot_list terms{};
  bool takes_last = false;
};

// Each result is its start plus each term times a weight, added in order. The weights have a line
// for each term.
template <class T>
struct weigh_step {
  static constexpr std::string_view name = "weigh_step";
  auto fields() { return std::tie(results, starts, terms, weights); }

  slot_range results{};
  operand<T> starts{};
  slot_list terms{};
  std::span<const T> weights{};
};

// Each `width` results are the sum of one line from each of some tables, which as many outcomes
// choose. The tables lie one after another in `lines`. With no tables, the results are `lines`.
template <class T>
struct table_step {
  static constexpr std::string_view name = "table_step";
  auto fields() { return std::tie(results, outcomes, width, first_lines, lines); }

  slot_range results{};
  slot_list outcomes{};
  std::uint32_t width = 0;
  std::span<const std::uint32_t> first_lines{};  // of each table
  span_t<T> lines{};
};

// The results are `cold`, but for the few that an outcome changes: those of the outcome k are the
// `positions` and `hot` values from first_changes[k] on.
template <class T>
struct one_hot_step {
  static constexpr std::string_view name = "one_hot_step";
  auto fields() { return std::tie(results, outcomes, cold, first_changes, positions, hot); }

  slot_range results{};
  slot_list outcomes{};  // just one
  std::span<const T> cold{};
  std::span<const std::uint32_t> first_changes{};
  std::span<const std::uint32_t> positions{};
  std::span<const T> hot{};
};

// The index of a static encoder, with a size that is known only at run time.
template <class T>
struct step_index {
  using type = static_numbers<T, 0, span_t<T>, span_t<std::uint64_t>, span_t<entry_t>>;
};
template <>
struct step_index<std::string_view> {
  using type = static_strings<max_entries, text_span, span_t<std::uint64_t>, span_t<entry_t>, true>;
};

// Turns keys into outcomes. A key's entry, or the size if it has none, is its outcome unless
// `outcome_of_entry` gives another. With a first check, the outcome `refused` of the i-th key fails
// the i-th check from there.
template <class T>
struct find_step {
  static constexpr std::string_view name = "find_step";
  auto fields() { return std::tie(results, keys, index, outcome_of_entry, refused, first_check); }

  slot_range results{};
  slot_list keys{};
  typename step_index<T>::type index{};
  std::span<const outcome> outcome_of_entry{};
  outcome refused = 0;
  std::uint32_t first_check = 0;
  perfect_layout layout{index.size};
};

// MurmurHash3 of each key, of whose bytes an integer has the lowest `bytes`.
template <class T>
struct hash_step {
  static constexpr std::string_view name = "hash_step";
  auto fields() { return std::tie(results, keys, seed, bytes, as_mlnet); }

  slot_range results{};
  slot_list keys{};
  std::uint32_t seed = 0;
  std::uint32_t bytes = 0;
  bool as_mlnet = false;  // see hashes.hpp
};

// The probability of each class, from the chance of the first class in each pair: (0, 1), (0, 2)
// and so on. All are doubles. They fill a third of the results, and the rest is room to work in.
struct couple_step {
  static constexpr std::string_view name = "couple_step";
  auto fields() { return std::tie(results, chances); }

  slot_range results{};
  slot_list chances{};
};

// A row fails the i-th check from the first on if its i-th condition is not 0.
struct check_step {
  static constexpr std::string_view name = "check_step";
  auto fields() { return std::tie(conditions, first_check); }

  slot_list conditions{};
  std::uint32_t first_check = 0;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
