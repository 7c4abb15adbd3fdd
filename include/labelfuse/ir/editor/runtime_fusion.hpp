#pragma once

// Under ML opset 4, ONNX Runtime fuses neighbouring encoders that have string or int64 lists. It
// keeps the last of repeated keys and overlooks default_tensor, and so changes answers.

#include <algorithm>
#include <string_view>

#include "labelfuse/ir/editor/neighbours.hpp"
#include "labelfuse/proto/detail/read_table.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline bool runtime_would_fuse(const node& encoder) {
  const auto listed = [&](std::string_view side) {
    return find_attribute(*encoder.proto, concat({side, "strings"})) != nullptr ||
           find_attribute(*encoder.proto, concat({side, "int64s"})) != nullptr;
  };
  return encoder.op == opcode::label_encoder && encoder.home->ml_opset >= 4 && listed("keys_") &&
         listed("values_");
}

inline bool has_default_tensor(const node& encoder) {
  return find_attribute(*encoder.proto, "default_tensor") != nullptr;
}

// Whether a node may be an encoder, or hold one, once the runtime has inlined and simplified.
inline bool may_be_encoder(const node* step) {
  return step->is(family::lookup) || facts_of(step->op).merges == merging::unknown ||
         facts_of(step->op).merges == merging::vanishes;
}

inline bool may_follow_encoder(const node& encoder) {
  const value& source = source_of(encoder.in());
  return source.producer != nullptr ? may_be_encoder(source.producer)
                                    : source.home->function != nullptr;
}

inline bool may_precede_encoder(const node& encoder) {
  const readers_past readers = final_readers(encoder.out());
  return readers.has_unseen || std::ranges::any_of(readers.nodes, may_be_encoder);
}

// The next encoder, if the runtime may fuse the two wrongly.
inline const node* wrongly_fused_reader(const node& encoder) {
  if (!runtime_would_fuse(encoder)) return nullptr;
  const readers_past readers = final_readers(encoder.out());
  if (readers.is_output || readers.nodes.size() != 1) return nullptr;
  const node& next = *readers.nodes[0];
  if (!next.table || !runtime_would_fuse(next)) return nullptr;
  const bool wrong = has_default_tensor(encoder) || has_default_tensor(next) ||
                     next.table->conflicting_repeat() != nullptr;
  return wrong ? &next : nullptr;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
