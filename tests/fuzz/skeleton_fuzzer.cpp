// Any bytes as a model: the skeleton reader must make of them what protobuf does.

#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "support/skeleton_check.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    if (!support::reads_as_protobuf_does({reinterpret_cast<const char*>(data), size}, 1))
      std::abort();
  } catch (const labelfuse::error&) {
    return 0;  // the bytes hold a ticket, which only a skeleton may
  }
  return 0;
}
