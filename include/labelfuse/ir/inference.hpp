#pragma once

// Derives the facts of every tensor, and reads the tables that depend on them.

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "labelfuse/ir/model_index.hpp"
#include "labelfuse/ir/result_shape.hpp"
#include "labelfuse/ir/transparent.hpp"
#include "labelfuse/proto/detail/read_table.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline data_type other_way(data_type type) {
  if (type == data_type::string) return data_type::int64;
  return type == data_type::int64 ? data_type::string : data_type::unknown;
}

inline data_type result_type(const node& step) {
  using enum data_type;
  if (const type_rule rule = facts_of(step.op).type; rule != type_rule::own) {
    const data_type second = step.input(1) != nullptr ? step.inputs[1]->known.type : unknown;
    const std::array by_rule{unknown, step.in().known.type, second, boolean, int64, float32};
    return by_rule[static_cast<std::size_t>(rule)];
  }
  if (step.op == opcode::cast) return cast_target(step);
  if (step.is(family::classifier))
    return item_count(attribute_of(*step.proto, "classlabels_strings")) > 0 ? string : int64;
  if (step.op == opcode::constant_of_shape) {
    const attribute* item = find_attribute(*step.proto, "value");
    return item != nullptr ? to_data_type(item->t().data_type()) : float32;
  }
  if (step.table) return step.table->outcomes().type;
  return is_two_way(*step.proto, step.home->ml_opset)
             ? other_way(step.in().known.type)
             : side_type(*step.proto, step.home->lists, "values_");
}

// ONNX Runtime checks declared element types when it loads a model, so they can be trusted.
inline void assume(value& tensor, facts derived) {
  if (derived.type == data_type::unknown) derived.type = tensor.declared_type;
  tensor.known = {.type = derived.type, .shape = bounded(std::move(derived.shape))};
}

inline void assume_constant(value& constant, const onnx::TensorProto& tensor) {
  constant.tensor = &tensor;
  assume(constant, {.type = to_data_type(tensor.data_type()),
                    .shape = dims(tensor.dims().begin(), tensor.dims().end())});
}

// A Constant may hold its numbers in an attribute of any kind.
inline void assume_constant_node(const node& constant) {
  if (constant.proto->attribute_size() != 1) return;
  const attribute& given = constant.proto->attribute(0);
  value& output = constant.out();
  if (given.has_t()) {
    assume_constant(output, given.t());
    return;
  }
  const std::string_view name = given.name();
  raw_column items;
  if (name == "value_int") items = one_item(given.i());
  if (name == "value_float") items = one_item(given.f());
  if (name == "value_string") items = one_item(given.s());
  if (name == "value_ints" || name == "value_floats" || name == "value_strings")
    items = items_of(given, constant.home->lists);
  if (items.type == data_type::unknown) return;
  if (!output.written_out) output.written_out = std::make_unique<onnx::TensorProto>();
  write_tensor(*output.written_out, items,
               name.ends_with('s') ? dims{static_cast<std::int64_t>(items.size())} : dims{});
  assume_constant(output, *output.written_out);
}

inline void assume_parts(const node& split) {
  const facts& whole = split.in().known;
  const dims shape = whole.shape.value_or(dims());
  const auto axis = to_axis(int_attribute(*split.proto, "axis", 0), shape.size());
  const maybe_dims sizes =
      axis ? split_sizes(split, integers_if_any(split, 1, "split"), shape[*axis]) : std::nullopt;
  for (std::size_t at = 0; at < split.outputs.size(); ++at) {
    maybe_dims part;
    if (axis) part.emplace(shape)[*axis] = sizes ? (*sizes)[at] : open_dim;
    if (split.outputs[at] != nullptr)
      assume(*split.outputs[at], {.type = whole.type, .shape = part});
  }
}

// With `predicts` it goes on past estimators, and completes more shapes. That is for the checks: a
// rewrite that knew those would reach further than a table needs.
inline void infer_node(node& step, bool predicts = false) {
  for (value* output : step.outputs) {
    if (output != nullptr) assume(*output, {});
  }
  step.part_ends.clear();
  if (step.op == opcode::constant) {
    assume_constant_node(step);
  } else if (step.op == opcode::split) {
    assume_parts(step);
  } else if (step.op != opcode::opaque &&
             (predicts || facts_of(step.op).shape != shape_rule::predicted)) {
    assume(step.out(), {.type = result_type(step), .shape = result_shape(step, predicts)});
    if (step.is(family::classifier) && step.outputs.size() > 1 && step.outputs[1] != nullptr)
      assume(*step.outputs[1], {.type = data_type::float32, .shape = scores_shape(step)});
    if (step.op == opcode::identity) step.out().tensor = step.in().tensor;
  }
}

