#pragma once

// Before: Trees(Concat(E(x), numbers)), with chains such as `code == 0`, `code == 3`, `code == 40`
// After:  Trees(Concat(numbers, Gather(memberships, E(x)))), with the one split `column 7 < 0.5`
//
// XGBoost and LightGBM split on a *set* of categories. Their exports write it as a *chain* of such
// tests, each the false child of the one before, all with one true child. Each set gets a column,
// which says whether a row's category is in it. The new splits take the mode of the splits on
// numbers, so that all are of one kind.

#include <algorithm>
#include <array>
#include <cstddef>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "labelfuse/optimize/rows/readers/tree_rewrites.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// The chains on one column of a matrix. A lone test of equality is a chain too.
class category_sets {
 public:
  struct test_chain {
    std::vector<std::size_t> places;
    column_t set;
  };

  void add(const ensemble& splits, std::vector<std::size_t> places) {
    std::set<class_t> members;
    for (const std::size_t at : places) {
      if (splits.nodes[at].missing_is_true) members.insert(missing);
      if (is_nan(splits.nodes[at].threshold)) continue;
      members.insert(classes_.try_emplace(splits.nodes[at].threshold, class_count()).first->second);
    }
    spare_tests += places.size() - 1;
    const auto set = sets_.try_emplace(std::move(members), width()).first->second;
    chains.push_back({.places = std::move(places), .set = set});
  }

  [[nodiscard]] column_t width() const { return static_cast<column_t>(sets_.size()); }
  [[nodiscard]] std::size_t table_size() const { return std::size_t{class_count()} * width(); }

  // A column for each set, which holds `inside` for its members and `1 - inside` for all others.
  [[nodiscard]] class_table table(const row_analysis& rows, const row_matrix& matrix,
                                  const matrix_column& column, double inside) const {
    class_table made{.source = column.source,
                     .classes = {},
                     .values = std::vector<double>(table_size(), 1 - inside)};
    for (std::size_t at = 0; at < rows.source(column.source).outcome_count; ++at) {
      const double code = from_word<float>(matrix.values.words[column.first_value + at]);
      const auto found = is_nan(code) ? classes_.end() : classes_.find(code);
      const class_t other = is_nan(code) ? missing : untested;
      made.classes.push_back(found != classes_.end() ? found->second : other);
    }
    for (const auto& [members, set] : sets_) {
      for (const std::size_t member : members) made.values[(member * width()) + set] = inside;
    }
    return made;
  }

  std::vector<test_chain> chains;
  std::size_t spare_tests = 0;  // all but the first of each chain

 private:
  // After these two, each tested code has a class.
  static constexpr class_t untested = 0;
  static constexpr class_t missing = 1;
  [[nodiscard]] class_t class_count() const { return static_cast<class_t>(classes_.size() + 2); }

  std::map<double, class_t> classes_;
  std::map<std::set<class_t>, column_t> sets_;
};

using column_sets = std::map<column_t, category_sets>;

// The chains on each column that has a value for each outcome of a source.
inline column_sets find_sets(const row_analysis& rows, const node& trees, const ensemble& splits) {
  const row_matrix& matrix = rows.read_by(trees);
  const raw_column true_ids = items_of(*trees.proto, "nodes_truenodeids");
  const std::vector<std::size_t> parents = count_parents(splits.links);
  const auto goes_on = [&](std::size_t at) {
    const std::size_t next = splits.links[at][1];
    return next != no_child && !std::ranges::binary_search(splits.roots, next) &&
           parents[next] == 1 && splits.nodes[next].mode == split_mode::eq &&
           splits.nodes[next].column() == splits.nodes[at].column() &&
           splits.links[next][0] == splits.links[at][0] &&
           true_ids.words[next] == true_ids.words[at];
  };
  column_sets found;
  std::vector<bool> is_in_chain(parents.size());
  for (const std::size_t first : parents_first(splits.links).places) {
    if (splits.nodes[first].mode != split_mode::eq || is_in_chain[first]) continue;
    const matrix_column& column = matrix[splits.nodes[first].column()];
    if (column.is_opaque() || rows.is_one_hot(column)) continue;
    std::vector<std::size_t> places{first};
    while (goes_on(places.back())) {
      const std::size_t next = splits.links[places.back()][1];
      is_in_chain[places.emplace_back(next)] = true;
    }
    found[splits.nodes[first].column()].add(splits, std::move(places));
  }
  return found;
}

