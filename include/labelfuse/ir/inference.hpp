#pragma once

// Derives the facts of every tensor, and reads the tables that depend on them.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "labelfuse/ir/model_index.hpp"
#include "labelfuse/ir/transparent.hpp"
#include "labelfuse/proto/detail/read_table.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline maybe_dims broadcast_shape(const node& step) {
  dims whole;
  for (const value* input : step.inputs) {
    if (input == nullptr || !input->known.shape) return {};
    whole = broadcast_with(std::move(whole), *input->known.shape);
  }
  return whole;
}

inline maybe_dims concat_shape(node& concat) {
  maybe_dims whole;
  for (const value* part : concat.inputs) {
    if (part == nullptr) return {};
    if (!whole) whole = part->known.shape;
  }
  if (!whole) return {};
  const dims unknown(whole->size(), open_dim);
  const auto axis = to_axis(int_attribute(*concat.proto, "axis", 1), unknown.size());
  if (!axis) return {};
  (*whole)[*axis] = 0;
  for (const value* part : concat.inputs) {
    whole = concatenated(std::move(*whole), part->known.shape.value_or(unknown), *axis);
    if (!whole) return {};
    if ((*whole)[*axis] != open_dim) concat.part_ends.push_back((*whole)[*axis]);
  }
  return whole;
}

// A FeatureVectorizer takes a vector for one row, and pads or cuts each input to its listed width.
// So its `part_ends` stop at an input that may have another width.
inline maybe_dims vectorizer_shape(node& vectorizer) {
  const std::size_t count = vectorizer.inputs.size();
  const dims widths = integers_of(vectorizer, count, "inputdimensions").value_or(dims());
  bool is_whole = widths.size() == count;
  std::int64_t width = 0;
  for (std::size_t slot = 0; slot < widths.size(); ++slot) {
    if (widths[slot] < 0 || widths[slot] > max_extent) return {};
    width += widths[slot];
    const value* part = vectorizer.input(slot);
    is_whole = is_whole && part != nullptr && row_width(*part) == widths[slot];
    if (is_whole) vectorizer.part_ends.push_back(width);
  }
  const dims first = vectorizer.in().known.shape.value_or(dims());
  if (first.empty()) return dims{open_dim, width};
  return dims{first.size() == 1 ? 1 : first.front(), width};
}

// The extents that a tensor lists, if it is the whole shape of another.
inline maybe_dims listed_extents(const value* list) {
  const node* maker = list != nullptr ? list->producer : nullptr;
  if (maker == nullptr || maker->op != opcode::shape || maker->proto->attribute_size() > 0)
    return {};
  return maker->in().known.shape;
}

inline maybe_dims reshape_shape(const node& reshape, bool predicts) {
  const maybe_dims& from = reshape.in().known.shape;
  maybe_dims shape = listed_extents(reshape.input(1));
  if (const maybe_dims target = integers_of(reshape, 1, "shape"); target && !shape)
    shape = bounded(reshaped(from.value_or(dims()), *target, *reshape.proto));
  return predicts && shape && from ? completed(*shape, product(*from)) : shape;
}

inline maybe_dims gather_shape(const node& gather, const dims& data) {
  maybe_dims indices = gather.input(1) != nullptr ? gather.input(1)->known.shape : std::nullopt;
  if (!indices) return {};
  if (gather.op == opcode::gather) {
    const auto axis = to_axis(int_attribute(*gather.proto, "axis", 0), data.size());
    return axis ? maybe_dims(gathered_shape(data, *axis, *indices)) : std::nullopt;
  }
  const std::int64_t depth = indices->empty() ? open_dim : indices->back();
  if (depth == open_dim || depth > std::ssize(data) ||
      int_attribute(*gather.proto, "batch_dims", 0) != 0)
    return {};
  indices->insert(indices->erase(indices->end() - 1), data.begin() + depth, data.end());
  return indices;
}

inline maybe_dims reduced_shape(const node& step, dims shape) {
  const std::optional<std::size_t> axis = summed_axis(step, shape.size());
  if (!axis) return {};
  shape[*axis] = 1;
  if (int_attribute(*step.proto, "keepdims", 1) == 0)
    shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(*axis));
  return shape;
}

