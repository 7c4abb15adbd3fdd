#pragma once

// The one place that keeps an edit from setting off ONNX Runtime's own merges. The guard notes how
// the nodes are linked before the first edit. Before the commit it looks for what has changed:
//
// - Two nodes have become neighbours, and are not known to be safe together (see neighbours.hpp).
// - A tensor between two such nodes has lost the other reader that made the runtime keep it.
// - The shape of a MatMul before an Add has become known (see runtime_shapes.hpp).
// - The nodes after a ReduceSum that goes wrong on an empty batch (see there too).
//
// Most merges need a tensor that nothing else reads, so the cure is one more reader: a Size. Some
// do not, such as that of a scalar Div into a MatMul. There the cure is a copy between the two:
// Gather(Unsqueeze(x, 0), 0). Strings need none, since no merge rounds them.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "labelfuse/ir/editor/operations.hpp"
#include "labelfuse/ir/editor/runtime_shapes.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

class guard {
 public:
  // Before any edit.
  explicit guard(model_index& index)
      : old_nodes_(index.node_count()), hidden_(hidden_shapes(index)), sums_(index) {
    for (value& tensor : index.values()) {
      const bool may_merge = tensor.producer != nullptr ? takes_part(*tensor.producer)
                                                        : merging_of(tensor) != merging::inert;
      for (const use& read : tensor.uses) {
        if (may_merge && takes_part(read))
          links_.push_back({&tensor, tensor.producer, read.reader});
      }
      if (may_merge && leaves_its_graph(tensor))
        links_.push_back({&tensor, tensor.producer, nullptr});
      if (may_merge || (tensor.producer != nullptr && tensor.known.type == data_type::unknown))
        watch(tensor);
    }
  }

  // Adds the nodes that keep such pairs apart, and describes each pair where it cannot.
  // A second call adds nothing.
  std::vector<std::string> restore(rewiring& graph) {
    graph_ = &graph;
    has_narrow_floats_.reset();
    failures_.clear();
    for (const value* sum : sums_.mend(graph))
      failures_.push_back(concat({"a batch of no rows could fail after ", quote(sum->name)}));
    separate_new_neighbours();
    for (auto each = watched_.rbegin(); each != watched_.rend(); ++each) replace_lost_reader(*each);
    const id_set<value> hidden = hidden_shapes(graph.index);
    for (const node* each : graph.index.all_nodes()) {
      if (each->op != opcode::mat_mul || !hidden_.contains(each->out()) ||
          hidden.contains(each->out()))
        continue;
      const readers_past readers = final_readers(each->out());
      if (!readers.is_output && readers.nodes.size() == 1 && readers.nodes[0]->op == opcode::add)
        hold(each->out());
    }
    graph.settle();
    return failures_;
  }

 private:
  struct link_between {
    const value* tensor;
    const node* maker;   // null for a function's input
    const node* reader;  // null for whatever reads the output of a branch or a function
  };
  using link_key = std::tuple<std::int64_t, std::int64_t, data_type, data_type>;

  struct watched {
    value* tensor;
    std::size_t needs;  // its reads, and its places among the outputs
    bool was_exposed;
    bool was_made;  // the runtime certainly computed it
  };

  static bool takes_part(const node& each) {
    return facts_of(each.op).merges != merging::inert || passed_on_by(each) != nullptr;
  }
  // The other inputs of a Reshape and its like only say what to do.
  static bool takes_part(const use& read) {
    return takes_part(*read.reader) &&
           (read.slot == 0 || facts_of(read.reader->op).merges != merging::vanishes);
  }
  static bool leaves_its_graph(const value& tensor) {
    return tensor.output_count > 0 && !tensor.home->is_main();
  }
  static std::size_t needs_of(const value& tensor) {
    return tensor.uses.size() + tensor.output_count;
  }

  void watch(value& tensor) {
    // With nothing but Casts to read it, the runtime may have skipped its maker already.
    const auto is_made = [&] {
      const readers_past readers = final_readers(tensor);
      return readers.is_output || !std::ranges::all_of(readers.nodes, may_be_cast);
    };
    watched_.push_back({.tensor = &tensor,
                        .needs = needs_of(tensor),
                        .was_exposed = is_exposed(tensor),
                        .was_made = merging_of(source_of(tensor)) != merging::plain || is_made()});
  }

