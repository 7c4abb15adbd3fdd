#pragma once

// Every change to a model goes through an editor. A change has three steps:
//
// 1. The functions below rewire the index. Only new messages are added to the model meanwhile.
// 2. `settle` ends one rewrite. It removes what that left unread, and derives the types and shapes
//    of what it made.
// 3. `commit` writes names, tables and the order of the nodes back into the model's messages.

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <string>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "labelfuse/graph/detail/edit/commit.hpp"
#include "labelfuse/graph/detail/edit/declared_shapes.hpp"
#include "labelfuse/graph/detail/edit/messages.hpp"
#include "labelfuse/graph/detail/edit/opsets.hpp"
#include "labelfuse/graph/detail/edit/runtime_fusion.hpp"
#include "labelfuse/graph/detail/edit/verifier.hpp"
#include "labelfuse/graph/detail/edit/work_list.hpp"
#include "labelfuse/graph/detail/ir/inference.hpp"
#include "labelfuse/graph/detail/ir/loops.hpp"
#include "labelfuse/proto/detail/write_table.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

class editor {
 public:
  // Throws if the graph is malformed. Lookups go by `chosen` where the spec and the runtime differ.
  explicit editor(model_ref edited, semantics chosen = semantics::runtime, threads use = {})
      : index(edited),
        opsets(index, message_of(edited)),
        follow(chosen),
        workers(use),
        messages_(message_of(edited)),
        lists_(lists_of(edited)) {
    infer_facts(index);
  }

  [[nodiscard]] scope& main() { return index.main(); }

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
      if (each->table && each->table->size() >= rows_per_thread) large.push_back(&*each->table);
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

  // A tensor named `base`, or else `base_2`, `base_3`, ...: a name that no graph of the model has.
  value& add_value(scope& home, const std::string& base) {
    return index.define(home, fresh_name(base));
  }

  // The node goes before `next`, or with none at the end. `proto` has its operator and attributes.
  // An output that another node made is taken from it; see `set_output`.
  node& add_node(scope& home, node* next, onnx::NodeProto proto, const std::vector<value*>& inputs,
                 const std::vector<value*>& outputs) {
    opsets.import_for(proto);
    onnx::NodeProto& placed = *messages_.nodes(home).Add() = std::move(proto);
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
    onnx::GraphProto& graph = messages_.graph(home);
    if (!opsets.has_initializers(home)) {
      declare_tensor(*graph.add_input(), constant.name, items.type, shape);
      home.inputs.push_back(&constant);
    }
    onnx::TensorProto& tensor = *graph.add_initializer();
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
    set_items(put_attribute(messages_.of(changed), name, attribute_of(*changed.proto, name).type()),
              items);
    touch(changed);
  }

