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
  static_assert(Format == 1 || Format == 2,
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

  // Keys that are numbers.
  template <class K, class V, std::size_t N>
  static constexpr auto table(std::span<const K> keys, detail::span_t<V> values, V fallback,
                              std::span<const std::uint32_t> slots) {
    const detail::static_keys<K, N, decltype(keys), decltype(slots)> index{keys, slots, N};
    return checked<K, V, N>(index, slots.size() == index.layout.slot_count(), values, fallback);
  }

  // Keys that are strings. The words were a copy of each key, which lookups do without.
  template <class K, class V, std::size_t N>
  static constexpr auto table(detail::text_span keys, detail::span_t<V> values, V fallback,
                              std::span<const std::uint64_t> multipliers,
                              std::span<const std::uint32_t> entries,
                              std::span<const std::uint64_t> /*words*/, unsigned method) {
    return strings<V, N, false>(keys, values, fallback, multipliers, entries, method, {});
  }

 protected:
  template <class V, std::size_t N, bool Masked, class Entries>
  static constexpr auto strings(detail::text_span keys, detail::span_t<V> values, V fallback,
                                std::span<const std::uint64_t> multipliers, Entries entries,
                                unsigned method, detail::key_lengths lengths) {
    const detail::static_strings<N, decltype(keys), decltype(multipliers), Entries, Masked> index{
        keys, multipliers, entries, method, lengths, N};
    return checked<std::string_view, V, N>(
        index, multipliers.size() == index.layout.groups && entries.size() == index.layout.slots,
        values, fallback);
  }

  // A sample of the keys shows that the index was computed as this library would.
  template <class K, class V, std::size_t N, class Index>
  static constexpr auto checked(const Index& index, bool sound, detail::span_t<V> values,
                                V fallback) {
    sound = sound && index.keys.size() == N && values.size() == N;
    for (std::size_t entry = 0; sound && entry < N; entry += (N / 16) + 1)
      sound = detail::has_key(index, index.keys[entry]);
    if (!sound) this_generated_header_was_edited_run_labelfuse_codegen_again();
    return detail::access::make<static_encoder<K, V, N, Index, detail::span_t<V>>>(index, values,
                                                                                   fallback);
  }

  // Not constexpr: the compiler's error shows this name.
  static void this_generated_header_was_edited_run_labelfuse_codegen_again() {}
};

// Format 2 stores no copy of the keys, has narrow slots, masks those of strings, and has the index
// of detail/number_index.hpp for numbers.
template <>
struct generated<2> : generated<1> {
  // Keys that are numbers. The arrays that their plan does not use are empty.
  template <class K, class V, std::size_t N>
  static constexpr auto table(std::span<const K> keys, detail::span_t<V> values, V fallback,
                              std::span<const std::uint64_t> multipliers,
                              std::span<const detail::narrow_entry<N>> entries,
                              detail::number_plan plan) {
    const detail::static_numbers<K, N, decltype(keys), decltype(multipliers), decltype(entries)>
        index{keys, multipliers, entries, plan, N};
    const bool sparse =
        multipliers.size() == index.layout.groups && entries.size() == index.layout.slots;
    const bool sound =
        plan.width == (plan.counting ? N : entries.size()) || (plan.width == 0 && sparse);
    return checked<K, V, N>(index, sound, values, fallback);
  }

  // Keys that are strings.
  template <class K, class V, std::size_t N>
  static constexpr auto table(detail::text_span keys, detail::span_t<V> values, V fallback,
                              std::span<const std::uint64_t> multipliers,
                              std::span<const detail::masked_entry<N>> entries, unsigned method,
                              detail::key_lengths lengths) {
    return strings<V, N, true>(keys, values, fallback, multipliers, entries, method, lengths);
  }
};

}  // namespace labelfuse

// NOLINTEND(*-avoid-c-arrays)
