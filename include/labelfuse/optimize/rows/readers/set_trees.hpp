#pragma once

// Before: Trees(Concat(E(x), numbers)), with chains such as `code == 0`, `code == 3`, `code == 40`
// After:  Trees(Concat(numbers, Gather(memberships, E(x)))), with the one split `column 7 < 0.5`
//
// Each set of categories that the trees ask for gets a column, which says whether a row's category
// is in it. The new splits take the mode of the splits on numbers, so that all are of one kind.

#include <algorithm>
#include <array>
#include <cstddef>
#include <map>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "labelfuse/optimize/rows/reader.hpp"
#include "labelfuse/optimize/rows/readers/category_sets.hpp"
#include "labelfuse/optimize/rows/readers/tree_rewrites.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

class set_trees final : public row_reader {
 public:
  explicit set_trees(shared_splits splits)
      : row_reader(
            {.rule = &rule_traits::recodes_trees,
             .ops = {opcode::tree_classifier, opcode::tree_regressor, opcode::tree_ensemble}}),
        splits_(std::move(splits)) {}

  [[nodiscard]] bool owes_reason(const row_analysis& /*rows*/, const node& trees) const override {
    return chained_.contains(&trees);
  }

  refusal take(const row_analysis& rows, const node& trees) override {
    const row_matrix& matrix = rows.read_by(trees);
    const attempt<ensemble>& splits = splits_.of(rows, trees);
    if (!splits) return splits.why();
    column_sets sets = find_sets(rows, trees, *splits);
    if (!has_chains(sets) && !tests_members(trees, matrix, *splits))
      return {"it has no chain of BRANCH_EQ on a table's values"};
    chained_.insert(&trees);
    if (trees.op == opcode::tree_ensemble)
      return {
          "its sets of categories stay, because it is the TreeEnsemble of ML opset 5; export it "
          "with ML opset 3"};
    if (matrix.values.type != data_type::float32) return {"it computes in doubles"};
    drop_large(sets);
    if (!has_chains(sets)) return {"a table of its sets of categories would be too large"};
    if (has_some_masks_among_all_eq(*splits))
      return {"all its splits are BRANCH_EQ, which ONNX Runtime 1.21 and 1.22 can run wrongly"};
    ensemble whole = *splits;
    if (refusal why = read_leaves(trees, whole); !why.reason.empty()) return why;
    if (!whole.runtime_fault.reason.empty()) return whole.runtime_fault;

    change made{.kept = kept_columns(matrix, *splits, sets)};
    const split_mode mode = usual_mode(*splits);
    const ensemble after = test_sets(std::move(whole), sets, made.kept, mode);
    if (!fault_of_merges(after).reason.empty()) return other_merges();
    std::vector<entry_t> places = numbers_below(after.nodes.size());
    std::erase_if(places, [&](entry_t at) {
      return after.nodes[at].mode == split_mode::leaf && splits->nodes[at].mode != split_mode::leaf;
    });
    attempt<named_lists> lists = write_trees(trees, after, places);
    if (!lists) return lists.why();
    made.lists = std::move(*lists);
    const double inside = mode == split_mode::leq || mode == split_mode::lt ? 0 : 1;
    for (const auto& [column, each] : sets)
      made.tables.emplace_back(each.table(rows, matrix, matrix[column], inside), each.width());
    estimate_walks(*splits, after, sets, made);
    changes_[&trees] = std::move(made);
    return {};
  }

  void plan(matrix_builder& build, node& trees) const override {
    draft& planned = *build.plan;
    const change& made = changes_.at(&trees);
    std::vector<draft::part> parts = build.build(trees.in(), made.kept);
    for (const auto& [table, width] : made.tables) {
      parts.push_back(width > 1 ? build.gather_classes({&table, 1}, width)
                                : build.single_columns({&table, 1}).front());
      planned.estimate.spent += cost_of_set_columns(width);
    }
    const draft::part input = planned.join(parts);
    planned.set_input(trees, 0, input);
    for (const auto& [name, items] : made.lists) {
      planned.set_list(trees, name, items);
      const std::size_t bytes = items_of(*trees.proto, name).bytes();
      planned.estimate.freed_bytes += bytes - std::min(bytes, items.bytes());
    }
    planned.estimate.saved += made.saved;
    planned.estimate.saved += cost_of_tree_input(build.rows->read_by(trees).width());
    planned.estimate.spent += made.spent;
    planned.estimate.spent += cost_of_tree_input(static_cast<std::size_t>(input.width()));
  }

 private:
  using column_sets = std::map<column_t, category_sets>;

