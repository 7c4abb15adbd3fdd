#pragma once

// Reading and writing whole models.

#include <google/protobuf/io/zero_copy_stream_impl.h>

#include <mutex>

#include "labelfuse/io/detail/api/files.hpp"
#include "labelfuse/io/detail/data_files.hpp"
#include "labelfuse/proto/detail/external_data.hpp"
#include "labelfuse/proto/detail/external_tables.hpp"
#include "labelfuse/proto/detail/model_bytes.hpp"
#include "labelfuse/proto/model_file.hpp"

namespace labelfuse {

namespace detail::inline LABELFUSE_BUILD {

inline void write_model(model_view model, const fs::path& name, std::ostream& out) {
  check_size_to_write(name, message_of(model).ByteSizeLong());
  if (lists_of(model) == nullptr) {
    google::protobuf::io::OstreamOutputStream blocks(&out, 1 << 18);
    google::protobuf::io::CodedOutputStream coded(&blocks);
    message_of(model).SerializeWithCachedSizes(&coded);
    return;
  }
  const model_bytes bytes(model);
  check_size_to_write(name, bytes.size());
  for (const std::string_view piece : bytes.pieces()) out << piece;
}

}  // namespace detail::inline LABELFUSE_BUILD

LABELFUSE_FUNCTION void save_model(model_view model, const std::filesystem::path& path) {
  file_set files;
  save_model(model, path, files);
  files.commit();
}

LABELFUSE_FUNCTION void save_model(model_view model, const std::filesystem::path& path,
                                   file_set& files) {
  if (const model_file* file = detail::shared::model_access::file(model)) {
    for (const std::filesystem::path& data : file->data_files()) files.protect(data);
  }
  files.add(path, [&](std::ostream& out) { detail::write_model(model, path, out); });
}

LABELFUSE_FUNCTION void save_model(model_view model, std::ostream& out) {
  detail::write_model(model, "the stream", out);
}

struct model_file::parts {
  void parse(const detail::file_bytes& file) {
    detail::check_file_size(data.model, file.bytes.size());
    if (file.bytes.empty()) detail::refuse_file(data.model, "is empty");
    if (!detail::parse_model(file, *lean, lists))
      detail::refuse_file(data.model,
                          "is truncated, is not an ONNX model, or nests subgraphs far too deeply");
    if (lists.of_message.empty() && !lists.packs) whole = lean;
    // A file that was cut between two fields still parses. The opsets follow the graph.
    if (!lean->has_graph() || (lean->ir_version() >= 3 && lean->opset_import().empty()))
      detail::refuse_file(data.model,
                          "has no graph or no opsets, so it is truncated or is not an ONNX model");
    if (!data.has_folder) return;
    data.find(detail::external_locations(*lean));
    std::uintmax_t room = max_model_bytes - file.bytes.size();
    detail::load_external_tables(*lean->mutable_graph(), data.model, room);
  }

  // Adds the model and its data to a set, and returns the locations that it was written with.
  std::vector<std::string> stage(model_file& file, const std::filesystem::path& path,
                                 file_set& files) const {
    onnx::ModelProto& message = detail::message_of(model_ref(file));
    const std::vector<std::string> own = detail::external_locations(message);
    auto moved = data.carry(own, path, detail::shared::file_set_access::staged(files));
    detail::set_locations(message, moved);
    const auto restore = [&](onnx::ModelProto* edited) { detail::set_locations(*edited, own); };
    const std::unique_ptr<onnx::ModelProto, decltype(restore)> at_exit(&message, restore);
    save_model(file, path, files);
    return moved;
  }

  detail::data_files data;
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

LABELFUSE_FUNCTION model_file::parts& model_file::start(std::filesystem::path name, bool is_file) {
  parts_ = {new parts, [](parts* gone) { delete gone; }};
  parts_->data = {.model = std::move(name), .has_folder = is_file};
  return *parts_;
}

LABELFUSE_FUNCTION model_file::model_file(std::filesystem::path path) {
  const detail::file_bytes bytes = detail::bytes_of_file(path, /*maps=*/false);
  start(std::move(path), /*is_file=*/true).parse(bytes);
}

LABELFUSE_FUNCTION model_file::model_file(std::istream& in, const std::string& name) {
  start(name, /*is_file=*/false).parse(detail::read_bytes(in));
}

LABELFUSE_FUNCTION model_file model_file::from_memory(std::span<const std::byte> bytes) {
  model_file file;
  file.start("the bytes", /*is_file=*/false).parse(detail::copy_of_bytes("the bytes", bytes));
  return file;
}

LABELFUSE_FUNCTION model_file model_file::mapped(const std::filesystem::path& path) {
  model_file file;
  file.start(path, /*is_file=*/true).parse(detail::bytes_of_file(path, /*maps=*/true));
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

LABELFUSE_FUNCTION onnx::ModelProto* model_file::open(detail::shared::held_lists*& lists,
                                                      onnx::ModelProto**& whole) const {
  const std::scoped_lock lock(parts_->guard);
  whole = &parts_->whole;
  lists = parts_->whole == nullptr ? &parts_->lists : nullptr;
  return parts_->whole == nullptr ? parts_->lean : parts_->whole;
}

LABELFUSE_FUNCTION const std::filesystem::path& model_file::path() const {
  return parts_->data.model;
}

LABELFUSE_FUNCTION const std::vector<std::filesystem::path>& model_file::data_files() const {
  return parts_->data.paths;
}

LABELFUSE_FUNCTION const std::vector<std::string>& model_file::missing_data() const {
  return parts_->data.missing;
}

LABELFUSE_FUNCTION std::string model_file::external_bytes(const onnx::TensorProto& tensor) const {
  const detail::data_range range = detail::data_range_of(tensor.external_data());
  std::uintmax_t room = UINTMAX_MAX;
  auto bytes =
      parts_->data.has_folder ? detail::read_data_range(path(), range, room) : std::nullopt;
  if (bytes) return std::move(*bytes);
  detail::fail(errc::io_error,
               {"the external data ", detail::quote(range.location), " is not beside the model"},
               {"put it there"});
}

LABELFUSE_FUNCTION void model_file::save(const std::filesystem::path& path) {
  file_set files;
  const std::vector<std::string> moved = parts_->stage(*this, path, files);
  files.commit();
  detail::set_locations(detail::message_of(model_ref(*this)), moved);
  parts_->data.follow(moved, path);
}

LABELFUSE_FUNCTION void model_file::save(const std::filesystem::path& path, file_set& files) {
  parts_->stage(*this, path, files);
}

}  // namespace labelfuse
