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

#include "labelfuse/detail/access.hpp"
#include "labelfuse/options.hpp"
#include "labelfuse/proto/detail/atomic_file.hpp"
#include "labelfuse/proto/detail/external_data.hpp"
#include "labelfuse/proto/detail/file_bytes.hpp"
#include "labelfuse/proto/detail/onnx.hpp"
#include "labelfuse/proto/detail/skeleton.hpp"

namespace labelfuse {

/// Protobuf's limit on one message. Weights in external files do not count.
inline constexpr std::size_t max_model_bytes = std::numeric_limits<std::int32_t>::max();

namespace detail::inline LABELFUSE_BUILD {

// A model that is ready to be written, with any held lists in place.
class model_writer {
 public:
  model_writer(const onnx::ModelProto& model, const fs::path& path) : model_(&model) {
    check_size(model.ByteSizeLong(), path);
    if (!has_tickets(model)) return;
    skeleton_ = model.SerializeAsString();
    check_size(whole_.emplace(skeleton_).size(), path);
  }

  void write(std::ostream& out) const {
    if (whole_) {
      whole_->write(out);
      return;
    }
    google::protobuf::io::OstreamOutputStream blocks(&out, 1 << 18);
    google::protobuf::io::CodedOutputStream coded(&blocks);
    model_->SerializeWithCachedSizes(&coded);
  }

 private:
  static void check_size(std::size_t bytes, const fs::path& path) {
    if (bytes <= max_model_bytes) return;
    fail(errc::limit_exceeded,
         {show_path(path), ": a model of ", bytes, " bytes is past protobuf's limit of 2 GB"},
         {"split the table"});
  }

  const onnx::ModelProto* model_;
  std::string skeleton_;
  std::optional<spliced_bytes> whole_;
};

}  // namespace detail::inline LABELFUSE_BUILD

/// Writes a model that has no external data, or whose data files are already beside `path`.
/// On any failure it throws `error`, and a file that was there is still whole.
LABELFUSE_API inline void save_model(const onnx::ModelProto& model,
                                     const std::filesystem::path& path) {
  const detail::model_writer ready(model, path);
  detail::write_file(path, [&](std::ostream& out) { ready.write(out); });
}

/// The same to a stream, whose state tells whether that worked.
LABELFUSE_API inline void save_model(const onnx::ModelProto& model, std::ostream& out) {
  detail::model_writer(model, "the stream").write(out);
}

/// Writes text, such as a generated header, as safely as `save_model` writes a model.
LABELFUSE_API inline void save_text(std::string_view text, const std::filesystem::path& path) {
  detail::write_file(path, [&](std::ostream& out) { out << text; });
}

/// A model that was read from a file. It knows where its external data is, and never reads it.
class model_file {
 public:
  /// Throws `error` if the file cannot be read, is not a whole ONNX model, is past
  /// `max_model_bytes`, or has external data outside its folder. Reading needs only one thread.
  LABELFUSE_API explicit model_file(std::filesystem::path path, threads /*use*/ = {})
      : path_(std::move(path)) {
    open(/*maps=*/false);
  }

  /// Reads a stream to its end. Messages call it `name`. Its external data is not looked for, and
  /// keeps its locations when the model is saved.
  LABELFUSE_API explicit model_file(std::istream& in, const std::string& name = "the stream")
      : path_(name), has_folder_(false) {
    parse(detail::read_bytes(in, 0, max_model_bytes));
  }

  /// Reads the bytes of a model, which are not needed afterwards. External data is as for a stream.
  LABELFUSE_API static model_file from_memory(std::span<const std::byte> bytes) {
    model_file file(detail::from_parts{}, "the bytes", /*has_folder=*/false);
    file.check_size(bytes.size());
    const auto copy = std::make_shared<const std::string>(
        reinterpret_cast<const char*>(bytes.data()), bytes.size());
    file.parse({.bytes = *copy, .owner = copy});
    return file;
  }

  /// Maps the file in place of copying it, so weights that nothing reads take no memory.
  /// Precondition: nothing writes into the file meanwhile. `save` replaces it, which is safe.
  LABELFUSE_API static model_file mapped(const std::filesystem::path& path) {
    model_file file(detail::from_parts{}, path, /*has_folder=*/true);
    file.open(/*maps=*/true);
    return file;
  }

  /// The whole message. The first call parses the large lists.
  LABELFUSE_API [[nodiscard]] onnx::ModelProto& proto() { return whole(); }
  LABELFUSE_API [[nodiscard]] const onnx::ModelProto& proto() const { return whole(); }

