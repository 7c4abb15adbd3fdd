#pragma once

// Before: Trees(Concat(OneHotEncoder(x), OneHotEncoder(y))), with splits such as `column 7 <= 0.5`
// After, in one of three forms:
//
// narrow: the same, with only the categories that some split tests.
// coded:  Trees(Concat(E(x), E(y))), with splits such as `code != 65`. A split on a one-hot column
//         asks whether a row has some category, so it can test a *code* for that category instead.
// packed: Trees(OneHotEncoder(Concat(E(x), E(y)))). One one-hot makes an equally wide block of
//         columns for each table, and refuses unknown keys for all. The splits keep their kinds, so
//         deep trees lose no time in the runtime's slower loop, as they would with codes.
//
// Each table gives every tested category a class of its own, and all other keys the class 0. All
// the ensembles that read one matrix get one new matrix, so that it is planned and built once.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>
#include <vector>

#include "labelfuse/optimize/rows/readers/tree_rewrites.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

class one_hot_trees final : public row_reader {
 public:
  enum class form : std::uint8_t { narrow, coded, packed };

  explicit one_hot_trees(form chosen)
      : row_reader(&rule_traits::narrows_matrices, tree_operators()), form_(chosen) {
    if (chosen != form::coded) return;
    rule = &rule_traits::recodes_trees;
    // Codes win a near tie: they need the fewest nodes, and the cost of mixed splits is a bound.
    preference = 1.08;
  }

  [[nodiscard]] bool owes_reason(const row_analysis& rows, const node& trees) const override {
    return rows.has_one_hot_columns(&trees.in());
  }

  refusal take(const row_analysis& rows, const node& trees, const ensemble& splits) override {
    const row_matrix& matrix = rows.read_by(trees);
    const auto tests_one_hot = [&](std::size_t at) {
      return rows.is_one_hot(matrix[splits.nodes[at].column()]);
    };
    if (form_ == form::packed && std::ranges::none_of(splits.branches, tests_one_hot))
      return {"no split tests a one-hot column"};
    if (form_ == form::narrow) return keep(trees, splits, splits);
    ensemble after = splits;
    for (const std::size_t at : splits.branches) {
      if (!tests_one_hot(at)) continue;
      if (refusal why = rewrite(after.nodes[at], rows, matrix); !why.reason.empty()) return why;
    }
    if (form_ == form::coded) {
      if (has_some_masks_among_all_eq(after))
        return {
            "all its splits would be BRANCH_EQ, which ONNX Runtime 1.21 and 1.22 can run wrongly"};
      changes_[&trees].lists = write_tests(trees, after);
      if (are_of_one_kind(splits) && !are_of_one_kind(after))
        changes_[&trees].cost = cost_of_mixed_trees(splits_visited(rows, matrix, splits, after),
                                                    parents_first(splits.links).roots);
    }
    return keep(trees, splits, after);
  }

  void plan(matrix_builder& build, node& trees) const override {
    const auto [shared, is_new] = build.shared_inputs.try_emplace({this, &trees.in()});
    if (is_new) shared->second = plan_input(build, trees.in());
    const std::vector<word>& places = shared->second.places;
    const change& made = changes_.at(&trees);
    named_lists lists = made.lists;
    lists["nodes_featureids"] =
        make_words(data_type::int64, made.features.size(), [&](std::size_t at) {
          return made.features[at] != no_column ? places[made.features[at]] : 0;
        });
    change_trees(build, trees, shared->second.matrix, lists);
    build.plan->estimate.spent += made.cost;
  }

 private:
  // The code of the class 0. No code after it becomes a bit mask; see ir/tree_faults.hpp.
  static constexpr double first_code = 64;
  static constexpr column_t no_column = ~column_t{0};  // a leaf's

  struct change {
    std::vector<column_t> features;  // the old column at each place
    named_lists lists;
    run_cost cost;
  };

  // Gives the outcomes that make this one-hot column hot a class of their own.
  attempt<class_t> add_class(const row_analysis& rows, const matrix_column& column) {
    const auto known = classes_.find({column.source, column.hot_set});
    if (known != classes_.end()) return known->second;
    class_table& table = tables_[column.source];
    if (table.values.empty())
      table = {.source = column.source,
               .classes = std::vector<class_t>(rows.source(column.source).outcome_count),
               .values = {first_code}};
    bool overlaps = false;
    rows.for_each_hot_outcome(column,
                              [&](outcome_t at) { overlaps = overlaps || table.classes[at] != 0; });
    if (overlaps) return refuse({"two tested columns are hot for the same category"});
    const auto next = static_cast<class_t>(table.values.size());
    if (next >= 1U << 23U) return refuse({"more categories are tested than a float can number"});
    rows.for_each_hot_outcome(column, [&](outcome_t at) { table.classes[at] = next; });
    table.values.push_back(first_code + next);
    return classes_[{column.source, column.hot_set}] = next;
  }

