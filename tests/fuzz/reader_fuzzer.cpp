// Any bytes as a model: the reader that holds lists must make of them what protobuf does.

#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "support/held_model.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (!support::reads_as_protobuf_does({reinterpret_cast<const char*>(data), size}, 1))
    std::abort();
  return 0;
}
