#pragma once

// Reading and writing whole models.

#include <google/protobuf/io/zero_copy_stream_impl.h>

#include <mutex>

#include "labelfuse/proto/detail/external_data.hpp"
#include "labelfuse/proto/detail/model_bytes.hpp"
#include "labelfuse/proto/model_file.hpp"

namespace labelfuse {

namespace detail::inline LABELFUSE_BUILD {

// Checks a model's size, and returns what writes it.
inline std::function<void(std::ostream&)> writer_of(model_view model, const fs::path& path) {
  const auto check_size = [&](std::size_t bytes) {
    if (bytes <= max_model_bytes) return;
    fail(errc::limit_exceeded,
         {show_path(path), ": a model of ", bytes, " bytes is past protobuf's limit of 2 GB"},
         {"split the table"});
  };
  check_size(message_of(model).ByteSizeLong());
  if (lists_of(model) == nullptr) {
    return [model](std::ostream& out) {
      google::protobuf::io::OstreamOutputStream blocks(&out, 1 << 18);
      google::protobuf::io::CodedOutputStream coded(&blocks);
      message_of(model).SerializeWithCachedSizes(&coded);
    };
  }
  const auto bytes = std::make_shared<const model_bytes>(model);
  check_size(bytes->size());
  return [bytes](std::ostream& out) {
    for (const std::string_view piece : bytes->pieces()) out << piece;
  };
}

[[noreturn]] inline void refuse_file(const fs::path& path, const char* cause) {
  fail(errc::invalid_model, {show_path(path), ": the file ", cause}, {"export or copy it again"});
}

inline void check_file_size(const fs::path& path, std::uintmax_t bytes) {
  if (bytes <= max_model_bytes) return;
  fail(errc::limit_exceeded, {show_path(path), ": the file is past protobuf's limit of 2 GB"},
       {"export it with external data"});
}

}  // namespace detail::inline LABELFUSE_BUILD

LABELFUSE_FUNCTION void save_model(model_view model, const std::filesystem::path& path) {
  detail::write_file(path, detail::writer_of(model, path));
}

LABELFUSE_FUNCTION void save_model(model_view model, std::ostream& out) {
  detail::writer_of(model, "the stream")(out);
}

struct model_file::parts {
  // A table of a million strings is otherwise a million allocations.
  google::protobuf::Arena arena{[] {
    google::protobuf::ArenaOptions options;
    options.max_block_size = std::size_t{8} << 20U;
    return options;
  }()};
  onnx::ModelProto* lean = onnx::ModelProto().New(&arena);
  detail::shared::held_lists lists;   // what `lean` lacks
  onnx::ModelProto* whole = nullptr;  // the model, if nothing is held or `proto` has been called
  std::mutex guard;                   // of `whole`
};

LABELFUSE_FUNCTION model_file::model_file(std::filesystem::path path, threads /*use*/)
    : path_(std::move(path)) {
  read(/*maps=*/false);
}

LABELFUSE_FUNCTION model_file::model_file(std::istream& in, const std::string& name) : path_(name) {
  const detail::file_bytes file = detail::read_bytes(in, 0, max_model_bytes);
  parse(file.bytes, file.owner);
}

LABELFUSE_FUNCTION model_file model_file::from_memory(std::span<const std::byte> bytes) {
  model_file file;
  detail::check_file_size(file.path_ = "the bytes", bytes.size());
  const auto copy = std::make_shared<const std::string>(reinterpret_cast<const char*>(bytes.data()),
                                                        bytes.size());
  file.parse(*copy, copy);
  return file;
}

LABELFUSE_FUNCTION model_file model_file::mapped(const std::filesystem::path& path) {
  model_file file;
  file.path_ = path;
  file.read(/*maps=*/true);
  return file;
}

LABELFUSE_FUNCTION onnx::ModelProto& model_file::proto() {
  const std::scoped_lock lock(parts_->guard);
  if (parts_->whole == nullptr) {
    detail::put_back(*parts_->lean, &parts_->lists, *parts_->lean);
    parts_->whole = parts_->lean;
  }
  parts_->lists.of_message.clear();
  return *parts_->whole;
}

LABELFUSE_FUNCTION const onnx::ModelProto& model_file::proto() const {
  const std::scoped_lock lock(parts_->guard);
  if (parts_->whole != nullptr) return *parts_->whole;
  onnx::ModelProto* copy = parts_->lean->New(&parts_->arena);
  detail::copy_whole(*parts_->lean, &parts_->lists, *copy);
  return *(parts_->whole = copy);
}

LABELFUSE_FUNCTION onnx::ModelProto* model_file::open(detail::shared::held_lists*& lists) const {
  const std::scoped_lock lock(parts_->guard);
  lists = parts_->whole == nullptr ? &parts_->lists : nullptr;
  return parts_->whole == nullptr ? parts_->lean : parts_->whole;
}

LABELFUSE_FUNCTION void model_file::save(const std::filesystem::path& path) {
  if (has_folder_ && !detail::destination(path).is_stream) {
    detail::carry_external_data(detail::message_of(model_ref(*this)), path_, path);
    path_ = path;
  }
  save_model(*this, path);
}

LABELFUSE_FUNCTION void model_file::read(bool maps) {
  std::ifstream in = detail::open_to_read(path_);
  std::error_code no_size;
  const std::uintmax_t stated = std::filesystem::file_size(path_, no_size);
  if (!no_size) detail::check_file_size(path_, stated);
  const std::size_t size = no_size ? 0 : static_cast<std::size_t>(stated);
  detail::file_bytes file = maps ? detail::map_bytes(path_, size) : detail::file_bytes();
  if (!file.owner) file = detail::read_bytes(in, size, max_model_bytes);
  parse(file.bytes, file.owner);
  has_folder_ = true;
  for (const std::string& location : detail::external_locations(*parts_->lean)) {
    std::error_code absent;
    if (!std::filesystem::is_regular_file(detail::data_file(path_, location), absent))
      missing_.push_back(location);
  }
}

LABELFUSE_FUNCTION void model_file::parse(std::string_view bytes,
                                          const std::shared_ptr<const void>& owner) {
  detail::check_file_size(path_, bytes.size());
  if (bytes.empty()) detail::refuse_file(path_, "is empty");
  parts_ = {new parts, [](parts* gone) { delete gone; }};
  const onnx::ModelProto& model = *parts_->lean;
  if (!detail::parse_model({.bytes = bytes, .owner = owner}, *parts_->lean, parts_->lists))
    detail::refuse_file(path_,
                        "is truncated, is not an ONNX model, or nests subgraphs far too deeply");
  if (parts_->lists.of_message.empty()) parts_->whole = parts_->lean;
  // A file that was cut between two fields still parses. The opsets follow the graph.
  if (!model.has_graph() || (model.ir_version() >= 3 && model.opset_import().empty()))
    detail::refuse_file(path_,
                        "has no graph or no opsets, so it is truncated or is not an ONNX model");
}

}  // namespace labelfuse
