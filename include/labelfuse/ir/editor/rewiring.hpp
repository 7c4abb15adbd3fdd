#pragma once

// The half of the editor that adds, removes and connects nodes. It keeps the index true, and notes
// what has changed for the work list and for the commit. See editor.hpp.

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "labelfuse/ir/editor/messages.hpp"
#include "labelfuse/ir/editor/neighbours.hpp"
#include "labelfuse/ir/editor/opsets.hpp"
#include "labelfuse/ir/editor/verifier.hpp"
#include "labelfuse/ir/editor/work_list.hpp"
#include "labelfuse/ir/inference.hpp"
#include "labelfuse/proto/detail/write_table.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

class rewiring {
 public:
  // Throws if the graph is malformed. Lookups go by `chosen` where the spec and the runtime differ.
  rewiring(model_ref edited, semantics chosen) : index(edited), opsets(index), follow(chosen) {
    infer_facts(index);
  }

  [[nodiscard]] scope& main() { return index.main(); }

  // A tensor named `base`, or else `base_2`, `base_3`, ...: a name that no graph of the model has.
  value& add_value(scope& home, const std::string& base) {
    return index.define(home, fresh_name(base));
  }

  // The node goes before `next`, or with none at the end. `proto` has its operator and attributes.
  // An output that another node made is taken from it; see `set_output`.
  node& add_node(scope& home, node* next, onnx::NodeProto proto, const std::vector<value*>& inputs,
                 const std::vector<value*>& outputs) {
    opsets.import_for(proto, undo_);
    onnx::NodeProto& placed = undo_.append(home.node_protos()) = std::move(proto);
    write_names(*placed.mutable_input(), inputs);
    write_names(*placed.mutable_output(), outputs);
    node& added = index.wrap(home, placed);
    added.position = home.nodes.insert(next != nullptr ? next->position : home.nodes.end(), &added);
    set_inputs(added, inputs);
    added.outputs.resize(outputs.size());
    for (std::size_t slot = 0; slot < outputs.size(); ++slot) {
      if (outputs[slot] != nullptr) set_output(added, *outputs[slot], slot);
    }
    return added;
  }

  // Precondition: `home` is no function. Below IR version 4 it must be the main graph, because each
  // initializer must then be an input too.
  value& add_initializer(scope& home, const std::string& base, const raw_column& items,
                         const dims& shape) {
    assert(opsets.has_initializers(home) || &home == &main());
    value& constant = add_value(home, base);
    if (!opsets.has_initializers(home)) {
      declare_tensor(undo_.append(home.graph->input()), constant.name, items.type, shape);
      home.inputs.push_back(&constant);
    }
    onnx::TensorProto& tensor = undo_.append(home.graph->initializer());
    write_tensor(tensor, items, shape);
    assume_constant(*home.initializers.emplace_back(&constant), tensor);
    return constant;
  }

