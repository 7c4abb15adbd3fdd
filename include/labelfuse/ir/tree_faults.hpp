#pragma once

// Where ONNX Runtime runs trees otherwise than they read. A rewrite must neither set these faults
// off nor mend them; `check` reports them, and `compile` does not share them.
//
// - It turns a test `x == k`, for k from 1 to the bits of a threshold, into a bit mask. From 1.21
//   it merges a chain of such tests on one feature if their true subtrees *look* alike: in modes,
//   features and thresholds, but only in the first weight of each leaf.
// - 1.21 and 1.22 run an ensemble wrongly if all its splits are EQ, and only some became masks.
// - It gives the weights of the leaves that it drops to its very first node.
// - It does not check for a negative feature, and reads the memory before the row.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <map>
#include <utility>
#include <vector>

#include "labelfuse/ir/ensemble.hpp"
#include "labelfuse/ir/model_index.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// A BRANCH_MEMBER whose members have not been read may be a chain of EQ.
inline bool may_become_mask(const ensemble& trees, std::size_t at) {
  const ensemble_node& test = trees.nodes[at];
  if (test.mode != split_mode::eq) return test.mode == split_mode::member && test.members.empty();
  return test.threshold >= 1 && test.threshold <= (trees.is_double ? 64 : 32) &&
         test.threshold == std::floor(test.threshold);
}

// Whether the runtime merges this split with its false child, if their subtrees look alike.
inline bool starts_chain(const ensemble& trees, std::size_t at) {
  const std::size_t next = trees.links[at][1];
  return next != no_child && trees.nodes[at].feature == trees.nodes[next].feature &&
         may_become_mask(trees, at) && may_become_mask(trees, next);
}

// What the runtime compares of one node.
inline std::array<word, 4> look_of(const ensemble_node& each) {
  const double limit = each.mode == split_mode::member ? 0 : each.threshold;
  const double weight = each.weights.empty() ? 0 : from_word<double>(each.weights[0]);
  return {static_cast<word>(each.mode), each.feature, to_word(limit + 0), to_word(weight + 0)};
}

// Gives two places the same number if their subtrees look alike, or with `in_full` if they are.
inline std::vector<std::size_t> number_subtrees(const ensemble& trees, bool in_full) {
  const std::vector<std::size_t> order = parents_first(trees.links).places;
  std::vector<std::size_t> numbers(trees.nodes.size());
  std::map<std::vector<word>, std::size_t> seen;
  for (std::size_t next = order.size(); next-- > 0;) {
    const ensemble_node& each = trees.nodes[order[next]];
    const std::array<word, 4> look = look_of(each);
    std::vector<word> label(look.begin(), look.end());
    for (const std::size_t child : trees.links[order[next]])
      label.push_back(child != no_child ? static_cast<word>(numbers[child]) : -1);
    if (in_full) {
      label.push_back(each.missing_is_true ? 1 : 0);
      label.insert(label.end(), each.weights.begin(), each.weights.end());
      for (const double member : each.members) label.push_back(to_word(member));
    }
    numbers[order[next]] = seen.try_emplace(std::move(label), seen.size()).first->second;
  }
  return numbers;
}

// TreeEnsemble writes a tree of one leaf as a split whose two sides are that leaf.
inline bool is_lone_leaf(const ensemble& read, std::size_t root) {
  const auto [yes, no] = read.links[root];
  return yes == no && yes != no_child && !read.nodes[yes].weights.empty();
}

