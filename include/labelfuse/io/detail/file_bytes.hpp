#pragma once

// The bytes of a file, and what keeps them alive.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <istream>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "labelfuse/detail/buffer.hpp"
#include "labelfuse/io/detail/paths.hpp"
#include "labelfuse/io/files.hpp"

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

inline void check_file_size(const fs::path& path, std::uintmax_t bytes) {
  if (bytes <= max_model_bytes) return;
  fail(errc::limit_exceeded, {show_path(path), ": the file is past protobuf's limit of 2 GB"},
       {"export it with external data"});
}

inline void check_size_to_write(const fs::path& path, std::size_t bytes) {
  if (bytes <= max_model_bytes) return;
  fail(errc::limit_exceeded,
       {show_path(path), ": a model of ", bytes, " bytes is past protobuf's limit of 2 GB"},
       {"split the table"});
}

// Stops soon after `max_model_bytes`.
inline file_bytes read_bytes(std::istream& in, std::size_t expected = 0) {
  const auto all = std::make_shared<buffer<char>>();
  for (std::size_t step = expected + 1; in && all->size() <= max_model_bytes;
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

// Throws if the file cannot be read, or is too large for a message.
inline file_bytes bytes_of_file(const fs::path& path, bool maps) {
  std::ifstream in = open_to_read(path);
  std::error_code no_size;
  const std::uintmax_t stated = fs::file_size(path, no_size);
  if (!no_size) check_file_size(path, stated);
  const std::size_t size = no_size ? 0 : static_cast<std::size_t>(stated);
  const file_bytes mapped = maps ? map_bytes(path, size) : file_bytes();
  return mapped.owner ? mapped : read_bytes(in, size);
}

inline file_bytes copy_of_bytes(const fs::path& name, std::span<const std::byte> bytes) {
  check_file_size(name, bytes.size());
  const auto copy = std::make_shared<const std::string>(reinterpret_cast<const char*>(bytes.data()),
                                                        bytes.size());
  return {.bytes = *copy, .owner = copy};
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
