#pragma once

// Rewrites that ONNX Runtime makes by itself and that change answers. Ours must neither depend on
// them nor lay a model open to them. docs/onnx-runtime.md lists them.

#include <algorithm>
#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "labelfuse/graph/detail/ir.hpp"
#include "labelfuse/proto/detail/cast.hpp"

namespace labelfuse::detail {

// The nodes that read a tensor, past those that only pass it on.
inline std::vector<node*> final_readers(const value& start, bool past_moves = false) {
  std::vector<node*> readers;
  std::vector<const value*> pending{&start};
  for (std::size_t passed = 0; !pending.empty();) {
    const value* tensor = pending.back();
    pending.pop_back();
    for (const auto [reader, slot] : tensor->uses) {
      const bool passes = reader->op == "Identity" ||
                          (past_moves && slot == 0 && only_moves_elements(*reader)) ||
                          (past_moves && reader->op == "Concat");
      if (passes && passed++ < horizon) {
        pending.push_back(&reader->out());
      } else {
        readers.push_back(reader);
      }
    }
  }
  return readers;
}

// Of two Casts in a row ONNX Runtime may skip the first, even with its optimiser off: from 0.5,
// Cast to int64 and Cast to bool give true.

// It inlines functions first, so a Cast may wait on the other side of a call.
inline bool crosses_call(const value& tensor) {
  return std::ranges::any_of(final_readers(tensor), &node::is_call) ||
         (tensor.home->function != nullptr &&
          std::ranges::any_of(tensor.home->outputs, [&](value* result) {
            return result == &tensor || &before_identities(*result, tensor.home) == &tensor;
          }));
}

inline bool feeds_cast(const value& tensor) {
  return crosses_call(tensor) || std::ranges::any_of(final_readers(tensor), [](const node* reader) {
           return reader->op == "Cast";
         });
}

// Whether the readers of `step` could be two Casts in a row if they read `equal` instead. A type
// that is not known may be float16, around which ONNX Runtime adds Casts of its own.
inline bool would_join_casts(const node& step, value& equal) {
  if (equal.known.type == data_type::unknown) return true;
  const value& source = before_identities(equal, equal.home);
  const bool may_be_cast = source.producer != nullptr
                               ? source.producer->op == "Cast" || source.producer->is_call()
                               : source.is_input && source.home->function != nullptr;
  return may_be_cast && feeds_cast(step.out());
}

// At least the cases in which it does so and the difference can show.
inline bool may_skip_cast(data_type first, data_type second) {
  if (first == data_type::string || first == data_type::boolean) return false;
  if (second == data_type::string) return is_float(first);
  return second == data_type::boolean || second == data_type::unknown ||
         width_of(second) < width_of(first);
}

// What reads a Cast, once ONNX Runtime has inlined functions and branches.
struct cast_readers {
  // Only a Cast that nothing but Casts reads is skipped.
  [[nodiscard]] skip_risk risk() const {
    if (others || skipping == 0) return skip_risk::none;
    return skipping < casts ? skip_risk::some_readers : skip_risk::all_readers;
  }

  void add(const value* copy) {
    others = others || copy == nullptr || ++visited > horizon;
    if (others) return;
    for (const auto [reader, slot] : copy->uses) add_use(*reader, slot);
    if (copy->output_count == 0) return;
    const scope& home = *copy->home;
    if (home.owner == nullptr && home.body_of == nullptr) others = true;
    for (std::size_t slot = 0; !others && slot < home.outputs.size(); ++slot) {
      if (home.outputs[slot] == copy) add_result(home, slot);
    }
  }

  void add_use(const node& reader, std::size_t slot) {
    if (reader.op == "Identity") {
      add(&reader.out());
    } else if (reader.is_call() && slot < reader.callee->bodies[0]->inputs.size()) {
      add(reader.callee->bodies[0]->inputs[slot]);
    } else if (reader.op == "Cast") {
      const data_type to = cast_target(reader);
      const bool only_wraps = is_integer(from) && is_integer(middle) && is_integer(to);
      ++casts;
      if (may_skip_cast(middle, to) && !only_wraps) ++skipping;
    } else {
      others = true;
    }
  }

