#pragma once

// With no rows, ONNX Runtime's ReduceSum ignores a negative axis, so its result has another shape
// than we infer. A Reshape or a pick further on may mend that, and look needless to an edit. So
// wherever the nodes after such a sum have changed, its axis is counted from the front instead.

#include <algorithm>
#include <cstdint>
#include <set>
#include <unordered_set>
#include <utility>
#include <vector>

#include "labelfuse/ir/editor/operations.hpp"
#include "labelfuse/ir/sort.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

class empty_sums {
 public:
  // Before any edit.
  explicit empty_sums(model_index& index) {
    if (std::ranges::none_of(index.all_nodes(), may_ignore_axis)) return;
    for_each_link(index, [&](value& /*tensor*/, const link_ends& ends) { links_.insert(ends); });
  }

  // Returns the results of the sums that it could not mend.
  std::vector<const value*> mend(rewiring& graph) const {
    if (links_.empty()) return {};
    std::vector<value*> relinked;
    for_each_link(graph.index, [&](value& tensor, const link_ends& ends) {
      if (!links_.contains(ends)) relinked.push_back(&tensor);
    });
    // A function's inputs have the shapes of its arguments, whose makers are not its ancestors.
    const bool in_function = std::ranges::any_of(
        relinked, [](const value* each) { return each->home->root().function != nullptr; });
    const std::unordered_set<const node*> before_edits = ancestors_of(std::move(relinked));
    std::vector<const value*> left;
    for (node* sum : graph.index.all_nodes()) {
      if (may_ignore_axis(sum) && (in_function || before_edits.contains(sum)) &&
          !count_from_front(graph, *sum))
        left.push_back(&sum->out());
    }
    return left;
  }

 private:
  using link_ends = std::pair<const node*, const node*>;  // a maker, and a reader or none

  template <class Take>
  static void for_each_link(model_index& index, const Take& take) {
    for (value& tensor : index.values()) {
      if (tensor.removed) continue;
      for (const use& read : tensor.uses) take(tensor, {tensor.producer, read.reader});
      if (tensor.output_count > 0) take(tensor, {tensor.producer, nullptr});
    }
  }

  // No edit relies on the shape of a sum unless it is known.
  static bool may_ignore_axis(const node* sum) {
    if (sum->op != opcode::reduce_sum) return false;
    const dims shape = sum->in().known.shape.value_or(dims());
    return std::ranges::count(shape, open_dim) > 0 && summed_axis(*sum, shape.size()) &&
           integers_of(*sum, 1, "axes").value_or(dims{0}).front() < 0;
  }

  static bool count_from_front(rewiring& graph, node& sum) {
    const std::size_t rank = sum.in().known.shape.value_or(dims()).size();
    const raw_column axes = one_item(static_cast<std::int64_t>(summed_axis(sum, rank).value_or(0)));
    if (find_attribute(*sum.proto, "axes") != nullptr) {
      graph.set_list(sum, "axes", axes);
      return true;
    }
    if (!graph.opsets.can_add_constant(*sum.home, axes.size())) return false;
    graph.set_input(sum, 1, &add_constant(graph, *sum.home, &sum, "axes", axes, {1}));
    return true;
  }

  std::set<link_ends> links_;  // empty if there is no such sum
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
