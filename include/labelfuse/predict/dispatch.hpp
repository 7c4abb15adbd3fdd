#pragma once

// Picks a predictor's kernels by the processor that it runs on. On x86-64 they are compiled again
// for each instruction set that is wider than the compiler's flags allow.

#include <cstddef>
#include <vector>

#include "labelfuse/predict/kernels.hpp"

#if defined(__x86_64__) && LABELFUSE_NATIVE_BYTES > 0 && !defined(_WIN32)
#define LABELFUSE_DISPATCHES
#include <immintrin.h>

// NOLINTBEGIN(*-duplicate-include, *-macro-to-enum)
// clang-format off
#define LABELFUSE_PRAGMA(text) _Pragma(#text)
#ifdef __clang__
#define LABELFUSE_BEGIN_TARGET(sets) LABELFUSE_PRAGMA(clang attribute push(__attribute__((target(sets))), apply_to = function))
#define LABELFUSE_END_TARGET _Pragma("clang attribute pop")
#else
#define LABELFUSE_BEGIN_TARGET(sets) _Pragma("GCC push_options") LABELFUSE_PRAGMA(GCC target(sets))
#define LABELFUSE_END_TARGET _Pragma("GCC pop_options")
#endif

#if LABELFUSE_NATIVE_BYTES < 32
LABELFUSE_BEGIN_TARGET("avx2,fma")
#define LABELFUSE_LANES avx2
#define LABELFUSE_VECTOR_BYTES 32
#include "labelfuse/predict/lanes/all.hpp"
LABELFUSE_END_TARGET
#endif

#if LABELFUSE_NATIVE_BYTES < 64
LABELFUSE_BEGIN_TARGET("avx2,fma,avx512f,avx512bw,avx512dq,avx512vl")
#define LABELFUSE_LANES avx512
#define LABELFUSE_VECTOR_BYTES 64
#include "labelfuse/predict/lanes/all.hpp"
LABELFUSE_END_TARGET
#endif
// clang-format on
// NOLINTEND(*-duplicate-include, *-macro-to-enum)
#endif

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

// In bytes, for each instruction set that this build and this processor have. The last is fastest.
inline std::vector<std::size_t> vector_widths() {
  std::vector<std::size_t> widths{native::vector_bytes};
#ifdef LABELFUSE_DISPATCHES
  __builtin_cpu_init();
  // NOLINTBEGIN(*-implicit-bool-conversion)
  if (widths.back() < 32 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    widths.push_back(32);
  if (widths.back() == 32 && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
    widths.push_back(64);
  // NOLINTEND(*-implicit-bool-conversion)
#endif
  return widths;
}

// Calls visit(kernels{}) with those of one of these widths.
template <class Visit>
auto with_kernels([[maybe_unused]] std::size_t width, const Visit& visit) {
#ifdef LABELFUSE_DISPATCHES
  if (width == 64) return visit(avx512::kernels());
#if LABELFUSE_NATIVE_BYTES < 32
  if (width == 32) return visit(avx2::kernels());
#endif
#endif
  return visit(native::kernels());
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