  struct change {
    std::vector<column_t> kept;  // the old columns that the new matrix starts with
    std::vector<std::pair<class_table, std::size_t>> tables{};  // the rest, with their widths
    named_lists lists{};
    run_cost saved{};
    run_cost spent{};
  };

  static bool has_chains(const column_sets& sets) {
    return std::ranges::any_of(sets, [](const auto& each) { return each.second.spare_tests > 0; });
  }

  // The runtime runs a BRANCH_MEMBER as a chain too.
  static bool tests_members(const node& trees, const row_matrix& matrix, const ensemble& splits) {
    return trees.op == opcode::tree_ensemble &&
           std::ranges::any_of(splits.branches, [&](std::size_t at) {
             return splits.nodes[at].mode == split_mode::member &&
                    !matrix[splits.nodes[at].column()].is_opaque();
           });
  }

  // A column keeps its chains if its table would take twice the bytes of the tests that go, or if
  // the matrix of a large batch would no longer fit in memory.
  static void drop_large(column_sets& sets) {
    constexpr std::size_t most_columns = 4096;
    std::size_t width = 0;
    std::erase_if(sets, [&](const auto& entry) {
      const category_sets& each = entry.second;
      const bool is_large =
          each.table_size() > (16 * each.spare_tests) + 512 || width + each.width() > most_columns;
      if (!is_large) width += each.width();
      return is_large;
    });
  }

  // Those that a split still tests, and all opaque ones, because to leave one out would cost a
  // copy.
  static std::vector<column_t> kept_columns(const row_matrix& matrix, const ensemble& splits,
                                            const column_sets& sets) {
    std::vector<bool> is_tested(matrix.width());
    for (const std::size_t at : splits.branches) {
      if (splits.nodes[at].mode != split_mode::eq || !sets.contains(splits.nodes[at].column()))
        is_tested[splits.nodes[at].column()] = true;
    }
    std::vector<column_t> columns = numbers_below(matrix.width());
    std::erase_if(columns, [&](column_t at) { return !matrix[at].is_opaque() && !is_tested[at]; });
    return columns;
  }

  static split_mode usual_mode(const ensemble& splits) {
    const auto found = std::ranges::find_if(
        splits.nodes, [](const auto& each) { return each.mode < split_mode::eq; });
    return found != splits.nodes.end() ? found->mode : split_mode::leq;
  }

  // The splits as they will be. A test that goes is left as a leaf that nothing leads to.
  static ensemble test_sets(ensemble after, const column_sets& sets,
                            const std::vector<column_t>& kept, split_mode mode) {
    for (ensemble_node& each : after.nodes) {
      each.feature = each.mode != split_mode::leaf
                         ? std::ranges::lower_bound(kept, each.column()) - kept.begin()
                         : 0;
    }
    auto first_column = static_cast<column_t>(kept.size());
    for (const auto& [column, each] : sets) {
      for (const auto& [places, set] : each.chains) {
        const std::array<std::size_t, 2> children = after.links[places.back()];
        for (const std::size_t at : places) {
          after.nodes[at].mode = split_mode::leaf;
          after.links[at] = {no_child, no_child};
        }
        after.nodes[places.front()] = {
            .mode = mode, .feature = first_column + set, .threshold = 0.5};
        after.links[places.front()] = children;
      }
      first_column += each.width();
    }
    std::erase_if(after.branches,
                  [&](std::size_t at) { return after.nodes[at].mode == split_mode::leaf; });
    return after;
  }

  // Rows are taken to divide as the leaves do, and those in a set to leave its chain half way.
  static void estimate_walks(const ensemble& before, const ensemble& after, const column_sets& sets,
                             change& made) {
    std::vector<double> spare_tests(before.nodes.size());
    for (const auto& [column, each] : sets) {
      for (const auto& [places, set] : each.chains) {
        for (std::size_t at = 0; at + 1 < places.size(); ++at)
          spare_tests[places.front()] += starts_chain(before, places[at]) ? 0 : 0.75;
      }
    }
    const auto chance = [](std::size_t /*at*/, double share_of_leaves) { return share_of_leaves; };
    const double visited = splits_met(after, chance);
    const double spared =
        splits_met(after, chance, [&](std::size_t at) { return spare_tests[at]; });
    made.saved = cost_of_chains(spared, are_of_one_kind(before) ? 0 : visited);
    made.spent = cost_of_chains(0, are_of_one_kind(after) ? 0 : visited);
  }

  shared_splits splits_;
  std::unordered_set<const node*> chained_;
  std::unordered_map<const node*, change> changes_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
