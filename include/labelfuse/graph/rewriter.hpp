#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "labelfuse/graph/detail/fuse/own_rewrite.hpp"
#include "labelfuse/proto/node.hpp"

namespace labelfuse {

/// What a rule of your own sees of the graph around one node, and its only way to change it.
/// A rule that calls neither `replace` nor `decline` did not match.
///
/// Tensors go by their names in the node's own graph. An unknown name throws `error`, and so does
/// reading a tensor that depends on the node, which would make a cycle.
class rewriter {
 public:
  /// The node to match.
  LABELFUSE_API [[nodiscard]] const onnx::NodeProto& node() const {
    return edit_->graph().current(edit_->matched());
  }

  /// The node that makes a tensor; null for an input, an initializer or an outer graph's tensor.
  LABELFUSE_API [[nodiscard]] const onnx::NodeProto* producer(const std::string& tensor) const {
    const detail::node* maker = detail::local_producer(edit_->find(tensor), &edit_->home());
    return maker != nullptr ? &edit_->graph().current(*maker) : nullptr;
  }

  /// The nodes that read a tensor, those in subgraphs too, once for each of their inputs that it
  /// is.
  LABELFUSE_API [[nodiscard]] std::vector<const onnx::NodeProto*> readers(
      const std::string& tensor) const {
    std::vector<const onnx::NodeProto*> all;
    for (const detail::use& read : edit_->find(tensor).uses)
      all.push_back(&edit_->graph().current(*read.reader));
    return all;
  }

  /// Whether one input of one node is all that reads a tensor, which is then no output either.
  LABELFUSE_API [[nodiscard]] bool has_one_reader(const std::string& tensor) const {
    return edit_->find(tensor).sole_reader() != nullptr;
  }

  /// A tensor's element type, as far as it is certain.
  LABELFUSE_API [[nodiscard]] data_type type_of(const std::string& tensor) const {
    return edit_->find(tensor).known.type;
  }

  /// A tensor's extents, with -1 for one that is not certain; nothing if even its rank is not.
  LABELFUSE_API [[nodiscard]] std::optional<std::vector<std::int64_t>> shape_of(
      const std::string& tensor) const {
    return edit_->find(tensor).known.shape;
  }

  /// The table of the encoder that makes a tensor, as ONNX Runtime reads it.
  LABELFUSE_API [[nodiscard]] std::optional<any_encoder> encoder_of(
      const std::string& tensor) const {
    const detail::node* maker = detail::local_producer(edit_->find(tensor), &edit_->home());
    if (maker == nullptr || !maker->table) return {};
    return detail::to_any_encoder(*maker->table);
  }

  /// The value of a tensor that no caller can change, or null.
  LABELFUSE_API [[nodiscard]] const onnx::TensorProto* constant(const std::string& tensor) const {
    return edit_->find(tensor).tensor;
  }

  /// The elements of such a tensor, if they are in the model and of a `data_type`.
  LABELFUSE_API [[nodiscard]] std::optional<any_column> constant_items(
      const std::string& tensor) const {
    const detail::raw_column* items = detail::constant_of(&edit_->find(tensor));
    return items != nullptr ? std::optional(detail::to_any_column(*items)) : std::nullopt;
  }

  /// Adds a constant, by default a scalar, and returns its name. Whatever a rule adds and does not
  /// use is removed again. Throws `error` if the items do not fill the shape.
  LABELFUSE_API std::string add_constant(const any_column& items,
                                         const std::vector<std::int64_t>& shape = {}) {
    return edit_->add_constant(detail::raw_of(items), shape).name;
  }

  /// Adds a node without subgraphs, and returns the names of its outputs: those that it lists, made
  /// unique, or one new name if it lists none.
  LABELFUSE_API std::vector<std::string> add_node(onnx::NodeProto added) {
    std::vector<std::string> names;
    for (const detail::value* output : edit_->add_node(std::move(added)))
      names.push_back(output->name);
    return names;
  }

  /// Whether `replace(equal_tensor)` would leave no Identity in the node's place, and would not
  /// bring two nodes together that ONNX Runtime may merge with other results.
  LABELFUSE_API [[nodiscard]] bool can_bypass(const std::string& equal_tensor) const {
    const detail::node& step = edit_->matched();
    const detail::value& equal = edit_->find(equal_tensor);
    return step.outputs.size() == 1 && step.outputs[0] != nullptr &&
           edit_->graph().can_remove(step, equal) && detail::may_take_over(equal, step.out());
  }

  // A rule may replace its node once, if that has no subgraph. Whatever is left unread is removed.

  /// Replaces the node by a tensor that equals its one output.
  LABELFUSE_API void replace(const std::string& equal_tensor) {
    edit_->replace_by_tensors({equal_tensor});
  }

  /// Replaces the node by one tensor for each of its outputs.
  LABELFUSE_API void replace_outputs(const std::vector<std::string>& equal_tensors) {
    edit_->replace_by_tensors(equal_tensors);
  }

  /// Replaces the node by one without subgraphs, which takes over all of its outputs.
  LABELFUSE_API void replace(onnx::NodeProto replacement) {
    edit_->replace_by_node(std::move(replacement));
  }

  /// Replaces the node by an encoder of `input`, or declines if this model cannot hold it.
  LABELFUSE_API void replace(const any_encoder& source, const std::string& input) {
    edit_->replace_by_table(detail::table_of(source), input);
  }

  /// Leaves the graph as it is, with a reason for the report.
  LABELFUSE_API void decline(std::string reason) { edit_->decline(std::move(reason)); }

 private:
  friend detail::access;

  rewriter(detail::from_parts /*tag*/, detail::own_rewrite& edit) : edit_(&edit) {}

  detail::own_rewrite* edit_;
};

/// A rewrite of your own. It is tried on every node but annotations until it matches none, so it
/// must not match its own result.
struct rule {
  std::string name;
  std::function<void(rewriter&)> apply;
};

namespace detail::inline LABELFUSE_BUILD {

// Returns whether `apply` replaced the node.
template <class Apply>
bool apply_to(rule_context& run, node& matched, const Apply& apply) {
  own_rewrite edit(run, matched);
  auto view = access::make<rewriter>(edit);
  apply(view);
  return edit.finish();
}

// Makes a built-in rule of a function that is written as a user's would be.
template <void (*Apply)(rewriter&)>
bool through_rewriter(rule_context& run, node& matched) {
  return apply_to(run, matched, Apply);
}

}  // namespace detail::inline LABELFUSE_BUILD

}  // namespace labelfuse
