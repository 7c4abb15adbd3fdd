#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <iosfwd>
#include <limits>
#include <memory>
#include <string_view>

#include "labelfuse/io/detail/linkage.hpp"

namespace labelfuse {

/// Protobuf's limit on one message. Weights in external files do not count.
inline constexpr std::size_t max_model_bytes = std::numeric_limits<std::int32_t>::max();

/// Files that belong together, such as the halves of a detached model: all are replaced, or none.
///
///     labelfuse::file_set files;
///     labelfuse::save_model(detached.front, "front.onnx", files);
///     labelfuse::save_text(header, "tables.hpp", files);
///     rest.save("rest.onnx", files);
///     files.commit();
///
/// A set that is destroyed without a commit leaves no trace. So that it can clean up, the signals
/// that would end the program wait from its first file to its commit; use it on one thread.
class file_set {
 public:
  LABELFUSE_FUNCTION file_set();

  /// Refuses to replace this file, under any name: `files.protect("table.csv")`.
  /// Throws `error` if the set already has it.
  LABELFUSE_FUNCTION void protect(const std::filesystem::path& path);

  /// Writes a file under a temporary name: `files.add("a.txt", [](auto& out) { out << 1; })`.
  /// A device or a pipe is written at once. Throws `error` if any write fails, or if the file is
  /// protected or is already in the set.
  LABELFUSE_FUNCTION void add(const std::filesystem::path& path,
                              const std::function<void(std::ostream&)>& write);

  /// Gives every file its name, and empties the set. Throws `error` if an `add` failed, or if a
  /// rename does; the old files are then as they were.
  LABELFUSE_FUNCTION void commit();

 private:
  friend class model_file;
  struct parts;

  std::unique_ptr<parts, void (*)(parts*)> parts_;
};

/// Writes text, such as a generated header, as safely as `save_model` writes a model. Throws
/// `error` on any failure.
///
///     save_text(generate_header(codes, "codes"), "codes.hpp");
LABELFUSE_FUNCTION void save_text(std::string_view text, const std::filesystem::path& path);

/// The same as one of a set of files. Throws as `file_set::add`.
LABELFUSE_FUNCTION void save_text(std::string_view text, const std::filesystem::path& path,
                                  file_set& files);

}  // namespace labelfuse

#ifndef LABELFUSE_COMPILED
#include "labelfuse/io/detail/api/files.hpp"
#endif
