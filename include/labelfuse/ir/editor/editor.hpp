#pragma once

// Every change to a model goes through an editor, which keeps two promises for its callers:
//
// - An editor that ends without `commit`, as when an edit throws, undoes all that it did to the
//   model's messages. See messages.hpp.
// - No commit lets ONNX Runtime merge nodes that it could not merge before (see guard.hpp), or
//   moves the memory that a tree reads outside its row (see ir/tree_faults.hpp). It throws instead.
//
// An edit changes the index through the functions here, in rewiring.hpp and in operations.hpp, and
// calls `settle` after each rewrite. New messages, declared types and imports go into the model at
// once. Names, tables, removals and the order of the nodes are only in the index until the commit.

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <string>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "labelfuse/ir/editor/guard.hpp"
#include "labelfuse/ir/editor/neighbours.hpp"
#include "labelfuse/ir/editor/operations.hpp"
#include "labelfuse/ir/editor/rewiring.hpp"
#include "labelfuse/ir/editor/runtime_shapes.hpp"
#include "labelfuse/ir/tree_faults.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

class editor : public rewiring {
 public:
  explicit editor(model_ref edited, semantics chosen = semantics::runtime, threads use = {})
      : rewiring(edited, chosen), workers(use), lists_(lists_of(edited)), guard_(index) {}

  // Before any edit: makes opaque the nodes that no rule may touch. See runtime_shapes.hpp and
  // ir/tree_faults.hpp.
  void freeze_fragile_nodes() {
    const bool froze_matrices = freeze_stray_matrices(index);
    if (freeze_loop_ancestors(index) || froze_matrices) guard_ = guard(index);
  }

  // Reads each encoder's table, except in the nodes named mlnet.* that carry ML.NET's annotations.
  // Throws if one is defective.
  void read_tables() {
    // The graphs in training_info are not rewritten, and may have encoders of their own.
    opsets.can_raise_ml = !opsets.has_training();
    std::vector<const lookup_table*> large;
    for (node* each : index.all_nodes()) {
      if (!is_lookup(*each->proto)) continue;
      if (!is_carrier_name(each->proto->name())) read_table(*each);
      if (is_version1(*each) && !each->table) opsets.can_raise_ml = false;
      if (each->table && each->table->size() >= items_per_thread) large.push_back(&*each->table);
    }
    // One index is built by one thread, so those that a rule may ask for are built side by side.
    if (large.size() < 2 || thread_count(workers) < 2) return;
    run_parts(large.size(), workers, [&](std::size_t at) { std::ignore = large[at]->finder(); });
  }

  void read_table(node& encoder) const {
    encoder.table = read_node_table(encoder, workers);
    if (encoder.table) encoder.stored_keys = encoder.table->keys();
    if (encoder.table && !opsets.reads_tables_alike(*encoder.home))
      encoder.table = refuse({"its function and the model import different versions of it"});
    if (encoder.table && encoder.op == opcode::opaque)
      encoder.table =
          refuse({"it is in a function with fields that labelfuse does not read, or decides the "
                  "shape of a Loop's empty result"});
  }

  [[nodiscard]] attempt<raw_column> look_up(const lookup_table& table,
                                            const raw_column& queries) const {
    return table.look_up(queries, follow, workers);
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
    assert(wanted.size() == changes.size());
    for (const value* tensor : index.trained) {
      if (renamed.contains(tensor) || wanted.contains(tensor->name))
        fail(errc::unsupported,
             {"the model's training_info names the tensor ", quote(tensor->name)},
             {"export the model without it"});
    }
    for (value& other : index.values()) {
      if (other.removed || renamed.contains(&other) || !wanted.contains(other.name)) continue;
      if (&other.home->root() != &main()) continue;
      std::string aside = fresh_name(other.name);
      while (wanted.contains(aside)) aside = fresh_name(other.name);
      index.drop_name(other);
      index.give_name(other, aside);
    }
    for (const auto& change : changes) index.drop_name(*change.first);
    for (const auto& [tensor, name] : changes) index.give_name(*tensor, name);
  }

  void add_graph_output(value& tensor, data_type type, const dims& shape) {
    declare_tensor(undo_.append(main().graph->output()), tensor.name, type, shape);
    ++main().outputs.emplace_back(&tensor)->output_count;
  }

