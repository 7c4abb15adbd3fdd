#pragma once

// Turns a graph into a flat program, node by node. Each node first goes to the analysis,
// which says what becomes of the looked-up columns. Its operator then adds the steps for the
// others.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "labelfuse/analysis/indicators.hpp"
#include "labelfuse/compile/operators.hpp"
#include "labelfuse/optimize/rows/sources.hpp"
#include "labelfuse/optimize/rule.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

inline constexpr std::array compiled_sources{&find_one_hot, &find_indicators, &find_any_encoder,
                                             &find_embedding};

// These tensors, and all that they are computed from.
inline std::unordered_set<const value*> upstream_of(std::vector<const value*> pending) {
  std::unordered_set<const value*> found;
  while (!pending.empty()) {
    const value* next = pending.back();
    pending.pop_back();
    if (next != nullptr && found.insert(next).second && next->producer != nullptr)
      pending.insert(pending.end(), next->producer->inputs.begin(), next->producer->inputs.end());
  }
  return found;
}

class lowering {
 public:
  // An input's first axis counts as open if its extent is `declared_rows`.
  lowering(rule_context& fused, const onnx::ModelProto& model, bool is_stored,
           std::int64_t declared_rows)
      : model_(&model),
        is_stored_(is_stored),
        declared_rows_(declared_rows),
        rows_(fused, compiled_sources) {
    const onnx::GraphProto& graph = model.graph();
    const scope& main = fused.graph.main();
    needed_ = upstream_of({main.outputs.begin(), main.outputs.end()});
    // An input with a default value counts as a constant.
    for (int at = 0; value * each : main.initializers)
      assume_constant(*each, graph.initializer(at++));
    for (int at = 0; value * input : main.inputs) {
      const onnx::ValueInfoProto& info = graph.input(at++);
      if (input->tensor == nullptr) {
        attempt_to("the input " + quote(input->name), [&] { add_input(*input, info); });
      } else {
        build_.made.constant_inputs.push_back(input->name);
      }
    }
    for (node* each : main.nodes) {
      // One that no output needs may still refuse rows, as it does in a runtime.
      const std::size_t said = problems.size();
      attempt_to(describe(*each->proto), [&] { add_node(*each); });
      if (!is_needed(*each)) problems.resize(said);
    }
    for (const value* output : main.outputs)
      attempt_to("the output " + quote(output->name), [&] { add_output(*output); });
  }

  // Precondition: there are no problems.
  program finish() { return build_.finish(); }

  std::string problems;  // all that could not be lowered
  std::string mend;      // for a defect among them, which a runtime would have too

 private:
  template <class Action>
  void attempt_to(const std::string& subject, const Action& action) {
    recover_from(action, [&](const error& problem) {
      problems += concat({problems.empty() ? "" : ", ", subject, " (", problem.cause(), ")"});
      if (problem.code() == errc::invalid_model && mend.empty()) mend = problem.mend();
    });
  }

  // ML.NET leaves the nodes that read a model's label, which need not compile.
  [[nodiscard]] bool is_needed(const node& step, std::size_t first_output = 0) const {
    return first_output < step.outputs.size() &&
           std::ranges::any_of(
               std::span(step.outputs).subspan(first_output),
               [&](const value* output) { return needed_.contains(output); });
  }

  static port port_of(const value& named, const tensor& x) {
    return {.name = named.name,
            .type = x.type,
            .shape = x.shape_for(-1),
            .width = x.items.size(),
            .labels = x.labels};
  }

  void add_input(value& input, const onnx::ValueInfoProto& info) {
    const auto& declared = info.type().tensor_type();
    tensor x{.type = to_data_type(declared.elem_type())};
    if (x.type == data_type::unknown)
      decline({"it is not a tensor of strings, integers or floats"});
    if (!declared.has_shape()) decline({"it has no declared shape"});
    for (const auto& dim : declared.shape().dim()) {
      if (dim.dim_value() <= 0 && x.rank() > 0) decline({"an axis after its first is open"});
      const bool is_open =
          dim.dim_value() <= 0 || (x.rank() == 0 && dim.dim_value() == declared_rows_);
      if (is_open) x.row_axis = 0;
      x.shape.push_back(is_open ? 1 : static_cast<std::size_t>(dim.dim_value()));
    }
    if (x.row_axis) tell_shape(input, x);
    program& made = build_.made;
    const slot_range slots = build_.new_slots(x.type, product(x.shape));
    made.feeds.push_back({.type = input.unused() ? data_type::unknown : x.type, .slots = slots});
    places_[&input] = made.inputs.size();
    x.items = elements_in(slots);
    for (std::uint32_t at = 0; at < x.items.size(); ++at)
      x.items[at].origin = {.input = narrow(made.inputs.size()), .position = at};
    made.inputs.emplace_back(port_of(input, x)).is_used = !input.unused();
    known_[&input] = {.given = {.plain = std::move(x)}};
  }

  // Null if what makes it was declined.
  lowered* find(const value& wanted) {
    if (const auto found = known_.find(&wanted); found != known_.end()) return &found->second;
    if (wanted.producer != nullptr || (wanted.is_input && wanted.tensor == nullptr)) return nullptr;
    if (wanted.tensor == nullptr) decline({quote(wanted.name), " is a sparse constant"});
    tensor items = constant(build_, *wanted.tensor);
    return &(known_[&wanted] = {.given = {.plain = std::move(items)}});
  }

