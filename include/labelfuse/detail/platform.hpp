#pragma once

// Everything that depends on the compiler or the processor. LABELFUSE_PORTABLE turns it all off;
// results are the same either way.

#if defined(__GNUC__)
#define LABELFUSE_INLINE [[gnu::always_inline]] inline
#define LABELFUSE_NOINLINE [[gnu::noinline]]
#define LABELFUSE_COLD [[gnu::cold, gnu::noinline]]
#else
#define LABELFUSE_INLINE inline
#define LABELFUSE_NOINLINE
#define LABELFUSE_COLD
#endif

#if defined(__SSE2__) && !defined(LABELFUSE_PORTABLE)
#define LABELFUSE_SSE2
#include <emmintrin.h>
#endif

#if defined(__linux__) && !defined(LABELFUSE_PORTABLE)
#define LABELFUSE_HUGE_PAGES
#include <sys/mman.h>
#endif

#if defined(__SIZEOF_INT128__) && !defined(LABELFUSE_PORTABLE)
#define LABELFUSE_INT128
#endif

namespace labelfuse::detail {

LABELFUSE_INLINE void prefetch([[maybe_unused]] const void* address) {
#if defined(__GNUC__) && !defined(LABELFUSE_PORTABLE)
  __builtin_prefetch(address);
#endif
}

}  // namespace labelfuse::detail
