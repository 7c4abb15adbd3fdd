#pragma once

// A small tree decides many rows faster by taking all its tests, with a row in each lane of a
// vector, than by walking each row. Such a *sweep* goes from the leaves up: each test selects, lane
// by lane, the leaf that its one subtree has found or the leaf that the other has.

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include "labelfuse/detail/platform.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// The words of a sweep's step. Its test holds if `key + low half` is below the high half, as signed
// 16-bit numbers, which can say <, == and their opposites.
enum : std::uint8_t { sweep_action, sweep_key, sweep_test, sweep_words };
// An action below these is a leaf, which the rows take for which the test holds.
enum : std::uint16_t {
  sweep_start = 0xFFFD,  // puts the rows' leaves aside, and gives them the one at `sweep_key`
  sweep_join,            // where the test holds, takes back the leaves that were last put aside
  sweep_end,
};
inline constexpr std::size_t sweep_rows = 64;
inline constexpr std::size_t sweep_depth = 8;  // how many sets of leaves can lie aside

#if defined(__GNUC__) && (defined(LABELFUSE_SSE2) || defined(LABELFUSE_NEON))
#define LABELFUSE_SWEEPS

// Runs one tree's steps for `sweep_rows` rows, and returns the next tree's. `keys` has 16-bit
// numbers: for each key, those of all the rows.
template <std::size_t... Part>
const std::uint32_t* sweep(const std::uint32_t* step, const std::byte* keys, std::uint16_t* leaves,
                           std::index_sequence<Part...> /*parts*/) noexcept {
  using lanes [[gnu::vector_size(16)]] = std::uint16_t;
  using signed_lanes [[gnu::vector_size(16)]] = std::int16_t;
  struct part {
    lanes items;
  };
  using all_rows = std::array<part, sizeof...(Part)>;
  const auto spread = [](std::uint32_t number) LABELFUSE_INLINE_LAMBDA {
    return lanes{} + static_cast<std::uint16_t>(number);
  };
  std::array<all_rows, sweep_depth> aside;  // NOLINT(*-member-init): written before it is read
  std::size_t depth = 0;
  all_rows found{};
  for (; step[sweep_action] != sweep_end; step += sweep_words) {
    if (step[sweep_action] == sweep_start) {
      ((aside[depth][Part].items = std::exchange(found[Part].items, spread(step[sweep_key]))), ...);
      ++depth;
      continue;
    }
    const std::byte* tested = keys + (step[sweep_key] * sizeof(all_rows));
    const lanes shift = spread(step[sweep_test]);
    const auto limit = __builtin_bit_cast(signed_lanes, spread(step[sweep_test] >> 16U));
    const auto select = [&](std::size_t at, lanes other, lanes own) LABELFUSE_INLINE_LAMBDA {
      lanes key;
      std::memcpy(&key, tested + (at * sizeof key), sizeof key);
      const auto holds = __builtin_bit_cast(signed_lanes, key + shift) < limit;
      return own ^ ((own ^ other) & __builtin_bit_cast(lanes, holds));
    };
    if (step[sweep_action] == sweep_join) {
      --depth;
      ((found[Part].items = select(Part, aside[depth][Part].items, found[Part].items)), ...);
    } else {
      const lanes leaf = spread(step[sweep_action]);
      ((found[Part].items = select(Part, leaf, found[Part].items)), ...);
    }
  }
  const auto store = [&](std::size_t at, lanes items) LABELFUSE_INLINE_LAMBDA {
    std::memcpy(leaves + (at * 8), &items, sizeof items);
  };
  (store(Part, found[Part].items), ...);
  return step + sweep_words;
}
#endif

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
