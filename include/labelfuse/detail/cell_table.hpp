#pragma once

// The layout of a prepared encoder. Through an index, a lookup reads a slot, then a key, then a
// value, and each read waits for the one before. Here it reads one cell, which holds the key beside
// its item: a value, or an entry's number. Dense integers need no key, and index an array of items.

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "labelfuse/detail/group_placement.hpp"
#include "labelfuse/detail/key_index.hpp"

namespace labelfuse::detail {

template <plain_key K, class Item>
class cell_table {
 public:
  // `items` has one for each key. Of a key that is repeated, the first counts.
  LABELFUSE_API cell_table(const key_set<K>& keys, std::span<const Item> items, Item missing)
      : missing_(std::bit_cast<bits>(missing)) {
    keys.index.dense().is_built() ? fill_array(keys, items) : fill_cells(keys, items);
  }

  // The item of `key`, or `missing`.
  LABELFUSE_INLINE Item operator[](reference_t<K> key) const {
    if constexpr (std::integral<K>) {
      if (width_ != 0) return std::bit_cast<Item>(array_[place_of(key)]);
    }
    const cell& found = cells_[placement_.cell_of(hash_of(key))];
    if constexpr (text<K>) {
      return std::bit_cast<Item>(static_cast<bits>(has_key(found, key) ? found.item : missing_));
    } else {
      return std::bit_cast<Item>(
          static_cast<bits>(select_if_equal(found.key, word_of(key), found.item, missing_)));
    }
  }

  [[nodiscard]] LABELFUSE_INLINE bool contains(reference_t<K> key) const {
    if constexpr (std::integral<K>) {
      if (width_ != 0) return is_used_[place_of(key)];
    }
    return !is_empty_ && has_key(cells_[placement_.cell_of(hash_of(key))], key);
  }

 private:
  using bits =
      std::conditional_t<sizeof(Item) <= 2,
                         std::conditional_t<sizeof(Item) == 1, std::uint8_t, std::uint16_t>,
                         std::conditional_t<sizeof(Item) == 4, std::uint32_t, std::uint64_t>>;

  struct cell {
    std::uint64_t key;  // as word_of gives it
    std::uint64_t item;
  };

  // A number's bits, or the length and the offset of one of the table's own strings.
  [[nodiscard]] LABELFUSE_INLINE std::uint64_t word_of(reference_t<K> key) const {
    if constexpr (text<K>) {
      return (std::uint64_t{key.size()} << 32U) | static_cast<std::uint64_t>(key.data() - text_);
    } else {
      return key_word(key);
    }
  }

  [[nodiscard]] LABELFUSE_INLINE bool has_key(const cell& found, reference_t<K> key) const {
    if constexpr (text<K>) {
      return same_bytes({text_ + static_cast<std::uint32_t>(found.key),
                         static_cast<std::size_t>(found.key >> 32U)},
                        key);
    } else {
      return found.key == word_of(key);
    }
  }

  // One multiplication is enough for numbers: if it crowds them, another seed is tried.
  [[nodiscard]] LABELFUSE_INLINE std::uint64_t hash_of(reference_t<K> key) const {
    if constexpr (text<K>) {
      return hash_key<K>(key, seed_);
    } else {
      return fold(word_of(key) ^ seed_, seed_);
    }
  }

  // The array's last place answers for every key outside the span.
  [[nodiscard]] LABELFUSE_INLINE std::size_t place_of(reference_t<K> key) const {
    return static_cast<std::size_t>((std::min)(word_of(key) - least_, width_));
  }

  LABELFUSE_API void fill_array(const key_set<K>& keys, std::span<const Item> items) {
    least_ = keys.index.dense().least();
    width_ = keys.index.dense().width();
    buffer<bits> array(static_cast<std::size_t>(width_) + 1);
    buffer<bool> is_used(array.size());
    std::fill(array.begin(), array.end(), static_cast<bits>(missing_));
    std::fill(is_used.begin(), is_used.end(), false);
    for (std::size_t entry = items.size(); entry-- > 0;) {
      array[place_of(keys.keys[entry])] = std::bit_cast<bits>(items[entry]);
      is_used[place_of(keys.keys[entry])] = true;
    }
    array_ = column<bits>(std::move(array));
    is_used_ = column<bool>(std::move(is_used));
  }

  LABELFUSE_API void fill_cells(const key_set<K>& keys, std::span<const Item> items) {
    const std::vector<entry_t> entries =
        distinct_entries(items.size(), keys.index.repeats(), on_repeat::keep_first).keys;
    std::vector<std::uint64_t> hashes(entries.size());
    for (seed_ = process_seed();; seed_ = next_seed(seed_)) {
      for (std::size_t at = 0; at < entries.size(); ++at)
        hashes[at] = hash_of(keys.keys[entries[at]]);
      if (placement_.build(hashes)) break;
    }
    is_empty_ = entries.empty();
    if constexpr (text<K>) {
      text_ = is_empty_ ? nullptr : keys.keys[0].data();
      text_owner_ = keys.keys.owner();
    }
    // An unused cell holds the first key. That key hashes to another cell, so nothing matches here.
    buffer<cell> cells(placement_.cells());
    std::fill(cells.begin(), cells.end(),
              cell{.key = is_empty_ ? 0 : word_of(keys.keys[0]), .item = missing_});
    for (std::size_t at = 0; at < entries.size(); ++at) {
      cells[placement_.cell_of(hashes[at])] = {.key = word_of(keys.keys[entries[at]]),
                                               .item = std::bit_cast<bits>(items[entries[at]])};
    }
    cells_ = column<cell>(std::move(cells));
  }

  std::uint64_t missing_;

  std::uint64_t least_ = 0;
  std::uint64_t width_ = 0;  // 0 unless the keys are dense
  column<bits> array_;
  column<bool> is_used_;

  std::uint64_t seed_ = 0;
  group_placement placement_;
  column<cell> cells_;
  bool is_empty_ = false;
  const char* text_ = nullptr;
  std::shared_ptr<const void> text_owner_;
};

// What stands in for a cell_table of entries' numbers where the keys are of a user's type. A
// perfect hash needs distinct hashes, which a user's key_traits need not give.
template <class K>
struct indexed_table {
  LABELFUSE_INLINE entry_t operator[](reference_t<K> key) const { return keys->index.find(key); }
  [[nodiscard]] bool contains(reference_t<K> key) const { return (*this)[key] != no_entry; }

  std::shared_ptr<const key_set<K>> keys;
};

template <class K, class Item>
struct prepared_layout : std::type_identity<indexed_table<K>> {};
template <plain_key K, class Item>
struct prepared_layout<K, Item> : std::type_identity<cell_table<K, Item>> {};

}  // namespace labelfuse::detail
