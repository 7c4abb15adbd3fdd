#pragma once

// Everything that depends on the compiler or the processor. LABELFUSE_PORTABLE turns it all off;
// results are the same either way.
//
// <windows.h> makes macros of min and max, so the core calls them as `(std::min)(a, b)`.

#ifndef __cpp_concepts
#error "labelfuse needs C++20; compile with -std=c++20"
#endif

#include <cstddef>
#include <cstdint>

// Forced inlining would make an unoptimised build much slower to compile, and hardly faster to run.
#if defined(__GNUC__) && defined(__OPTIMIZE__)
#define LABELFUSE_INLINE [[gnu::always_inline]] inline
#define LABELFUSE_INLINE_LAMBDA __attribute__((always_inline))
#define LABELFUSE_NOINLINE [[gnu::noinline]]
#define LABELFUSE_COLD [[gnu::cold, gnu::noinline]]
#define LABELFUSE_UNROLL _Pragma("GCC unroll 16")
#else
#define LABELFUSE_INLINE inline
#define LABELFUSE_INLINE_LAMBDA
#define LABELFUSE_NOINLINE
#define LABELFUSE_COLD
#define LABELFUSE_UNROLL
#endif

// MSVC does not define __SSE2__.
#if (defined(__SSE2__) || (defined(_M_X64) && !defined(_M_ARM64EC)) || \
     (defined(_M_IX86_FP) && _M_IX86_FP >= 2)) &&                      \
    !defined(LABELFUSE_PORTABLE)
#define LABELFUSE_SSE2
#include <emmintrin.h>
#endif

#if defined(__ARM_NEON) && defined(__AARCH64EL__) && !defined(LABELFUSE_PORTABLE)
#define LABELFUSE_NEON
#include <arm_neon.h>
#endif

#if defined(__linux__) && defined(__GNUC__) && !defined(LABELFUSE_PORTABLE)
#define LABELFUSE_HUGE_PAGES
#endif

#if defined(__SIZEOF_INT128__) && !defined(LABELFUSE_PORTABLE)
#define LABELFUSE_INT128
#endif

// Where the standard library cannot start a thread, every call runs on the calling one.
#if !(defined(__GLIBCXX__) && !defined(_GLIBCXX_HAS_GTHREADS)) &&                                  \
    !defined(_LIBCPP_HAS_NO_THREADS) && !(defined(_LIBCPP_HAS_THREADS) && !_LIBCPP_HAS_THREADS) && \
    !(defined(__wasm__) && !defined(_REENTRANT))
#define LABELFUSE_THREADS
#endif

#if defined(__GNUC__) && !defined(__unix__) && !defined(__APPLE__) && !defined(_WIN32) && \
    !defined(__wasi__)
#define LABELFUSE_BARE_METAL
#endif

#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
#define LABELFUSE_EXCEPTIONS
#endif

#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || \
    defined(__NO_SIGNED_ZEROS__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#define LABELFUSE_FAST_MATH
#endif

// A linker keeps one copy of each inline function, from whichever file it meets first. So that
// -fno-exceptions or -ffast-math in one file cannot change what another does, our functions get
// other symbols under those flags: most of `detail` by the inline namespace LABELFUSE_BUILD, and
// each public function by LABELFUSE_API.
//
// Such files can share public types, so those and the types of their members must be the same in
// all of them. The headers that define such members stay outside the inline namespace, and mark
// with LABELFUSE_API each function that can reach `fail` or whose arithmetic is on floats.
#if defined(LABELFUSE_EXCEPTIONS) && !defined(LABELFUSE_FAST_MATH)
#define LABELFUSE_BUILD standard
#define LABELFUSE_API
#else
#if defined(LABELFUSE_EXCEPTIONS)
#define LABELFUSE_BUILD fast_math
#define LABELFUSE_BUILD_TAG "fast_math"
#elif defined(LABELFUSE_FAST_MATH)
#define LABELFUSE_BUILD fast_math_no_exceptions
#define LABELFUSE_BUILD_TAG "fast_math_no_exceptions"
#else
#define LABELFUSE_BUILD no_exceptions
#define LABELFUSE_BUILD_TAG "no_exceptions"
#endif
#if defined(__GNUC__) && !defined(_MSC_VER)
#define LABELFUSE_API [[gnu::abi_tag(LABELFUSE_BUILD_TAG)]]
#else
#define LABELFUSE_API
#endif
#endif

namespace labelfuse::detail::inline LABELFUSE_BUILD {

#ifdef LABELFUSE_HUGE_PAGES
// The C library's madvise. Its own header would bring every user hundreds of macros.
int advise_memory(void* address, std::size_t bytes, int advice) noexcept __asm__("madvise");
inline constexpr int use_huge_pages = 14;  // MADV_HUGEPAGE
inline constexpr int map_pages_now = 23;   // MADV_POPULATE_WRITE
#endif

LABELFUSE_INLINE void prefetch([[maybe_unused]] const void* address) {
#if defined(__GNUC__) && !defined(LABELFUSE_PORTABLE)
  __builtin_prefetch(address);
#elif defined(LABELFUSE_SSE2)
  _mm_prefetch(static_cast<const char*>(address), _MM_HINT_T0);
#endif
}

// `a == b ? then : otherwise`, for a comparison that cannot be predicted. Compilers would branch.
LABELFUSE_INLINE std::uint64_t select_if_equal(const std::uint64_t& a, std::uint64_t b,
                                               const std::uint64_t& then, std::uint64_t otherwise) {
#if defined(__GNUC__) && defined(__x86_64__) && !defined(LABELFUSE_PORTABLE)
  __asm__("cmp {%1, %2|%2, %1}\n\tcmove {%3, %0|%0, %3}"
          : "+r"(otherwise)
          : "m"(a), "r"(b), "m"(then)
          : "cc");
  return otherwise;
#else
  return otherwise ^ ((otherwise ^ then) & (0 - static_cast<std::uint64_t>(a == b)));
#endif
}

// Sets both pointers to `other` if `size < limit`, which cannot be predicted either.
LABELFUSE_INLINE void replace_both_if_below(std::size_t size, std::size_t limit, const char*& a,
                                            const char*& b, const char* other) {
#if defined(__GNUC__) && defined(__x86_64__) && !defined(LABELFUSE_PORTABLE)
  __asm__("cmp {%3, %2|%2, %3}\n\tcmovb {%4, %0|%0, %4}\n\tcmovb {%4, %1|%1, %4}"
          : "+&r"(a), "+&r"(b)
          : "r"(size), "re"(limit), "r"(other)
          : "cc");
#else
  a = size < limit ? other : a;
  b = size < limit ? other : b;
#endif
}

// Prefetches what lies some way after `address`. That may be past the end: a prefetch never faults.
LABELFUSE_INLINE void prefetch_after(const void* address, std::size_t bytes = 1024) {
  // NOLINTNEXTLINE(*-reinterpret-cast, *-no-int-to-ptr): a pointer may not leave its array
  prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(address) + bytes));
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