  // Makes a split on a one-hot column what it will be, but for its feature. That is a stand-in,
  // which two splits share just if they will share the final one.
  refusal rewrite(ensemble_node& split, const row_analysis& rows, const row_matrix& matrix) {
    const matrix_column& column = matrix[split.column()];
    if (form_ == form::coded && split.mode == split_mode::member)
      return {"a split tests a one-hot column with BRANCH_MEMBER"};
    if (form_ == form::packed && !matrix.is_indicator(column))
      return {"a one-hot column holds more than 0 and 1"};
    const attempt<class_t> tested = add_class(rows, column);
    if (!tested) return tested.why();
    split.feature = ((word{column.source} + 1) << 32U) + (form_ == form::packed ? *tested : 0);
    if (form_ == form::packed) return {};
    const bool if_hot = split.holds(to_double(matrix.values.type, matrix.hot(column)));
    const bool if_cold = split.holds(to_double(matrix.values.type, matrix.cold(column)));
    // A split that goes the same way for both tests a code that no row has.
    split.threshold = if_hot != if_cold ? first_code + *tested : -1;
    split.mode = if_cold ? split_mode::neq : split_mode::eq;
    return {};
  }

  // Takes the trees, unless the runtime could merge other splits in them afterwards.
  refusal keep(const node& trees, const ensemble& splits, const ensemble& after) {
    if (changes_merges(splits, after)) return other_merges();
    std::set<column_t>& tested = tested_[&trees.in()];
    std::vector<column_t>& features = changes_[&trees].features;
    features.assign(splits.nodes.size(), no_column);
    for (const std::size_t at : splits.branches)
      tested.insert(features[at] = splits.nodes[at].column());
    return {};
  }

  // The columns that stay as they are, and then a block for each table.
  matrix_builder::shared_input plan_input(matrix_builder& build, value& old) const {
    const row_matrix& matrix = *build.rows->matrix_of(&old);
    const std::vector<class_table> tables =
        form_ == form::narrow ? std::vector<class_table>() : build.tables_for(old, tables_, 1);
    const auto is_replaced = [&](column_t at) {
      return !tables.empty() && build.rows->is_one_hot(matrix[at]);
    };
    std::vector<column_t> kept = kept_columns(matrix, tested_.at(&old));
    if (kept.empty()) kept = {0};
    std::erase_if(kept, is_replaced);
    std::vector<draft::part> parts = build.build(old, kept);
    std::size_t width = 1;  // of a block
    if (form_ == form::packed) {
      for (const class_table& each : tables) width = std::max(width, each.values.size());
      parts.push_back(pack(build, tables, width));
    } else {
      for (const draft::part& codes : build.single_columns(tables))
        parts.push_back(build.plan->cast(codes, matrix.values.type));
    }
    std::unordered_map<source_t, word> blocks;
    for (const class_table& each : tables)
      blocks.emplace(each.source, static_cast<word>(kept.size() + (blocks.size() * width)));
    std::vector<word> places(matrix.width());
    for (const column_t at : tested_.at(&old)) {
      const matrix_column& column = matrix[at];
      places[at] = is_replaced(at) ? blocks.at(column.source)
                                   : std::ranges::lower_bound(kept, at) - kept.begin();
      if (is_replaced(at) && form_ == form::packed)
        places[at] += classes_.at({column.source, column.hot_set});
    }
    return {.matrix = build.plan->join(parts), .places = std::move(places)};
  }

  static draft::part pack(matrix_builder& build, const std::vector<class_table>& tables,
                          std::size_t width) {
    std::vector<draft::part> codes;
    bool refuses = false;
    for (const class_table& each : tables) {
      const row_source& source = build.rows->source(each.source);
      refuses = refuses || source.refuses;
      build.still_refusing.insert(each.source);
      codes.push_back(build.look_up(each.source, data_type::int64, [&](outcome_t outcome) {
        return source.fails_on(outcome) ? -1 : word{each.classes[outcome]};
      }));
    }
    return build.plan->one_hot(codes.size() == 1 ? codes[0] : build.plan->join(codes),
                               count_from(0, width), refuses);
  }

  // Few rows have any one category, so nearly all go on down a chain of splits on a one-hot. At any
  // other split, the rows are taken to divide as the leaves do.
  static double splits_visited(const row_analysis& rows, const row_matrix& matrix,
                               const ensemble& splits, const ensemble& coded) {
    return splits_met(splits, [&](std::size_t at, double share_of_leaves) {
      const matrix_column& column = matrix[splits.nodes[at].column()];
      if (!rows.is_one_hot(column)) return share_of_leaves;
      const double hot = 1 / static_cast<double>(rows.source(column.source).unknown());
      return coded.nodes[at].mode == split_mode::eq ? hot : 1 - hot;
    });
  }

  form form_;
  std::unordered_map<const node*, change> changes_;
  std::unordered_map<const value*, std::set<column_t>> tested_;    // of each matrix
  std::map<source_t, class_table> tables_;                         // their values are the codes
  std::map<std::pair<source_t, std::uint32_t>, class_t> classes_;  // by source and `hot_set`
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
