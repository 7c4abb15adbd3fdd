#pragma once

// The graph index: who defines and who reads each tensor. It only points at the model's own
// messages. The editor changes those in place, so that fields this release does not know survive.

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "labelfuse/dynamic/detail/lookup_table.hpp"
#include "labelfuse/ir/cast.hpp"
#include "labelfuse/ir/message_facts.hpp"
#include "labelfuse/ir/operators.hpp"
#include "labelfuse/proto/detail/lists.hpp"
#include "labelfuse/proto/detail/onnx.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

struct node;
struct scope;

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
  std::size_t id = 0;  // its number in the index, for tables kept beside it
  scope* home = nullptr;
  node* producer = nullptr;
  std::vector<use> uses;  // those in subgraphs too
  std::size_t output_count = 0;
  std::size_t capture_count = 0;  // reads from outside its own graph
  bool is_input = false;
  bool removed = false;
  data_type declared_type = data_type::unknown;
  facts known;
  const onnx::TensorProto* tensor = nullptr;       // set if it is a constant
  std::unique_ptr<onnx::TensorProto> written_out;  // for a Constant that holds no tensor
  std::optional<attempt<raw_column>> content;      // of `tensor`, once it has been read
};

struct node {
  [[nodiscard]] value* input(std::size_t slot) const {
    return slot < inputs.size() ? inputs[slot] : nullptr;
  }
  // The first input and output. Precondition: they exist, as they do unless the node is opaque.
  [[nodiscard]] value& in() const {
    assert(input(0) != nullptr);
    return *inputs[0];
  }
  [[nodiscard]] value& out() const {
    assert(!outputs.empty() && outputs[0] != nullptr);
    return *outputs[0];
  }
  [[nodiscard]] bool is(family wanted) const { return facts_of(op).family == wanted; }

  const onnx::NodeProto* proto = nullptr;
  std::size_t id = 0;  // its number in the index, for tables kept beside it
  scope* home = nullptr;
  int place = 0;                        // of its message in the graph's list, until the commit
  std::list<node*>::iterator position;  // in `home->nodes`
  std::string label;                    // as the user knows it, whatever is renamed later
  opcode op = opcode::opaque;
  bool erased = false;
  std::vector<value*> inputs;              // null where an optional one is left out
  std::vector<std::size_t> use_positions;  // where each input's `uses` list this node
  std::vector<value*> outputs;
  std::vector<scope*> bodies;
  std::vector<value*> captures;  // what its bodies read from `home`
  attempt<lookup_table> table;   // of an encoder, once it has been read
  raw_column stored_keys;        // of an encoder: the keys that its message has
  dims part_ends;                // of a Concat or FeatureVectorizer: where its inputs end, if known
};

// A graph, a subgraph or a function's body.
struct scope {
  [[nodiscard]] const repeated<onnx::NodeProto>& node_protos() const {
    return graph != nullptr ? graph->node() : function->node();
  }
  [[nodiscard]] bool is_main() const { return parent == nullptr && function == nullptr; }
  // The main graph or the function that it is part of.
  [[nodiscard]] const scope& root() const { return parent != nullptr ? parent->root() : *this; }

  [[nodiscard]] value* find(const std::string& name) const {
    for (const scope* level = this; level != nullptr; level = level->parent) {
      if (const auto found = level->names.find(name); found != level->names.end())
        return found->second;
    }
    return nullptr;
  }

  const onnx::GraphProto* graph = nullptr;
  const onnx::FunctionProto* function = nullptr;
  const held_lists* lists = nullptr;  // what the messages of its lookups and constants may lack
  scope* parent = nullptr;
  node* owner = nullptr;

  std::int64_t opset = 0;  // of the default domain; 0 if that is not imported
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
};

// A set of nodes, or of tensors, as one flag for each number in the index.
template <class Item>
class id_set {
 public:
  // Returns whether it is new.
  bool insert(const Item& item) {
    if (item.id >= flags_.size()) flags_.resize(2 * (item.id + 1));
    return std::exchange(flags_[item.id], 1) == 0;
  }
  void erase(const Item& item) {
    if (contains(item)) flags_[item.id] = 0;
  }
  [[nodiscard]] bool contains(const Item& item) const {
    return item.id < flags_.size() && flags_[item.id] != 0;
  }

 private:
  std::vector<std::uint8_t> flags_;
};

// Makes `tensor`, which may be null, an input of `reader`. Precondition: the slot is free.
inline void link(node& reader, std::size_t slot, value* tensor) {
  assert(reader.input(slot) == nullptr);
  if (slot >= reader.inputs.size()) {
    reader.inputs.resize(slot + 1);
    reader.use_positions.resize(slot + 1);
  }
  reader.inputs[slot] = tensor;
  if (tensor == nullptr) return;
  reader.use_positions[slot] = tensor->uses.size();
  tensor->uses.push_back({.reader = &reader, .slot = slot});
  if (tensor->home != reader.home) ++tensor->capture_count;
}

// In constant time: the last use takes the place of the one that goes.
inline void unlink(node& reader, std::size_t slot) {
  value* tensor = std::exchange(reader.inputs[slot], nullptr);
  if (tensor == nullptr) return;
  const use last = tensor->uses.back();
  tensor->uses[reader.use_positions[slot]] = last;
  last.reader->use_positions[last.slot] = reader.use_positions[slot];
  tensor->uses.pop_back();
  if (tensor->home != reader.home) --tensor->capture_count;
}

inline bool is_carrier_name(std::string_view name) { return name.starts_with("mlnet."); }

