#pragma once

// Derives the facts of every tensor, and reads the tables that depend on them.

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "labelfuse/ir/model_index.hpp"
#include "labelfuse/ir/transparent.hpp"
#include "labelfuse/proto/detail/read_table.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline data_type other_way(data_type type) {
  if (type == data_type::string) return data_type::int64;
  return type == data_type::int64 ? data_type::string : data_type::unknown;
}

inline data_type result_type(const node& step) {
  using enum data_type;
  switch (facts_of(step.op).type) {
    case type_rule::unknown:
      return unknown;
    case type_rule::first:
      return step.in().known.type;
    case type_rule::second:
      return step.input(1) != nullptr ? step.inputs[1]->known.type : unknown;
    case type_rule::boolean:
      return boolean;
    case type_rule::int64:
      return int64;
    case type_rule::float32:
      return float32;
    case type_rule::own:
      break;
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

// With `predicts` it goes on past estimators, and completes more shapes. That is for the checks: a
// rewrite that knew those would reach further than a table needs.
inline void infer_node(node& step, bool predicts = false) {
  for (value* output : step.outputs) {
    if (output != nullptr) assume(*output, {});
  }
  if (step.op == opcode::constant) {
    assume_constant_node(step);
  } else if (step.op == opcode::split) {
    const std::vector<maybe_dims> shapes = split_shapes(step);
    for (std::size_t at = 0; at < shapes.size(); ++at) {
      if (step.outputs[at] != nullptr)
        assume(*step.outputs[at], {.type = step.in().known.type, .shape = shapes[at]});
    }
  } else if (step.op != opcode::opaque &&
             (predicts || facts_of(step.op).shape != shape_rule::predicted)) {
    assume(step.out(), {.type = result_type(step), .shape = output_shape(step, predicts)});
    if (step.is(family::classifier) && step.outputs.size() > 1 && step.outputs[1] != nullptr)
      assume(*step.outputs[1], {.type = data_type::float32, .shape = scores_shape(step)});
    if (step.op == opcode::identity) step.out().tensor = step.in().tensor;
  }
}

class inference {
 public:
  // Functions come after their callers, whose arguments give them their facts.
  explicit inference(model_index& index) : index_(&index) {
    infer_main(index.main());
    for (const scope& body : index.scopes()) {
      const local_function* function = index.function_of(body);
      if (function != nullptr && function->calls.empty() && function->bodies[0] == &body)
        ready_.push_back(function);
    }
    while (!ready_.empty()) {
      const local_function* next = ready_.back();
      ready_.pop_back();
      const std::vector<facts> arguments = callers_[next].arguments;
      for (scope* body : next->bodies) {
        for (std::size_t slot = 0; slot < std::min(body->inputs.size(), arguments.size()); ++slot)
          assume(*body->inputs[slot], arguments[slot]);
        infer_nodes(*body);
      }
    }
  }

 private:
  struct callers {
    std::vector<facts> arguments;  // as far as all calls agree
    std::size_t seen = 0;
  };

  void note_call(const node& call, const local_function& function) {
    callers& called = callers_[&function];
    if (called.seen == 0) called.arguments.resize(call.inputs.size());
    for (std::size_t slot = 0; slot < called.arguments.size(); ++slot) {
      const facts given = call.input(slot) != nullptr ? call.inputs[slot]->known : facts{};
      facts& agreed = called.arguments[slot];
      if (called.seen == 0) agreed = given;
      if (agreed.type != given.type) agreed.type = data_type::unknown;
      if (agreed.shape != given.shape) agreed.shape.reset();
    }
    if (++called.seen == function.calls.size()) ready_.push_back(&function);
  }

  // A runtime checks the shapes of the model's inputs, but not a scalar's or those of a subgraph's.
  void infer_main(scope& main) {
    for (std::size_t at = 0; at < main.inputs.size(); ++at) {
      const onnx::ValueInfoProto& info = main.graph->input(static_cast<int>(at));
      const maybe_dims shape = declared_shape(info);
      assume(*main.inputs[at],
             {.type = data_type::unknown, .shape = shape != dims{} ? shape : std::nullopt});
    }
    infer_nodes(main);
  }

  void infer_nodes(scope& home) {
    for (value* constant : home.initializers) {
      if (constant->tensor != nullptr) assume_constant(*constant, *constant->tensor);
    }
    for (node* step : home.nodes) {
      infer_node(*step);
      for (scope* body : step->bodies) infer_body(*step, *body);
      if (const local_function* called = index_->callee_of(*step)) note_call(*step, *called);
    }
  }

  void infer_body(const node& owner, scope& body) {
    for (value* input : body.inputs) assume(*input, {});
    infer_nodes(body);
    const std::string_view op = owner.proto->op_type();
    if (!same_domain(owner.proto->domain(), "") || (op != "If" && op != "Loop" && op != "Scan"))
      return;
    const std::size_t skipped = op == "Loop" ? 1 : 0;  // its condition
    for (std::size_t at = 0; at < owner.outputs.size() && at + skipped < body.outputs.size();
         ++at) {
      if (owner.outputs[at] == nullptr) continue;
      assume(*owner.outputs[at], {.type = body.outputs[at + skipped]->known.type, .shape = {}});
    }
  }

  model_index* index_;
  std::map<const local_function*, callers> callers_;
  std::vector<const local_function*> ready_;
};

inline void infer_facts(model_index& index) { const inference pass(index); }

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