  void set_name(node& renamed, const std::string& name) { messages_.of(renamed).set_name(name); }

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
    declare_tensor(*messages_.graph(main()).add_output(), tensor.name, type, shape);
    ++main().outputs.emplace_back(&tensor)->output_count;
  }

  // Makes a tensor an input of the model. Precondition: no node makes it.
  void add_graph_input(value& tensor, data_type type, const maybe_dims& shape) {
    assert(tensor.producer == nullptr);
    onnx::ValueInfoProto& info = *messages_.graph(main()).add_input();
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
    onnx::GraphProto& graph = messages_.graph(main());
    for (const auto& [tensors, infos] : {std::pair(&main().inputs, graph.mutable_input()),
                                         std::pair(&main().outputs, graph.mutable_output())}) {
      for (std::size_t at = 0; at < tensors->size(); ++at) {
        if ((*tensors)[at] == &tensor)
          change(*infos->Mutable(static_cast<int>(at))->mutable_type());
      }
    }
  }

  // The commit drops this tensor's declared shape unless it is confirmed, as it does near any edit.
  void doubt_shape(const value& tensor) { near_edit_.insert(tensor); }

  // The node's message as the commit would write it.
  const onnx::NodeProto& current(node& shown) {
    write_node(shown, /*keys_as_tensor=*/false);
    return *shown.proto;
  }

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

  // Writes every edit into the model. The editor is spent afterwards.
  void commit() {
    settle();
#ifndef NDEBUG
    verify_model(index);
#endif
    const std::vector<node*> nodes = index.all_nodes();
    // Only now is it known whether a table needs ML opset 2.
    if (std::ranges::any_of(nodes, [&](const node* each) { return !fits_its_opset(*each); }) ||
        (wants_ml_opset2 && opsets.ml_version(main()) == 1 && can_raise_ml_opset()))
      raise_ml_opset();
    for (node* each : nodes) write_node(*each, !edited_scopes_.empty() && shield(*each));
    edit_spread(index, near_edit_).run();
    // A Loop of no trips takes the shape of its result from these, so they stay as declared.
    for (const node* each : loop_ancestors(index)) {
      for (const value* output : each->outputs) {
        if (output != nullptr) near_edit_.erase(*output);
      }
    }
    // Innermost first: deleting a node deletes the messages of its bodies.
    for (auto level = index.scopes().rbegin(); level != index.scopes().rend(); ++level) {
      if (edited_scopes_.contains(&*level)) commit_order(*level, messages_.nodes(*level));
      if (level->graph == nullptr) continue;
      drop_doubtful_shapes(*level, messages_.graph(*level), near_edit_);
      commit_lists(*level, messages_.graph(*level));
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
    opsets.raise_ml();
  }

  model_index index;
  detail::opsets opsets;
  work_list work;
  semantics follow;
  threads workers;
  // Has the commit raise ML opset 1 to 2 if it can. Under 1 a table is a CategoryMapper, which
  // takes over twice as long as a LabelEncoder.
  bool wants_ml_opset2 = false;

 private:
  static bool is_version1(const node& each) {
    return is_lookup(*each.proto) && each.proto->op_type() == "LabelEncoder" &&
           each.home->ml_opset == 1;
  }

  // A user's rule may have added an encoder since the tables were read.
  [[nodiscard]] bool can_raise_ml_opset() {
    return opsets.can_raise_ml && std::ranges::none_of(index.all_nodes(), [](const node* each) {
             return is_version1(*each) && !each->table;
           });
  }

  std::string fresh_name(const std::string& base) {
    std::size_t& tried = suffixes_[base];
    for (;;) {
      std::string name = ++tried == 1 ? base : concat({base, "_", tried});
      if (index.definitions(name) == 0) return name;
    }
  }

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
    if (!follows && !(has_default_tensor(each) && may_precede_encoder(each))) return false;
    if (!each.table) recover_from([&] { read_table(each); }, [](const error& /*never loads*/) {});
    if (!each.table) return false;
    const bool repeats = follows && each.table->conflicting_repeat() != nullptr;
    if (repeats || has_default_tensor(each)) new_tables_.insert(each);
    return repeats;
  }

  void write_node(node& edited, bool keys_as_tensor) {
    onnx::NodeProto& proto = messages_.of(edited);
    write_names(*proto.mutable_input(), edited.inputs);
    write_names(*proto.mutable_output(), edited.outputs);
    if (!new_tables_.contains(edited)) return;
    // A user's rule may see the node before the opset has been raised for it.
    write_table(proto, *edited.table, fits_its_opset(edited) ? edited.home->ml_opset : 2,
                {.lists = edited.home == &main() ? lists_ : nullptr,
                 .as_tensor = keys_as_tensor,
                 .is_unchanged = are_one_column(edited.stored_keys, edited.table->keys())});
    edited.stored_keys = edited.table->keys();
  }

  void touch(node& changed) {
    edited_scopes_.insert(changed.home);
    work.add(changed);
  }

  void touch(const value& changed) {
    near_edit_.insert(changed);
    if (changed.producer != nullptr) work.add(*changed.producer);
  }

  messages messages_;
  held_lists* lists_;
  std::unordered_map<std::string, std::size_t> suffixes_;  // the last that each base name was given
  std::vector<value*> released_;
  std::vector<node*> stale_;  // their outputs' types and shapes are to be derived again
  std::unordered_set<const scope*> edited_scopes_;  // the commit rewrites their lists of nodes
  id_set<value> near_edit_;  // their declared shapes are dropped unless confirmed
  id_set<node> new_tables_;  // the commit writes their tables
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
