#pragma once

// The interface of a reader of matrices. Its kinds are in readers/.

#include <string_view>
#include <utility>
#include <vector>

#include "labelfuse/ir/ensemble.hpp"
#include "labelfuse/optimize/rows/builder.hpp"
#include "labelfuse/optimize/rule.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// One way to rewrite the nodes of one kind that read a group of matrices. One object takes all such
// nodes, so that they can share lookups. Of two readers that take the same node, a plan uses one.
struct row_reader {
  row_reader(trait own_rule, const operator_set& offered) : rule(own_rule), ops(offered) {}
  virtual ~row_reader() = default;

  // Reads what `plan` needs of a node, or says why the node cannot be rewritten. Its first input is
  // a matrix of floats or doubles, of rank 2. `splits` are its own if it is a tree ensemble.
  virtual refusal take(const row_analysis& rows, const node& user, const ensemble& splits) = 0;
  // Drafts the rewrite of a node that it took, and adds the node's own costs to the estimate.
  virtual void plan(matrix_builder& build, node& user) const = 0;
  // Whether the report must say why a node that it was offered stays as it is.
  [[nodiscard]] virtual bool owes_reason(const row_analysis& rows, const node& user) const {
    return rows.reads_wide_columns(user);
  }

  trait rule;                 // marks the rule under which it is reported, and can be disabled
  operator_set ops;           // the nodes that it is offered
  std::string_view rounding;  // why its answers can round differently; empty if they cannot
  double preference = 1;      // scales the estimated gain, to settle near ties
  // The planner keeps these two lists of what `take` said.
  std::vector<const node*> taken;
  std::vector<std::pair<const node*, refusal>> declined;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
