#pragma once

// The labels of a model's classes, in the order of its scores.

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "labelfuse/analysis/step.hpp"
#include "labelfuse/inspect/table_list.hpp"
#include "labelfuse/ir/editor/neighbours.hpp"
#include "labelfuse/ir/graph.hpp"
#include "labelfuse/ir/mlnet_names.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Those that a classifier or a ZipMap lists.
inline raw_column listed_classes(const node& holder) {
  for (const char* name : {"classlabels_strings", "classlabels_ints", "classlabels_int64s"}) {
    if (raw_column listed = items_of(*holder.proto, name); listed.size() > 0) return listed;
  }
  return {};
}

inline bool chooses_class(const node& each) {
  return each.is(family::classifier) || is_any_of(each.op, {opcode::arg_max, opcode::arg_min});
}

inline const node* zip_map_of(value& output) {
  const node* maker = before_identities(output, output.home).producer;
  return maker != nullptr && maker->op == opcode::zip_map ? maker : nullptr;
}

// The labels that an output gives for a classifier's classes, in their order, if it is such a one.
inline raw_column classes_in(const value& output) {
  const auto keeps_labels = [](const node& step) {
    return only_moves(step) || step.op == opcode::cast;
  };
  const value& labels = look_back(output, output.home, keeps_labels);
  const node* maker = labels.producer;
  if (maker == nullptr || maker->op == opcode::opaque || &maker->out() != &labels) return {};
  if (maker->is(family::classifier) || maker->op == opcode::zip_map) return listed_classes(*maker);
  // Exporters also number the classes, and then pick from a list or look the number up.
  const value* numbers = maker->input(maker->is(family::pick) ? 1 : 0);
  if (numbers == nullptr || !(maker->is(family::pick) || maker->is(family::lookup))) return {};
  const node* chooser = look_back(*numbers, output.home, [&](const node& step) {
                          return keeps_labels(step) || step.op == opcode::add;
                        }).producer;
  if (chooser == nullptr || !chooses_class(*chooser)) return {};
  if (maker->is(family::lookup)) return raw_of(read_any_table(*maker).values());
  const raw_column* listed = constant_of(maker->input(0));
  return listed != nullptr ? *listed : raw_column();
}

inline std::vector<std::pair<std::string, any_column>> classes_by_output(const scope& main) {
  std::vector<std::pair<std::string, any_column>> all;
  for (const value* output : main.outputs) {
    const raw_column labels = classes_in(*output);
    // A ZipMap repeats its classifier's labels.
    if (labels.size() > 0 && (all.empty() || all.back().second != to_any_column(labels)))
      all.emplace_back(output->name, to_any_column(labels));
  }
  return all;
}

inline attempt<raw_column> codes_after(const node& step, const raw_column& codes) {
  if (step.op == opcode::cast) return evaluate_cast(step, codes);
  if (step.is(family::lookup)) {
    const attempt<lookup_table> table = read_node_table(step);
    return table ? table->look_up(codes, semantics::runtime) : refusal{};
  }
  if (step.op != opcode::add) return codes;
  const raw_column* offset = constant_of(step.input(1));
  if (offset == nullptr || offset->size() != 1 || step.inputs.size() != 2) return {};
  return evaluate_on(step, {codes, *offset});
}

// ML.NET names the slots of Score only if the classes are strings. Numeric classes are in the model
// all the same: the nodes that make PredictedLabel turn the best slot into its class.
inline attempt<raw_column> numeric_classes(model_index& index, const column_map& columns,
                                           const output_column& scores) {
  const auto labels = columns.matches("PredictedLabel");
  if (scores.name != "Score" || labels.size() != 1) return {};
  infer_facts(index);
  const maybe_dims shape = declared_shape(*scores.declared);
  if (!shape || shape->size() != 2 || shape->back() < 2 ||
      std::cmp_greater(shape->back(), std::size_t{1} << 24U) ||
      labels[0]->tensor->known.type == data_type::string)
    return {};
  std::vector<node*> steps;
  const value& best = look_back(
      *labels[0]->tensor, &index.main(),
      [](const node& step) {
        return only_moves(step) || step.is(family::lookup) ||
               is_any_of(step.op, {opcode::cast, opcode::add});
      },
      &steps);
  if (best.producer == nullptr) return {};
  const auto count = static_cast<std::size_t>(shape->back());
  attempt<raw_column> codes =
      best.producer->op == opcode::arg_max ? count_from(0, count) : listed_classes(*best.producer);
  if (codes->size() != count || codes->is_text()) return {};
  for (auto step = steps.rbegin(); codes && step != steps.rend(); ++step) {
    const attempt<raw_column> next = codes_after(**step, *codes);
    // ML.NET writes wide numbers as strings, and a Cast of those is not always evaluated.
    if (!next && codes->is_text() && (*step)->op == opcode::cast) break;
    codes = next;
  }
  return codes;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
