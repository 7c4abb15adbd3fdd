#pragma once

// The index of a static encoder's strings: a perfect hash, which gives each key a slot of its own.
// A key's signature is a word that is made from it, usually from its two ends alone. The signature
// picks a group of keys, and each group has a multiplier that was found by trial. The product of
// the two picks a slot, which names the one entry that can match.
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

// Each entry also stores its key as four words: its ends, two words from its middle, and its
// length. Those cover every byte of a key of up to 24, so comparing needs no call and no branch on
// the length. A longer key has `too_long` for a length, and is compared as text.
inline constexpr std::size_t key_words = 4;
inline constexpr std::uint64_t too_long = ~std::uint64_t{0};

// A key of under 8 bytes is too short to load a word from, so its middle is read from these zeros.
// They are not const, or the compiler would turn the choice between them and the key into a branch.
inline std::array<char, 24> no_middle{};

struct middle_words {
  std::uint64_t first = 0;
  std::uint64_t second = 0;
};

LABELFUSE_INLINE constexpr middle_words middle_of(std::string_view key) {
  const auto size = static_cast<std::ptrdiff_t>(key.size());
  if (std::is_constant_evaluated() && size < 8) return {};
  const char* text = size >= 8 ? key.data() : no_middle.data() + 12;
  const std::ptrdiff_t inset = (size - 7) >> 2;
  return {.first = load8(text + inset), .second = load8(text + size - 8 - inset)};
}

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

  std::size_t groups;
  std::size_t slots;
  unsigned group_shift;
  unsigned slot_shift;
};

// It writes through pointers, so that the caller can give it fixed arrays in a constant expression,
// or vectors when it generates a header.
struct perfect_builder {
  // Fills `multipliers`, `entries` and `words`, which start as zeros, and returns the method.
  // Precondition: the keys are distinct.
  template <class Keys>
  constexpr unsigned build(const Keys& keys, entry_t count) {
    for (std::size_t entry = 0; entry < count; ++entry) {
      const std::string_view key = keys[entry];
      const middle_words middle = middle_of(key);
      words[key_words * entry] = load_ends(key.data(), key.size());
      words[(key_words * entry) + 1] = middle.first;
      words[(key_words * entry) + 2] = middle.second;
      words[(key_words * entry) + 3] = key.size() <= 24 ? key.size() : too_long;
    }
    for (unsigned method = 0;; ++method) {
      for (entry_t entry = 0; entry < count; ++entry)
        signatures[entry] = signature_of(keys[entry], method);
      if (place_all(count)) return method;
      for (std::size_t at = 0; at < layout.slots; ++at) entries[at] = 0;
      for (std::size_t at = 0; at < layout.groups; ++at) multipliers[at] = 0;
    }
  }

  perfect_layout layout;
  std::uint64_t* multipliers;  // one for each group
  entry_t* entries;            // one for each slot; an empty one names entry 0, which cannot match
  std::uint64_t* words;        // key_words for each key
  std::uint64_t* signatures;   // scratch, one for each key
  entry_t* links;              // scratch, one for each key
  std::size_t slot_of_first = 0;

 private:
  // First chains each group's entries into a list through `links`, as their numbers plus one, and
  // keeps the list's head in the group's multiplier. Then replaces each head by a multiplier that
  // gives those entries free slots. Returns false if two signatures are equal, or none is found.
  constexpr bool place_all(entry_t count) {
    slot_of_first = layout.slots;
    for (entry_t entry = 0; entry < count; ++entry) {
      std::uint64_t& head = multipliers[layout.group(signatures[entry])];
      for (auto other = static_cast<entry_t>(head); other != 0; other = links[other - 1]) {
        if (signatures[other - 1] == signatures[entry]) return false;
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
    entries[slot] = entry;
    if (place(links[entry], multiplier)) return true;
    entries[slot] = 0;
    return false;
  }
};

}  // namespace labelfuse::detail
