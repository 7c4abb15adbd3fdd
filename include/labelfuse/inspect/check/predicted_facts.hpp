#pragma once

// Types and shapes past the nodes at which `infer_facts` stops, such as classifiers. Only the
// checks use them: a rewrite that knew them would reach further than a table needs.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "labelfuse/ir/inference.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Trees and linear models take a vector for one row.
inline std::int64_t rows_read_by(const node& predictor) {
  const dims shape = predictor.in().known.shape.value_or(dims());
  if (shape.size() == 1) return 1;
  return shape.size() == 2 ? shape[0] : open_dim;
}

inline void infer_classifier(const node& classifier) {
  const auto count = [&](std::string_view name) {
    return static_cast<std::int64_t>(item_count(attribute_of(*classifier.proto, name)));
  };
  const std::int64_t names = count("classlabels_strings");
  const std::int64_t rows = rows_read_by(classifier);
  assume(classifier.out(),
         {.type = names > 0 ? data_type::string : data_type::int64, .shape = dims{rows}});
  if (classifier.outputs.size() < 2 || classifier.outputs[1] == nullptr) return;
  // An SVM may score pairs of classes, and one row of weights may score two classes.
  std::int64_t scores = open_dim;
  if (classifier.op == opcode::tree_classifier)
    scores = names > 0 ? names : count("classlabels_int64s");
  if (classifier.op == opcode::linear_classifier && count("intercepts") > 1)
    scores = count("intercepts");
  assume(*classifier.outputs[1], {.type = data_type::float32, .shape = dims{rows, scores}});
}

inline void infer_regressor(const node& regressor) {
  const std::int64_t targets = regressor.op == opcode::linear_regressor
                                   ? int_attribute(*regressor.proto, "targets", 1)
                                   : int_attribute(*regressor.proto, "n_targets", open_dim);
  assume(regressor.out(), {.type = regressor.op == opcode::tree_ensemble ? regressor.in().known.type
                                                                         : data_type::float32,
                           .shape = dims{rows_read_by(regressor),
                                         regressor.op == opcode::svm_regressor ? 1 : targets}});
}

// The extent that a Reshape leaves open follows from the number of elements.
inline maybe_dims completed_shape(const node& reshape) {
  maybe_dims shape = reshape.out().known.shape;
  const maybe_dims& from = reshape.in().known.shape;
  if (!shape || !from || std::ranges::count(*shape, open_dim) != 1) return shape;
  std::int64_t& open = *std::ranges::find(*shape, open_dim);
  open = 1;
  const std::int64_t total = product(*from);
  const std::int64_t others = product(*shape);
  open = total > 0 && others > 0 && total % others == 0 ? total / others : open_dim;
  return shape;
}

inline void predict_node(node& step) {
  using enum opcode;
  infer_node(step);
  const auto has_shape = [&](const maybe_dims& given) { step.out().known.shape = bounded(given); };
  if (step.is(family::classifier)) infer_classifier(step);
  if (is_any_of(step.op, {tree_regressor, tree_ensemble, linear_regressor, svm_regressor}))
    infer_regressor(step);
  if (is_any_of(step.op, {arg_max, arg_min}))
    has_shape(reduced_shape(step, step.in().known.shape.value_or(dims())));
  if (step.op == reshape) has_shape(completed_shape(step));
}

// Precondition: `infer_facts` has run.
inline void predict_facts(model_index& index) {
  for (node* each : index.all_nodes()) {
    if (each->bodies.empty()) predict_node(*each);
  }
}

// The shape of each of the model's outputs for a batch of this many rows. It tells an extent that
// follows the batch from one that is merely not known. The index keeps its facts.
inline std::vector<maybe_dims> output_shapes_for(model_index& index, std::int64_t rows) {
  std::vector<facts> before;
  for (const value& each : index.values()) before.push_back(each.known);
  for (value* input : index.main().inputs) {
    maybe_dims& shape = input->known.shape;
    if (shape && !shape->empty() && shape->front() == open_dim) shape->front() = rows;
  }
  predict_facts(index);
  std::vector<maybe_dims> shapes;
  for (const value* output : index.main().outputs) shapes.push_back(output->known.shape);
  for (value& each : index.values()) each.known = before[each.id];
  predict_facts(index);  // a Concat also keeps extents
  return shapes;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
