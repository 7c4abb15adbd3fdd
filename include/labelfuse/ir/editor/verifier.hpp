#pragma once

// Checks that edits leave the index sound. The editor calls it unless NDEBUG is defined.

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <cstdlib>

#include "labelfuse/ir/model_index.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline void expect_sound(bool holds, const node* each, const char* problem) {
  if (holds) return;
  std::fprintf(stderr, "labelfuse: after an edit, %s %s\n",
               each != nullptr ? describe(*each->proto).c_str() : "a graph", problem);
  std::abort();
}

// The links between one node and its tensors.
inline void verify_node(const node& each) {
  if (each.erased) return;
  for (std::size_t slot = 0; slot < each.inputs.size(); ++slot) {
    const value* input = each.inputs[slot];
    if (input == nullptr) continue;
    const std::size_t at = each.use_positions[slot];
    expect_sound(!input->removed, &each, "reads a tensor that was removed");
    expect_sound(
        at < input->uses.size() && input->uses[at].reader == &each && input->uses[at].slot == slot,
        &each, "is not among its input's readers");
    expect_sound(each.home->find(input->name) == input, &each,
                 "reads a tensor whose name means another");
  }
  for (const value* output : each.outputs)
    expect_sound(output == nullptr || (!output->removed && output->producer == &each), &each,
                 "has an output that is not its own");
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
    expect_sound(std::ranges::all_of(each->inputs, is_ready), each,
                 "comes before a tensor that it reads");
    for (const value* read : each->captures)  // which still lists what its bodies read no more
      expect_sound(read->removed || is_ready(read), each,
                   "comes before a tensor that its body reads");
    earlier.insert(*each);
    for (const scope* body : each->bodies) verify_scope(*body);
  }
  expect_sound(std::ranges::all_of(home.outputs, is_ready), nullptr, "has lost an output");
}

inline void verify_model(model_index& index) {
  for (const scope& level : index.scopes()) {
    if (level.parent == nullptr) verify_scope(level);
  }
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