// Of a MatMul or a Gemm of two matrices.
inline maybe_dims matrix_product_shape(const node& step, const dims& left) {
  const dims right =
      step.input(1) != nullptr ? step.input(1)->known.shape.value_or(dims()) : dims();
  if (left.size() != 2 || right.size() != 2) return {};
  return dims{left[int_attribute(*step.proto, "transA", 0) != 0 ? 1 : 0],
              right[int_attribute(*step.proto, "transB", 0) != 0 ? 0 : 1]};
}

// Trees and linear models take a vector for one row. An SVM may score pairs of classes, and one
// line of weights may score two classes.
inline dims scores_shape(const node& estimator) {
  const dims read = estimator.in().known.shape.value_or(dims());
  const auto count = [&](std::string_view name) {
    return static_cast<std::int64_t>(item_count(attribute_of(*estimator.proto, name)));
  };
  dims shape{read.size() == 2 ? read[0] : open_dim,
             int_attribute(*estimator.proto, "n_targets", open_dim)};
  if (read.size() == 1) shape[0] = 1;
  if (is_any_of(estimator.op, {opcode::linear_regressor, opcode::svm_regressor}))
    shape[1] = int_attribute(*estimator.proto, "targets", 1);
  if (estimator.op == opcode::tree_classifier)
    shape[1] =
        count(count("classlabels_strings") > 0 ? "classlabels_strings" : "classlabels_int64s");
  if (estimator.op == opcode::linear_classifier && count("intercepts") > 1)
    shape[1] = count("intercepts");
  return shape;
}

// For the operators that need the shape of their first input.
inline maybe_dims changed_shape(const node& step, dims shape, bool predicts) {
  if (step.op == opcode::transpose) return transposed(shape, *step.proto);
  if (step.op == opcode::flatten) return flattened(shape, *step.proto);
  if (is_any_of(step.op, {opcode::gather, opcode::gather_nd})) return gather_shape(step, shape);
  if (is_any_of(step.op, {opcode::mat_mul, opcode::gemm})) return matrix_product_shape(step, shape);
  if (is_any_of(step.op, {opcode::squeeze, opcode::unsqueeze})) {
    const dims axes = integers_of(step, 1, "axes").value_or(dims());
    if (axes.empty() || axes.size() > max_rank) return {};
    return squeezed(shape, axes, step.op == opcode::unsqueeze);
  }
  const bool chooses = is_any_of(step.op, {opcode::arg_max, opcode::arg_min});
  if (step.op == opcode::reduce_sum || (chooses && predicts)) return reduced_shape(step, shape);
  // With no rows, the runtime may ignore a negative axis. The guard mends only a ReduceSum's.
  if (chooses || is_any_of(step.op, {opcode::reduce_sum_square, opcode::reduce_prod}))
    return named_axis(step).value_or(0) < 0 ? std::nullopt : reduced_shape(step, shape);
  if (step.op == opcode::tf_idf) {
    const dims columns = integers_of(step, 1, "ngram_indexes").value_or(dims());
    if (shape.size() != 2 || columns.empty()) return {};
    shape[1] = std::min(std::ranges::max(columns), max_extent) + 1;
  } else if (step.op == opcode::one_hot) {
    shape.push_back(static_cast<std::int64_t>(category_count(step)));
  } else if (const std::optional<selection> chosen = selection_of(step)) {
    shape[chosen->axis] = chosen->count();
  } else {
    return {};
  }
  return shape;
}

inline maybe_dims result_shape(node& step, bool predicts) {
  const maybe_dims& shape = step.in().known.shape;
  const shape_rule rule = facts_of(step.op).shape;
  if (rule == shape_rule::unknown) return {};
  if (rule == shape_rule::same) return shape;
  if (rule == shape_rule::broadcast) return broadcast_shape(step);
  if (rule == shape_rule::predicted)
    return step.is(family::classifier) ? dims{scores_shape(step)[0]} : scores_shape(step);
  if (step.op == opcode::concat) return concat_shape(step);
  if (step.op == opcode::vectorizer) return vectorizer_shape(step);
  if (step.op == opcode::reshape) return reshape_shape(step, predicts);
  if (step.op == opcode::constant_of_shape) return listed_extents(step.input(0));
  if (!shape) return step.op == opcode::flatten ? maybe_dims({open_dim, open_dim}) : shape;
  return changed_shape(step, *shape, predicts);
}