  // Each call gets its own copy of a function, so the worst one counts.
  void add_result(const scope& body, std::size_t slot) {
    cast_readers worst = *this;
    worst.others = true;
    const auto outers =
        body.owner != nullptr ? std::span(&body.owner, 1) : std::span(body.body_of->calls);
    for (const node* outer : outers) {
      if (outer->erased || slot >= outer->outputs.size()) continue;
      if (visited > horizon || (outer == body.owner && outer->op != "If")) break;
      cast_readers each = *this;
      each.add(outer->outputs[slot]);
      visited = each.visited;
      if (worst.others || each.risk() > worst.risk()) worst = each;
    }
    worst.visited = visited;
    *this = worst;
  }

  data_type from;
  data_type middle;
  std::size_t casts = 0;
  std::size_t skipping = 0;
  std::size_t visited = 0;
  bool others = false;
};

inline skip_risk risk_of_skipping(const node& cast) {
  const data_type from = cast.in().known.type;
  const data_type middle = cast_target(cast);
  const bool exact = from == middle || (is_float(middle) && (is_integer(from) || is_float(from)) &&
                                        width_of(from) < width_of(middle));
  if (exact) return skip_risk::none;
  cast_readers readers{.from = from, .middle = middle};
  readers.add(&cast.out());
  return readers.risk();
}

// `items` after a Cast node, if they reach the later Casts alike whether or not it is skipped.
inline attempt<any_column> evaluate_cast(const node& cast, const any_column& items) {
  attempt<any_column> results = cast_column(items, cast_target(cast));
  if (!results || results->type == items.type) return results;
  const refusal skipped{"ONNX Runtime may skip it for a Cast after it, which could change a value"};
  if (crosses_call(cast.out()) && !items.is_text() &&
      may_skip_cast(results->type, data_type::boolean) && !recast_exactly(items, results->type)) {
    return skipped;
  }
  for (const node* next : final_readers(cast.out())) {
    if (next->op != "Cast" || !may_skip_cast(results->type, cast_target(*next))) continue;
    const attempt<any_column> stepwise = cast_column(*results, cast_target(*next));
    const attempt<any_column> direct = evaluate_cast(*next, items);
    if (!stepwise || !direct || first_difference(*stepwise, *direct) != items.size()) {
      return skipped;
    }
  }
  return results;
}

// Under ML opset 4 its optimiser fuses neighbours that have string or int64 lists, but keeps the
// last of repeated keys and overlooks default_tensor.

inline bool runtime_would_fuse(const node& encoder) {
  const auto listed = [&](std::string_view side) {
    return find_attribute(*encoder.proto, concat({side, "strings"})) != nullptr ||
           find_attribute(*encoder.proto, concat({side, "int64s"})) != nullptr;
  };
  return encoder.table && encoder.table->rules() == key_rules::version4 && listed("keys_") &&
         listed("values_");
}

inline bool has_default_tensor(const node& encoder) {
  return find_attribute(*encoder.proto, "default_tensor") != nullptr;
}

// The next encoder, if ONNX Runtime may fuse the two wrongly.
inline const node* wrongly_fused_reader(const node& encoder) {
  if (!runtime_would_fuse(encoder) || encoder.out().pinned()) return nullptr;
  const std::vector<node*> readers = final_readers(encoder.out());
  if (readers.size() != 1 || !runtime_would_fuse(*readers[0])) return nullptr;
  const bool wrong = has_default_tensor(encoder) || has_default_tensor(*readers[0]) ||
                     readers[0]->table->conflicting_repeat() != nullptr;
  return wrong ? readers[0] : nullptr;
}

// An edit may bring two encoders together, or take away the reader that kept them apart. So those
// near one are written in a form that this fusion gets right, or leaves alone.
inline void shield(node& encoder) {
  if (encoder.home->ml_opset < 4 || !(encoder.table_changed || runtime_would_fuse(encoder))) return;
  const value& input = encoder.in();
  const bool may_follow = input.producer != nullptr || input.home->function != nullptr;
  encoder.keys_as_tensor = may_follow && encoder.table->conflicting_repeat() != nullptr;
  encoder.table_changed =
      encoder.table_changed || encoder.keys_as_tensor || has_default_tensor(encoder);
}

}  // namespace labelfuse::detail
