#pragma once

// Checks and carries out what a user's rule asks of its `rewriter`.

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "labelfuse/graph/rewriter.hpp"
#include "labelfuse/optimize/rule.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

class own_rewrite final : public rewriter {
 public:
  own_rewrite(rule_context& run, detail::node& matched) : run_(&run), matched_(&matched) {}

  [[nodiscard]] const onnx::NodeProto& node() const override { return graph().current(*matched_); }

  [[nodiscard]] const onnx::NodeProto* producer(const std::string& tensor) const override {
    const auto* maker = local_producer(find(tensor), &home());
    return maker != nullptr ? &graph().current(*maker) : nullptr;
  }

  [[nodiscard]] std::vector<const onnx::NodeProto*> readers(
      const std::string& tensor) const override {
    std::vector<const onnx::NodeProto*> all;
    for (const use& read : find(tensor).uses) all.push_back(&graph().current(*read.reader));
    return all;
  }

  [[nodiscard]] bool has_one_reader(const std::string& tensor) const override {
    return find(tensor).sole_reader() != nullptr;
  }

  [[nodiscard]] data_type type_of(const std::string& tensor) const override {
    return find(tensor).known.type;
  }

  [[nodiscard]] maybe_dims shape_of(const std::string& tensor) const override {
    return find(tensor).known.shape;
  }

  [[nodiscard]] std::optional<any_encoder> encoder_of(const std::string& tensor) const override {
    const auto* maker = local_producer(find(tensor), &home());
    if (maker == nullptr || !maker->table) return {};
    return to_any_encoder(*maker->table);
  }

  [[nodiscard]] const onnx::TensorProto* constant(const std::string& tensor) const override {
    return find(tensor).tensor;
  }

  [[nodiscard]] std::optional<any_column> constant_items(const std::string& tensor) const override {
    const raw_column* items = constant_of(&find(tensor));
    return items != nullptr ? std::optional(to_any_column(*items)) : std::nullopt;
  }

  [[nodiscard]] bool can_bypass(const std::string& equal_tensor) const override {
    const value& equal = find(equal_tensor);
    return matched_->outputs.size() == 1 && matched_->outputs[0] != nullptr &&
           graph().can_remove(*matched_, equal) && may_take_over(equal, matched_->out());
  }

  std::string add_constant(const any_column& items, const dims& shape) override {
    check_unreplaced();
    const bool is_empty = std::ranges::count(shape, 0) > 0 && items.size() == 0;
    if (!is_empty && std::cmp_not_equal(product(shape), items.size()))
      fail(errc::invalid_argument,
           {"the constant's shape is not one of ", counted(items.size(), "item")});
    if (!graph().opsets.has_initializers(home())) graph().opsets.require(home(), opcode::constant);
    if (!graph().opsets.can_add_constant(home(), items.size()))
      fail(errc::unsupported,
           {"ONNX Runtime may not load so large a constant in a function that an If calls"});
    return added_
        .emplace_back(
            &detail::add_constant(graph(), home(), matched_, "constant", raw_of(items), shape))
        ->name;
  }

  std::vector<std::string> add_node(onnx::NodeProto proto) override {
    check_unreplaced();
    const std::vector<value*> inputs = readable(proto.input());
    if (proto.output().empty()) proto.add_output("");
    std::vector<value*> outputs;
    std::vector<std::string> names;
    for (const std::string& name : proto.output()) {
      value& output = graph().add_value(home(), name.empty() ? "added" : name);
      outputs.push_back(added_.emplace_back(&output));
      names.push_back(output.name);
    }
    infer_node(*added_nodes_.emplace_back(&place(std::move(proto), inputs, outputs)));
    return names;
  }

  void replace(const std::string& equal_tensor) override { replace_outputs({equal_tensor}); }

  void replace_outputs(const std::vector<std::string>& names) override {
    const std::vector<value*> equals = readable(names);
    begin_replacing(equals.size());
    for (std::size_t slot = 0; slot < equals.size(); ++slot) {
      if (matched_->outputs[slot] != nullptr && equals[slot] == nullptr)
        static_cast<void>(find(names[slot]));
    }
    if (equals.size() == 1 && matched_->outputs[0] != nullptr) {
      graph().bypass(*matched_, *equals[0]);
      return;
    }
    for (std::size_t slot = 0; slot < equals.size(); ++slot) {
      if (value* output = matched_->outputs[slot])
        graph().replace_output(*matched_, *output, *equals[slot]);
    }
    graph().erase(*matched_);
  }

  void replace(onnx::NodeProto proto) override {
    const std::vector<value*> inputs = readable(proto.input());
    begin_replacing(matched_->outputs.size());
    place(std::move(proto), inputs, matched_->outputs);
    graph().erase(*matched_);
  }

