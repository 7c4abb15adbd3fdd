#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "labelfuse/graph/detail/rule.hpp"
#include "labelfuse/proto/node.hpp"

namespace labelfuse {

/// What a rule of your own sees of the graph around one node, and its only way to change it.
/// A rule that calls neither a `replace` function nor `decline` did not match.
///
/// Tensors go by their names in the node's own graph; an unknown name throws `error`.
class rewriter {
 public:
  /// The node to match.
  [[nodiscard]] const onnx::NodeProto& node() const { return current(*node_); }

  /// The node that makes a tensor; null for an input, an initializer or an outer graph's tensor.
  [[nodiscard]] const onnx::NodeProto* producer(const std::string& tensor) const {
    detail::node* maker = detail::local_producer(find(tensor), node_->home);
    return maker != nullptr ? &current(*maker) : nullptr;
  }

  /// Whether one input of one node is all that reads a tensor.
  [[nodiscard]] bool has_one_reader(const std::string& tensor) const {
    return find(tensor).sole_reader() != nullptr;
  }

  /// The table of the encoder that makes a tensor, as ONNX Runtime reads it.
  [[nodiscard]] std::optional<any_encoder> encoder_of(const std::string& tensor) const {
    const detail::node* maker = detail::local_producer(find(tensor), node_->home);
    if (maker == nullptr || !maker->table) return {};
    return detail::to_any_encoder(*maker->table);
  }

  /// The value of a tensor that no caller can change, or null.
  [[nodiscard]] const onnx::TensorProto* constant(const std::string& tensor) const {
    return find(tensor).tensor;
  }

  /// Replaces the node by a tensor that equals its output. Whatever is left unread is removed.
  /// Precondition of all three: the node has one output, and they read only tensors before it.
  void replace(const std::string& equal_tensor) {
    detail::value& equal = find(equal_tensor);
    begin_edit();
    graph_->bypass(*node_, equal);
  }

  /// Replaces the node by one without subgraphs, which takes over its output.
  void replace(onnx::NodeProto replacement) {
    std::vector<detail::value*> inputs;
    for (const std::string& name : replacement.input())
      inputs.push_back(name.empty() ? nullptr : &find(name));
    begin_edit();
    detail::node& added =
        graph_->add_node(*node_->home, node_, std::move(replacement), inputs, node_->out());
    if (added.is_lookup()) graph_->read(added);
    graph_->erase(*node_);
  }

  /// Replaces the node by an encoder of `input`, or declines if this model cannot hold it.
  void replace(const any_encoder& source, const std::string& input) {
    const detail::lookup_table& entries = detail::table_of(source);
    detail::scope& home = *node_->home;
    detail::value& keys = find(input);
    if (!graph_->can_store(home, source.key_type(), source.value_type()) ||
        (home.ml_opset < 4 && entries.has_nan_key())) {
      decline("ONNX Runtime cannot run the new table under this model's ML opset");
      return;
    }
    begin_edit();
    graph_->add_lookup(home, node_, keys,
                       {entries.keys(), entries.outcomes(), detail::rules_under(home.ml_opset)},
                       node_->out());
    graph_->erase(*node_);
  }

  /// Leaves the graph as it is, with a reason for the report.
  void decline(std::string reason) { graph_->declined({node_}, {std::move(reason)}); }

 private:
  friend detail::access;

  rewriter(detail::from_parts /*tag*/, detail::rule_context& graph, detail::node& matched)
      : graph_(&graph), node_(&matched) {}

  static const onnx::NodeProto& current(detail::node& shown) {
    detail::commit_node(shown);
    return *shown.proto;
  }

  [[nodiscard]] detail::value& find(const std::string& tensor) const {
    detail::value* found = node_->home->find(tensor);
    if (found == nullptr)
      detail::fail(errc::not_found, {"there is no tensor ", detail::quote(tensor)});
    return *found;
  }

  void begin_edit() {
    if (node_->erased || node_->outputs.size() != 1 || node_->outputs[0] == nullptr ||
        !node_->bodies.empty()) {
      detail::fail(errc::invalid_argument,
                   {"a rule can replace a node once, if it has one output and no subgraph"});
    }
    graph_->applied({node_});
  }

  detail::rule_context* graph_;
  detail::node* node_;
};

/// A rewrite of your own. It is tried on every node but annotations until it matches none, so it
/// must not match its own result.
struct rule {
  std::string name;
  std::function<void(rewriter&)> apply;
};

}  // namespace labelfuse