inline data_type other_way(data_type type) {
  if (type == data_type::string) return data_type::int64;
  return type == data_type::int64 ? data_type::string : data_type::unknown;
}

inline data_type result_type(const node& step) {
  using enum data_type;
  if (const type_rule rule = facts_of(step.op).type; rule != type_rule::own) {
    const data_type second = step.input(1) != nullptr ? step.inputs[1]->known.type : unknown;
    const std::array by_rule{unknown, step.in().known.type, second, boolean, int64, float32};
    return by_rule[static_cast<std::size_t>(rule)];
  }
  if (step.op == opcode::cast) return cast_target(step);
  if (step.is(family::classifier))
    return item_count(attribute_of(*step.proto, "classlabels_strings")) > 0 ? string : int64;
  if (step.op == opcode::constant_of_shape) {
    const attribute* item = find_attribute(*step.proto, "value");
    return item != nullptr ? to_data_type(item->t().data_type()) : float32;
  }
  if (step.table) return step.table->outcomes().type;
  return is_two_way(*step.proto, step.home->ml_opset)
             ? other_way(step.in().known.type)
             : side_type(*step.proto, step.home->lists, "values_");
}

// ONNX Runtime checks declared element types when it loads a model, so they can be trusted.
inline void assume(value& tensor, facts derived) {
  if (derived.type == data_type::unknown) derived.type = tensor.declared_type;
  tensor.known = {.type = derived.type, .shape = bounded(std::move(derived.shape))};
}

inline void assume_constant(value& constant, const onnx::TensorProto& tensor) {
  constant.tensor = &tensor;
  assume(constant, {.type = to_data_type(tensor.data_type()),
                    .shape = dims(tensor.dims().begin(), tensor.dims().end())});
}

// A Constant may hold its numbers in an attribute of any kind.
inline void assume_constant_node(const node& constant) {
  if (constant.proto->attribute_size() != 1) return;
  const attribute& given = constant.proto->attribute(0);
  value& output = constant.out();
  if (given.has_t()) {
    assume_constant(output, given.t());
    return;
  }
  const std::string_view name = given.name();
  raw_column items;
  if (name == "value_int") items = one_item(given.i());
  if (name == "value_float") items = one_item(given.f());
  if (name == "value_string") items = one_item(given.s());
  if (name == "value_ints" || name == "value_floats" || name == "value_strings")
    items = items_of(given, constant.home->lists);
  if (items.type == data_type::unknown) return;
  if (!output.written_out) output.written_out = std::make_unique<onnx::TensorProto>();
  write_tensor(*output.written_out, items,
               name.ends_with('s') ? dims{static_cast<std::int64_t>(items.size())} : dims{});
  assume_constant(output, *output.written_out);
}

inline void assume_parts(const node& split) {
  const facts& whole = split.in().known;
  const dims shape = whole.shape.value_or(dims());
  const auto axis = to_axis(int_attribute(*split.proto, "axis", 0), shape.size());
  const maybe_dims sizes =
      axis ? split_sizes(split, integers_if_any(split, 1, "split"), shape[*axis]) : std::nullopt;
  for (std::size_t at = 0; at < split.outputs.size(); ++at) {
    maybe_dims part;
    if (axis) part.emplace(shape)[*axis] = sizes ? (*sizes)[at] : open_dim;
    if (split.outputs[at] != nullptr)
      assume(*split.outputs[at], {.type = whole.type, .shape = part});
  }
}

// With `predicts` it goes on past estimators, and completes more shapes. That is for the checks: a
// rewrite that knew those would reach further than a table needs.
inline void infer_node(node& step, bool predicts = false) {
  for (value* output : step.outputs) {
    if (output != nullptr) assume(*output, {});
  }
  step.part_ends.clear();
  if (step.op == opcode::constant) {
    assume_constant_node(step);
  } else if (step.op == opcode::split) {
    assume_parts(step);
  } else if (step.op != opcode::opaque &&
             (predicts || facts_of(step.op).shape != shape_rule::predicted)) {
    assume(step.out(), {.type = result_type(step), .shape = result_shape(step, predicts)});
    if (step.is(family::classifier) && step.outputs.size() > 1 && step.outputs[1] != nullptr)
      assume(*step.outputs[1], {.type = data_type::float32, .shape = scores_shape(step)});
    if (step.op == opcode::identity) step.out().tensor = step.in().tensor;
  }
}

