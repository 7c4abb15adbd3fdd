#pragma once

// The index of a static encoder's strings. Its keys are all known, so it can do without a search,
// and usually without reading more than their ends: a key's signature picks a multiplier, and their
// product picks the one row that can match.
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

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Method 0 takes the length and four bytes from each end. Where those do not tell the keys apart,
// a later method hashes them whole.
LABELFUSE_INLINE constexpr std::uint64_t signature_of(std::string_view key, unsigned method) {
  const std::size_t size = key.size();
  if (method != 0) return hash_bytes(key.data(), size, static_seed * method) | 1U;
  return load_ends(key.data(), size) + (std::uint64_t{size} * 8) + 1;
}

// Each row also has four words that are all of a key of up to 24 bytes: its ends, two from its
// middle, and its length. A lookup then needs no call and no branch on the length. A longer key
// has `too_long` for a length, and is compared as text.
inline constexpr std::size_t key_words = 4;
inline constexpr std::uint64_t too_long = ~std::uint64_t{0};

// What a key of under 8 bytes has for a middle. Not const, or the compiler would turn the choice
// between it and the key into a branch.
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
  // A few keys share one multiplier, which the compiler then treats as a constant.
  constexpr explicit perfect_layout(std::size_t rows)
      : groups(rows <= 16 ? 1 : std::bit_ceil(rows / 2)),
        slots(rows <= 16 ? 128 : std::bit_ceil(2 * rows)),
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

// Pointers, so that the arrays can be a constant expression's or a generator's.
struct perfect_builder {
  // Fills `multipliers`, `rows` and `words`, which start as zeros, and returns the method.
  // Precondition: the keys are distinct.
  template <class Keys>
  constexpr unsigned build(const Keys& keys, row_t count) {
    for (std::size_t row = 0; row < count; ++row) {
      const std::string_view key = keys[row];
      const middle_words middle = middle_of(key);
      words[key_words * row] = load_ends(key.data(), key.size());
      words[(key_words * row) + 1] = middle.first;
      words[(key_words * row) + 2] = middle.second;
      words[(key_words * row) + 3] = key.size() <= 24 ? key.size() : too_long;
    }
    for (unsigned method = 0;; ++method) {
      for (row_t row = 0; row < count; ++row) signatures[row] = signature_of(keys[row], method);
      if (place_all(count)) return method;
      for (std::size_t at = 0; at < layout.slots; ++at) rows[at] = 0;
      for (std::size_t at = 0; at < layout.groups; ++at) multipliers[at] = 0;
    }
  }

  perfect_layout layout;
  std::uint64_t* multipliers;  // one for each group
  row_t* rows;                 // one for each slot; an empty one names row 0, which cannot match
  std::uint64_t* words;        // key_words for each key
  std::uint64_t* signatures;   // scratch, one for each key
  row_t* links;                // scratch, one for each key
  std::size_t first_rows_slot = 0;

 private:
  // Until its turn, a group's multiplier holds the head of a list of its rows, each plus one.
  constexpr bool place_all(row_t count) {
    first_rows_slot = layout.slots;
    for (row_t row = 0; row < count; ++row) {
      std::uint64_t& head = multipliers[layout.group(signatures[row])];
      for (auto other = static_cast<row_t>(head); other != 0; other = links[other - 1]) {
        if (signatures[other - 1] == signatures[row]) return false;
      }
      links[row] = static_cast<row_t>(head);
      head = row + 1;
    }
    for (std::size_t group = 0; group < layout.groups; ++group) {
      const auto head = static_cast<row_t>(multipliers[group]);
      std::uint64_t multiplier = root3;
      for (unsigned tries = 0; !place(head, multiplier); multiplier = (multiplier * root5) + 2) {
        if (++tries == 1U << 16U) return false;
      }
      multipliers[group] = multiplier;
    }
    return true;
  }

  // Gives each row of the list a free slot, or changes nothing.
  constexpr bool place(row_t head, std::uint64_t multiplier) {
    if (head == 0) return true;
    const row_t row = head - 1;
    const std::size_t slot = layout.slot(signatures[row], multiplier);
    if (rows[slot] != 0 || slot == first_rows_slot) return false;
    // Row 0 is the last of its list, so it is never taken back.
    if (row == 0) first_rows_slot = slot;
    rows[slot] = row;
    if (place(links[row], multiplier)) return true;
    rows[slot] = 0;
    return false;
  }
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