  // Makes a tensor an input of the model. Precondition: no node makes it.
  void add_graph_input(value& tensor, data_type type, const maybe_dims& shape) {
    assert(tensor.producer == nullptr);
    onnx::ValueInfoProto& info = undo_.append(main().graph->input());
    declare_tensor(info, tensor.name, type, shape.value_or(dims()));
    if (!shape) info.mutable_type()->mutable_tensor_type()->clear_shape();
    main().inputs.emplace_back(&tensor)->is_input = true;
    tensor.known = {.type = tensor.declared_type = type, .shape = shape};
  }

  // Puts a new tensor of another type in an input's place, under its name. A node must then make
  // the old one.
  value& replace_graph_input(value& old, data_type type) {
    value& fresh = add_value(main(), "input");
    redeclare(old, [&](onnx::TypeProto& declared) {
      declared.mutable_tensor_type()->set_elem_type(static_cast<int>(type));
    });
    rename({{&fresh, old.name}});
    std::ranges::replace(main().inputs, &old, &fresh);
    std::swap(fresh.is_input, old.is_input);
    fresh.known = {.type = fresh.declared_type = type, .shape = old.known.shape};
    return fresh;
  }

  // The model's output at this position becomes `tensor`, or with null is dropped.
  void set_graph_output(std::size_t at, value* tensor) {
    value& old = *std::exchange(main().outputs[at], tensor);
    --old.output_count;
    if (tensor != nullptr) ++tensor->output_count;
    release(old);
    edited_scopes_.insert(&main());
  }

  // The same for each output that is `old`.
  void replace_graph_output(const value& old, value* tensor) {
    for (std::size_t at = 0; at < main().outputs.size(); ++at) {
      if (main().outputs[at] == &old) set_graph_output(at, tensor);
    }
  }

  // Calls change(onnx::TypeProto&) for each place where the model's inputs or outputs declare it.
  template <class Change>
  void redeclare(const value& tensor, const Change& change) {
    for (const auto& [tensors, infos] : {std::pair(&main().inputs, &main().graph->input()),
                                         std::pair(&main().outputs, &main().graph->output())}) {
      for (std::size_t at = 0; at < tensors->size(); ++at) {
        if ((*tensors)[at] == &tensor)
          change(*undo_.change(infos->Get(static_cast<int>(at))).mutable_type());
      }
    }
  }

  // The commit drops this tensor's declared shape unless it is confirmed, as it does near any edit.
  void doubt_shape(const value& tensor) { near_edit_.insert(tensor); }

  // The node's message as the commit would write it: a copy, if the model's own is out of date.
  const onnx::NodeProto& current(const node& shown) {
    if (!new_tables_.contains(shown) && has_names(shown.proto->input(), shown.inputs) &&
        has_names(shown.proto->output(), shown.outputs))
      return *shown.proto;
    const auto [copy, is_new] = shown_.try_emplace(&shown);
    // An encoder may be large, and only its names and its table change.
    if (is_new || !shown.is(family::lookup)) copy_whole(*shown.proto, lists_, copy->second);
    write_node(shown, copy->second, {});
    return copy->second;
  }

  // Runs the guard, as the commit does too. Returns whether it added any node.
  bool keep_neighbours_apart() {
    settle();
    const std::size_t nodes = index.node_count();
    if (!edited_scopes_.empty()) unguarded = guard_.restore(*this);
    return index.node_count() > nodes;
  }

  // Writes every edit into the model. The editor is spent afterwards.
  void commit() {
    keep_neighbours_apart();
    if (!unguarded.empty())
      fail(errc::unsupported, {"after this edit, ", unguarded.front()},
           {"keep an output that reads that tensor, or export the model with the change"});
    if (!keeps_stray_matrices) refuse_stray_trees();
#ifndef NDEBUG
    verify_model(index);
#endif
    const std::vector<node*> nodes = index.all_nodes();
    // Only now is it known whether a table needs ML opset 2.
    if (std::ranges::any_of(nodes, [&](const node* each) { return !fits_its_opset(*each); }) ||
        (wants_ml_opset2 && opsets.ml_version(main()) == 1 && can_raise_ml_opset()))
      raise_ml_opset();
    undo_.keep();
    for (node* each : nodes) {
      const bool as_tensor = !edited_scopes_.empty() && shield(*each);
      write_node(
          *each, writable(*each->proto),
          {.lists = each->home == &main() ? lists_ : nullptr,
           .as_tensor = as_tensor,
           .is_unchanged = each->table && are_one_column(each->stored_keys, each->table->keys())});
    }
    drop_doubtful_shapes(index, near_edit_);
    // Innermost first: deleting a node deletes the messages of its bodies.
    for (auto level = index.scopes().rbegin(); level != index.scopes().rend(); ++level) {
      if (edited_scopes_.contains(&*level)) commit_order(*level);
      if (level->graph != nullptr) commit_lists(*level);
    }
  }

