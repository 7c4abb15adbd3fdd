#pragma once

// Derives the facts of every tensor, and reads the tables that depend on them.

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "labelfuse/graph/detail/model_index.hpp"
#include "labelfuse/graph/detail/shapes.hpp"
#include "labelfuse/proto/detail/read_table.hpp"

namespace labelfuse::detail {

inline data_type other_way(data_type type) {
  if (type == data_type::string) return data_type::int64;
  return type == data_type::int64 ? data_type::string : data_type::unknown;
}

inline data_type output_type(const node& step) {
  constexpr std::string_view to_float =
      " ml.Scaler ml.OneHotEncoder ml.FeatureVectorizer ml.Normalizer TfIdfVectorizer ";
  const std::string_view op = step.op;
  const data_type input = step.in().known.type;
  if (step.table) return step.table->outcomes().type;
  if (step.is_lookup()) {
    return is_two_way(*step.proto, step.home->ml_opset) ? other_way(input)
                                                        : side_type(*step.proto, "values_");
  }
  if (op == "Cast") return cast_target(step);
  if (op == "Where")
    return step.input(1) != nullptr ? step.inputs[1]->known.type : data_type::unknown;
  if (is_among(op, copying_ops) || is_among(op, " Expand Tile ReduceSum StringNormalizer ") ||
      is_among(op, unary_ops) || is_among(op, arithmetic_ops))
    return input;
  if (is_among(op, predicate_ops)) return data_type::boolean;
  if (is_among(op, " ArgMax ArgMin Shape Size ")) return data_type::int64;
  return is_among(op, to_float) ? data_type::float32 : data_type::unknown;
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
  any_column items;
  if (name == "value_int") items = one_item(given.i());
  if (name == "value_float") items = one_item(given.f());
  if (name == "value_string") items = one_item(given.s());
  if (name == "value_ints") items = column_of(given.ints());
  if (name == "value_floats") items = column_of(given.floats());
  if (name == "value_strings") items = column_of(given.strings());
  if (items.type == data_type::unknown) return;
  if (!output.written_out) output.written_out = std::make_unique<onnx::TensorProto>();
  write_tensor(*output.written_out, items,
               name.ends_with('s') ? dims{static_cast<std::int64_t>(items.size())} : dims{});
  assume_constant(output, *output.written_out);
}

inline void infer_node(node& step) {
  for (value* output : step.outputs) {
    if (output != nullptr) assume(*output, {});
  }
  if (step.op == "Constant") {
    assume_constant_node(step);
  } else if (!step.op.empty()) {
    assume(step.out(), {.type = output_type(step), .shape = output_shape(step)});
    if (step.op == "Identity") step.out().tensor = step.in().tensor;
    for (value* part : step.outputs) {
      if (step.op == "Split" && part != nullptr) part->known = step.out().known;
    }
  }
}

class inference {
 public:
  // Functions come after their callers, whose arguments give them their facts.
  explicit inference(model_index& index) {
    for (scope& body : index.scopes()) {
      if (body.function == nullptr) continue;
      const auto& named = callees_[{body.function->domain(), body.function->name()}].function;
      named->bodies.push_back(&body);
      body.body_of = named;
    }
    for (node* call : callees_.empty() ? std::vector<node*>() : index.all_nodes()) {
      callee* called = callee_of(*call);
      if (called == nullptr) continue;
      ++called->calls_left;
      called->function->calls.push_back(call);
      call->callee = called->function;
    }
    infer_main(index.main());
    for (auto& [name, called] : callees_) {
      if (called.calls_left == 0 && !called.called) ready_.push_back(&called);
    }
    while (!ready_.empty()) {
      const callee& next = *ready_.back();
      ready_.pop_back();
      for (scope* body : next.function->bodies) {
        for (std::size_t slot = 0; slot < body->inputs.size() && slot < next.arguments.size();
             ++slot) {
          assume(*body->inputs[slot], next.arguments[slot]);
        }
        infer_nodes(*body);
      }
    }
  }

 private:
  struct callee {
    std::shared_ptr<local_function> function = std::make_shared<local_function>();
    std::vector<facts> arguments;  // as far as all calls agree
    std::size_t calls_left = 0;
    bool called = false;
  };

  callee* callee_of(const node& call) {
    if (callees_.empty()) return nullptr;
    const auto found = callees_.find({call.proto->domain(), call.proto->op_type()});
    return found != callees_.end() ? &found->second : nullptr;
  }

  void note_call(const node& call, callee& called) {
    if (!called.called) called.arguments.resize(call.inputs.size());
    for (std::size_t slot = 0; slot < called.arguments.size(); ++slot) {
      const facts given = call.input(slot) != nullptr ? call.inputs[slot]->known : facts{};
      facts& agreed = called.arguments[slot];
      if (!called.called) agreed = given;
      if (agreed.type != given.type) agreed.type = data_type::unknown;
      if (agreed.shape != given.shape) agreed.shape.reset();
    }
    called.called = true;
    if (--called.calls_left == 0) ready_.push_back(&called);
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
      if (callee* called = callee_of(*step)) note_call(*step, *called);
    }
  }

  void infer_body(const node& owner, scope& body) {
    for (value* input : body.inputs) assume(*input, {});
    infer_nodes(body);
    const std::string_view op = owner.proto->op_type();
    if (!same_domain(owner.proto->domain(), "") || !is_among(op, " If Loop Scan ")) return;
    const std::size_t skipped = op == "Loop" ? 1 : 0;  // its condition
    for (std::size_t at = 0; at < owner.outputs.size() && at + skipped < body.outputs.size();
         ++at) {
      if (owner.outputs[at] == nullptr) continue;
      assume(*owner.outputs[at], {.type = body.outputs[at + skipped]->known.type, .shape = {}});
    }
  }

  std::map<std::pair<std::string, std::string>, callee> callees_;
  std::vector<callee*> ready_;
};

inline void infer_facts(model_index& index) { const inference pass(index); }

// The table of a node as ONNX Runtime reads it. Throws if the node is defective.
// Preconditions: is_lookup(*encoder.proto), and the facts are derived.
inline attempt<lookup_table> read_node_table(const node& encoder, threads use = {}) {
  if (encoder.inputs.size() != 1 || encoder.outputs.size() != 1 || encoder.inputs[0] == nullptr ||
      encoder.outputs[0] == nullptr) {
    defective(*encoder.proto, {"does not have one input and one output"});
  }
  const data_type input = encoder.in().known.type;
  return read_table(*encoder.proto, encoder.home->ml_opset,
                    input != data_type::unknown ? input : other_way(encoder.out().known.type), use);
}

}  // namespace labelfuse::detail
