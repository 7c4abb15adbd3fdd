#pragma once

// What the headers that `labelfuse codegen` writes are made of. They are stored data, so each
// format that was ever released stays readable here.
// NOLINTBEGIN(*-avoid-c-arrays)

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "labelfuse/static_encoder.hpp"

namespace labelfuse {

/// For generated headers only.
template <int Format>
struct generated {
  static_assert(Format == 1,
                "labelfuse: this header was generated in a format that this release cannot read; "
                "upgrade labelfuse, or run labelfuse codegen again");
};

// Every array of numbers ends in one unused element, so that an empty table is valid C++.
template <>
struct generated<1> {
  template <std::size_t Bytes, std::size_t Offsets>
  static constexpr detail::text_span column(const char (&bytes)[Bytes],
                                            const std::uint32_t (&offsets)[Offsets]) {
    return {bytes, offsets, Offsets - 2};
  }

  template <class T, std::size_t Length>
  static constexpr std::span<const T> column(const T (&items)[Length]) {
    return {items, Length - 1};
  }

  template <class K, class V, std::size_t N, std::size_t Slots>
  static constexpr auto table(detail::span_t<K> keys, detail::span_t<V> values, V fallback,
                              const std::uint32_t (&slots)[Slots]) {
    static_assert(Slots == detail::slot_layout(N).slot_count() + 1,
                  "labelfuse: this generated header was edited; run labelfuse codegen again");
    using indexed = detail::static_keys<K, N, detail::span_t<K>, std::span<const std::uint32_t>>;
    const indexed index{keys, slots, N};
    // A sample of the keys shows that the index was computed with this library's hash.
    bool sound = keys.size() == N && values.size() == N;
    for (std::size_t row = 0; sound && row < N; row += (N / 16) + 1) {
      sound = index.find(keys[row]) == row;
    }
    if (!sound) this_generated_header_was_edited_run_labelfuse_codegen_again();
    return detail::access::make<static_encoder<K, V, N, indexed, detail::span_t<V>>>(index, values,
                                                                                     fallback);
  }

 private:
  // Not constexpr: the compiler's error shows this name.
  static void this_generated_header_was_edited_run_labelfuse_codegen_again() {}
};

}  // namespace labelfuse

// NOLINTEND(*-avoid-c-arrays)
