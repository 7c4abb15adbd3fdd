#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "labelfuse/proto/node.hpp"

namespace labelfuse {

/// What a rule of your own sees of the graph around one node, and its only way to change it.
/// A rule that calls neither `replace` nor `decline` did not match. Do not derive from it: a later
/// release may add members.
///
/// Tensors go by their names in the node's own graph. An unknown name throws `error`, and so does
/// reading a tensor that depends on the node, which would make a cycle.
class rewriter {
 public:
  /// The node to match.
  ///
  ///     if (at.node().op_type() != "Sum") return;
  [[nodiscard]] virtual const onnx::NodeProto& node() const = 0;

  /// The node that makes a tensor; null for an input, an initializer or an outer graph's tensor.
  ///
  ///     const onnx::NodeProto* before = at.producer(at.node().input(0));
  [[nodiscard]] virtual const onnx::NodeProto* producer(const std::string& tensor) const = 0;

  /// The nodes that read a tensor, those in subgraphs too, once for each of their inputs that it
  /// is.
  ///
  ///     std::size_t uses = at.readers(at.node().output(0)).size();
  [[nodiscard]] virtual std::vector<const onnx::NodeProto*> readers(
      const std::string& tensor) const = 0;

  /// Whether one input of one node is all that reads a tensor, which is then no output either.
  ///
  ///     if (!at.has_one_reader(at.node().input(0))) at.decline("its input is shared");
  [[nodiscard]] virtual bool has_one_reader(const std::string& tensor) const = 0;

  /// A tensor's element type, as far as it is certain.
  ///
  ///     bool is_text = at.type_of(at.node().input(0)) == data_type::string;
  [[nodiscard]] virtual data_type type_of(const std::string& tensor) const = 0;

  /// A tensor's extents, with -1 for one that is not certain; nothing if even its rank is not.
  ///
  ///     bool has_rank = at.shape_of(at.node().input(0)).has_value();
  [[nodiscard]] virtual std::optional<std::vector<std::int64_t>> shape_of(
      const std::string& tensor) const = 0;

  /// The table of the encoder that makes a tensor, as ONNX Runtime reads it.
  ///
  ///     std::optional<any_encoder> source = at.encoder_of(at.node().input(0));
  [[nodiscard]] virtual std::optional<any_encoder> encoder_of(const std::string& tensor) const = 0;

  /// The value of a tensor that no caller can change, or null.
  ///
  ///     const onnx::TensorProto* weights = at.constant(at.node().input(1));
  [[nodiscard]] virtual const onnx::TensorProto* constant(const std::string& tensor) const = 0;

  /// The elements of such a tensor, if they are in the model and of a `data_type`.
  ///
  ///     std::optional<any_column> factors = at.constant_items(at.node().input(1));
  [[nodiscard]] virtual std::optional<any_column> constant_items(
      const std::string& tensor) const = 0;

  /// Adds a constant, by default a scalar, and returns its name. Whatever a rule adds and does not
  /// use is removed again. Throws `error` if the items do not fill the shape.
  ///
  ///     std::string pair = at.add_constant({0.5F, 2.0F}, {2});
  virtual std::string add_constant(const any_column& items,
                                   const std::vector<std::int64_t>& shape = {}) = 0;

  /// Adds a node without subgraphs, and returns the names of its outputs: those that it lists, made
  /// unique, or one new name if it lists none.
  ///
  ///     std::string looked_up = at.add_node(make_node(codes, "colour", "code", 2))[0];
  virtual std::vector<std::string> add_node(onnx::NodeProto added) = 0;

  /// Whether `replace(equal_tensor)` would leave no Identity in the node's place, and would not
  /// bring two nodes together that ONNX Runtime may merge with other results.
  ///
  ///     if (at.can_bypass(at.node().input(0))) at.replace(at.node().input(0));
  [[nodiscard]] virtual bool can_bypass(const std::string& equal_tensor) const = 0;

  // A rule may replace its node once, if that has no subgraph. Whatever is left unread is removed.
  // These throw `error` otherwise, and on a replacement with another number of outputs.

  /// Replaces the node by a tensor that equals its one output.
  ///
  ///     at.replace(at.node().input(0));
  virtual void replace(const std::string& equal_tensor) = 0;

  /// Replaces the node by one tensor for each of its outputs.
  ///
  ///     at.replace_outputs({at.node().input(0), at.node().input(1)});
  virtual void replace_outputs(const std::vector<std::string>& equal_tensors) = 0;

  /// Replaces the node by one without subgraphs, which takes over all of its outputs.
  ///
  ///     at.replace(make_node(codes, at.node().input(0), at.node().output(0), 2));
  virtual void replace(onnx::NodeProto replacement) = 0;

  /// Replaces the node by an encoder of `input`, or declines if this model cannot hold it.
  ///
  ///     at.replace(any_encoder({"a", "b"}, {0.5F, 2.0F}, 0.0F), at.node().input(0));
  virtual void replace(const any_encoder& source, const std::string& input) = 0;

  /// Leaves the graph as it is, with a reason for the report.
  ///
  ///     at.decline("its weights are not constant");
  virtual void decline(std::string reason) = 0;

 protected:
  ~rewriter() = default;
};

/// A rewrite of your own. It is tried on every node but annotations until it matches none, so it
/// must not match its own result.
struct rule {
  std::string name;
  std::function<void(rewriter&)> apply;
};

}  // namespace labelfuse