  void replace(const any_encoder& source, const std::string& input) override {
    const lookup_table& entries = table_of(source);
    value& keys = find(input);
    check_readable(keys);
    if (!graph().opsets.can_store(home(), entries.keys().type, entries.outcomes().type) ||
        (home().ml_opset < 4 && entries.has_nan_key())) {
      decline("ONNX Runtime cannot run the new table under this model's ML opset");
      return;
    }
    begin_replacing(1);
    add_lookup(graph(), home(), matched_, keys,
               {entries.keys(), entries.outcomes(), rules_under(home().ml_opset)}, matched_->out());
    graph().erase(*matched_);
  }

  void decline(std::string reason) override { run_->declined({matched_}, {std::move(reason)}); }

  // Removes what the rule added and did not use. Returns whether it replaced the node.
  bool finish() {
    if (needs_sorting_) sort_nodes(home());
    for (auto added = added_nodes_.rbegin(); added != added_nodes_.rend(); ++added) {
      if (std::ranges::all_of((*added)->outputs, &value::unused)) graph().erase(**added);
    }
    for (value* added : added_) graph().release(*added);
    if (!added_.empty()) graph().settle();
    return matched_->erased;
  }

 private:
  [[nodiscard]] editor& graph() const { return run_->graph; }
  [[nodiscard]] scope& home() const { return *matched_->home; }

  [[nodiscard]] value& find(const std::string& tensor) const {
    value* found = home().find(tensor);
    if (found == nullptr) fail(errc::not_found, {"there is no tensor ", quote(tensor)});
    return *found;
  }

  void check_unreplaced() const {
    if (matched_->erased) fail(errc::invalid_argument, {"the rule has already replaced its node"});
  }

  void begin_replacing(std::size_t outputs) {
    check_unreplaced();
    if (!matched_->bodies.empty() || outputs != matched_->outputs.size()) {
      fail(errc::invalid_argument,
           {describe(*matched_->proto), " has a subgraph, or has not ", counted(outputs, "output"),
            ", so the rule cannot replace it so"});
    }
    run_->applied({matched_});
  }

  template <class Names>
  std::vector<value*> readable(const Names& names) {
    std::vector<value*> tensors;
    for (const std::string& name : names) {
      if (value* tensor = tensors.emplace_back(name.empty() ? nullptr : &find(name)))
        check_readable(*tensor);
    }
    return tensors;
  }

  // Most rules read what the node or its makers read, which needs no search of the graph.
  [[nodiscard]] bool is_just_before(const value& tensor) const {
    const auto reads_it = [&](const detail::node* reader) {
      return reader != nullptr && std::ranges::count(reader->inputs, &tensor) > 0;
    };
    return reads_it(matched_) || std::ranges::count(added_, &tensor) > 0 ||
           std::ranges::any_of(matched_->inputs, [&](const value* input) {
             return input != nullptr && reads_it(input->producer);
           });
  }

  void check_readable(value& tensor) {
    if (is_just_before(tensor)) return;
    // A subgraph's captures were found when the model was indexed, and decide its place.
    const detail::node* outermost = matched_;
    while (outermost->home != tensor.home) outermost = outermost->home->owner;
    if (ancestors_of({&tensor}).contains(outermost)) {
      fail(errc::invalid_argument,
           {"the rule ", quote(run_->current_rule), " would make a cycle: ", quote(tensor.name),
            " depends on ", describe(*matched_->proto)},
           {"read only tensors that come before the node"});
    }
    if (outermost == matched_) {
      needs_sorting_ = needs_sorting_ || tensor.producer != nullptr;
      return;
    }
    for (scope* level = &home(); level != tensor.home; level = level->parent) {
      if (level->parent == tensor.home) level->owner->captures.push_back(&tensor);
    }
    sort_nodes(*tensor.home);
  }

  detail::node& place(onnx::NodeProto proto, const std::vector<value*>& inputs,
                      const std::vector<value*>& outputs) {
    detail::node& added = graph().add_node(home(), matched_, std::move(proto), inputs, outputs);
    if (added.is(family::lookup)) graph().read_table(added);
    return added;
  }

  rule_context* run_;
  detail::node* matched_;
  std::vector<value*> added_;
  std::vector<detail::node*> added_nodes_;
  bool needs_sorting_ = false;
};

// Returns whether `apply` replaced the node.
template <class Apply>
bool apply_to(rule_context& run, node& matched, const Apply& apply) {
  own_rewrite edit(run, matched);
  apply(edit);
  return edit.finish();
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
