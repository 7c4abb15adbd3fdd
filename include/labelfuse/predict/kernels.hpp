#pragma once

// The kernels for the instruction set that the compiler's flags allow, as `native::kernels`.
//
// Each kernel is written once, in lanes/, over vectors of any width. Those files are included once
// for each instruction set, into a namespace of its own: here, and in dispatch.hpp for the wider
// sets that a predictor picks at run time. So all that they include is included here.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <numbers>
#include <type_traits>
#include <utility>

#include "labelfuse/predict/forest.hpp"
#include "labelfuse/predict/row_kernels.hpp"

// NOLINTBEGIN(*-macro-to-enum)
#if !defined(__GNUC__) || !(defined(LABELFUSE_SSE2) || defined(LABELFUSE_NEON))
#define LABELFUSE_NATIVE_BYTES 0
#define LABELFUSE_LANES scalar
#elif defined(LABELFUSE_NEON)
#include <arm_neon.h>
#define LABELFUSE_NATIVE_BYTES 16
#define LABELFUSE_LANES neon
// MinGW's g++ does not align its stack for wider vectors.
#elif !defined(__AVX2__) || !defined(__FMA__) || (defined(_WIN32) && !defined(__clang__))
#define LABELFUSE_NATIVE_BYTES 16
#define LABELFUSE_LANES sse2
#elif defined(__AVX512BW__) && defined(__AVX512DQ__) && defined(__AVX512VL__)
#include <immintrin.h>
#define LABELFUSE_NATIVE_BYTES 64
#define LABELFUSE_LANES avx512
#else
#include <immintrin.h>
#define LABELFUSE_NATIVE_BYTES 32
#define LABELFUSE_LANES avx2
#endif
// NOLINTEND(*-macro-to-enum)

#define LABELFUSE_VECTOR_BYTES LABELFUSE_NATIVE_BYTES
namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {
namespace LABELFUSE_LANES {}
namespace native = LABELFUSE_LANES;
}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
#include "labelfuse/predict/lanes/all.hpp"
