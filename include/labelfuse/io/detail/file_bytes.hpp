#pragma once

// The bytes of a file, and what keeps them alive.

#include <algorithm>
#include <cstddef>
#include <istream>
#include <memory>
#include <string_view>

#include "labelfuse/detail/buffer.hpp"
#include "labelfuse/io/detail/atomic_file.hpp"

#if __has_include(<sys/mman.h>)
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace labelfuse::detail::inline LABELFUSE_BUILD {

struct file_bytes {
  std::string_view bytes;
  std::shared_ptr<const void> owner;
};

// Stops soon after `limit` bytes.
inline file_bytes read_bytes(std::istream& in, std::size_t expected, std::size_t limit) {
  const auto all = std::make_shared<buffer<char>>();
  for (std::size_t step = expected + 1; in && all->size() <= limit;
       step = std::max<std::size_t>(all->size() / 2, 65536)) {
    const std::size_t used = all->size();
    // A stream of unknown length may end anywhere in this step.
    used == 0 ? all->resize_to_fill(step) : all->resize(used + step);
    in.read(all->data() + used, static_cast<std::streamsize>(step));
    all->resize(used + static_cast<std::size_t>(in.gcount()));
  }
  return {.bytes = {all->data(), all->size()}, .owner = all};
}

// No owner if it cannot be mapped, as a pipe cannot.
inline file_bytes map_bytes([[maybe_unused]] const fs::path& path,
                            [[maybe_unused]] std::size_t size) {
#if __has_include(<sys/mman.h>)
  const int descriptor = size > 0 ? ::open(path.c_str(), O_RDONLY | O_CLOEXEC) : -1;
  if (descriptor < 0) return {};
  void* start = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  ::close(descriptor);
  if (start != MAP_FAILED) {
    return {
        .bytes = {static_cast<const char*>(start), size},
        .owner = std::shared_ptr<void>(start, [size](void* mapped) { ::munmap(mapped, size); })};
  }
#endif
  return {};
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
