#pragma once

// The index of a static encoder's numbers. Each key is a 64-bit word, and the keys decide which of
// three ways finds its entry:
//
//   counting  7, 8, 9, ...       the entry is the distance from the first key
//   dense     9, 7, 12, ...      that distance, from the least key, picks a slot
//   sparse    any others         a perfect hash picks a slot
//
// For a constexpr encoder the compiler knows the way, and emits only that one.
// Generated headers store this layout: a change needs a new format in generated.hpp.

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "labelfuse/detail/perfect_hash.hpp"
#include "labelfuse/key_traits.hpp"

namespace labelfuse::detail {

// The seed keeps a round number, which has few products, from being its own signature.
LABELFUSE_INLINE constexpr std::uint64_t signature_of(std::uint64_t word, unsigned method) {
  return method == 0 ? word ^ static_seed : hash_word(word, static_seed * method);
}

struct number_plan {
  std::uint64_t least = 0;
  std::uint32_t width = 0;  // from the least key to the greatest; 0 if they are sparse
  bool counting = false;
  unsigned method = 0;  // of the perfect hash
};

// Chooses the way, and fills as much of the builder's arrays as it needs.
// Precondition: the keys are distinct.
template <class Entry, class K>
constexpr number_plan index_numbers(perfect_builder<Entry> builder, const K* keys, entry_t count) {
  if (count == 0) return {.counting = true};
  // Distances from the first key serve signed and unsigned keys alike.
  const std::uint64_t first = key_word(keys[0]);
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
  bool counting = true;
  for (entry_t entry = 0; entry < count; ++entry) {
    const auto distance = static_cast<std::int64_t>(key_word(keys[entry]) - first);
    lowest = distance < lowest ? distance : lowest;
    highest = distance > highest ? distance : highest;
    counting = counting && distance == std::int64_t{entry};
    if (static_cast<std::uint64_t>(highest) - static_cast<std::uint64_t>(lowest) >=
        builder.layout.slots) {
      return {.method = builder.build(count, [keys](entry_t at, unsigned method) {
        return signature_of(key_word(keys[at]), method);
      })};
    }
  }
  const std::uint64_t least = first + static_cast<std::uint64_t>(lowest);
  for (entry_t entry = 0; entry < count && !counting; ++entry)
    builder.entries[key_word(keys[entry]) - least] = static_cast<Entry>(entry);
  return {.least = least,
          .width = static_cast<std::uint32_t>(highest - lowest + 1),
          .counting = counting};
}

// `is_hit ? hit : miss`. Unknown keys come at random, so a number is chosen without a branch.
template <class Result>
LABELFUSE_INLINE constexpr Result hit_or_miss(bool is_hit, Result hit, Result miss) {
  if constexpr ((std::integral<Result> || ieee_float<Result>) &&
                (sizeof(Result) == 4 || sizeof(Result) == 8)) {
    using bits = std::conditional_t<sizeof(Result) == 4, std::uint32_t, std::uint64_t>;
    const auto otherwise = std::bit_cast<bits>(miss);
    return std::bit_cast<Result>(
        otherwise ^ ((otherwise ^ std::bit_cast<bits>(hit)) & (bits{0} - bits{is_hit})));
  } else {
    return is_hit ? hit : miss;
  }
}

// A written table holds the arrays; a generated one views arrays in its header.
template <word_key K, std::size_t N, class Column, class Multipliers, class Entries>
struct static_numbers {
  static constexpr perfect_layout layout{N};

  // `found(entry)` if the key is there, and otherwise `missing`.
  template <class Result, class Found>
  [[nodiscard]] LABELFUSE_INLINE constexpr Result find(K key, const Found& found,
                                                       Result missing) const {
    return find_in<Result>(layout, key, found, missing);
  }

  // A compiled model knows the layout only at run time.
  template <class Result, class Found>
  [[nodiscard]] LABELFUSE_INLINE constexpr Result find_in(const perfect_layout& own, K key,
                                                          const Found& found,
                                                          Result missing) const {
    const std::uint64_t word = key_word(key);
    const std::uint64_t place = word - plan.least;
    if (plan.counting) return place < plan.width ? found(static_cast<std::size_t>(place)) : missing;
    if (plan.width != 0) {
      if (place >= plan.width) return missing;
      const std::size_t entry = entries.data()[place];
      return plan.width == size ? found(entry) : checked<Result>(entry, word, found, missing);
    }
    const std::size_t slot = own.slot_of(signature_of(word, plan.method), multipliers.data());
    return checked<Result>(entries.data()[slot], word, found, missing);
  }

  Column keys;
  Multipliers multipliers{};
  Entries entries{};
  number_plan plan{};
  entry_t size = 0;

 private:
  template <class Result, class Found>
  [[nodiscard]] LABELFUSE_INLINE constexpr Result checked(std::size_t entry, std::uint64_t word,
                                                          const Found& found,
                                                          Result missing) const {
    const bool is_hit = key_word(keys.data()[entry]) == word;
    if constexpr (std::is_scalar_v<Result>) {
      return hit_or_miss<Result>(is_hit, found(entry), missing);
    } else {
      return is_hit ? found(entry) : missing;
    }
  }
};

}  // namespace labelfuse::detail
