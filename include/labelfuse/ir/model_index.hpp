#pragma once

// Builds the index of a whole model, and refuses one whose names do not form a graph.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "labelfuse/error.hpp"
#include "labelfuse/ir/graph.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Protobuf's default recursion limit, with which runtimes parse, allows no more.
inline constexpr std::size_t max_subgraph_depth = 32;

[[noreturn]] inline void fail_as_malformed(std::initializer_list<piece> cause) {
  fail(errc::invalid_model, cause, {"export the model again"});
}

// A node is opaque if it carries one of ML.NET's annotations, lacks its first input or output, has
// an attribute that a function's caller supplies, or is of an unknown domain or too old a form.
inline opcode opcode_of(const onnx::NodeProto& proto, const scope& home) {
  const opcode code = find_operator(proto.domain(), proto.op_type()).code;
  const bool has_input = proto.input_size() > 0 && !proto.input(0).empty();
  const auto is_supplied = [](const attribute& given) { return !given.ref_attr_name().empty(); };
  if (is_carrier_name(proto.name()) || proto.output_size() == 0 || proto.output(0).empty() ||
      (!has_input && code != opcode::constant) || home.opset < facts_of(code).since ||
      std::ranges::any_of(proto.attribute(), is_supplied)) {
    return opcode::opaque;
  }
  return code;
}

// Puts each node after those whose results it reads, and throws if they form a cycle. Nodes that
// are in order stay so. The search has a stack of its own, as a chain may be a million nodes long.
inline void sort_nodes(scope& home) {
  enum class state : std::uint8_t { waiting, on_path, placed };
  std::vector<state> states(static_cast<std::size_t>(home.node_count));
  const auto state_of = [&](const node& each) -> state& {
    return states[static_cast<std::size_t>(each.place)];
  };
  // The nodes that wait for their producers, each with how many of those it has looked at.
  std::vector<std::pair<node*, std::size_t>> path;
  const auto enter = [&](node* next) {
    if (next == nullptr || state_of(*next) == state::placed) return;
    if (std::exchange(state_of(*next), state::on_path) == state::on_path)
      fail_as_malformed({describe(*next->proto), " is on a cycle: it depends on itself"});
    path.emplace_back(next, 0);
  };
  for (node* root : std::exchange(home.nodes, {})) {
    for (enter(root); !path.empty();) {
      node& top = *path.back().first;
      const std::size_t at = path.back().second++;
      if (at < top.inputs.size() + top.captures.size()) {
        const value* needed =
            at < top.inputs.size() ? top.inputs[at] : top.captures[at - top.inputs.size()];
        if (needed != nullptr) enter(local_producer(*needed, &home));
        continue;
      }
      state_of(top) = state::placed;
      top.position = home.nodes.insert(home.nodes.end(), &top);
      path.pop_back();
    }
  }
}

inline std::vector<const onnx::GraphProto*> subgraphs_of(const onnx::NodeProto& owner) {
  std::vector<const onnx::GraphProto*> found;
  for (const attribute& held : owner.attribute()) {
    if (held.has_g()) found.push_back(&held.g());
    for (const onnx::GraphProto& graph : held.graphs()) found.push_back(&graph);
  }
  return found;
}

// The overloads of one name, and the nodes that call any of them.
struct local_function {
  std::vector<scope*> bodies;
  std::vector<node*> calls;
};

class model_index {
 public:
  // Throws on a cycle, a dangling name or a repeated definition.
  explicit model_index(model_view viewed) : model_(&message_of(viewed)) {
    const onnx::ModelProto& model = *model_;
    if (!model.has_graph()) fail(errc::invalid_model, {"the model has no graph"});
    scope& main = scopes_.emplace_back();
    main.graph = &model.graph();
    main.lists = lists_of(viewed);
    main.opset = opset_of(model.opset_import(), "");
    // ONNX Runtime takes its newest version of a domain that is not imported.
    const std::int64_t ml_opset = opset_of(model.opset_import(), ml_domain);
    main.ml_opset = ml_opset != 0 ? ml_opset : 4;
    index_graph(main, 0);
    for (const auto& training : model.training_info()) index_training(training);
    for (const auto& function : model.functions()) index_function(function);
    for (node& each : nodes_) {
      if (local_function* called = callee_of(each)) called->calls.push_back(&each);
    }
  }

  model_index(const model_index&) = delete;
  model_index& operator=(const model_index&) = delete;
  ~model_index() = default;

