#pragma once

// Orders the nodes of a graph so that each comes after the nodes whose results it reads.

#include <cstddef>
#include <cstdint>
#include <unordered_set>
#include <utility>
#include <vector>

#include "labelfuse/error.hpp"
#include "labelfuse/ir/graph.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// A depth-first search, on a stack of our own because a chain may be a million nodes long. Nodes
// that are already in order stay so. Throws if the nodes form a cycle.
inline void sort_nodes(scope& home) {
  enum class state : std::uint8_t { waiting, on_path, placed };
  std::vector<state> states(static_cast<std::size_t>(home.node_count));
  const auto state_of = [&](const node& each) -> state& {
    return states[static_cast<std::size_t>(each.place)];
  };
  // The nodes that wait for their producers, each with how many of those it has looked at.
  std::vector<std::pair<node*, std::size_t>> path;
  const auto enter = [&](node* next) {
    if (next == nullptr || state_of(*next) == state::placed) return;
    if (std::exchange(state_of(*next), state::on_path) == state::on_path) {
      fail(errc::invalid_model, {describe(*next->proto), " is on a cycle: it depends on itself"},
           {"export the model again"});
    }
    path.emplace_back(next, 0);
  };
  for (node* root : std::exchange(home.nodes, {})) {
    for (enter(root); !path.empty();) {
      node& top = *path.back().first;
      const std::size_t at = path.back().second++;
      if (at < top.inputs.size() + top.captures.size()) {
        const value* needed =
            at < top.inputs.size() ? top.inputs[at] : top.captures[at - top.inputs.size()];
        if (needed != nullptr) enter(local_producer(*needed, &home));
        continue;
      }
      state_of(top) = state::placed;
      top.position = home.nodes.insert(home.nodes.end(), &top);
      path.pop_back();
    }
  }
}

// The nodes that the values of these tensors depend on, in their graphs and in those around them.
inline std::unordered_set<const node*> ancestors_of(std::vector<value*> pending) {
  std::unordered_set<const node*> found;
  while (!pending.empty()) {
    const value* tensor = pending.back();
    pending.pop_back();
    if (tensor == nullptr || tensor->producer == nullptr || !found.insert(tensor->producer).second)
      continue;
    for (const auto* needed : {&tensor->producer->inputs, &tensor->producer->captures})
      pending.insert(pending.end(), needed->begin(), needed->end());
  }
  return found;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
