#pragma once

// Checks that edits leave the index sound. The editor calls it unless NDEBUG is defined.

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <cstdlib>

#include "labelfuse/ir/editor/id_set.hpp"
#include "labelfuse/ir/model_index.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// What is wrong with the links between one node and its tensors, or null.
inline const char* broken_link(const node& each) {
  for (std::size_t slot = 0; slot < each.inputs.size(); ++slot) {
    const value* input = each.inputs[slot];
    if (input == nullptr) continue;
    if (input->removed) return "reads a tensor that was removed";
    const std::size_t at = each.use_positions[slot];
    if (at >= input->uses.size() || input->uses[at].reader != &each || input->uses[at].slot != slot)
      return "is not among its input's readers";
    if (each.home->find(input->name) != input) return "reads a tensor whose name means another";
  }
  for (const value* output : each.outputs) {
    if (output != nullptr && (output->removed || output->producer != &each))
      return "has an output that is not its own";
  }
  return nullptr;
}

[[noreturn]] inline void report_broken(const node* each, const char* problem) {
  std::fprintf(stderr, "labelfuse: after an edit, %s %s\n",
               each != nullptr ? describe(*each->proto).c_str() : "a graph", problem);
  std::abort();
}

inline void verify_node(const node& each) {
  if (const char* problem = each.erased ? nullptr : broken_link(each))
    report_broken(&each, problem);
}

// The links of every node, and that each tensor is made before it is read.
inline void verify_scope(const scope& home) {
  id_set<node> earlier;
  const auto is_ready = [&](const value* needed) {
    if (needed == nullptr || needed->home != &home) return true;
    return needed->producer == nullptr ? !needed->removed : earlier.contains(*needed->producer);
  };
  for (const node* each : home.nodes) {
    verify_node(*each);
    if (!std::ranges::all_of(each->inputs, is_ready) ||
        !std::ranges::all_of(each->captures,  // which still lists what its bodies read no more
                             [&](const value* read) { return read->removed || is_ready(read); }))
      report_broken(each, "comes before a tensor that it reads");
    earlier.insert(*each);
    for (const scope* body : each->bodies) verify_scope(*body);
  }
  if (!std::ranges::all_of(home.outputs, is_ready)) report_broken(nullptr, "has lost an output");
}

inline void verify_model(model_index& index) {
  for (const scope& level : index.scopes()) {
    if (level.parent == nullptr) verify_scope(level);
  }
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