  // From 1 to 2. Throws, and changes nothing, if a version 1 encoder could not be read.
  void raise_ml_opset() {
    if (opsets.has_training()) {
      fail(errc::unsupported, {"ML opset 1 cannot be raised, because the model has training_info"},
           {"export the model without it"});
    }
    if (!can_raise_ml_opset()) {
      fail(errc::unsupported,
           {"ML opset 1 cannot be raised, because the direction of a LabelEncoder is not certain"},
           {"declare the type of its input"});
    }
    for (const node* each : index.all_nodes()) {
      if (is_version1(*each)) new_tables_.insert(*each);
    }
    opsets.raise_ml(undo_);
  }

  std::vector<std::string> unguarded;  // the pairs that the guard could not keep apart
  // The caller froze the fragile nodes, and changes no value in the matrices that they make.
  bool keeps_stray_matrices = false;
  threads workers;
  // Has the commit raise ML opset 1 to 2 if it can. Under 1 a table is a CategoryMapper, which
  // takes over twice as long as a LabelEncoder.
  bool wants_ml_opset2 = false;

 private:
  static bool is_version1(const node& each) {
    return is_lookup(*each.proto) && each.proto->op_type() == "LabelEncoder" &&
           each.home->ml_opset == 1;
  }

  void refuse_stray_trees() {
    for (const node* each : index.all_nodes()) {
      if (const dims stray = stray_features(*each); !stray.empty())
        fail(errc::unsupported,
             {describe(*each->proto), " reads feature ", stray[0],
              ", which lies outside its row, so any edit could change its answers"},
             {"export the model again; ML.NET's LightGbm may need UseCategoricalSplit = false"});
    }
  }

  // A user's rule may have added an encoder since the tables were read.
  [[nodiscard]] bool can_raise_ml_opset() {
    return opsets.can_raise_ml && std::ranges::none_of(index.all_nodes(), [](const node* each) {
             return is_version1(*each) && !each->table;
           });
  }

  [[nodiscard]] bool fits_its_opset(const node& each) const {
    return !new_tables_.contains(each) || each.home->ml_opset > 1 ||
           has_kernel(each.table->keys().type, each.table->outcomes().type, 1);
  }

  // An edit may bring two encoders together, or take away the reader that kept them apart. So each
  // is written in a form that the runtime's own fusion gets right or leaves alone: with a scalar
  // default, and with any repeated keys in a tensor. Returns whether it needs the latter.
  bool shield(node& each) {
    if (each.home->ml_opset < 4 || !(new_tables_.contains(each) || runtime_would_fuse(each)))
      return false;
    const bool follows = may_follow_encoder(each);
    if (!follows && !(has_default_tensor(each) && may_feed(each.out(), may_be_encoder)))
      return false;
    if (!each.table) recover_from([&] { read_table(each); }, [](const error& /*never loads*/) {});
    if (!each.table) return false;
    const bool repeats = follows && each.table->conflicting_repeat() != nullptr;
    if (repeats || has_default_tensor(each)) new_tables_.insert(each);
    return repeats;
  }

  void write_node(const node& edited, onnx::NodeProto& proto, const list_form& form) const {
    write_names(*proto.mutable_input(), edited.inputs);
    write_names(*proto.mutable_output(), edited.outputs);
    // A user's rule may see the node before the opset has been raised for it.
    if (new_tables_.contains(edited))
      write_table(proto, *edited.table, fits_its_opset(edited) ? edited.home->ml_opset : 2, form);
  }

  held_lists* lists_;
  guard guard_;
  std::unordered_map<const node*, onnx::NodeProto> shown_;  // see `current`
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
