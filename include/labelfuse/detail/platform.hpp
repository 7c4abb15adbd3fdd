#pragma once

// Everything that depends on the compiler or the processor. LABELFUSE_PORTABLE turns it all off;
// results are the same either way.

#include <cstdint>

#if defined(__GNUC__)
#define LABELFUSE_INLINE [[gnu::always_inline]] inline
#define LABELFUSE_INLINE_LAMBDA __attribute__((always_inline))
#define LABELFUSE_NOINLINE [[gnu::noinline]]
#define LABELFUSE_COLD [[gnu::cold, gnu::noinline]]
#else
#define LABELFUSE_INLINE inline
#define LABELFUSE_INLINE_LAMBDA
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

// A kilobyte on, which may be past the end: a prefetch never faults.
LABELFUSE_INLINE void prefetch_after(const void* address) {
  // NOLINTNEXTLINE(*-reinterpret-cast, *-no-int-to-ptr): a pointer may not leave its array
  prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(address) + 1024));
}

}  // namespace labelfuse::detail