  // Edits replace nodes by copies, and a pair of copies must merge as the originals did. So a node
  // that is new, or gone, goes by its operator, and a pair of Casts by their types too.
  [[nodiscard]] link_key key_of(const link_between& link) const {
    const auto number = [&](const node* each, std::size_t otherwise) {
      if (each == nullptr) return static_cast<std::int64_t>(old_nodes_ + otherwise);
      return each->erased || each->id >= old_nodes_ ? -1 - static_cast<std::int64_t>(each->op)
                                                    : static_cast<std::int64_t>(each->id);
    };
    const auto is_cast = [](const node* each) {
      return each != nullptr && each->op == opcode::cast;
    };
    const bool casts = is_cast(link.maker) && is_cast(link.reader);
    return {number(link.maker, link.tensor->id), number(link.reader, 0),
            casts ? cast_target(*link.maker) : data_type::unknown,
            casts ? cast_target(*link.reader) : data_type::unknown};
  }

  void separate_new_neighbours() {
    std::vector<link_key> known(links_.size());
    std::ranges::transform(links_, known.begin(),
                           [&](const link_between& each) { return key_of(each); });
    std::ranges::sort(known);
    const auto is_new = [&](const value& tensor, const node* reader) {
      return tensor.known.type != data_type::string &&
             merging_of(source_of(tensor)) != merging::inert &&
             !std::ranges::binary_search(known, key_of({&tensor, tensor.producer, reader}));
    };
    for (node* each : graph_->index.all_nodes()) {
      for (std::size_t slot = 0; slot < each->inputs.size(); ++slot) {
        value* tensor = each->inputs[slot];
        if (tensor != nullptr && takes_part({each, slot}) && is_new(*tensor, each))
          separate(*tensor, {each, slot});
      }
      for (std::size_t slot = 0; slot < each->outputs.size(); ++slot) {
        value* tensor = each->outputs[slot];
        if (tensor == nullptr || !leaves_its_graph(*tensor) || !is_new(*tensor, nullptr) ||
            !can_copy(*tensor, *each->home))
          continue;
        // The copy takes over the output, whose name must stay.
        value& inner = graph_->add_value(*each->home, "kept_apart");
        inner.known = tensor->known;
        rewiring::move_before(*each, add_copy(*each, inner, *tensor));
        graph_->set_output(*each, inner, slot);
      }
    }
  }

  void separate(value& tensor, const use& read) {
    readers_past readers(may_vanish);
    readers.add(read);
    if (are_safe_neighbours(source_of(tensor), readers)) return;
    const auto is_unknown = [](const node* each) {
      return facts_of(each->op).merges == merging::unknown;
    };
    if (!readers.has_unseen && std::ranges::none_of(readers.nodes, is_unknown)) {
      if (is_exposed(tensor)) hold(tensor);
    } else if (can_copy(tensor, *read.reader->home)) {
      value& copy = graph_->add_value(*read.reader->home, "kept_apart");
      add_copy(*read.reader, tensor, copy);
      graph_->set_input(*read.reader, read.slot, &copy);
    }
  }

  void replace_lost_reader(const watched& before) {
    value& tensor = *before.tensor;
    const bool lost_one = needs_of(tensor) < before.needs;
    if (tensor.removed || tensor.uses.empty() || (!lost_one && before.was_exposed)) return;
    if (is_exposed(tensor)) {
      before.was_made ? hold(tensor) : give_up(tensor);
    } else if (lost_one && may_be_narrow_float(tensor)) {
      give_up(tensor);
    }
  }

  // Adds the cheapest reader that the runtime merges with nothing, so that it must make the tensor.
  void hold(value& tensor) {
    scope& home = *tensor.home;
    if (!can_read(tensor) || !graph_->opsets.can_write(home, opcode::size)) {
      give_up(tensor);
    } else if (held_.insert(tensor)) {
      add_operation(*graph_, home, nullptr, operation(opcode::size), {&tensor},
                    graph_->add_value(home, "keeps_apart"));
    }
  }

