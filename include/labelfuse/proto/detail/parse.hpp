#pragma once

// Parses a model on several threads. Protobuf reads two runs of fields that follow each other as it
// would read each and merge them, so a long attribute can be cut between any two of its items. Only
// the cuts are found here: protobuf still parses and judges every byte.

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <istream>
#include <mutex>
#include <string>
#include <vector>

#include "labelfuse/detail/parallel.hpp"
#include "labelfuse/proto/detail/onnx.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

namespace wire = google::protobuf::io;

inline constexpr int block_bytes = 1 << 18;

inline bool merge_from(wire::ZeroCopyInputStream& blocks, google::protobuf::MessageLite& message) {
  wire::CodedInputStream coded(&blocks);
  // Deep enough for the graph layer to name its own limit on subgraphs, at 3 messages a level.
  coded.SetRecursionLimit(400);
  return message.MergeFromCodedStream(&coded) && coded.ConsumedEntireMessage();
}

class threaded_parser {
 public:
  threaded_parser(std::istream& seekable, threads use) : in_(&seekable), use_(use) {}

  // Preconditions: the model is on an arena, and the file has at most 2 GB.
  bool parse(onnx::ModelProto& model, std::size_t bytes) {
    return merge_around(model, {0, bytes}, onnx::ModelProto::kGraphFieldNumber,
                        [&](extent inner) { return parse_graph(*model.mutable_graph(), inner); }) &&
           parse_lists();
  }

 private:
  static constexpr std::size_t large = std::size_t{1} << 20U;

  struct extent {
    std::size_t begin;
    std::size_t end;

    [[nodiscard]] std::size_t size() const { return end - begin; }
  };
  // Bytes of a large attribute. Its first piece is parsed into it, and any other beside it.
  struct piece {
    attribute* list;
    attribute* target;
    extent bytes;
  };
  struct field {
    int number;
    std::size_t begin;
    extent payload;
  };

  class part_of_file : public wire::CopyingInputStream {
   public:
    part_of_file(threaded_parser& parser, extent part) : parser_(&parser), left_(part) {}

    int Read(void* to, int size) override {
      const auto begin = static_cast<std::streamoff>(left_.begin);
      const int count = Skip(size);
      const std::scoped_lock lock(parser_->reading_);
      if (!parser_->in_->seekg(begin).read(static_cast<char*>(to), count)) parser_->failed_ = true;
      return parser_->failed_ ? -1 : count;
    }

    int Skip(int size) override {
      const std::size_t count = std::min(static_cast<std::size_t>(size), left_.size());
      left_.begin += count;
      return static_cast<int>(count);
    }

   private:
    threaded_parser* parser_;
    extent left_;
  };

  bool merge(google::protobuf::MessageLite& message, extent part) {
    part_of_file source(*this, part);
    wire::CopyingInputStreamAdaptor blocks(&source, block_bytes);
    if (!merge_from(blocks, message)) failed_ = true;
    return !failed_;
  }

  // The first field that is wanted, or an empty one at the end. Anything odd ends the search.
  template <class Wanted>
  field find_field(extent part, const Wanted& wanted) {
    constexpr std::uint32_t varint = 0;
    constexpr std::uint32_t delimited = 2;
    constexpr std::uint32_t fixed32 = 5;
    part_of_file source(*this, part);
    wire::CopyingInputStreamAdaptor blocks(&source, block_bytes);
    wire::CodedInputStream coded(&blocks);
    const auto here = [&] {
      return part.begin + static_cast<std::size_t>(coded.CurrentPosition());
    };
    for (std::size_t begin = part.begin; begin < part.end; begin = here()) {
      const std::uint32_t tag = coded.ReadTag();
      const std::uint32_t kind = tag % 8;
      std::uint64_t size = 4;
      if (kind != fixed32 && ((kind != varint && kind != delimited) || !coded.ReadVarint64(&size)))
        break;
      if (kind == varint) size = 0;
      if (size > part.end - here()) break;
      const field next{static_cast<int>(tag / 8), begin, {here(), here() + size}};
      if (wanted(next)) return next;
      if (!coded.Skip(static_cast<int>(size))) break;
    }
    return {0, part.end, {part.end, part.end}};
  }

  // Merges `part`, but for its large fields of this number, which go to `parse_large`.
  bool merge_around(google::protobuf::MessageLite& message, extent part, int number,
                    const std::function<bool(extent)>& parse_large) {
    while (part.begin < part.end) {
      const field next = find_field(part, [&](const field& each) {
        return each.number == number && each.payload.size() >= large;
      });
      if (!merge(message, {part.begin, next.begin})) return false;
      if (next.number == number && !parse_large(next.payload)) return false;
      part.begin = next.payload.end;
    }
    return true;
  }

  bool parse_graph(onnx::GraphProto& graph, extent part) {
    return merge_around(graph, part, onnx::GraphProto::kNodeFieldNumber,
                        [&](extent inner) { return parse_node(*graph.add_node(), inner); });
  }

  bool parse_node(onnx::NodeProto& node, extent part) {
    return merge_around(node, part, onnx::NodeProto::kAttributeFieldNumber, [&](extent inner) {
      attribute* list = node.add_attribute();
      lists_.push_back({list, list, inner});
      return true;
    });
  }

  // Finding a cut and joining its sides are work for one thread, so the lists are cut only where a
  // thread's share of all their bytes ends.
  std::vector<piece> cut_lists() {
    std::size_t bytes = 0;
    for (const piece& list : lists_) bytes += list.bytes.size();
    const std::size_t share = std::max((bytes / thread_count(use_)) + 1, large / 2);
    std::vector<piece> pieces;
    std::size_t room = share;
    for (piece rest : lists_) {
      for (; rest.bytes.size() > room; room = share) {
        const std::size_t goal = rest.bytes.begin + room;
        const std::size_t cut =
            find_field(rest.bytes, [&](const field& each) { return each.begin >= goal; }).begin;
        pieces.push_back({rest.list, rest.target, {rest.bytes.begin, cut}});
        rest = {rest.list, rest.list->New(rest.list->GetArena()), {cut, rest.bytes.end}};
      }
      room -= rest.bytes.size();
      pieces.push_back(rest);
    }
    return pieces;
  }

  bool parse_lists() {
    const std::vector<piece> pieces = cut_lists();
    std::vector<piece> largest_first = pieces;
    std::ranges::sort(largest_first, std::greater(),
                      [](const piece& each) { return each.bytes.size(); });
    run_parts(pieces.size(), use_,
              [&](std::size_t at) { merge(*largest_first[at].target, largest_first[at].bytes); });
    for (const piece& each : pieces) {
      if (each.target != each.list) append(*each.list, *each.target);
    }
    return !failed_;
  }

  // The strings change owners within one arena, where MergeFrom would copy them.
  static void append(attribute& list, attribute& rest) {
    repeated<std::string>& from = *rest.mutable_strings();
    repeated<std::string>& to = *list.mutable_strings();
    for (std::string& item : from) to.UnsafeArenaAddAllocated(&item);
    from.UnsafeArenaExtractSubrange(0, from.size(), nullptr);
    list.MergeFrom(rest);
  }

  std::istream* in_;
  threads use_;
  std::vector<piece> lists_;
  std::mutex reading_;
  std::atomic<bool> failed_ = false;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
