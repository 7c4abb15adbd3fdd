#pragma once

// The rewriter: every change to a graph goes through it. It keeps the index true, removes what an
// edit leaves unread, and lists the nodes that are worth another look.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "labelfuse/graph/detail/commit.hpp"
#include "labelfuse/graph/detail/inference.hpp"
#include "labelfuse/graph/detail/model_index.hpp"
#include "labelfuse/graph/detail/runtime_faults.hpp"

namespace labelfuse::detail {

class editor : public model_index {
 public:
  explicit editor(onnx::ModelProto& edited) : model_index(edited) {
    infer_facts(*this);
    for (node* each : all_nodes()) {
      if (each->op == "Cast") each->risk_before_edits = risk_of_skipping(*each);
    }
  }

  // `base`, or else `base_2`, `base_3`, ...: a name that no scope of the model has.
  std::string fresh_name(const std::string& base) {
    std::size_t& tried = suffixes_[base];
    for (;;) {
      std::string name = ++tried == 1 ? base : concat({base, "_", tried});
      if (definitions(name) == 0) return name;
    }
  }

  value& add_value(scope& home, const std::string& base) { return define(home, fresh_name(base)); }

  // The node goes before `next`, or with none at the end. `proto` has its operator and attributes.
  node& add_node(scope& home, node* next, onnx::NodeProto proto, const std::vector<value*>& inputs,
                 value& output) {
    onnx::NodeProto& placed = *home.node_protos().Add() = std::move(proto);
    write_names(*placed.mutable_input(), inputs);
    write_names(*placed.mutable_output(), {&output});
    node& added = wrap(home, placed);
    added.position = home.nodes.insert(next != nullptr ? next->position : home.nodes.end(), &added);
    set_inputs(added, inputs);
    added.outputs.resize(1);
    set_output(added, output);
    return added;
  }

  // A function has no initializers. Before IR version 4 each must be an input too, so a Constant
  // is better there, from the opset at which it takes any type.
  value& add_constant(scope& home, node* next, const std::string& base, const any_column& items,
                      const dims& shape) {
    value& constant = add_value(home, base);
    const bool as_input = model().ir_version() < 4 && &home == &main() && home.opset < 9;
    if (as_input) {
      declare_tensor(*home.graph->add_input(), constant.name, items.type, shape);
      home.inputs.push_back(&constant);
    }
    if (as_input || (home.graph != nullptr && model().ir_version() >= 4)) {
      onnx::TensorProto& tensor = *home.graph->add_initializer();
      write_tensor(tensor, items, shape);
      assume_constant(*home.initializers.emplace_back(&constant), tensor);
    } else {
      onnx::NodeProto proto = operation("Constant");
      write_tensor(*put_attribute(proto, "value", attribute::TENSOR).mutable_t(), items, shape);
      infer_node(add_node(home, next, std::move(proto), {}, constant));
    }
    return constant;
  }

  static onnx::NodeProto operation(std::string_view op_type, std::string_view domain = {}) {
    onnx::NodeProto proto;
    proto.set_op_type(std::string(op_type));
    if (!domain.empty()) proto.set_domain(std::string(domain));
    return proto;
  }

  node& add_cast(scope& home, node* next, value& input, data_type to, value& output) {
    onnx::NodeProto proto = operation("Cast");
    set_int(proto, "to", static_cast<int>(to));
    return add_node(home, next, std::move(proto), {&input}, output);
  }

  node& add_squeeze(node& next, value& input, std::int64_t axis, value& output) {
    scope& home = *next.home;
    onnx::NodeProto proto = operation("Squeeze");
    std::vector<value*> inputs{&input};
    if (running_opset(home) < 13) {
      put_attribute(proto, "axes", attribute::INTS).add_ints(axis);
    } else {
      inputs.push_back(&add_constant(home, &next, "axes", one_item(axis), {1}));
    }
    return add_node(home, &next, std::move(proto), inputs, output);
  }

  // Into equal parts.
  void add_split(node& next, value& input, std::size_t axis, const std::vector<value*>& parts) {
    onnx::NodeProto proto = operation("Split");
    set_int(proto, "axis", static_cast<std::int64_t>(axis));
    if (running_opset(*next.home) >= 18)
      set_int(proto, "num_outputs", static_cast<std::int64_t>(parts.size()));
    node& split = add_node(*next.home, &next, std::move(proto), {&input}, *parts[0]);
    split.outputs = parts;
    for (value* part : parts) part->producer = &split;
  }

