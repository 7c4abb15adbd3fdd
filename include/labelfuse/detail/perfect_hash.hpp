#pragma once

// The index of a static encoder's strings and sparse numbers: a perfect hash, which gives each key
// a slot of its own. A key's signature is a word that is made from it, for a string usually from
// its two ends alone. The signature picks a group of keys, and each group has a multiplier that was
// found by trial. The product of the two picks a slot, which names the one entry that can match.
//
// Generated headers store this layout: a change needs a new format in generated.hpp.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "labelfuse/detail/hash.hpp"
#include "labelfuse/detail/slots.hpp"

namespace labelfuse::detail {

// Method 0 takes the length and four bytes from each end. Where those do not tell the keys apart,
// a later method hashes them whole.
LABELFUSE_INLINE constexpr std::uint64_t signature_of(std::string_view key, unsigned method) {
  const std::size_t size = key.size();
  if (method != 0) return hash_bytes(key.data(), size, static_seed * method) | 1U;
  return load_ends(key.data(), size) + (std::uint64_t{size} * 8) + 1;
}

// A string's ends and two words from its middle cover every byte up to this length, so comparing
// needs no call and no branch on the length.
inline constexpr std::size_t longest_covered_string = 24;

// A string of under 8 bytes is too short to load a word from, so its middle is read from these
// zeros. They are not const, or the compiler would turn the choice between them and the string into
// a branch.
inline std::array<char, 24> no_middle{};

// Bounds on the lengths of a table's keys. For a constexpr encoder they are constants, so the
// compiler drops the comparisons that its keys do not need.
struct key_lengths {
  std::size_t shortest = 0;
  std::size_t longest = ~std::size_t{0};
};

template <class Keys>
constexpr key_lengths lengths_of(const Keys& keys, entry_t count) {
  key_lengths lengths{.shortest = count == 0 ? 0 : keys[0].size(), .longest = 0};
  for (entry_t entry = 0; entry < count; ++entry) {
    const std::size_t size = keys[entry].size();
    // NOLINTBEGIN(*-use-std-min-max): a call costs steps of the compiler's budget for each key
    if (size < lengths.shortest) lengths.shortest = size;
    if (size > lengths.longest) lengths.longest = size;
    // NOLINTEND(*-use-std-min-max)
  }
  return lengths;
}

// `known == key`, for strings that are likely to be equal. Precondition: `known` is within
// `lengths`.
LABELFUSE_INLINE constexpr bool is_same_string(std::string_view known, std::string_view key,
                                               key_lengths lengths) {
  if (std::is_constant_evaluated()) return same_bytes(known, key);
  const std::size_t size = key.size();
  const char* ours = known.data();
  const char* theirs = key.data();
  if (known.size() != size) [[unlikely]] {
    return false;
  }
  // The first test shows g++ that no word is read from a shorter table, which it would warn of.
  if (lengths.longest < 4 || (lengths.shortest < 4 && size < 4))
    return load_few(ours, size) == load_few(theirs, size);
  if (lengths.longest > longest_covered_string && size > longest_covered_string)
    return known == key;
  if (load4(ours) != load4(theirs) || load4(ours + size - 4) != load4(theirs + size - 4))
      [[unlikely]] {
    return false;
  }
  if (lengths.longest <= 8) return true;
  if (lengths.shortest < 8) replace_both_if_below(size, 8, ours, theirs, no_middle.data() + 12);
  const auto spare = static_cast<std::ptrdiff_t>(size) - 8;
  if (lengths.longest <= 16) return load8(ours + (spare >> 1)) == load8(theirs + (spare >> 1));
  const std::ptrdiff_t inset = (spare + 1) >> 2;
  return ((load8(ours + inset) ^ load8(theirs + inset)) |
          (load8(ours + spare - inset) ^ load8(theirs + spare - inset))) == 0;
}

// A slot for strings holds its entry's number xored with this. An unknown key has another mask, so
// it nearly always reads a number past the last entry, and is refused before any text is loaded.
template <class Entry>
LABELFUSE_INLINE constexpr Entry mask_of(std::uint64_t signature) {
  return static_cast<Entry>(signature * golden >> 32U);
}

// Fifteen in sixteen of its values are then past the last entry.
template <std::size_t N>
using masked_entry = std::conditional_t<N <= 4096, std::uint16_t, entry_t>;

// The narrowest type that numbers N entries.
template <std::size_t N>
using narrow_entry = std::conditional_t<N <= 256, std::uint8_t,
                                        std::conditional_t<N <= 65536, std::uint16_t, entry_t>>;

struct perfect_layout {
  // Up to 16 keys form one group, whose multiplier the compiler then treats as a constant.
  constexpr explicit perfect_layout(std::size_t entries)
      : groups(entries <= 16 ? 1 : std::bit_ceil(entries / 2)),
        slots(entries <= 16 ? 128 : std::bit_ceil(2 * entries)),
        group_shift(static_cast<unsigned>(std::countl_zero(std::uint64_t{groups})) + 1),
        slot_shift(static_cast<unsigned>(std::countl_zero(std::uint64_t{slots})) + 1) {}

