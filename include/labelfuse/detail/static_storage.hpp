#pragma once

// What a static encoder is made of. Plain arrays, because each call to std::array::operator[]
// counts against the compiler's limit on constant evaluation.
// NOLINTBEGIN(*-avoid-c-arrays)

#include <concepts>
#include <cstddef>
#include <cstdint>

#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#include "labelfuse/detail/number_index.hpp"
#include "labelfuse/detail/parameters.hpp"
#include "labelfuse/detail/perfect_hash.hpp"
#include "labelfuse/detail/slots.hpp"
#include "labelfuse/detail/text_span.hpp"
#include "labelfuse/error.hpp"
#include "labelfuse/key_traits.hpp"

namespace labelfuse::detail {

template <class T, std::size_t N>
struct fixed_column {
  static constexpr std::size_t length = N == 0 ? 1 : N;

  // `filler` stands in for the default constructor that a user's type may lack.
  static constexpr fixed_column blank([[maybe_unused]] const T& filler) {
    if constexpr (std::default_initializable<T>) {
      return {};
    } else {
      return [&]<std::size_t... I>(std::index_sequence<I...>) {
        return fixed_column{{(static_cast<void>(I), filler)...}};
      }(std::make_index_sequence<length>{});
    }
  }

  LABELFUSE_INLINE constexpr const T& operator[](std::size_t at) const { return items[at]; }
  [[nodiscard]] constexpr const T* data() const { return items; }
  [[nodiscard]] constexpr std::span<const T> first(std::size_t count) const {
    return {items, count};
  }

  T items[length];
};

// Keys and their index, sized for N entries of which `size` are used. A written table holds its
// arrays; a generated one views arrays in its header.
template <class K, std::size_t N, class Column = fixed_column<K, N>,
          class Slots = fixed_column<std::uint32_t, slot_layout(N).slot_count()>>
struct static_keys {
  static constexpr slot_layout layout{N};

  // `found(entry)` if the key is there, and otherwise `missing`.
  template <class Result, class Found>
  [[nodiscard]] LABELFUSE_INLINE constexpr Result find(reference_t<K> key, const Found& found,
                                                       Result missing) const {
    const spot start = layout.spot_of(hash_key<K>(key, static_seed));
    const entry_t entry = find_entry<K>(slots.data(), layout, start, keys, key, [&] {
      return layout.entry(slots[probe<K>(slots.data(), layout, start, keys, key)]);
    });
    if (entry == no_entry) return missing;
    return found(entry);
  }

  // Strings and numbers are inserted here only to find their repeats, and get another index
  // afterwards. So they use the hash that takes the fewest steps of constant evaluation.
  static constexpr std::uint64_t insertion_hash(reference_t<K> key) {
    if constexpr (text<K>) {
      std::uint64_t hash = 0;
      for (const char byte : key) hash = (hash + static_cast<unsigned char>(byte) + 1) * golden;
      return hash;
    } else if constexpr (word_key<K>) {
      const std::uint64_t product = key_word(key) * golden;
      return (product ^ (product >> 32U)) * root3;
    } else {
      return hash_key<K>(key, static_seed);
    }
  }

  // The entry of `key`, which is added if it is new.
  constexpr entry_t insert(reference_t<K> key) {
    const spot start = layout.spot_of(insertion_hash(key));
    std::uint32_t& slot = slots.items[probe<K>(slots.items, layout, start, keys, key)];
    if (slot == 0) {
      keys.items[size] = key;
      slot = slot_layout::slot(start.tag, size++);
    }
    return layout.entry(slot);
  }

  Column keys;
  Slots slots{};
  entry_t size = 0;
};

// Distinct strings and their perfect hash, held or viewed in the same way. Only the slots of a
// header of format 1 are not masked.
template <std::size_t N, class Column, class Multipliers, class Entries, bool Masked = true>
struct static_strings {
  static constexpr perfect_layout layout{N};

  template <class Result, class Found>
  [[nodiscard]] LABELFUSE_INLINE constexpr Result find(std::string_view key, const Found& found,
                                                       Result missing) const {
    return find_in<Result>(layout, key, found, missing);
  }