// How the runtime's merging and dropping of nodes changes the answers, if it does. A merged child
// leads to its parent's subtree, and loses its track for missing values. Precondition: the leaves
// are read.
inline refusal fault_of_merges(const ensemble& trees) {
  refusal spill{
      "ONNX Runtime would add the weights of leaves that it drops to the first tree, "
      "which is a single leaf",
      "move that tree to the end, or train the model so that it has a split"};
  // It copies a TreeEnsemble's subtrees for each parent, so there any merge drops leaves.
  const bool any_merge_spills = trees.scores > 1 && is_lone_leaf(trees, trees.roots[0]);
  const bool spills = trees.scores > 1 && trees.nodes[0].mode == split_mode::leaf;
  std::vector<std::size_t> parents =
      spills ? count_parents(trees.links) : std::vector<std::size_t>();
  for (std::size_t at = 0; at < parents.size(); ++at) {
    const bool is_used =
        trees.nodes[at].mode != split_mode::leaf || !trees.nodes[at].weights.empty();
    if (parents[at] == 0 && is_used && !std::ranges::binary_search(trees.roots, at)) return spill;
  }
  std::vector<std::size_t> looks;
  std::vector<std::size_t> meanings;
  for (std::size_t at = 0; at < trees.nodes.size(); ++at) {
    if (!starts_chain(trees, at) || trees.nodes[at].missing_is_true) continue;
    const auto [own, next] = trees.links[at];
    const std::size_t other = trees.links[next][0];
    if (own != other && looks.empty()) {
      looks = number_subtrees(trees, /*in_full=*/false);
      meanings = number_subtrees(trees, /*in_full=*/true);
    }
    if (own != other && looks[own] != looks[other]) continue;
    if (any_merge_spills || (spills && own != other)) return spill;
    if (trees.nodes[next].missing_is_true || (own != other && meanings[own] != meanings[other]))
      return {"ONNX Runtime merges a chain of its BRANCH_EQ whose subtrees only look alike"};
  }
  return {};
}

// Whether the runtime could merge other chains in `after`, which has the links of `before`, and
// whose leaves get the feature 0. It cannot if each chain stays, and two nodes look alike
// afterwards just where they did before.
inline bool changes_merges(const ensemble& before, const ensemble& after) {
  bool has_chains = false;
  for (const std::size_t at : before.branches) {
    if (starts_chain(before, at) != starts_chain(after, at)) return true;
    has_chains = has_chains || starts_chain(before, at);
  }
  std::map<std::array<word, 4>, std::array<word, 4>> new_looks;
  auto old_looks = new_looks;
  for (std::size_t at = 0; has_chains && at < before.nodes.size(); ++at) {
    const std::array<word, 4> was = look_of(before.nodes[at]);
    ensemble_node written = after.nodes[at];
    if (written.mode == split_mode::leaf) written.feature = 0;
    const std::array<word, 4> is = look_of(written);
    // A NaN looks like nothing, not even itself.
    if (new_looks.try_emplace(was, is).first->second != is ||
        old_looks.try_emplace(is, was).first->second != was ||
        is_nan(before.nodes[at].threshold) != is_nan(after.nodes[at].threshold))
      return true;
  }
  return false;
}

inline bool has_some_masks_among_all_eq(const ensemble& trees) {
  const auto is_eq = [&](std::size_t at) {
    return trees.nodes[at].mode == split_mode::eq || trees.nodes[at].mode == split_mode::member;
  };
  const auto is_mask = [&](std::size_t at) { return may_become_mask(trees, at); };
  return std::ranges::all_of(trees.branches, is_eq) &&
         std::ranges::any_of(trees.branches, is_mask) &&
         !std::ranges::all_of(trees.branches, is_mask);
}

// The answers of a tree that tests a negative feature depend on where its matrix lies. So this
// makes the nodes between the tables and such trees opaque, and returns whether there are any. The
// tables stay readable, for the commands that list them.
inline bool freeze_stray_matrices(model_index& index) {
  std::vector<value*> pending;
  for (const node* each : index.all_nodes()) {
    if (!stray_features(*each).empty()) pending.push_back(&each->in());
  }
  bool froze = false;
  while (!pending.empty()) {
    node* maker = pending.back() != nullptr ? pending.back()->producer : nullptr;
    pending.pop_back();
    if (maker == nullptr || maker->is(family::lookup) ||
        is_any_of(maker->op, {opcode::opaque, opcode::constant, opcode::one_hot}))
      continue;
    maker->op = opcode::opaque;
    froze = true;
    pending.insert(pending.end(), maker->inputs.begin(), maker->inputs.end());
  }
  return froze;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