  [[nodiscard]] LABELFUSE_INLINE constexpr std::size_t group(std::uint64_t signature) const {
    return groups == 1 ? 0 : static_cast<std::size_t>(signature * golden >> group_shift);
  }
  [[nodiscard]] LABELFUSE_INLINE constexpr std::size_t slot(std::uint64_t signature,
                                                            std::uint64_t multiplier) const {
    return static_cast<std::size_t>(signature * multiplier >> slot_shift);
  }
  [[nodiscard]] LABELFUSE_INLINE constexpr std::size_t slot_of(
      std::uint64_t signature, const std::uint64_t* multipliers) const {
    return slot(signature, multipliers[group(signature)]);
  }

  std::size_t groups;
  std::size_t slots;
  unsigned group_shift;
  unsigned slot_shift;
};

// It writes through pointers, so that the caller can give it fixed arrays in a constant expression,
// or vectors when it generates a header.
template <class Entry>
struct perfect_builder {
  // Fills `multipliers` and `entries`, which start as zeros, and returns the first method that
  // works. Precondition: the keys behind `signature_at(entry, method)` are distinct.
  template <class SignatureAt>
  constexpr unsigned build(entry_t count, const SignatureAt& signature_at) {
    for (unsigned method = 0;; ++method) {
      for (entry_t entry = 0; entry < count; ++entry)
        signatures[entry] = signature_at(entry, method);
      if (place_all(count)) return method;
      for (std::size_t at = 0; at < layout.slots; ++at) entries[at] = 0;
      for (std::size_t at = 0; at < layout.groups; ++at) multipliers[at] = 0;
    }
  }

  // `build` for strings, whose slots are masked.
  template <class Keys>
  constexpr unsigned build_strings(const Keys& keys, entry_t count) {
    const unsigned method =
        build(count, [&keys](entry_t at, unsigned tried) { return signature_of(keys[at], tried); });
    for (entry_t entry = 0; entry < count; ++entry)
      entries[layout.slot_of(signatures[entry], multipliers)] ^= mask_of<Entry>(signatures[entry]);
    return method;
  }

  perfect_layout layout;
  std::uint64_t* multipliers;  // one for each group
  Entry* entries;              // one for each slot; an empty one names entry 0, which cannot match
  std::uint64_t* signatures;   // scratch, one for each key
  entry_t* links;              // scratch, one for each key
  std::size_t slot_of_first = 0;

 private:
  // First chains each group's entries into a list through `links`, as their numbers plus one, and
  // keeps the list's head in the group's multiplier. Then replaces each head by a multiplier that
  // gives those entries free slots. Returns false if two signatures are equal, if the groups are
  // too crowded, or if no multiplier is found.
  constexpr bool place_all(entry_t count) {
    slot_of_first = layout.slots;
    // Random signatures make at most about `count` pairs that share a group. Some evenly spaced
    // keys make many more, and the search for their multipliers would take very long to fail.
    std::size_t pairs_left = (2 * std::size_t{count}) + 128;
    for (entry_t entry = 0; entry < count; ++entry) {
      std::uint64_t& head = multipliers[layout.group(signatures[entry])];
      for (auto other = static_cast<entry_t>(head); other != 0; other = links[other - 1]) {
        if (signatures[other - 1] == signatures[entry] || --pairs_left == 0) return false;
      }
      links[entry] = static_cast<entry_t>(head);
      head = entry + 1;
    }
    for (std::size_t group = 0; group < layout.groups; ++group) {
      const auto head = static_cast<entry_t>(multipliers[group]);
      std::uint64_t multiplier = root3;
      for (unsigned tries = 0; !place(head, multiplier); multiplier = (multiplier * root5) + 2) {
        if (++tries == 1U << 16U) return false;
      }
      multipliers[group] = multiplier;
    }
    return true;
  }

  // Gives each entry of the list a free slot, or changes nothing.
  constexpr bool place(entry_t head, std::uint64_t multiplier) {
    if (head == 0) return true;
    const entry_t entry = head - 1;
    const std::size_t slot = layout.slot(signatures[entry], multiplier);
    if (entries[slot] != 0 || slot == slot_of_first) return false;
    // A slot that holds entry 0 looks empty, so it is remembered. That entry is the last of its
    // list, so a later failure never frees its slot.
    if (entry == 0) slot_of_first = slot;
    entries[slot] = static_cast<Entry>(entry);
    if (place(links[entry], multiplier)) return true;
    entries[slot] = 0;
    return false;
  }
};

}  // namespace labelfuse::detail