// A function's input has the facts on which its calls agree. A runtime checks the shapes of the
// model's inputs, but not a scalar's or those of a subgraph's.
inline facts input_facts(const scope& home, std::size_t slot, const std::vector<node*>& calls) {
  if (home.is_main()) {
    const maybe_dims shape = declared_shape(home.graph->input(static_cast<int>(slot)));
    return {.shape = shape != dims() ? shape : std::nullopt};
  }
  facts agreed;
  for (const node* call : calls) {
    const facts given = call->input(slot) != nullptr ? call->inputs[slot]->known : facts{};
    if (call == calls.front()) agreed = given;
    if (agreed.type != given.type) agreed.type = data_type::unknown;
    if (agreed.shape != given.shape) agreed.shape.reset();
  }
  return agreed;
}

// Adds the nodes to `done`, with those of their bodies.
inline void infer_scope(scope& home, const std::vector<node*>& calls, std::vector<node*>& done) {
  for (std::size_t slot = 0; slot < home.inputs.size(); ++slot)
    assume(*home.inputs[slot], input_facts(home, slot, calls));
  for (value* constant : home.initializers) {
    if (constant->tensor != nullptr) assume_constant(*constant, *constant->tensor);
  }
  for (node* step : home.nodes) {
    infer_node(*done.emplace_back(step));
    for (scope* body : step->bodies) infer_scope(*body, {}, done);
  }
  // By the operator, because the owner may be opaque.
  const node* owner = home.owner;
  const opcode code = owner != nullptr
                          ? find_operator(owner->proto->domain(), owner->proto->op_type()).code
                          : opcode::other;
  if (!is_any_of(code, {opcode::branch, opcode::loop, opcode::scan})) return;
  const std::size_t skipped = code == opcode::loop ? 1 : 0;  // its condition
  for (std::size_t at = 0; at < owner->outputs.size() && at + skipped < home.outputs.size(); ++at) {
    if (owner->outputs[at] != nullptr)
      assume(*owner->outputs[at], {.type = home.outputs[at + skipped]->known.type, .shape = {}});
  }
}

// Functions come after all their calls, whose arguments give them their facts.
inline void infer_facts(model_index& index) {
  std::vector<scope*> ready;
  for (scope& each : index.scopes()) {
    if (each.is_main() || (each.function != nullptr && index.function_of(each)->calls.empty()))
      ready.push_back(&each);
  }
  std::map<const local_function*, std::vector<node*>> calls;
  for (std::size_t next = 0; next < ready.size(); ++next) {
    std::vector<node*> done;
    infer_scope(*ready[next], calls[index.function_of(*ready[next])], done);
    for (node* each : done) {
      const local_function* called = index.callee_of(*each);
      if (called == nullptr) continue;
      calls[called].push_back(each);
      if (calls[called].size() == called->calls.size())
        ready.insert(ready.end(), called->bodies.begin(), called->bodies.end());
    }
  }
}

// Precondition: `infer_facts` has run.
inline void predict_facts(model_index& index) {
  for (node* each : index.all_nodes()) {
    if (each->bodies.empty()) infer_node(*each, /*predicts=*/true);
  }
}

// The table of a node as ONNX Runtime reads it. Throws if the node is defective.
// Preconditions: is_lookup(*encoder.proto), and the facts are derived.
inline attempt<lookup_table> read_node_table(const node& encoder, threads use = {}) {
  assert(is_lookup(*encoder.proto));
  if (encoder.inputs.size() != 1 || encoder.outputs.size() != 1 || encoder.inputs[0] == nullptr ||
      encoder.outputs[0] == nullptr) {
    defective(*encoder.proto, {"does not have one input and one output"});
  }
  const data_type input = encoder.in().known.type;
  return read_table(*encoder.proto, encoder.home->lists, encoder.home->ml_opset,
                    input != data_type::unknown ? input : other_way(encoder.out().known.type), use);
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
