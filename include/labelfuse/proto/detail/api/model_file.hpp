#pragma once

// Reading and writing whole models.

#include <google/protobuf/io/zero_copy_stream_impl.h>

#include <mutex>

#include "labelfuse/io/detail/api/files.hpp"
#include "labelfuse/proto/detail/external_data.hpp"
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
  const spliced_bytes bytes = model_bytes(model);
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
  static owner read(const detail::file_bytes& file, const std::filesystem::path& name,
                    bool is_file) {
    owner made(new parts, [](parts* gone) { delete gone; });
    made->data = {.model = name, .has_folder = is_file};
    made->parse(file);
    return made;
  }

  void parse(const detail::file_bytes& file) {
    const auto expect = [&](bool is_sound, const char* otherwise) {
      if (is_sound) return;
      detail::fail(errc::invalid_model, {detail::show_path(data.model), ": the file ", otherwise},
                   {"export or copy it again"});
    };
    detail::check_file_size(data.model, file.bytes.size());
    expect(!file.bytes.empty(), "is empty");
    expect(detail::parse_model(file, *lean, lists),
           "is truncated, is not an ONNX model, or nests subgraphs far too deeply");
    // A file that was cut between two fields still parses. The opsets follow the graph.
    expect(lean->has_graph() && (lean->ir_version() < 3 || !lean->opset_import().empty()),
           "has no graph or no opsets, so it is truncated or is not an ONNX model");
    if (lists.of_message.empty() && !lists.packs) whole = lean;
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
    auto moved = data.carry(own, path, *files.parts_);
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

LABELFUSE_FUNCTION model_file::model_file(const std::filesystem::path& path)
    : parts_(parts::read(detail::bytes_of_file(path, /*maps=*/false), path, /*is_file=*/true)) {}

LABELFUSE_FUNCTION model_file::model_file(std::istream& in, const std::string& name)
    : parts_(parts::read(detail::read_bytes(in), name, /*is_file=*/false)) {}

LABELFUSE_FUNCTION model_file model_file::from_memory(std::span<const std::byte> bytes) {
  return model_file(
      parts::read(detail::copy_of_bytes("the bytes", bytes), "the bytes", /*is_file=*/false));
}

LABELFUSE_FUNCTION model_file model_file::mapped(const std::filesystem::path& path) {
  return model_file(
      parts::read(detail::bytes_of_file(path, /*maps=*/true), path, /*is_file=*/true));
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