// A function's input has the facts on which its calls agree. A runtime checks the shapes of the
// model's inputs, but not a scalar's or those of a subgraph's.
inline facts input_facts(const scope& home, std::size_t slot, const std::vector<node*>& calls) {
  if (home.is_main()) {
    const maybe_dims shape = declared_shape(home.graph->input(static_cast<int>(slot)));
    return {.shape = shape != dims() ? shape : std::nullopt};
  }
  facts agreed;
  for (const node* call : calls) {
    const facts given = call->input(slot) != nullptr ? call->inputs[slot]->known : facts{};
    if (call == calls.front()) agreed = given;
    if (agreed.type != given.type) agreed.type = data_type::unknown;
    if (agreed.shape != given.shape) agreed.shape.reset();
  }
  return agreed;
}

// Adds the nodes to `done`, with those of their bodies.
inline void infer_scope(scope& home, const std::vector<node*>& calls, std::vector<node*>& done) {
  for (std::size_t slot = 0; slot < home.inputs.size(); ++slot)
    assume(*home.inputs[slot], input_facts(home, slot, calls));
  for (value* constant : home.initializers) {
    if (constant->tensor != nullptr) assume_constant(*constant, *constant->tensor);
  }
  for (node* step : home.nodes) {
    infer_node(*done.emplace_back(step));
    for (scope* body : step->bodies) infer_scope(*body, {}, done);
  }
  // By name, because the owner may be opaque.
  const node* owner = home.owner;
  if (owner == nullptr || !same_domain(owner->proto->domain(), "")) return;
  const std::string_view name = owner->proto->op_type();
  if (name != "If" && name != "Loop" && name != "Scan") return;
  const std::size_t skipped = name == "Loop" ? 1 : 0;  // its condition
  for (std::size_t at = 0; at < owner->outputs.size() && at + skipped < home.outputs.size(); ++at) {
    if (owner->outputs[at] != nullptr)
      assume(*owner->outputs[at], {.type = home.outputs[at + skipped]->known.type, .shape = {}});
  }
}

// Functions come after all their calls, whose arguments give them their facts.
inline void infer_facts(model_index& index) {
  std::vector<scope*> ready;
  for (scope& each : index.scopes()) {
    if (each.is_main() || (each.function != nullptr && index.function_of(each)->calls.empty()))
      ready.push_back(&each);
  }
  std::map<const local_function*, std::vector<node*>> calls;
  for (std::size_t next = 0; next < ready.size(); ++next) {
    std::vector<node*> done;
    infer_scope(*ready[next], calls[index.function_of(*ready[next])], done);
    for (node* each : done) {
      const local_function* called = index.callee_of(*each);
      if (called == nullptr) continue;
      calls[called].push_back(each);
      if (calls[called].size() == called->calls.size())
        ready.insert(ready.end(), called->bodies.begin(), called->bodies.end());
    }
  }
}

// Precondition: `infer_facts` has run.
inline void predict_facts(model_index& index) {
  for (node* each : index.all_nodes()) {
    if (each->bodies.empty()) infer_node(*each, /*predicts=*/true);
  }
}

// The table of a node as ONNX Runtime reads it. Throws if the node is defective.
// Preconditions: is_lookup(*encoder.proto), and the facts are derived.
inline attempt<lookup_table> read_node_table(const node& encoder, threads use = {}) {
  assert(is_lookup(*encoder.proto));
  if (encoder.inputs.size() != 1 || encoder.outputs.size() != 1 || encoder.inputs[0] == nullptr ||
      encoder.outputs[0] == nullptr) {
    defective(*encoder.proto, {"does not have one input and one output"});
  }
  const data_type input = encoder.in().known.type;
  return read_table(*encoder.proto, encoder.home->lists, encoder.home->ml_opset,
                    input != data_type::unknown ? input : other_way(encoder.out().known.type), use);
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