// How many elements a constant has, without reading them; nothing for any other value.
inline std::optional<std::size_t> constant_size(const value* tensor) {
  if (tensor == nullptr || tensor->tensor == nullptr) return {};
  const attempt<std::size_t> count = element_count(*tensor->tensor, tensor->home->lists);
  return count ? std::optional(*count) : std::nullopt;
}

// The elements of a constant; null for any other value. Each takes 8 bytes, so look at the size
// first if it may be a matrix of weights.
inline const raw_column* constant_of(value* tensor) {
  if (tensor == nullptr || tensor->tensor == nullptr) return nullptr;
  if (!tensor->content) tensor->content = read_tensor(*tensor->tensor, tensor->home->lists);
  const attempt<raw_column>& content = *tensor->content;
  return content ? &*content : nullptr;
}

// The integers of a constant input, or of the attribute that older opsets have in its place.
inline std::optional<dims> integers_of(const node& reader, std::size_t slot,
                                       std::string_view name) {
  if (const attribute* given = find_attribute(*reader.proto, name)) {
    const raw_column listed = items_of(*given);
    return listed.type == data_type::int64 ? dims(listed.words.begin(), listed.words.end())
                                           : dims();
  }
  const raw_column* numbers = constant_of(reader.input(slot));
  if (numbers == nullptr || !is_integer(numbers->type)) return {};
  return dims(numbers->words.span().begin(), numbers->words.span().end());
}

// The same, but empty if the node has neither.
inline std::optional<dims> integers_if_any(const node& reader, std::size_t slot,
                                           std::string_view name) {
  const bool has_any =
      reader.input(slot) != nullptr || find_attribute(*reader.proto, name) != nullptr;
  return has_any ? integers_of(reader, slot, name) : dims();
}

// A rule never moves a node or a name across the border of a subgraph.
inline node* local_producer(const value& tensor, const scope* home) {
  return tensor.home == home ? tensor.producer : nullptr;
}

// The nodes that the values of these tensors depend on, in their graphs and in those around them.
inline std::unordered_set<const node*> ancestors_of(std::vector<value*> pending) {
  std::unordered_set<const node*> found;
  while (!pending.empty()) {
    const value* tensor = pending.back();
    pending.pop_back();
    if (tensor == nullptr || tensor->producer == nullptr || !found.insert(tensor->producer).second)
      continue;
    for (const auto* needed : {&tensor->producer->inputs, &tensor->producer->captures})
      pending.insert(pending.end(), needed->begin(), needed->end());
  }
  return found;
}

inline std::size_t category_count(const node& one_hot) {
  return std::max(item_count(attribute_of(*one_hot.proto, "cats_strings")),
                  item_count(attribute_of(*one_hot.proto, "cats_int64s")));
}

// The index by which a rewrite makes a Gather fail, so that an unknown category is still refused.
inline constexpr word failing_index = word{1} << 30U;

// These fail the run on a category that they do not know, which a rewrite must not make pass.
inline bool refuses_unknown(const node& reader) {
  if (reader.op == opcode::one_hot) return int_attribute(*reader.proto, "zeros", 1) == 0;
  return is_any_of(reader.op, {opcode::gather, opcode::gather_nd}) && reader.input(1) != nullptr &&
         reader.inputs[1]->tensor == nullptr;
}

// Some exporters write a Cast to float as a Scaler that subtracts 0 and multiplies by 1.
inline bool only_casts(const onnx::NodeProto& scaler) {
  const auto are_all = [&](std::string_view name, float number) {
    const raw_column items = items_of(scaler, name);
    return items.size() > 0 &&
           std::ranges::all_of(items.words, [&](word bits) { return bits == to_word(number); });
  };
  return are_all("offset", 0) && are_all("scale", 1);
}

// Whether it is the start of ML.NET's Hash, which goes on to cut the result down to its bits.
inline bool is_mlnet_hash(const node& hash, const onnx::ModelProto& model) {
  const node* reader = hash.op == opcode::murmur_hash ? hash.out().sole_reader() : nullptr;
  return reader != nullptr && reader->op == opcode::bit_shift && model.producer_name() == "ML.NET";
}

// The value that an Imputer takes for a missing one.
inline raw_column replaced_value(const node& imputer) {
  return imputer.in().known.type == data_type::int64
             ? one_item(attribute_of(*imputer.proto, "replaced_value_int64").i())
             : one_item(attribute_of(*imputer.proto, "replaced_value_float").f());
}

inline data_type cast_target(const node& cast) {
  return to_data_type(int_attribute(*cast.proto, "to", 0));
}

// `input(slot)` is the type of an input that the node has.
template <class TypeOf>
term meaning_of(const node& step, const TypeOf& input) {
  operands given{.proto = step.proto,
                 .opset = step.home->opset,
                 .types = {},
                 .constant = [&](std::size_t slot) {
                   const raw_column* items = constant_of(step.input(slot));
                   return items != nullptr ? *items : raw_column();
                 }};
  for (std::size_t slot = 0; slot < step.inputs.size(); ++slot)
    given.types.push_back(step.inputs[slot] != nullptr ? std::optional(input(slot)) : std::nullopt);
  const meaning compute = facts_of(step.op).computes;
  return compute != nullptr ? compute(given) : terms::make({});
}

// A node on these inputs, which stand for its own.
inline attempt<raw_column> evaluate_on(const node& step, const std::vector<raw_column>& inputs) {
  return evaluate_term(meaning_of(step, [&](std::size_t slot) { return inputs[slot].type; }),
                       inputs);
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