  void set_input(node& reader, std::size_t slot, value* tensor) {
    if (value* old = reader.input(slot)) {
      unlink(reader, slot);
      release(*old);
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

  // Makes `maker` produce `tensor` in place of one of its outputs. Whatever read the old output,
  // and whatever produced `tensor`, must be erased or rewired before `settle`.
  void set_output(node& maker, value& tensor, std::size_t slot = 0) {
    value* old = std::exchange(maker.outputs[slot], &tensor);
    if (old != nullptr && old != &tensor && old->producer == &maker) remove(*old);
    tensor.producer = &maker;
    near_edit_.insert(tensor);
    work.add_readers_of(tensor);
    stale_.push_back(&maker);
    touch(maker);
  }

  // Precondition: opsets.can_store its types, or the node has them already.
  void set_table(node& encoder, lookup_table table) {
    assert(opsets.can_store(*encoder.home, table.keys().type, table.outcomes().type) ||
           (encoder.table && encoder.table->keys().type == table.keys().type &&
            encoder.table->outcomes().type == table.outcomes().type));
    // By the spec the last of repeated keys counts. If that was not chosen, repeats stay, so that
    // each runtime resolves them as it did before.
    if (follow == semantics::spec && table.has_version4_repeats())
      table = table.without_repeats(on_repeat::keep_last);
    encoder.table = std::move(table);
    new_tables_.insert(encoder);
    touch(encoder.out());
    touch(encoder);
  }

  // Precondition: the node has an attribute of this name, which can hold the items.
  void set_list(node& changed, std::string_view name, const raw_column& items) {
    const attribute::AttributeType type = attribute_of(*changed.proto, name).type();
    set_items(undo_.change(put_attribute(writable(*changed.proto), name, type)), items);
    touch(changed);
  }

  // Precondition: the node has an integer attribute of this name.
  void set_number(node& changed, std::string_view name, std::int64_t number) {
    undo_.change(put_attribute(writable(*changed.proto), name, attribute::INT)).set_i(number);
    touch(changed);
  }

  void set_name(node& renamed, const std::string& name) { undo_.relabel(renamed).set_name(name); }
  void set_doc_string(const node& described, const std::string& text) {
    if (described.proto->doc_string() != text) undo_.relabel(described).set_doc_string(text);
  }

  static void move_before(node& moved, node& next) {
    moved.home->nodes.splice(next.position, moved.home->nodes, moved.position);
  }

  // Its outputs go too, except those that another node has taken over.
  void erase(node& doomed) {
    if (std::exchange(doomed.erased, true)) return;
    set_inputs(doomed, {});
    for (scope* body : doomed.bodies) {
      while (!body->nodes.empty()) erase(*body->nodes.back());
    }
    for (value* output : doomed.outputs) {
      if (output != nullptr && output->producer == &doomed) remove(*output);
    }
    doomed.home->nodes.erase(doomed.position);
    doomed.table = {};
    doomed.stored_keys = {};
  }

  void remove(value& tensor) {
    if (!std::exchange(tensor.removed, true)) index.drop_name(tensor);
    tensor.producer = nullptr;
    edited_scopes_.insert(tensor.home);
  }

  // Has `settle` remove a tensor, and its maker, if nothing reads it by then.
  void release(value& tensor) {
    released_.push_back(&tensor);
    touch(tensor);
  }

  // Whether `bypass` leaves no node in this one's place. If the output's name must be kept and
  // `equal` cannot take it over, an Identity is added to give it.
  [[nodiscard]] bool can_remove(const node& step, const value& equal) const {
    return !step.out().pinned() || can_hand_over_name(step, equal);
  }

  // Replaces a node by a tensor that equals its one output.
  void bypass(node& step, value& equal) {
    if (can_hand_over_name(step, equal)) {
      move_readers(equal, step.out());
      set_output(*equal.producer, step.out());
    } else {
      replace_output(step, step.out(), equal);
    }
    erase(step);
  }

  // Makes the readers of an output of `step`, which is about to be erased, read `equal`.
  void replace_output(node& step, value& output, value& equal) {
    if (output.pinned()) {
      add_node(*step.home, &step, operation(opcode::identity), {&equal}, {&output});
    } else {
      move_readers(output, equal);
    }
  }

  void move_readers(value& from, value& to) {
    while (!from.uses.empty()) set_input(*from.uses.back().reader, from.uses.back().slot, &to);
  }

  // Ends one rewrite: removes what it left unread, and derives the types and shapes of what it
  // made.
  void settle() {
    while (!released_.empty()) {
      value& tensor = *released_.back();
      released_.pop_back();
      if (tensor.removed || !tensor.unused() || tensor.is_input) continue;
      if (tensor.producer == nullptr) {
        remove(tensor);
      } else if (can_drop(*tensor.producer)) {
        erase(*tensor.producer);
      }
    }
    for (node* made : stale_) {
      if (!made->erased) infer_node(*made);
    }
#ifndef NDEBUG
    // In a large graph only what changed, or a run would take quadratic time.
    for (const node* made : stale_) verify_node(*made);
    if (index.node_count() < 500) verify_model(index);
#endif
    stale_.clear();
  }

  model_index index;
  detail::opsets opsets;
  work_list work;
  semantics follow;

 protected:
  std::string fresh_name(const std::string& base) {
    std::size_t& tried = suffixes_[base];
    for (;;) {
      std::string name = ++tried == 1 ? base : concat({base, "_", tried});
      if (index.definitions(name) == 0) return name;
    }
  }

  undo_log undo_;
  std::unordered_set<const scope*> edited_scopes_;  // the commit rewrites their lists of nodes
  id_set<value> near_edit_;  // their declared shapes are dropped unless confirmed
  id_set<node> new_tables_;  // the commit writes their tables

 private:
  // When a node goes, its input and its output become one tensor, which needs one name. That of the
  // output is better, because users and the graph's outputs know it, so the input's maker takes it
  // over. It cannot if a subgraph defines the same name, which would then be visible too early.
  [[nodiscard]] bool can_hand_over_name(const node& step, const value& equal) const {
    const node* maker = local_producer(equal, step.home);
    // Along a run of such nodes, moving the larger set of readers each time would be quadratic.
    const bool fewer_to_move =
        !equal.pinned() &&
        step.out().uses.size() > std::max(most_readers_examined, equal.uses.size());
    return maker != nullptr && maker->op != opcode::opaque && maker->bodies.empty() &&
           maker->outputs[0] == &equal && (equal.sole_reader() == &step || fewer_to_move) &&
           index.definitions(step.out().name) == 1;
  }

  // Whether a node that is no longer read may go. It stays if it refuses unknown categories, or is
  // what keeps the runtime from merging two other nodes.
  [[nodiscard]] static bool can_drop(const node& unread) {
    const auto is_unread = [](const value* output) {
      return output == nullptr || output->unused();
    };
    const auto needs_it = [&](const value* input) {
      return input != nullptr && is_exposed(*input, &unread);
    };
    return unread.op != opcode::opaque && unread.bodies.empty() && !refuses_unknown(unread) &&
           std::ranges::all_of(unread.outputs, is_unread) &&
           std::ranges::none_of(unread.inputs, needs_it);
  }

  void touch(node& changed) {
    edited_scopes_.insert(changed.home);
    work.add(changed);
  }

  void touch(const value& changed) {
    near_edit_.insert(changed);
    if (changed.producer != nullptr) work.add(*changed.producer);
  }

  std::unordered_map<std::string, std::size_t> suffixes_;  // the last that each base name was given
  std::vector<value*> released_;
  std::vector<node*> stale_;  // their outputs' types and shapes are to be derived again
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
