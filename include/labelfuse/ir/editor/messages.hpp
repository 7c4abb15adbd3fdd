#pragma once

// Leads from the index, which only reads the model, to the messages that an edit may change. Until
// the commit, each change goes through `append` or `change`, which note how to undo it. So an edit
// that throws leaves the model as it was, whatever it had done by then.

#include <functional>
#include <string>
#include <vector>

#include "labelfuse/ir/graph.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

class messages {
 public:
  explicit messages(onnx::ModelProto& model) : model_(&model) {}
  messages(const messages&) = delete;
  messages& operator=(const messages&) = delete;
  ~messages() {
    for (auto step = undo_.rbegin(); step != undo_.rend(); ++step) (*step)();
  }

  template <class Message>
  Message& append(repeated<Message>& list) {
    Message& added = *list.Add();
    undo_.emplace_back([&list] { list.RemoveLast(); });
    return added;
  }

  // Precondition: nothing points into the part, which undoing replaces by a copy.
  template <class Part>
  Part& change(Part& part) {
    undo_.emplace_back([&part, old = part]() mutable { part = std::move(old); });
    return part;
  }

  void set_name(const node& renamed, const std::string& name) {
    onnx::NodeProto& proto = of(renamed);
    undo_.emplace_back([&proto, had_one = proto.has_name(), old = proto.name()] {
      proto.set_name(old);
      if (!had_one) proto.clear_name();
    });
    proto.set_name(name);
  }

  void set_doc_string(const node& described, const std::string& text) {
    onnx::NodeProto& proto = of(described);
    if (proto.doc_string() == text) return;
    undo_.emplace_back([&proto, had_one = proto.has_doc_string(), old = proto.doc_string()] {
      proto.set_doc_string(old);
      if (!had_one) proto.clear_doc_string();
    });
    proto.set_doc_string(text);
  }

  // The changes so far stay.
  void keep() { undo_.clear(); }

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
  std::vector<std::function<void()>> undo_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
