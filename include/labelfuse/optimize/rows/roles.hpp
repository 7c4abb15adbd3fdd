#pragma once

// The two roles that a node can have in a plan: a source of columns, or a reader of a matrix. Their
// kinds are in sources/ and readers/.

#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "labelfuse/analysis/row_analysis.hpp"
#include "labelfuse/ir/ensemble.hpp"
#include "labelfuse/optimize/rows/draft.hpp"
#include "labelfuse/optimize/rule.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

class matrix_builder;

struct planned_source : row_source {
  // Plans a tensor that equals these columns of a matrix. All are this source's, and a source that
  // is not wide is asked for one at a time. If it returns nothing, the matrix's own steps are used.
  virtual std::optional<draft::part> plan_columns(matrix_builder& build, const row_matrix& matrix,
                                                  std::span<const column_t> wanted) const = 0;

  // Plans a tensor that holds, for each row, the item of that row's outcome.
  virtual draft::part look_up(draft& plan, const raw_column& by_outcome) const {
    draft::part input = plan.existing(*keys);
    // A OneHotEncoder truncates floats by itself, and an encoder does not.
    if (is_float(input.type) && table.keys().type == data_type::int64)
      input = plan.cast(input, data_type::int64);
    return plan.look_up(input, table.with_outcomes(by_outcome.pick(outcome_of_entry)), encoder);
  }
};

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