class set_trees final : public row_reader {
 public:
  set_trees() : row_reader(&rule_traits::recodes_trees, tree_operators()) {}

  [[nodiscard]] bool owes_reason(const row_analysis& /*rows*/, const node& trees) const override {
    return chained_.contains(&trees);
  }

  refusal take(const row_analysis& rows, const node& trees, const ensemble& splits) override {
    const row_matrix& matrix = rows.read_by(trees);
    column_sets sets = find_sets(rows, trees, splits);
    if (!has_chains(sets) && !tests_members(trees, matrix, splits))
      return {"it has no chain of BRANCH_EQ on a table's values"};
    chained_.insert(&trees);
    if (trees.op == opcode::tree_ensemble)
      return {
          "its sets of categories stay, because it is the TreeEnsemble of ML opset 5; export it "
          "with ML opset 3"};
    if (matrix.values.type != data_type::float32) return {"it computes in doubles"};
    drop_large(sets);
    if (!has_chains(sets)) return {"a table of its sets of categories would be too large"};
    if (has_some_masks_among_all_eq(splits))
      return {"all its splits are BRANCH_EQ, which ONNX Runtime 1.21 and 1.22 can run wrongly"};
    ensemble whole = splits;
    if (refusal why = read_leaves(trees, whole); !why.reason.empty()) return why;
    if (!whole.runtime_fault.reason.empty()) return whole.runtime_fault;

    change made{.kept = kept_columns(matrix, still_tested(splits, sets))};
    const split_mode mode = usual_mode(splits);
    const ensemble after = test_sets(std::move(whole), sets, made.kept, mode);
    if (!fault_of_merges(after).reason.empty()) return other_merges();
    std::vector<entry_t> places = numbers_below(after.nodes.size());
    std::erase_if(places, [&](entry_t at) {
      return after.nodes[at].mode == split_mode::leaf && splits.nodes[at].mode != split_mode::leaf;
    });
    attempt<named_lists> lists = write_trees(trees, after, places);
    if (!lists) return lists.why();
    made.lists = std::move(*lists);
    const double inside = mode == split_mode::leq || mode == split_mode::lt ? 0 : 1;
    for (const auto& [column, each] : sets)
      made.tables.emplace_back(each.table(rows, matrix, matrix[column], inside), each.width());
    estimate_walks(splits, after, sets, made);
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
    change_trees(build, trees, planned.join(parts), made.lists);
    for (const auto& [name, items] : made.lists) {
      const std::size_t bytes = items_of(*trees.proto, name).bytes();
      planned.estimate.freed_bytes += bytes - std::min(bytes, items.bytes());
    }
    planned.estimate.saved += made.saved;
    planned.estimate.spent += made.spent;
  }

 private:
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

  static std::set<column_t> still_tested(const ensemble& splits, const column_sets& sets) {
    std::set<column_t> tested;
    for (const std::size_t at : splits.branches) {
      const ensemble_node& split = splits.nodes[at];
      if (split.mode != split_mode::eq || !sets.contains(split.column()))
        tested.insert(split.column());
    }
    return tested;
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
    made.saved = cost_of_chains(splits_met(after, chance, spare_tests),
                                are_of_one_kind(before) ? 0 : visited);
    made.spent = cost_of_chains(0, are_of_one_kind(after) ? 0 : visited);
  }

  std::unordered_set<const node*> chained_;
  std::unordered_map<const node*, change> changes_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
