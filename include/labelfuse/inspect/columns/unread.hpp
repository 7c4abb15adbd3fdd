#pragma once

// What the view by column does not show of a model: the columns that reach a vocabulary in some
// other way, and the labels of its classes.

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "labelfuse/inspect/table_list.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline bool chooses_class(const node& each) {
  return each.is(family::classifier) || is_any_of(each.op, {opcode::arg_max, opcode::arg_min});
}

// By each such column's name, the node that it reaches. `is_shown(node)` tells the view's tables.
template <class IsShown>
std::map<std::string, const node*> unread_by_name(indexed_tables& model, const IsShown& is_shown) {
  const scope& main = model.index.main();
  const bool has_inner_tables = std::ranges::any_of(
      model.list.tables, [&](const listed_table& each) { return each.holder->home != &main; });
  std::map<std::string, const node*> found;
  std::unordered_set<const value*> seen;
  for (const node* reader : main.nodes) {
    const bool is_call = !reader->bodies.empty() || model.index.callee_of(*reader) != nullptr;
    const bool has_vocabulary = reader->is(family::lookup) || (is_call && has_inner_tables) ||
                                is_any_of(reader->op, {opcode::one_hot, opcode::tf_idf,
                                                       opcode::murmur_hash, opcode::opaque});
    if (!has_vocabulary || is_shown(*reader)) continue;
    std::vector<const value*> pending(reader->inputs.begin(), reader->inputs.end());
    pending.insert(pending.end(), reader->captures.begin(), reader->captures.end());
    if (reader->op == opcode::opaque && !is_call) {
      std::erase_if(pending, [](const value* each) {
        return each != nullptr && each->known.type != data_type::string;
      });
    }
    while (!pending.empty()) {
      const value* tensor = pending.back();
      pending.pop_back();
      if (tensor == nullptr || !seen.insert(tensor).second) continue;
      const node* maker = tensor->producer;
      if (const std::optional<input_column> column = column_in(*tensor)) {
        found.emplace(column->name(), reader);
      } else if (maker != nullptr && !is_shown(*maker) && !chooses_class(*maker) &&
                 !is_any_of(maker->op, {opcode::tree_regressor, opcode::tree_ensemble})) {
        pending.insert(pending.end(), maker->inputs.begin(), maker->inputs.end());
      }
    }
  }
  return found;
}

// The labels that an output gives for a classifier's classes, in their order, if it is such a one.
inline raw_column classes_in(const value& output) {
  const auto keeps_labels = [](const node& step) {
    return only_moves(step) || step.op == opcode::cast;
  };
  const value& labels = look_back(output, output.home, keeps_labels);
  const node* maker = labels.producer;
  if (maker == nullptr || maker->op == opcode::opaque || &maker->out() != &labels) return {};
  if (maker->is(family::classifier) || maker->op == opcode::zip_map) {
    for (const char* name : {"classlabels_strings", "classlabels_ints", "classlabels_int64s"}) {
      if (raw_column listed = items_of(*maker->proto, name); listed.size() > 0) return listed;
    }
  }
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

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