  /// The same message, but until `proto` is called its large lists and tensors stay in the file's
  /// bytes, which is several times as fast. Only labelfuse's functions see those: pass it to them,
  /// and write it with `save` or `save_model`, never with protobuf. Its copies are good until
  /// `proto` is called or this object ends.
  [[nodiscard]] onnx::ModelProto& skeleton() { return *parts_->model; }
  [[nodiscard]] const onnx::ModelProto& skeleton() const { return *parts_->model; }

  /// The locations of the external data that was not beside the model when it was read.
  [[nodiscard]] const std::vector<std::string>& missing_data() const { return missing_; }

  /// Writes the model as `save_model` does; `path` may be the file that it came from. In another
  /// folder its external data files are copied too, under new names if theirs are taken; beside a
  /// device or a pipe they are not.
  LABELFUSE_API void save(const std::filesystem::path& path) {
    if (has_folder_ && !detail::destination(path).is_stream) {
      detail::carry_external_data(skeleton(), path_, path);
      path_ = path;
    }
    save_model(skeleton(), path);
  }

 private:
  struct parts {
    // A table of a million strings is otherwise a million allocations.
    google::protobuf::Arena arena{[] {
      google::protobuf::ArenaOptions options;
      options.max_block_size = std::size_t{8} << 20U;
      return options;
    }()};
    onnx::ModelProto* model = onnx::ModelProto().New(&arena);
    std::shared_ptr<const void> lists;  // null once the message is whole
    std::mutex making_whole;
  };

  model_file(detail::from_parts /*tag*/, std::filesystem::path path, bool has_folder)
      : path_(std::move(path)), has_folder_(has_folder) {}

  LABELFUSE_API void open(bool maps) {
    std::ifstream in = detail::open_to_read(path_);
    std::error_code no_size;
    const std::uintmax_t stated = std::filesystem::file_size(path_, no_size);
    if (!no_size) check_size(stated);
    const std::size_t size = no_size ? 0 : static_cast<std::size_t>(stated);
    const detail::file_bytes file = maps ? detail::map_bytes(path_, size) : detail::file_bytes();
    parse(file.owner ? file : detail::read_bytes(in, size, max_model_bytes));
    for (const std::string& location : detail::external_locations(skeleton())) {
      std::error_code absent;
      if (!std::filesystem::is_regular_file(detail::data_file(path_, location), absent))
        missing_.push_back(location);
    }
  }

  LABELFUSE_API void check_size(std::uintmax_t bytes) const {
    if (bytes > max_model_bytes)
      refuse(errc::limit_exceeded, "is past protobuf's limit of 2 GB",
             "export it with external data");
  }

  LABELFUSE_API void parse(const detail::file_bytes& file) {
    check_size(file.bytes.size());
    if (file.bytes.empty())
      refuse(errc::invalid_model, "is empty", "export or copy the model again");
    const auto store = std::make_shared<detail::list_store>(file.owner);
    onnx::ModelProto& model = skeleton();
    if (!detail::spliced_bytes(file.bytes, store.get()).parse_into(model)) {
      refuse(errc::invalid_model,
             "is truncated, is not an ONNX model, or nests subgraphs far too deeply",
             "export or copy it again");
    }
    if (!store->empty()) parts_->lists = store;
    // A file that was cut between two fields still parses. The opsets follow the graph.
    if (!model.has_graph() || (model.ir_version() >= 3 && model.opset_import().empty())) {
      refuse(errc::invalid_model,
             "has no graph or no opsets, so it is truncated or is not an ONNX model",
             "export or copy it again");
    }
  }

  LABELFUSE_API [[nodiscard]] onnx::ModelProto& whole() const {
    const std::scoped_lock lock(parts_->making_whole);
    onnx::ModelProto& model = *parts_->model;
    if (!parts_->lists) return model;
    const std::string held = model.SerializeAsString();
    detail::spliced_bytes bytes(held);
    check_size(bytes.size());
    model.Clear();
    if (!bytes.parse_into(model))
      refuse(errc::invalid_model, "changed while it was mapped", "read it again");
    parts_->lists.reset();
    return model;
  }

  [[noreturn]] LABELFUSE_API void refuse(errc code, const char* cause, const char* mend) const {
    detail::fail(code, {detail::show_path(path_), ": the file ", cause}, {mend});
  }

  std::filesystem::path path_;
  bool has_folder_ = true;
  std::unique_ptr<parts> parts_ = std::make_unique<parts>();
  std::vector<std::string> missing_;
};

}  // namespace labelfuse
