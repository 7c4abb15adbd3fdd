#pragma once

// From the index, which only reads the model, to the messages that an edit may change.

#include "labelfuse/graph/detail/ir/graph.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

class messages {
 public:
  explicit messages(onnx::ModelProto& model) : model_(&model) {}

  [[nodiscard]] onnx::ModelProto& model() const { return *model_; }

  // Precondition: `home` is no function.
  [[nodiscard]] onnx::GraphProto& graph(const scope& home) const {
    assert(home.graph != nullptr);
    if (home.owner == nullptr) return *model_->mutable_graph();
    onnx::GraphProto* found = nullptr;
    for (attribute& held : *of(*home.owner).mutable_attribute()) {
      if (&held.g() == home.graph) found = held.mutable_g();
      for (onnx::GraphProto& each : *held.mutable_graphs())
        found = &each == home.graph ? &each : found;
    }
    assert(found != nullptr);
    return *found;
  }

  [[nodiscard]] repeated<onnx::NodeProto>& nodes(const scope& home) const {
    return *(home.graph != nullptr
                 ? graph(home).mutable_node()
                 : model_->mutable_functions(home.function_place)->mutable_node());
  }

  [[nodiscard]] onnx::NodeProto& of(const node& indexed) const {
    return *nodes(*indexed.home).Mutable(indexed.place);
  }

 private:
  onnx::ModelProto* model_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
