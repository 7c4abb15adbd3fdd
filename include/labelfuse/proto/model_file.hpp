#pragma once

#include <cstddef>
#include <filesystem>
#include <iosfwd>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "labelfuse/dynamic/has_kernel.hpp"
#include "labelfuse/error.hpp"
#include "labelfuse/io/files.hpp"
#include "labelfuse/options.hpp"
#include "labelfuse/proto/model_ref.hpp"

namespace labelfuse {

/// Writes a model that has no external data, or whose data files are already beside `path`.
/// On any failure it throws `error`, and a file that was there is still whole.
///
///     save_model(make_model(codes), "codes.onnx");
LABELFUSE_FUNCTION void save_model(model_view model, const std::filesystem::path& path);

/// The same as one of a set of files. Throws as `file_set::add`.
LABELFUSE_FUNCTION void save_model(model_view model, const std::filesystem::path& path,
                                   file_set& files);

/// The same to a stream, whose state tells whether that worked. Throws `error` past
/// `max_model_bytes`.
///
///     save_model(model, std::cout);
LABELFUSE_FUNCTION void save_model(model_view model, std::ostream& out);

/// A model that was read from a file. Pass it to labelfuse's functions as it is: its large tables
/// and weights then stay in the file's bytes, which is several times as fast as parsing them.
/// It knows where its external data is, and reads only the encoders' tables from there.
class model_file {
 public:
  /// Throws `error` if the file cannot be read, is not a whole ONNX model, is past
  /// `max_model_bytes`, or has external data outside its folder.
  ///
  ///     model_file churn("churn.onnx");
  LABELFUSE_FUNCTION explicit model_file(const std::filesystem::path& path);

  /// Reads a stream to its end. Messages call it `name`. Its external data is not looked for, and
  /// keeps its locations when the model is saved. Throws `error` if it is not a whole ONNX model,
  /// or is too large.
  ///
  ///     model_file piped(std::cin, "standard input");
  LABELFUSE_FUNCTION explicit model_file(std::istream& in, const std::string& name = "the stream");

  /// Reads the bytes of a model, which are not needed afterwards. External data is as for a stream.
  /// Throws as for a stream too.
  ///
  ///     model_file received = model_file::from_memory(std::as_bytes(std::span(bytes)));
  LABELFUSE_FUNCTION static model_file from_memory(std::span<const std::byte> bytes);

  /// Maps the file in place of copying it, so weights that nothing reads take no memory.
  /// Precondition: nothing writes into the file meanwhile. `save` replaces it, which is safe.
  /// Throws as the constructor from a path does.
  ///
  ///     model_summary summary = inspect(model_file::mapped("large.onnx"));
  LABELFUSE_FUNCTION static model_file mapped(const std::filesystem::path& path);

  /// The whole message, which from then on is the model. The first call parses the large lists. The
  /// const form does so into a copy, so that other threads can go on reading.
  ///
  ///     file.proto().set_doc_string("fused");
  [[nodiscard]] LABELFUSE_FUNCTION onnx::ModelProto& proto();
  [[nodiscard]] LABELFUSE_FUNCTION const onnx::ModelProto& proto() const;

  /// The locations of the external data that was not beside the model when it was read. It does not
  /// throw.
  ///
  ///     bool is_whole = file.missing_data().empty();
  [[nodiscard]] LABELFUSE_FUNCTION const std::vector<std::string>& missing_data() const;

  /// The files of its external data, which saving it refuses to replace. It does not throw.
  ///
  ///     for (const std::filesystem::path& each : file.data_files()) std::cout << each << '\n';
  [[nodiscard]] LABELFUSE_FUNCTION const std::vector<std::filesystem::path>& data_files() const;

  /// Writes the model as `save_model` does; `path` may be the file that it came from. In another
  /// folder its external data files are copied too, under new names if theirs are taken; beside a
  /// device or a pipe they are not. A failure throws `error`, and changes neither a file nor this
  /// object.
  ///
  ///     file.save("fused.onnx");
  LABELFUSE_FUNCTION void save(const std::filesystem::path& path);

  /// The same as part of a set of files. This object goes on using the data files that it has.
  /// Throws as `file_set::add`.
  ///
  ///     file.save("rest.onnx", files);
  LABELFUSE_FUNCTION void save(const std::filesystem::path& path, file_set& files);

 private:
  friend detail::shared::model_access;
  struct parts;
  using owner = std::unique_ptr<parts, void (*)(parts*)>;

  explicit model_file(owner read) : parts_(std::move(read)) {}
  [[nodiscard]] LABELFUSE_FUNCTION const std::filesystem::path& path() const;
  // The message that is the model, the lists that it lacks, and where the whole one is kept.
  LABELFUSE_FUNCTION onnx::ModelProto* open(detail::shared::held_lists*& lists,
                                            onnx::ModelProto**& whole) const;

  owner parts_;
};

}  // namespace labelfuse

#ifndef LABELFUSE_COMPILED
#include "labelfuse/proto/detail/api/model_file.hpp"
#endif
