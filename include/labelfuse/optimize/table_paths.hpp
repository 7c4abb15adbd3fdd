#pragma once

// The nodes on the way into or out of a table. The rules that tidy a graph, rather than fuse a
// table, touch only these, so a model without tables is not changed at all.

#include <cstddef>
#include <vector>

#include "labelfuse/ir/model_index.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline bool is_table(const node& each) {
  return each.is(family::lookup) || each.op == opcode::one_hot;
}

// What exporters put around a table to carry its keys to it, and its values on.
inline bool only_carries(const node& step) {
  return step.is(family::move) || step.is(family::pick) || step.is(family::preprocessing) ||
         is_any_of(step.op, {opcode::identity, opcode::cast, opcode::concat, opcode::split,
                             opcode::vectorizer, opcode::where, opcode::reduce_sum});
}

inline id_set<node> nodes_on_table_paths(model_index& index) {
  id_set<node> found;
  for (const bool forward : {true, false}) {
    id_set<node> reached;
    std::vector<node*> pending = index.all_nodes();
    std::erase_if(pending, [](const node* each) { return !is_table(*each); });
    const auto reach = [&](node* next) {
      if (next != nullptr && only_carries(*next) && reached.insert(*next)) pending.push_back(next);
    };
    while (!pending.empty()) {
      const node& step = *pending.back();
      pending.pop_back();
      found.insert(step);
      for (const value* tensor : forward ? step.outputs : step.inputs) {
        if (tensor != nullptr && !forward) reach(tensor->producer);
        for (std::size_t at = 0; tensor != nullptr && forward && at < tensor->uses.size(); ++at)
          reach(tensor->uses[at].reader);
      }
    }
  }
  return found;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
