#pragma once

// A ZipMap turns each row of scores into a map, which can take longer than the model itself.

#include <cstddef>
#include <cstdint>
#include <unordered_set>
#include <vector>

#include "labelfuse/inspect/classes.hpp"
#include "labelfuse/ir/editor/editor.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// The inputs whose rank is at most that of a node's output.
inline std::vector<value*> rank_sources(const node& step) {
  const shape_rule rule = facts_of(step.op).shape;
  if (rule == shape_rule::broadcast || step.op == opcode::concat) return step.inputs;
  const value* weights = step.op == opcode::mat_mul ? step.input(1) : nullptr;
  const bool by_matrix = weights != nullptr && weights->known.shape.value_or(dims()).size() >= 2;
  return rule == shape_rule::same || by_matrix ? std::vector{step.input(0)} : std::vector<value*>();
}

// Whether scores are certain to be a matrix. A ZipMap also takes a vector, as one row.
inline bool has_rows(const value& scores) {
  std::vector<const value*> pending{&scores};
  std::unordered_set<const value*> seen;
  while (!pending.empty()) {
    const value* tensor = pending.back();
    pending.pop_back();
    if (tensor == nullptr || !seen.insert(tensor).second) continue;
    if (tensor->known.shape.value_or(dims()).size() >= 2) return true;
    const node* maker = tensor->producer;
    if (maker == nullptr) continue;
    if ((maker->is(family::classifier) && maker->outputs[0] != tensor) ||
        is_any_of(maker->op, {opcode::gemm, opcode::tree_regressor, opcode::tree_ensemble,
                              opcode::linear_regressor, opcode::svm_regressor}))
      return true;
    for (const value* source : rank_sources(*maker)) pending.push_back(source);
  }
  return false;
}

// A ZipMap of doubles does not load, but skl2onnx writes one for a model of doubles. Operators of
// the ML domain give floats, and most others the type of their first input.
inline data_type type_of_scores(const value& scores) {
  const value* tensor = &scores;
  while (!is_float(tensor->known.type) && tensor->producer != nullptr &&
         tensor->producer->input(0) != nullptr) {
    const node& maker = *tensor->producer;
    if (maker.proto->domain() == ml_domain && maker.op != opcode::extractor) break;
    tensor = maker.input(maker.op == opcode::where && maker.input(1) != nullptr ? 1 : 0);
  }
  return tensor->known.type == data_type::float64 ? data_type::float64 : data_type::float32;
}

inline void unzip_output(editor& graph, value& old, std::size_t classes) {
  value* scores = &zip_map_of(old)->in();
  const data_type score_type = type_of_scores(*scores);
  const bool is_vector = scores->known.shape.value_or(dims()).size() == 1;
  const auto width = static_cast<std::int64_t>(classes);
  scope& main = graph.main();
  if (!is_vector && !has_rows(*scores) && graph.opsets.can_write(main, opcode::reshape)) {
    // An output must declare its rank, so this one is given a rank that is true.
    const raw_column extents = join(one_item(open_dim), one_item(width));
    value& shape = add_constant(graph, main, nullptr, "rows_of_scores", extents, {2});
    scores = &add_operation(graph, main, nullptr, operation(opcode::reshape), {scores, &shape},
                            graph.add_value(main, "scores"))
                  .out();
  } else if (scores->producer == nullptr || scores->output_count > 0) {
    scores = &add_operation(graph, main, nullptr, operation(opcode::identity), {scores},
                            graph.add_value(main, "scores"))
                  .out();
  }
  onnx::ValueInfoProto tensor;
  declare_tensor(tensor, "", score_type, is_vector ? dims{width} : dims{open_dim, width});
  graph.redeclare(old, [&](onnx::TypeProto& type) { type = tensor.type(); });
  graph.rename({{scores, old.name}});
  graph.replace_graph_output(old, scores);
  graph.settle();
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
