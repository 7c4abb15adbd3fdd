#pragma once

#include <google/protobuf/arena.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <memory>
#include <utility>

#include "labelfuse/options.hpp"
#include "labelfuse/proto/detail/atomic_file.hpp"
#include "labelfuse/proto/detail/external_data.hpp"
#include "labelfuse/proto/detail/onnx.hpp"
#include "labelfuse/proto/detail/parse.hpp"

namespace labelfuse {

/// Protobuf's limit on one message. Weights in external files do not count.
inline constexpr std::size_t max_model_bytes = std::numeric_limits<std::int32_t>::max();

namespace detail::inline LABELFUSE_BUILD {

inline void check_model_size(const onnx::ModelProto& model, const fs::path& path) {
  if (const std::size_t bytes = model.ByteSizeLong(); bytes > max_model_bytes) {
    fail(errc::limit_exceeded,
         {show_path(path), ": a model of ", bytes, " bytes is past protobuf's limit of 2 GB"},
         {"split the table"});
  }
}

// Precondition: check_model_size has just measured it.
inline void write_model(const onnx::ModelProto& model, std::ostream& out) {
  google::protobuf::io::OstreamOutputStream blocks(&out, block_bytes);
  google::protobuf::io::CodedOutputStream coded(&blocks);
  model.SerializeWithCachedSizes(&coded);
}

}  // namespace detail::inline LABELFUSE_BUILD

/// Writes a model that has no external data, or whose data files are already beside `path`.
/// On any failure it throws `error`, and a file that was there is still whole.
LABELFUSE_API inline void save_model(const onnx::ModelProto& model,
                                     const std::filesystem::path& path) {
  detail::check_model_size(model, path);
  detail::write_file(path, [&](std::ostream& out) { detail::write_model(model, out); });
}

/// The same to a stream, whose state tells whether that worked.
LABELFUSE_API inline void save_model(const onnx::ModelProto& model, std::ostream& out) {
  detail::check_model_size(model, "the stream");
  detail::write_model(model, out);
}

/// Writes text, such as a generated header, as safely as `save_model` writes a model.
LABELFUSE_API inline void save_text(std::string_view text, const std::filesystem::path& path) {
  detail::write_file(path, [&](std::ostream& out) { out << text; });
}

/// A model that was read from a file. It knows where its external data is, and never reads it.
class model_file {
 public:
  /// Throws `error` if the file cannot be read, is not a whole ONNX model, is past
  /// `max_model_bytes`, or has external data outside its folder. Threads share the work on
  /// large tables.
  LABELFUSE_API explicit model_file(std::filesystem::path path, threads use = {})
      : path_(std::move(path)), arena_(make_arena()), model_(onnx::ModelProto().New(arena_.get())) {
    std::ifstream in = detail::open_to_read(path_);
    parse(in, use);
    for (const std::string& location : detail::external_locations(*model_)) {
      std::error_code absent;
      if (!std::filesystem::is_regular_file(detail::data_file(path_, location), absent))
        missing_.push_back(location);
    }
  }

  /// Reads a stream to its end. Messages call it `name`. Its external data is not looked for, and
  /// keeps its locations when the model is saved.
  LABELFUSE_API explicit model_file(std::istream& in, const std::string& name = "the stream")
      : path_(name),
        has_folder_(false),
        arena_(make_arena()),
        model_(onnx::ModelProto().New(arena_.get())) {
    parse(in, {});
  }

  [[nodiscard]] onnx::ModelProto& proto() { return *model_; }
  [[nodiscard]] const onnx::ModelProto& proto() const { return *model_; }

  /// The locations of the external data that was not beside the model when it was read.
  [[nodiscard]] const std::vector<std::string>& missing_data() const { return missing_; }

  /// Writes the model as `save_model` does; `path` may be the file that it came from. In another
  /// folder its external data files are copied too, under new names if theirs are taken; beside a
  /// device or a pipe they are not.
  LABELFUSE_API void save(const std::filesystem::path& path) {
    if (has_folder_ && !detail::destination(path).is_stream) {
      detail::carry_external_data(*model_, path_, path);
      path_ = path;
    }
    save_model(*model_, path);
  }

 private:
  // A table of a million strings is otherwise a million allocations.
  static std::unique_ptr<google::protobuf::Arena> make_arena() {
    google::protobuf::ArenaOptions options;
    options.max_block_size = std::size_t{8} << 20U;
    return std::make_unique<google::protobuf::Arena>(options);
  }

  LABELFUSE_API void parse(std::istream& in, threads use) {
    std::error_code no_size;
    const std::uintmax_t bytes = std::filesystem::file_size(has_folder_ ? path_ : "", no_size);
    if (!no_size && bytes > max_model_bytes) {
      refuse(errc::limit_exceeded, "is past protobuf's limit of 2 GB",
             "export it with external data");
    }
    if (in.peek() == std::ifstream::traits_type::eof()) {
      refuse(errc::invalid_model, "is empty", "export or copy the model again");
    }
    google::protobuf::io::IstreamInputStream blocks(&in, detail::block_bytes);
    const bool parsed = use.count == 1 || no_size
                            ? detail::merge_from(blocks, *model_)
                            : detail::threaded_parser(in, use).parse(*model_, bytes);
    if (!parsed) {
      refuse(errc::invalid_model,
             "is truncated, is not an ONNX model, or nests subgraphs far too deeply",
             "export or copy it again");
    }
    // A file that was cut between two fields still parses. The opsets follow the graph.
    if (!model_->has_graph() || (model_->ir_version() >= 3 && model_->opset_import().empty())) {
      refuse(errc::invalid_model,
             "has no graph or no opsets, so it is truncated or is not an ONNX model",
             "export or copy it again");
    }
  }

  [[noreturn]] LABELFUSE_API void refuse(errc code, const char* cause, const char* mend) const {
    detail::fail(code, {detail::show_path(path_), ": the file ", cause}, {mend});
  }

  std::filesystem::path path_;
  bool has_folder_ = true;
  std::unique_ptr<google::protobuf::Arena> arena_;
  onnx::ModelProto* model_;
  std::vector<std::string> missing_;
};

}  // namespace labelfuse
