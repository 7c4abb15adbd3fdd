#pragma once

// The second step of composition: the values at the rows that `locate` found.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <numeric>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "labelfuse/detail/column.hpp"
#include "labelfuse/detail/parallel.hpp"
#include "labelfuse/detail/pipeline.hpp"
#include "labelfuse/detail/slots.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Calls take(i, value) for each rows[i], with `fallback` for no_row. Rows are random, so each
// value is asked for well before it is read.
template <class T, class Take>
LABELFUSE_INLINE void visit_rows(span_t<T> values, const view_t<T>& fallback,
                                 std::span<const row_t> rows, const Take& take) {
  if (values.empty()) {
    for (std::size_t i = 0; i < rows.size(); ++i) take(i, fallback);
    return;
  }
  const auto last = static_cast<row_t>(values.size() - 1);
  [[maybe_unused]] const reference_t<T> missing = fallback;
  const std::size_t prefetch_until = values.size() < cached_rows ? 0 : rows.size();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (i + (2 * lead) < prefetch_until) {
      prefetch_after(&rows[i]);
      prefetch(address_of_row(values, std::min(rows[i + (2 * lead)], last)));
      if constexpr (text<T>) prefetch(values[std::min(rows[i + lead], last)].data());
    }
    // Selected, not branched on: unknown keys come at random.
    const view_t<T>& found = values[std::min(rows[i], last)];
    if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
      const auto unknown = static_cast<T>(static_cast<std::int32_t>(rows[i]) >> 31);
      take(i, static_cast<T>(found ^ ((found ^ missing) & unknown)));
    } else {
      const std::array<const view_t<T>*, 2> choices{std::addressof(found),
                                                    std::addressof(fallback)};
      take(i, *choices[rows[i] == no_row ? 1 : 0]);
    }
  }
}

// item(0), item(1), ... end to end. Lengths first, so that every part knows where its bytes go.
template <class Item>
packed_strings pack_text(std::size_t count, threads use, const Item& item) {
  const std::size_t parts = part_count(count, use);
  const auto first_row = [&](std::size_t part) { return count * part / parts; };
  std::vector<std::size_t> starts(parts + 1);
  run_parts(parts, use, [&](std::size_t part) {
    std::size_t bytes = 0;
    for (std::size_t row = first_row(part), end = first_row(part + 1); row < end; ++row) {
      bytes += item(row).size();
    }
    starts[part + 1] = bytes;
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  check_text_size(starts.back());
  packed_strings packed;
  packed.offsets.resize(count + 1);
  packed.bytes.resize(starts.back());
  run_parts(parts, use,
            [&, to = packed.bytes.data(), ends = packed.offsets.data() + 1](std::size_t part) {
              std::size_t used = starts[part];
              for (std::size_t row = first_row(part), end = first_row(part + 1); row < end; ++row) {
                const std::string_view next = item(row);
                copy_bytes(to + used, next);
                used += next.size();
                ends[row] = static_cast<std::uint32_t>(used);
              }
            });
  return packed;
}

// As pack_text, but it finds each string only once: the rows are random.
template <std::same_as<text_span> Strings>
packed_strings gather_text(Strings values, std::string_view fallback, std::span<const row_t> rows,
                           threads use) {
  packed_strings gathered;
  gathered.offsets.resize(rows.size() + 1);
  std::uint32_t* offsets = gathered.offsets.data();
  buffer<const char*> sources(rows.size());
  for_parts(rows.size(), use, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      if (i + lead < end && rows[i + lead] != no_row)
        prefetch(address_of_row(values, rows[i + lead]));
      const std::string_view item = rows[i] == no_row ? fallback : values[rows[i]];
      sources[i] = item.data();
      offsets[i + 1] = static_cast<std::uint32_t>(item.size());
    }
  });
  std::size_t bytes = 0;
  for (std::size_t i = 1; i <= rows.size(); ++i) {
    bytes += offsets[i];
    offsets[i] = static_cast<std::uint32_t>(bytes);
  }
  check_text_size(bytes);
  gathered.bytes.resize_to_fill(bytes);
  for_parts(rows.size(), use, [&](std::size_t begin, std::size_t end) {
    char* to = gathered.bytes.data();
    for (std::size_t i = begin; i < end; ++i) {
      if (i + lead < end) prefetch(sources[i + lead]);
      copy_bytes(to + offsets[i], {sources[i], offsets[i + 1] - offsets[i]});
    }
  });
  return gathered;
}

template <class T>
column<T> gather(span_t<T> values, const view_t<T>& fallback, std::span<const row_t> rows,
                 threads use = {}) {
  if constexpr (text<T>) {
    return column<T>(gather_text(values, fallback, rows, use));
  } else if constexpr (std::is_trivially_copyable_v<T>) {
    buffer<T> gathered(rows.size());
    for_parts(rows.size(), use, [&](std::size_t begin, std::size_t end) {
      visit_rows<T>(values, fallback, rows.subspan(begin, end - begin),
                    [to = gathered.data() + begin](std::size_t i, const T& value) {
                      prefetch_after(to + i);
                      std::construct_at(to + i, value);
                    });
    });
    return column<T>(std::move(gathered));
  } else {
    std::vector<T> gathered;
    gathered.reserve(rows.size());
    visit_rows<T>(values, fallback, rows,
                  [&](std::size_t /*i*/, const T& value) { gathered.push_back(value); });
    return column<T>(std::move(gathered));
  }
}

// Precondition: no row is no_row.
template <class T>
column<T> take_rows(const column<T>& values, std::span<const row_t> rows, threads use = {}) {
  return rows.empty() ? column<T>() : gather<T>(values.span(), values[0], rows, use);
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