  void set_input(node& reader, std::size_t slot, value* tensor) {
    if (value* old = reader.input(slot)) {
      unlink(reader, slot);
      orphans_.push_back(old);
      touch(*old);
    }
    link(reader, slot, tensor);
    if (tensor != nullptr) touch(*tensor);
    touch(reader);
  }

  void set_inputs(node& reader, const std::vector<value*>& inputs) {
    for (std::size_t slot = 0; slot < std::max(inputs.size(), reader.inputs.size()); ++slot) {
      set_input(reader, slot, slot < inputs.size() ? inputs[slot] : nullptr);
    }
    reader.inputs.resize(inputs.size());
    stale_.push_back(&reader);
  }

  // Makes `maker` produce `tensor` in place of its first output. Precondition: whatever read the
  // old output, and whatever produced `tensor`, is erased or rewired in the same edit.
  void set_output(node& maker, value& tensor) {
    value* old = std::exchange(maker.outputs[0], &tensor);
    if (old != nullptr && old != &tensor && old->producer == &maker) remove(*old);
    tensor.producer = &maker;
    tensor.near_edit = true;
    if (!std::exchange(tensor.queued, true)) redefined_.push_back(&tensor);
    stale_.push_back(&maker);
    touch(maker);
  }

  // Precondition: its types have a kernel under its opset; see ml_opsets.hpp.
  void set_table(node& encoder, lookup_table table) {
    encoder.table = std::move(table);
    encoder.table_changed = true;
    touch(encoder.out());
    touch(encoder);
  }

  static void move_before(node& moved, node& next) {
    moved.home->nodes.splice(next.position, moved.home->nodes, moved.position);
  }

  // Its outputs go too, except those that another node has taken over.
  void erase(node& doomed) {
    if (std::exchange(doomed.erased, true)) return;
    set_inputs(doomed, {});
    for (value* output : doomed.outputs) {
      if (output != nullptr && output->producer == &doomed) remove(*output);
    }
    doomed.home->nodes.erase(doomed.position);
    doomed.table = {};
  }

  void remove(value& tensor) {
    if (!std::exchange(tensor.removed, true)) take_name(tensor);
    tensor.producer = nullptr;
    tensor.home->changed = true;
  }

  // Whether `bypass` removes the node; otherwise a name must stay, and an Identity gives it.
  [[nodiscard]] bool can_remove(const node& step, const value& equal) const {
    return !step.out().pinned() || can_hand_over_name(step, equal);
  }

  // Replaces a node by a tensor that equals its output.
  void bypass(node& step, value& equal) {
    value& output = step.out();
    if (can_hand_over_name(step, equal)) {
      while (!equal.uses.empty())
        set_input(*equal.uses.back().reader, equal.uses.back().slot, &output);
      set_output(*equal.producer, output);
    } else if (output.pinned()) {
      add_node(*step.home, &step, operation("Identity"), {&equal}, output);
    } else {
      while (!output.uses.empty())
        set_input(*output.uses.back().reader, output.uses.back().slot, &equal);
    }
    erase(step);
  }

  // All at once, so that names can be swapped. Any other tensor of the main graph or its subgraphs
  // that has one of the names moves aside. Precondition: the new names differ from each other.
  void rename(const std::vector<std::pair<value*, std::string>>& changes) {
    std::unordered_set<const value*> renamed;
    std::unordered_set<std::string> wanted;
    for (const auto& [tensor, name] : changes) {
      renamed.insert(tensor);
      wanted.insert(name);
    }
    for (value& other : values()) {
      if (other.removed || renamed.contains(&other) || !wanted.contains(other.name)) continue;
      const scope* root = other.home;
      while (root->parent != nullptr) root = root->parent;
      if (root != &main()) continue;
      std::string aside = fresh_name(other.name);
      while (wanted.contains(aside)) aside = fresh_name(other.name);
      take_name(other);
      give_name(other, aside);
    }
    for (const auto& change : changes) take_name(*change.first);
    for (const auto& [tensor, name] : changes) give_name(*tensor, name);
  }

