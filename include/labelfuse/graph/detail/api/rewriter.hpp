#pragma once

// What a rule of your own can ask for.

#include "labelfuse/graph/rewriter.hpp"
#include "labelfuse/optimize/own_rewrite.hpp"

namespace labelfuse {

namespace detail::inline LABELFUSE_BUILD {

inline own_rewrite& edit_of(const rewriter& view) {
  return *static_cast<own_rewrite*>(shared::rewriter_access::edit(view));
}

}  // namespace detail::inline LABELFUSE_BUILD

LABELFUSE_FUNCTION const onnx::NodeProto& rewriter::node() const {
  return detail::edit_of(*this).graph().current(detail::edit_of(*this).matched());
}

LABELFUSE_FUNCTION const onnx::NodeProto* rewriter::producer(const std::string& tensor) const {
  const detail::node* maker =
      detail::local_producer(detail::edit_of(*this).find(tensor), &detail::edit_of(*this).home());
  return maker != nullptr ? &detail::edit_of(*this).graph().current(*maker) : nullptr;
}

LABELFUSE_FUNCTION std::vector<const onnx::NodeProto*> rewriter::readers(
    const std::string& tensor) const {
  std::vector<const onnx::NodeProto*> all;
  for (const detail::use& read : detail::edit_of(*this).find(tensor).uses)
    all.push_back(&detail::edit_of(*this).graph().current(*read.reader));
  return all;
}

LABELFUSE_FUNCTION bool rewriter::has_one_reader(const std::string& tensor) const {
  return detail::edit_of(*this).find(tensor).sole_reader() != nullptr;
}

LABELFUSE_FUNCTION data_type rewriter::type_of(const std::string& tensor) const {
  return detail::edit_of(*this).find(tensor).known.type;
}

LABELFUSE_FUNCTION std::optional<std::vector<std::int64_t>> rewriter::shape_of(
    const std::string& tensor) const {
  return detail::edit_of(*this).find(tensor).known.shape;
}

LABELFUSE_FUNCTION std::optional<any_encoder> rewriter::encoder_of(
    const std::string& tensor) const {
  const detail::node* maker =
      detail::local_producer(detail::edit_of(*this).find(tensor), &detail::edit_of(*this).home());
  if (maker == nullptr || !maker->table) return {};
  return detail::to_any_encoder(*maker->table);
}

LABELFUSE_FUNCTION const onnx::TensorProto* rewriter::constant(const std::string& tensor) const {
  return detail::edit_of(*this).find(tensor).tensor;
}

LABELFUSE_FUNCTION std::optional<any_column> rewriter::constant_items(
    const std::string& tensor) const {
  const detail::raw_column* items = detail::constant_of(&detail::edit_of(*this).find(tensor));
  return items != nullptr ? std::optional(detail::to_any_column(*items)) : std::nullopt;
}

// NOLINTBEGIN(*-make-member-function-const): they change the graph behind the pointer
LABELFUSE_FUNCTION std::string rewriter::add_constant(const any_column& items,
                                                      const std::vector<std::int64_t>& shape) {
  return detail::edit_of(*this).add_constant(detail::raw_of(items), shape).name;
}

LABELFUSE_FUNCTION std::vector<std::string> rewriter::add_node(onnx::NodeProto added) {
  std::vector<std::string> names;
  for (const detail::value* output : detail::edit_of(*this).add_node(std::move(added)))
    names.push_back(output->name);
  return names;
}

LABELFUSE_FUNCTION bool rewriter::can_bypass(const std::string& equal_tensor) const {
  const detail::node& step = detail::edit_of(*this).matched();
  const detail::value& equal = detail::edit_of(*this).find(equal_tensor);
  return step.outputs.size() == 1 && step.outputs[0] != nullptr &&
         detail::edit_of(*this).graph().can_remove(step, equal) &&
         detail::may_take_over(equal, step.out());
}

LABELFUSE_FUNCTION void rewriter::replace(const std::string& equal_tensor) {
  detail::edit_of(*this).replace_by_tensors({equal_tensor});
}

LABELFUSE_FUNCTION void rewriter::replace_outputs(const std::vector<std::string>& equal_tensors) {
  detail::edit_of(*this).replace_by_tensors(equal_tensors);
}

LABELFUSE_FUNCTION void rewriter::replace(onnx::NodeProto replacement) {
  detail::edit_of(*this).replace_by_node(std::move(replacement));
}

LABELFUSE_FUNCTION void rewriter::replace(const any_encoder& source, const std::string& input) {
  detail::edit_of(*this).replace_by_table(detail::table_of(source), input);
}

LABELFUSE_FUNCTION void rewriter::decline(std::string reason) {
  detail::edit_of(*this).decline(std::move(reason));
}
// NOLINTEND(*-make-member-function-const)

}  // namespace labelfuse
