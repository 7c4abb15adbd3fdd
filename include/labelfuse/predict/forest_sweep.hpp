#pragma once

// Many rows pass a small tree faster by taking all its tests, with a row in each byte of a vector,
// than by walking one by one. In such a *sweep*, a row stands at the first leaf of the subtree that
// it has reached. Parents come first, and each moves some of the rows that stand at its first leaf
// on to that of its second subtree.
//
// `forest::sweeps` starts with the *columns* of bytes: each is a key, and an offset that brings a
// part of its values into a byte. Then each tree has its count of tests, the tests, and its leaves.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include "labelfuse/predict/forest.hpp"
#include "labelfuse/predict/forest_scores.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// The items of a test. All but the first repeat one byte four times. A row moves if its byte plus
// the shift is below the limit, as signed numbers, which can say > and !=.
enum : std::uint8_t { sweep_column, sweep_shift, sweep_limit, sweep_from, sweep_by, sweep_items };

#if defined(__GNUC__) && (defined(LABELFUSE_SSE2) || defined(LABELFUSE_NEON))
#define LABELFUSE_SWEEPS

// Adds the leaves of up to `forest_shape::sweep` rows, in parts of 16.
template <class T, std::size_t... Part>
void sweep_rows(const forest<T>& model, const forest_rows<T>& rows, std::size_t count,
                std::uint8_t* columns, std::index_sequence<Part...> /*parts*/) noexcept {
  using bytes [[gnu::vector_size(16)]] = std::uint8_t;
  using signed_bytes [[gnu::vector_size(16)]] = std::int8_t;
  using quads [[gnu::vector_size(16)]] = std::uint32_t;
  const std::uint32_t* next = model.sweeps;
  std::fill_n(columns, model.shape.columns * forest_shape::sweep, 0);
  for (std::size_t column = 0; column < model.shape.columns; ++column, next += 2) {
    const forest_key key = model.key(next[0]);
    const std::uint32_t offset = next[1];
    for (std::size_t row = 0; row < count; ++row) {
      columns[(column * forest_shape::sweep) + row] = static_cast<std::uint8_t>(
          std::clamp(key.of(rows.from(row)), offset, offset + 255) - offset);
    }
  }
  for (std::size_t tree = 0; tree < model.shape.trees; ++tree) {
    const std::size_t tests = *next++;
    struct {
      bytes parts[sizeof...(Part)];  // NOLINT(*-c-arrays): a template would drop the attribute
    } at{};
    for (std::size_t left = tests; left > 0; --left, next += sweep_items) {
      const auto item = [&](std::size_t which) LABELFUSE_INLINE_LAMBDA {
        return __builtin_bit_cast(bytes, quads{} + next[which]);
      };
      const auto move = [&](bytes& part, std::size_t first) LABELFUSE_INLINE_LAMBDA {
        bytes key;
        std::memcpy(&key, columns + next[sweep_column] + first, sizeof key);
        const auto moves = (__builtin_bit_cast(signed_bytes, key + item(sweep_shift)) <
                            __builtin_bit_cast(signed_bytes, item(sweep_limit))) &
                           (part == item(sweep_from));
        part += __builtin_bit_cast(bytes, moves) & item(sweep_by);
      };
      (move(at.parts[Part], 16 * Part), ...);
    }
    const auto reached = __builtin_bit_cast(std::array<std::uint8_t, sizeof at>, at);
    if (model.shape.is_one_sum) {
      const T* weights = model.weights();
      for (std::size_t row = 0; row < count; ++row)
        *rows.from(row).scores() += weights[next[reached[row]]];
    } else {
      for (std::size_t row = 0; row < count; ++row)
        add_leaf(model, next[reached[row]], rows.from(row).scores());
    }
    next += tests + 1;
  }
}
#endif

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