  void add_graph_output(value& tensor, data_type type, const dims& shape) {
    declare_tensor(*main().graph->add_output(), tensor.name, type, shape);
    ++main().outputs.emplace_back(&tensor)->output_count;
  }

  // The outputs that `old` was are now `tensor`, or with null are dropped.
  void replace_graph_output(value& old, value* tensor) {
    for (value*& output : main().outputs) {
      if (output != &old) continue;
      output = tensor;
      --old.output_count;
      if (tensor != nullptr) ++tensor->output_count;
    }
    orphans_.push_back(&old);
  }

  // For edits of the main graph that add standard operators.
  void import_default_opset() {
    if (main().opset == 0) set_opset(*model().mutable_opset_import(), "", main().opset = 13);
  }

  // Ends one edit: removes what it left unread, and derives the facts of what it made.
  void settle() {
    while (!orphans_.empty()) {
      value& orphan = *orphans_.back();
      orphans_.pop_back();
      if (orphan.removed || !orphan.unused() || orphan.is_input) continue;
      node* maker = orphan.producer;
      if (maker == nullptr) {
        remove(orphan);
      } else if (!maker->op.empty() && maker->bodies.empty() && maker->outputs.size() == 1) {
        erase(*maker);
      }
    }
    for (node* made : std::exchange(stale_, {})) {
      if (!made->erased) infer_node(*made);
    }
  }

  void enqueue(node& next) {
    if (!next.erased && !std::exchange(next.queued, true)) work_.push_back(&next);
  }

  // The next node to look at, or null. The readers of redefined tensors wait until the list is
  // empty, so that a tensor which is redefined many times wakes them once.
  node* next_work() {
    while (!work_.empty() || !redefined_.empty()) {
      if (work_.empty()) {
        for (value* tensor : std::exchange(redefined_, {})) {
          tensor->queued = false;
          for (const use& read : tensor->uses) enqueue(*read.reader);
        }
        continue;
      }
      node* next = work_.front();
      work_.pop_front();
      next->queued = false;
      if (!next->erased) return next;
    }
    return nullptr;
  }

  // A Cast that the edits have laid open to being skipped gets one more reader, which keeps it.
  void hold_exposed_casts() {
    for (node* each : all_nodes()) {
      if (each->op != "Cast" || risk_of_skipping(*each) <= each->risk_before_edits) continue;
      add_node(*each->home, nullptr, operation("Size"), {&each->out()},
               add_value(*each->home, "keeps_cast"));
    }
  }

  // Writes every edit into the model. The editor is spent afterwards.
  void commit() {
    settle();
    hold_exposed_casts();
    spread_edits(values());
    // Innermost first: deleting a node deletes the messages of its bodies.
    for (auto level = scopes().rbegin(); level != scopes().rend(); ++level) commit_scope(*level);
  }

 private:
  // ONNX Runtime inlines a function, and reads its nodes under the model's opset.
  std::int64_t running_opset(const scope& home) {
    return main().opset != 0 ? main().opset : home.opset;
  }

  // The later name is kept where possible, because outputs and users know it. It is then defined
  // earlier, where a subgraph with a tensor of the same name could see it.
  [[nodiscard]] bool can_hand_over_name(const node& step, const value& equal) const {
    const node* maker = local_producer(equal, step.home);
    // Along a run of such nodes, moving the larger set of readers each time would be quadratic.
    const bool fewer_to_move =
        !equal.pinned() && step.out().uses.size() > std::max(horizon, equal.uses.size());
    return maker != nullptr && !maker->op.empty() && maker->bodies.empty() &&
           maker->outputs[0] == &equal && (equal.sole_reader() == &step || fewer_to_move) &&
           definitions(step.out().name) == 1;
  }

  void touch(node& changed) {
    changed.home->changed = true;
    enqueue(changed);
  }

  void touch(value& changed) {
    changed.near_edit = true;
    if (changed.producer != nullptr) enqueue(*changed.producer);
  }

  std::unordered_map<std::string, std::size_t> suffixes_;
  std::vector<value*> orphans_;
  std::vector<node*> stale_;
  std::vector<value*> redefined_;
  std::deque<node*> work_;
};

}  // namespace labelfuse::detail