  // A compiled model knows the layout only at run time.
  template <class Result, class Found>
  [[nodiscard]] LABELFUSE_INLINE constexpr Result find_in(const perfect_layout& own,
                                                          std::string_view key, const Found& found,
                                                          Result missing) const {
    const std::uint64_t signature = signature_of(key, method);
    entry_t entry = entries.data()[own.slot_of(signature, multipliers.data())];
    if constexpr (Masked) entry ^= mask_of<masked_entry<N>>(signature);
    if (entry >= size || !is_same_string(keys[entry], key, lengths)) [[unlikely]] {
      return missing;
    }
    return found(entry);
  }

  Column keys;
  Multipliers multipliers{};
  Entries entries{};
  unsigned method = 0;
  key_lengths lengths{};
  entry_t size = 0;
};

// The index that a written table has for its type of key.
template <class K, std::size_t N>
struct written_index {
  using type = static_keys<K, N>;
};

template <std::size_t N>
using held_multipliers = fixed_column<std::uint64_t, perfect_layout(N).groups>;

template <text K, std::size_t N>
struct written_index<K, N> {
  using type = static_strings<N, fixed_column<std::string_view, N>, held_multipliers<N>,
                              fixed_column<masked_entry<N>, perfect_layout(N).slots>>;
};

template <word_key K, std::size_t N>
struct written_index<K, N> {
  using type = static_numbers<K, N, fixed_column<K, N>, held_multipliers<N>,
                              fixed_column<narrow_entry<N>, perfect_layout(N).slots>>;
};

template <class K, std::size_t N>
using indexed_keys = typename written_index<K, N>::type;

// The index that an encoder keeps, once all its keys are in.
template <class K, std::size_t N>
constexpr indexed_keys<K, N> finish_index(const static_keys<K, N>& distinct) {
  if constexpr (text<K> || word_key<K>) {
    indexed_keys<K, N> index{.keys = distinct.keys, .size = distinct.size};
    fixed_column<std::uint64_t, N> signatures{};
    fixed_column<entry_t, N> links{};
    using entry = std::conditional_t<text<K>, masked_entry<N>, narrow_entry<N>>;
    perfect_builder<entry> builder{index.layout, index.multipliers.items, index.entries.items,
                                   signatures.items, links.items};
    const K* keys = distinct.keys.items;
    if constexpr (text<K>) {
      index.method = builder.build_strings(keys, distinct.size);
      index.lengths = lengths_of(keys, distinct.size);
    } else {
      index.plan = index_numbers(builder, keys, distinct.size);
    }
    return index;
  } else {
    return distinct;
  }
}

template <class Index, class Key>
constexpr bool has_key(const Index& index, const Key& key) {
  return index.find(key, [](std::size_t /*entry*/) { return true; }, false);
}

// Unlike std::initializer_list, it tells its length to a template.
template <class T, std::size_t N>
using braced_list = T[N];

// A string in a written table. std::string_view's own constructor takes ten times as many steps
// of constant evaluation to find the end of a literal.
struct written_text {
  constexpr written_text(const char* text) : data(text) {
    while (text[size] != '\0') ++size;
  }
  constexpr written_text(std::string_view text) : data(text.data()), size(text.size()) {}
  constexpr operator std::string_view() const { return {data, size}; }

  const char* data;
  std::size_t size = 0;
};

template <class T>
using written_t =
    std::conditional_t<text<T>, written_text, std::conditional_t<number<T>, T, listed_t<T>>>;

template <class K, class V>
struct written_entry {
  written_t<K> first;
  written_t<V> second;
};

// Not constexpr: in a constant expression, the compiler's error shows this name.
LABELFUSE_API [[noreturn]] inline void a_key_is_repeated_remove_it_or_pass_on_repeat(
    std::size_t entry) {
  fail_without_heap("a key is repeated", [=] {
    fail(errc::repeated_key, {"the key at position ", entry, " is repeated"},
         {"remove it, or say which to keep"});
  });
}

}  // namespace labelfuse::detail

// NOLINTEND(*-avoid-c-arrays)