  [[nodiscard]] const onnx::ModelProto& model() const { return *model_; }
  [[nodiscard]] scope& main() { return scopes_.front(); }
  [[nodiscard]] std::deque<scope>& scopes() { return scopes_; }

  // Every node of every scope, each scope in its order.
  [[nodiscard]] std::vector<node*> all_nodes() {
    std::vector<node*> all;
    for (scope& level : scopes_) all.insert(all.end(), level.nodes.begin(), level.nodes.end());
    return all;
  }

  // In how many scopes a tensor has this name.
  [[nodiscard]] std::size_t definitions(const std::string& name) const {
    const auto inner = inner_names_.find(name);
    return scopes_.front().names.count(name) + (inner != inner_names_.end() ? inner->second : 0);
  }

  [[nodiscard]] std::deque<value>& values() { return values_; }

  [[nodiscard]] std::size_t node_count() const { return nodes_.size(); }  // erased ones too

  [[nodiscard]] local_function* callee_of(const node& call) {
    if (functions_.empty()) return nullptr;
    const auto found = functions_.find({call.proto->domain(), call.proto->op_type()});
    return found != functions_.end() ? &found->second : nullptr;
  }

  [[nodiscard]] local_function* function_of(const scope& body) {
    return body.function != nullptr
               ? &functions_.at({body.function->domain(), body.function->name()})
               : nullptr;
  }

  // The next four change the index and not the model. They are for the editor, which keeps the two
  // in step.

  value& define(scope& home, const std::string& name) {
    value& defined = values_.emplace_back();
    defined.id = values_.size() - 1;
    defined.home = &home;
    give_name(defined, name);
    return defined;
  }

  void give_name(value& tensor, const std::string& name) {
    tensor.name = name;
    if (tensor.home != &main()) ++inner_names_[name];
    if (!tensor.home->names.emplace(name, &tensor).second)
      fail_as_malformed({"the tensor ", quote(name), " is defined more than once"});
  }

  // Frees the name for another tensor.
  void drop_name(value& tensor) {
    if (tensor.home != &main()) --inner_names_[tensor.name];
    tensor.home->names.erase(tensor.name);
  }

  node& wrap(scope& home, const onnx::NodeProto& proto) {
    node& added = nodes_.emplace_back();
    added.proto = &proto;
    added.home = &home;
    added.place = home.node_count++;
    added.label = node_label(proto);
    added.id = nodes_.size() - 1;
    added.op = opcode_of(proto, home);
    return added;
  }

  std::vector<value*> trained;  // the tensors that the model's training_info names

 private:
  static data_type element_type(const onnx::ValueInfoProto& info) {
    return to_data_type(info.type().tensor_type().elem_type());
  }

  void index_graph(scope& home, std::size_t depth) {
    if (depth > max_subgraph_depth) {
      fail(errc::limit_exceeded, {"subgraphs are nested past the limit of ", max_subgraph_depth},
           {"flatten some of them"});
    }
    const onnx::GraphProto& graph = *home.graph;
    home.names.reserve(static_cast<std::size_t>(graph.node_size()) * 2);
    for (const auto& info : graph.input()) {
      value& input = *home.inputs.emplace_back(&define(home, info.name()));
      input.is_input = true;
      input.declared_type = element_type(info);
    }
    const auto define_initializer = [&](const onnx::TensorProto& tensor) -> value& {
      const auto input = home.names.find(tensor.name());
      return input != home.names.end() && input->second->is_input ? *input->second
                                                                  : define(home, tensor.name());
    };
    for (const auto& tensor : graph.initializer()) {
      value& defined = *home.initializers.emplace_back(&define_initializer(tensor));
      defined.declared_type = to_data_type(tensor.data_type());
      // From IR version 4, an initializer that is also an input is only a default, which the caller
      // may override. In a subgraph it always is.
      const bool fixed = model_->ir_version() < 4 && home.is_main();
      if (!defined.is_input || fixed) defined.tensor = &tensor;
    }
    for (const auto& sparse : graph.sparse_initializer()) {
      home.sparse_initializers.push_back(&define_initializer(sparse.values()));
    }
    index_nodes(home, depth);
    for (const auto& info : graph.output()) {
      value& output = add_output(home, info.name());
      if (output.home == &home && output.producer != nullptr)
        output.declared_type = element_type(info);
    }
    for (const auto& info : graph.value_info()) {
      // An entry for no tensor still holds its name, so that a new tensor never takes on its type.
      value* described = home.find(info.name());
      if (described == nullptr) described = &define(home, info.name());
      home.value_infos.push_back(described);
      if (described->home == &home && described->declared_type == data_type::unknown) {
        described->declared_type = element_type(info);
      }
    }
  }