  // Gives up if not.
  bool can_copy(const value& tensor, const scope& home) {
    const bool can = can_read(tensor) && can_add_with_axis(*graph_, home, opcode::unsqueeze) &&
                     graph_->opsets.can_add_constant(home, 1) &&
                     (copy_axis(tensor) == 0 || graph_->opsets.version(home) >= 11);
    if (!can) give_up(tensor);
    return can;
  }

  // The runtime's Gather copies only the first string of each block. So a tensor that may hold
  // strings is copied along a new last axis, where each block is one element.
  static std::int64_t copy_axis(const value& tensor) {
    return tensor.known.type == data_type::unknown ? -1 : 0;
  }

  // Returns the first of the two nodes.
  node& add_copy(node& next, value& from, value& to) {
    scope& home = *next.home;
    node& first = add_with_axis(*graph_, next, operation(opcode::unsqueeze), from, copy_axis(from),
                                graph_->add_value(home, "kept_apart"));
    value& zero = add_constant(*graph_, home, &next, "zero", one_item(word{0}), {});
    onnx::NodeProto gather = operation(opcode::gather);
    if (copy_axis(from) != 0) set_int(gather, "axis", copy_axis(from));
    add_operation(*graph_, home, &next, std::move(gather), {&first.out(), &zero}, to);
    return first;
  }

  // Whether one more reader is harmless. A value of unknown type may be a sequence or a map, unless
  // an operator on tensors makes it or reads it.
  bool can_read(const value& tensor) {
    const auto needs_tensors = [](const node* each) {
      return each != nullptr && !is_identity(*each) &&
             facts_of(each->op).type != type_rule::unknown &&
             facts_of(each->op).shape != shape_rule::predicted;
    };
    const std::vector<const node*> readers = final_readers(tensor).nodes;
    return tensor.known.type != data_type::unknown ||
           (!may_be_narrow_float(tensor) &&
            (needs_tensors(tensor.producer) || std::ranges::any_of(readers, needs_tensors)));
  }

  // Whether the runtime rounds a float16 result depends on its neighbours, ours among them.
  bool may_be_narrow_float(const value& tensor) {
    if (tensor.known.type != data_type::unknown) return false;
    if (!has_narrow_floats_) has_narrow_floats_ = has_narrow_floats(graph_->index);
    return *has_narrow_floats_;
  }

  static bool has_narrow_floats(model_index& index) {
    std::set<std::int64_t> types;
    for (const value& each : index.values()) {
      if (!each.removed && each.tensor != nullptr) types.insert(each.tensor->data_type());
    }
    for (const node* each : index.all_nodes())
      types.insert({int_attribute(*each->proto, "to", 0), int_attribute(*each->proto, "dtype", 0)});
    for (const scope& level : index.scopes()) {
      if (level.graph == nullptr) continue;
      for (const auto* side : {&level.graph->input(), &level.graph->output()}) {
        for (const auto& info : *side) types.insert(info.type().tensor_type().elem_type());
      }
    }
    types.erase(0);
    return std::ranges::count(types, data_type::unknown, to_data_type) > 0;
  }

  void give_up(const value& tensor) {
    const std::string outside = "a node outside its graph";
    std::string text =
        concat({"ONNX Runtime could merge ",
                tensor.producer != nullptr ? describe(*tensor.producer->proto) : outside, " with ",
                tensor.uses.empty() ? outside : describe(*tensor.uses[0].reader->proto), " across ",
                quote(tensor.name), ", which can change an answer"});
    if (failures_.empty() || failures_.back() != text) failures_.push_back(std::move(text));
  }

  std::size_t old_nodes_;
  id_set<value> hidden_;
  empty_sums sums_;
  id_set<value> held_;  // among many readers, `is_exposed` may not get as far as the Size
  std::vector<link_between> links_;
  std::vector<watched> watched_;

  rewiring* graph_ = nullptr;  // these three only during `restore`
  std::optional<bool> has_narrow_floats_;
  std::vector<std::string> failures_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
