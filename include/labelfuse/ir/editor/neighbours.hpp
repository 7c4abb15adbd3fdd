#pragma once

// ONNX Runtime merges some neighbouring nodes, and the merged form can give other bits: it skips
// the first of two Casts, turns (1 / x) * y into y / x, and so on. We cannot list every such merge,
// so the table of operators lists what is known to be safe; see `merging` there. guard.hpp keeps
// all other pairs from meeting.

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <vector>

#include "labelfuse/ir/cast.hpp"
#include "labelfuse/ir/transparent.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline bool is_constant_equal_to(value* operand, word number) {
  if (constant_size(operand) != 1) return false;
  const raw_column& items = *constant_of(operand);
  return !items.is_text() && fit_word(items.type, items.words[0], data_type::int64) == number;
}

// The input that a node gives back unchanged if the runtime finds that it does nothing, or null.
inline const value* passed_on_by(const node& step) {
  if (step.op == opcode::opaque) return nullptr;
  if (facts_of(step.op).merges == merging::vanishes ||
      (step.op == opcode::concat && step.inputs.size() == 1) ||
      (step.op == opcode::cast && cast_target(step) != data_type::unknown &&
       cast_target(step) == step.in().known.type)) {
    return &step.in();
  }
  if (!step.is(family::arithmetic)) return nullptr;
  const word neutral = is_any_of(step.op, {opcode::add, opcode::sub}) ? 0 : 1;
  if (is_constant_equal_to(step.input(1), neutral)) return &step.in();
  const bool commutes = is_any_of(step.op, {opcode::add, opcode::mul});
  return commutes && is_constant_equal_to(step.inputs[0], neutral) ? step.input(1) : nullptr;
}

// The tensor that this one is, once the nodes that may vanish are gone.
inline const value& source_of(const value& tensor) {
  return walk_from(tensor, [](const value& at) {
    return at.producer != nullptr ? passed_on_by(*at.producer) : nullptr;
  });
}

inline bool may_vanish(const use& read) {
  return passed_on_by(*read.reader) == read.reader->inputs[read.slot];
}

// What reads a tensor, once the nodes that may vanish are gone, and `leaving` too.
inline readers_past final_readers(const value& tensor, const node* leaving = nullptr) {
  readers_past readers(may_vanish, leaving);
  readers.add(tensor);
  return readers;
}

// A function's input is whatever its caller gives.
inline merging merging_of(const value& source) {
  if (source.producer != nullptr) return facts_of(source.producer->op).merges;
  return source.is_input && source.home->function != nullptr ? merging::unknown : merging::inert;
}

// Whether a node may be a Cast, or hold one, by the time that the runtime looks for pairs of them.
inline bool may_be_cast(const node* step) {
  return is_any_of(step->op, {opcode::cast, opcode::cast_like, opcode::opaque}) ||
         !step->bodies.empty();
}

// Whether is_it(reader) may hold for one of the tensor's final readers.
inline bool may_feed(const value& tensor, bool (*is_it)(const node*)) {
  const readers_past readers = final_readers(tensor);
  return readers.has_unseen || std::ranges::any_of(readers.nodes, is_it);
}

// Whether the runtime may skip a Cast to `first` for a Cast to `second` after it.
inline bool may_skip_cast(data_type first, data_type second) {
  if (first == data_type::string || first == data_type::boolean) return false;
  if (first == data_type::unknown || second == data_type::unknown) return true;
  if (second == data_type::string) return is_float(first);
  return second == data_type::boolean || width_of(second) < width_of(first);
}

// The Cast that fusion leaves after an encoder. The runtime merges it only with another Cast.
inline bool is_cast_of_table(const value& source) {
  if (source.producer->op != opcode::cast || source.known.type == data_type::unknown) return false;
  const node* maker = source_of(source.producer->in()).producer;
  return maker != nullptr && maker->is(family::lookup);
}

inline bool are_safe_neighbours(const value& source, const node& reader) {
  const merging before = merging_of(source);
  const merging after = facts_of(reader.op).merges;
  if (before == merging::inert || after == merging::inert) return true;
  if (before != merging::plain) return false;
  if (after != merging::plain) return is_cast_of_table(source) && !may_be_cast(&reader);
  const node& maker = *source.producer;
  if (maker.op != opcode::cast || reader.op != opcode::cast)
    return maker.op != opcode::div || reader.op != opcode::mul;
  const data_type middle = cast_target(maker);
  const data_type to = cast_target(reader);
  const bool only_wraps = is_integer(maker.in().known.type) && is_integer(middle) && is_integer(to);
  return only_wraps || !may_skip_cast(middle, to);
}

inline bool are_safe_neighbours(const value& source, const readers_past& readers) {
  return merging_of(source) == merging::inert ||
         (!readers.has_unseen && std::ranges::all_of(readers.nodes, [&](const node* each) {
           return are_safe_neighbours(source, *each);
         }));
}

// Whether the readers of `old` can read `equal` instead, with no help from the guard. Never if its
// type is not known: it may be float16, and whether the runtime rounds a float16 result depends on
// the neighbouring nodes.
inline bool may_take_over(const value& equal, const value& old) {
  const value& source = source_of(equal);
  return equal.known.type != data_type::unknown &&
         (merging_of(source) == merging::inert || are_safe_neighbours(source, final_readers(old)));
}

// Whether the runtime could merge the maker of a tensor with a reader, if `leaving` were gone. It
// merges nothing across a tensor that it needs anyway, for an output or for an inert node.
inline bool is_exposed(const value& tensor, const node* leaving = nullptr) {
  const value& source = source_of(tensor);
  if (merging_of(source) == merging::inert) return false;
  const readers_past readers = final_readers(tensor, leaving);
  const auto holds = [](const node* each) { return facts_of(each->op).merges == merging::inert; };
  return !readers.is_output && std::ranges::none_of(readers.nodes, holds) &&
         !are_safe_neighbours(source, readers);
}

// Applies a Cast node to `items`. The runtime may skip it when another Cast follows, so this
// refuses if skipping it could change what that later Cast gives.
inline attempt<raw_column> evaluate_cast(const node& cast, const raw_column& items) {
  attempt<raw_column> results = cast_column(items, cast_target(cast));
  if (!results || results->type == items.type) return results;
  const refusal skipped{"ONNX Runtime may skip it for a Cast after it, which could change a value"};
  const auto hides_cast = [](const node* each) {
    return may_be_cast(each) && each->op != opcode::cast;
  };
  if (may_feed(cast.out(), hides_cast) && !items.is_text() &&
      may_skip_cast(results->type, data_type::unknown) && !recast_exactly(items, results->type)) {
    return skipped;
  }
  for (const node* next : final_readers(cast.out()).nodes) {
    if (next->op != opcode::cast || !may_skip_cast(results->type, cast_target(*next))) continue;
    // A Cast to float16 is not evaluated, but rounds alike from any type that holds the numbers.
    if (cast_target(*next) == data_type::unknown && recast_exactly(items, results->type)) continue;
    const attempt<raw_column> stepwise = cast_column(*results, cast_target(*next));
    const attempt<raw_column> direct = evaluate_cast(*next, items);
    if (!stepwise || !direct || first_difference(*stepwise, *direct) != items.size())
      return skipped;
  }
  return results;
}

// Under ML opset 4, ONNX Runtime fuses neighbouring encoders that have string or int64 lists. It
// keeps the last of repeated keys and overlooks default_tensor, and so changes answers.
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