  // Bagging stacks its estimators' answers on an axis before the rows, and at once reduces it.
  static bool is_reduced_stack(const node& next) {
    const node* reader = next.out().sole_reader();
    return next.proto->op_type() == "Concat" && reader != nullptr &&
           reader->proto->op_type().starts_with("Reduce");
  }

  // The analysis takes each position of the first axis for a row.
  static bool has_one_line(const site& at) {
    bool varies = false;
    for (std::size_t slot = 0; slot < at.inputs.size(); ++slot) {
      if (!at.has(slot) || at.origin->inputs[slot]->tensor != nullptr) continue;
      const tensor& x = at.inputs[slot]->given.plain;
      if (x.rank() == 0 || x.shape[0] != 1 || x.row_axis.value_or(0) != 0) return false;
      varies = true;
    }
    return varies;
  }

  // The shapes here are exact, so they let the analysis go on past operators that it does not know.
  static void tell_shape(value& made, const tensor& x) {
    assume(made, {.type = x.type, .shape = x.shape_for(open_dim)});
  }

  tensors lower_source(const node& maker) {
    const row_matrix& matrix = *rows_.matrix_of(&maker.out());
    const source_t first = matrix[0].source;
    const tensor& keys = find(*rows_.source(first).keys)->whole(columns_);
    columns_.add(first, keys.type, keys.items, reason_to_refuse(maker));
    const dims shape = maker.out().known.shape.value_or(dims{1});
    tensor x =
        keys.with(matrix.values.type, {shape.begin(), shape.end()}, elements(matrix.width()));
    x.shape[0] = 1;
    return {x};
  }

  void add_node(node& next) {
    const operator_facts& listed = find_operator(next.proto->domain(), next.proto->op_type());
    const lowering_function lower = lowering_of(listed);
    if (lower == nullptr) decline({"this operator is not compiled"});
    // Before opset 7, broadcasting was by attributes.
    if (find_attribute(*next.proto, "broadcast") != nullptr) decline({"its opset is too old"});
    site at{.is_stored = is_stored_,
            .build = &build_,
            .columns = &columns_,
            .model = model_,
            .origin = &next,
            .declared_rows = declared_rows_};
    for (const value* input : next.inputs) {
      at.inputs.push_back(input != nullptr ? find(*input) : nullptr);
      if (input != nullptr && at.inputs.back() == nullptr) return;
    }
    if (next.outputs.empty() || next.outputs[0] == nullptr) decline({"it has no first output"});
    if (!is_stored_ && at.has(0) && !takes_type(listed, at.inputs[0]->given.plain.type))
      decline({"it cannot take ", type_name(at.inputs[0]->given.plain.type)});
    infer_node(next);
    const bool is_source = has_one_line(at) && rows_.add(next);
    at.is_followed = std::ranges::all_of(
        next.outputs, [&](const value* output) { return rows_.matrix_of(output) != nullptr; });
    tensors results = is_source ? lower_source(next) : lower(at);
    if (!at.is("ZipMap") && !at.is("Identity")) results[0].labels.reset();
    if (is_needed(next, results.size())) decline({"its further outputs are not compiled"});
    for (std::size_t slot = 0; slot < (std::min)(next.outputs.size(), results.size()); ++slot) {
      tensor& x = results[slot];
      if (product(x.shape) != x.items.size()) decline({"its shape does not fit its input"});
      if (x.row_axis && product(x.shape, 0, *x.row_axis) != 1 && !is_reduced_stack(next))
        decline({"it works across rows"});
      value* output = next.outputs[slot];
      if (output == nullptr) continue;
      tell_shape(*output, x);
      features made = with_stand_ins(std::move(x), rows_.matrix_of(output));
      known_[output] = {.given = std::move(made)};
    }
    // So that a long chain of steps on a wide matrix holds few copies of it. A single item may be
    // the key of a later source.
    for (const value* input : next.inputs) {
      if (input != nullptr && ++reads_[input] == input->uses.size() && !input->pinned() &&
          known_[input].given.plain.items.size() > 1)
        known_.erase(input);
    }
  }

  void add_output(const value& output) {
    lowered* found = find(output);
    if (found == nullptr) return;
    const tensor& x = found->whole(columns_);
    build_.made.output_slots.push_back(build_.list(x.type, x.items));
    port& own = build_.made.outputs.emplace_back(port_of(output, x));
    for (const value* each : upstream_of({&output})) {
      if (places_.contains(each)) own.needed_inputs.push_back(places_[each]);
    }
    std::ranges::sort(own.needed_inputs);
  }

  const onnx::ModelProto* model_;
  bool is_stored_;
  std::int64_t declared_rows_;
  std::unordered_set<const value*> needed_;
  std::unordered_map<const value*, std::size_t> places_;  // of the inputs among the ports
  builder build_;
  row_analysis rows_;
  source_columns columns_{build_, rows_};
  std::unordered_map<const value*, lowered> known_;
  std::unordered_map<const value*, std::size_t> reads_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
