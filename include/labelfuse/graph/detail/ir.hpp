#pragma once

// The graph index: who defines and who reads each tensor. It points into the model's own messages,
// which are edited in place, so that fields this release does not know survive.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "labelfuse/proto/detail/lookup_table.hpp"
#include "labelfuse/proto/detail/onnx.hpp"
#include "labelfuse/proto/detail/tensor.hpp"

namespace labelfuse::detail {

struct node;
struct scope;

using dims = std::vector<std::int64_t>;
inline constexpr std::int64_t open_dim = -1;

// What is certain about a tensor. Declared shapes of inner tensors are often wrong, so shapes are
// derived from the model's inputs and constants alone.
struct facts {
  data_type type = data_type::unknown;
  std::optional<dims> shape;  // nothing: even the rank is unknown
};

struct use {
  node* reader;
  std::size_t slot;
};

struct value {
  // Its name is needed as it is: by a graph's outputs, or by a subgraph.
  [[nodiscard]] bool pinned() const { return output_count + capture_count > 0; }
  [[nodiscard]] bool unused() const { return uses.empty() && !pinned(); }
  [[nodiscard]] node* sole_reader() const {
    return uses.size() == 1 && !pinned() ? uses[0].reader : nullptr;
  }

  std::string name;
  scope* home = nullptr;
  node* producer = nullptr;
  std::vector<use> uses;  // those in subgraphs too
  std::size_t output_count = 0;
  std::size_t capture_count = 0;
  bool is_input = false;
  bool removed = false;
  bool near_edit = false;
  bool queued = false;
  data_type declared_type = data_type::unknown;
  facts known;
  const onnx::TensorProto* tensor = nullptr;       // set if it is a constant
  std::unique_ptr<onnx::TensorProto> written_out;  // for a Constant that holds no tensor
  std::optional<attempt<any_column>> content;
};

// The overloads of one name, and the nodes that call any of them.
struct local_function {
  std::vector<scope*> bodies;
  std::vector<node*> calls;
};

// Of ONNX Runtime skipping a Cast, for the Casts that read it; see runtime_faults.hpp.
enum class skip_risk : std::uint8_t { none, some_readers, all_readers };

struct node {
  [[nodiscard]] value* input(std::size_t slot) const {
    return slot < inputs.size() ? inputs[slot] : nullptr;
  }
  // Precondition: `op` is not empty.
  [[nodiscard]] value& in() const { return *inputs[0]; }
  [[nodiscard]] value& out() const { return *outputs[0]; }
  [[nodiscard]] bool is_call() const { return callee != nullptr; }
  [[nodiscard]] bool is_lookup() const {
    return op == "ml.LabelEncoder" || op == "ml.CategoryMapper";
  }

  onnx::NodeProto* proto = nullptr;
  scope* home = nullptr;
  int place = 0;      // of its message, until the order is committed
  std::string label;  // as the user knows it, whatever is renamed later
  // "Cast", "ml.Scaler". Empty for what no rule may touch: other domains, annotation carriers,
  // attributes that a function's caller supplies, and nodes without a first input or output.
  std::string op;
  std::vector<value*> inputs;  // null where an optional one is left out
  std::vector<std::size_t> use_positions;
  std::vector<value*> outputs;
  std::vector<scope*> bodies;
  std::shared_ptr<const local_function> callee;
  std::vector<value*> captures;  // what its bodies read from `home`
  std::list<node*>::iterator position;
  attempt<lookup_table> table;
  bool table_changed = false;
  bool keys_as_tensor = false;
  skip_risk risk_before_edits = skip_risk::none;
  const node* fused_into = nullptr;  // the encoder whose table took this node in
  dims part_ends;                    // of a Concat: where each input ends, as far as that is known
  bool erased = false;
  bool queued = false;
};

// A graph, a subgraph or a function's body.
struct scope {
  [[nodiscard]] repeated<onnx::NodeProto>& node_protos() const {
    return graph != nullptr ? *graph->mutable_node() : *function->mutable_node();
  }

  [[nodiscard]] value* find(const std::string& name) const {
    for (const scope* level = this; level != nullptr; level = level->parent) {
      if (const auto found = level->names.find(name); found != level->names.end())
        return found->second;
    }
    return nullptr;
  }

  onnx::GraphProto* graph = nullptr;
  onnx::FunctionProto* function = nullptr;
  scope* parent = nullptr;
  node* owner = nullptr;
  std::shared_ptr<const local_function> body_of;
  std::int64_t opset = 0;
  std::int64_t ml_opset = 0;
  int node_count = 0;      // erased ones too
  std::list<node*> nodes;  // producers before readers
  std::unordered_map<std::string, value*> names;
  // Each parallel to its field of the graph. A null output is dropped.
  std::vector<value*> inputs;
  std::vector<value*> outputs;
  std::vector<value*> initializers;
  std::vector<value*> sparse_initializers;
  std::vector<value*> value_infos;
  bool changed = false;
};

inline bool is_carrier_name(std::string_view name) { return name.starts_with("mlnet."); }

// The elements of a constant; null for any other value.
inline const any_column* constant_of(value* tensor) {
  if (tensor == nullptr || tensor->tensor == nullptr) return nullptr;
  if (!tensor->content) tensor->content = read_tensor(*tensor->tensor);
  const attempt<any_column>& content = *tensor->content;
  return content ? &*content : nullptr;
}

// The integers of a constant input, or of the attribute that older opsets have in its place.
inline std::optional<dims> integers_of(const node& reader, std::size_t slot,
                                       std::string_view name) {
  if (const attribute* given = find_attribute(*reader.proto, name)) {
    return dims(given->ints().begin(), given->ints().end());
  }
  const any_column* numbers = constant_of(reader.input(slot));
  if (numbers == nullptr || !is_integer(numbers->type)) return {};
  return dims(numbers->words.span().begin(), numbers->words.span().end());
}

// A rule never moves a node or a name across the border of a subgraph.
inline node* local_producer(const value& tensor, const scope* home) {
  return tensor.home == home ? tensor.producer : nullptr;
}

// How far a rule looks past nodes that it leaves in place, which keeps each match cheap.
inline constexpr std::size_t horizon = 32;

inline value& before_identities(value& tensor, const scope* home) {
  value* source = &tensor;
  for (std::size_t hop = 0; hop < horizon; ++hop) {
    const node* copy = local_producer(*source, home);
    if (copy == nullptr || copy->op != "Identity") break;
    source = &copy->in();
  }
  return *source;
}

// These rearrange their first input and change no element.
inline bool only_moves_elements(const node& step) {
  return step.op == "Reshape" || step.op == "Squeeze" || step.op == "Unsqueeze" ||
         step.op == "Transpose" || (step.op == "Flatten" && step.home->opset >= 9);
}

inline std::size_t category_count(const node& one_hot) {
  return static_cast<std::size_t>(
      std::max(attribute_of(*one_hot.proto, "cats_strings").strings_size(),
               attribute_of(*one_hot.proto, "cats_int64s").ints_size()));
}

inline data_type cast_target(const node& cast) {
  return to_data_type(int_attribute(*cast.proto, "to", 0));
}

}  // namespace labelfuse::detail