  void index_function(const onnx::FunctionProto& function) {
    scope& body = scopes_.emplace_back();
    functions_[{function.domain(), function.name()}].bodies.push_back(&body);
    body.function = &function;
    body.lists = main().lists;
    body.opset = opset_of(function.opset_import(), "");
    const std::int64_t ml_opset = opset_of(function.opset_import(), ml_domain);
    body.ml_opset = ml_opset != 0 ? ml_opset : main().ml_opset;
    for (const std::string& name : function.input()) {
      body.inputs.emplace_back(&define(body, name))->is_input = true;
    }
    const std::size_t first_node = nodes_.size();
    index_nodes(body, 0);
    // We do not read a function's default attributes, value_info or unknown fields. They may hold a
    // graph that reads its tensors, or declare their types, so all of its nodes are left alone.
    if (has_newer_fields(function)) {
      for (std::size_t id = first_node; id < nodes_.size(); ++id) nodes_[id].op = opcode::opaque;
    }
    for (const std::string& name : function.output()) add_output(body, name);
  }

  static value& add_output(scope& home, const std::string& name) {
    value* output = resolve(home, name);
    if (output == nullptr) fail_as_malformed({"the output ", quote(name), " is not defined"});
    ++output->output_count;
    return *home.outputs.emplace_back(output);
  }

  // A tensor from outside becomes a dependency of the node that holds the subgraph.
  static value* resolve(scope& from, const std::string& name) {
    value* found = from.find(name);
    for (scope* level = &from; found != nullptr && level != found->home; level = level->parent) {
      if (level->parent == found->home) level->owner->captures.push_back(found);
    }
    return found;
  }

  void index_nodes(scope& home, std::size_t depth) {
    for (const onnx::NodeProto& proto : home.node_protos()) {
      node& added = *home.nodes.emplace_back(&wrap(home, proto));
      for (const std::string& name : proto.output()) {
        value* output = added.outputs.emplace_back(name.empty() ? nullptr : &define(home, name));
        if (output != nullptr) output->producer = &added;
      }
    }
    for (node* reader : home.nodes) {
      for (const std::string& name : reader->proto->input()) {
        value* input = name.empty() ? nullptr : resolve(home, name);
        if (input == nullptr && !name.empty()) {
          fail_as_malformed(
              {describe(*reader->proto), " reads ", quote(name), ", which is not defined"});
        }
        link(*reader, reader->inputs.size(), input);
      }
      for (const auto* graph : subgraphs_of(*reader->proto)) index_body(*reader, *graph, depth);
    }
    sort_nodes(home);
  }

  void index_body(node& owner, const onnx::GraphProto& graph, std::size_t depth) {
    scope& body = *owner.bodies.emplace_back(&scopes_.emplace_back());
    body.graph = &graph;
    body.parent = owner.home;
    body.lists = owner.home->lists;
    body.owner = &owner;
    body.opset = owner.home->opset;
    body.ml_opset = owner.home->ml_opset;
    index_graph(body, depth + 1);
  }

  // Training reads the main graph's tensors by name, and overwrites initializers.
  void index_training(const onnx::TrainingInfoProto& training) {
    for (const auto* bindings : {&training.initialization_binding(), &training.update_binding()}) {
      for (const auto& binding : *bindings) {
        note_trained(binding.key());
        note_trained(binding.value());
      }
    }
    note_trained(training.initialization());
    note_trained(training.algorithm());
  }

  void note_trained(const onnx::GraphProto& graph) {
    for (const auto& output : graph.output()) note_trained(output.name());
    for (const onnx::NodeProto& each : graph.node()) {
      for (const std::string& name : each.input()) note_trained(name);
      for (const auto* inner : subgraphs_of(each)) note_trained(*inner);
    }
  }

  void note_trained(const std::string& name) {
    value* tensor = main().find(name);
    if (tensor == nullptr) return;
    ++trained.emplace_back(tensor)->capture_count;
    tensor->tensor = nullptr;
  }

  const onnx::ModelProto* model_;
  std::map<std::pair<std::string, std::string>, local_function> functions_;  // by domain and name
  std::deque<scope> scopes_;
  std::deque<node> nodes_;
  std::deque<value> values_;
  std::unordered_map<std::string, std::size_t> inner_names_;  // of all scopes but the main one
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
