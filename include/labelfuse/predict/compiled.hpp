#pragma once

// What the headers that `labelfuse compile` writes are made of. They are stored data, so each
// format that was ever released stays readable here.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "labelfuse/predict/kernels.hpp"

#ifdef LABELFUSE_FAST_MATH
#error "labelfuse: -ffast-math would change a compiled model's answers; build this file without it"
#endif

namespace labelfuse {

/// One format of compiled headers. Only those headers may name it, or anything else in `predict/`;
/// a program calls the `predict` that its header defines.
template <int Format>
struct compiled_format {
  static_assert(Format == 1,
                "labelfuse: this model was compiled in a format that this release cannot read; "
                "upgrade labelfuse, or run labelfuse compile again");
};

}  // namespace labelfuse

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

struct format1 {
  using op = flat::op;
  using step = flat::step;
  using block = flat::block;
  using frame_size = flat::frame_size;

  // The slots of up to Rows rows. Each is written before it is read.
  template <std::size_t Rows, frame_size Size, std::size_t Scratch>
  struct memory {
    LABELFUSE_INLINE block first(std::size_t count) {
      for (std::size_t row = 0; row < count; ++row) outcomes[row * Size.outcomes] = 0;
      return {
          .first = {floats.data(), doubles.data(), integers.data(), texts.data(), outcomes.data()},
          .size = Size,
          .rows = count,
          .scratch = scratch.data()};
    }

    std::array<float, Rows * Size.floats> floats;
    std::array<double, Rows * Size.doubles> doubles;
    std::array<std::int64_t, Rows * Size.integers> integers;
    std::array<std::string_view, Rows * Size.texts> texts;
    std::array<std::uint32_t, Rows * Size.outcomes> outcomes;
    std::array<std::uint64_t, Scratch> scratch;
  };

  // How many rows go together, given the scratch words that a full block would need. Their slots
  // take up to 16 KiB of stack. Trees gain more from long blocks, so with them the slots and the
  // scratch take up to 64 KiB each.
  template <frame_size Size>
  static constexpr std::size_t block_rows(std::size_t scratch) {
    const std::size_t fitting = (scratch == 0 ? 16384 : 65536) / sizeof(memory<1, Size, 0>);
    if (fitting < 8 || scratch > 8192) return 1;
    return (std::min)(fitting / 8 * 8, std::size_t{128});
  }

  template <op Code, class T>
  LABELFUSE_INLINE static void run(const step& at, const block& rows) {
    flat::run<Code, T>(at, rows);
  }

  template <class T>
  LABELFUSE_INLINE static void load(const T& item, const frame& row, std::size_t slot) {
    row.slots<slot_t<T>>()[slot] = static_cast<slot_t<T>>(item);
  }
  template <class T, std::size_t N>
  LABELFUSE_INLINE static void load(const std::array<T, N>& items, const frame& row,
                                    std::size_t slot) {
    for (const T& item : items) load(item, row, slot++);
  }

  template <class T>
  LABELFUSE_INLINE static void store(T& item, const frame& row, std::size_t slot) {
    item = static_cast<T>(row.slots<slot_t<T>>()[slot]);
  }
  template <class T, std::size_t N>
  LABELFUSE_INLINE static void store(std::array<T, N>& items, const frame& row, std::size_t slot) {
    for (T& item : items) store(item, row, slot++);
  }
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat

template <>
struct labelfuse::compiled_format<1> : labelfuse::detail::flat::format1 {};
