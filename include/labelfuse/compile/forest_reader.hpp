#pragma once

// Any of ONNX's three tree ensembles in one form, with the meaning of the model that was trained.
// Where ONNX leaves that open, it is ONNX Runtime's.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "labelfuse/optimize/rows/readers/tree_leaves.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

struct ensemble_node {
  // Whether its weights, if any, are w for the first score and -w for the second, as CatBoost's.
  [[nodiscard]] bool is_mirrored() const {
    return weights.empty() || (weights.size() == 4 && weights[1] == 0 && weights[3] == 1 &&
                               from_word<double>(weights[0]) == -from_word<double>(weights[2]));
  }

  split_mode mode = split_mode::leaf;
  word feature = 0;
  double threshold = 0;
  bool missing_is_true = false;
  std::vector<double> members{};  // integers, which match the feature after it is truncated
  std::vector<word> weights{};    // as `tree_leaves` has them; every leaf has some
};

// In the order of TreeEnsemble's numbers for them.
enum class tree_aggregate : std::uint8_t { average, sum, min, max };
enum class score_transform : std::uint8_t { none, softmax, logistic, softmax_zero, probit };

// Two classes may share one score s. That of the other class is then -s, or 1 - s if s is a share.
enum class lone_score : std::uint8_t { no, margin, share };

struct ensemble {
  [[nodiscard]] double rounded(double x) const { return is_double ? x : static_cast<float>(x); }

  bool is_double = false;
  std::vector<ensemble_node> nodes;
  tree_links links;
  std::vector<std::size_t> roots;
  std::vector<std::size_t> order;  // of all nodes, with parents before their children
  std::vector<double> bases;
  std::uint32_t scores = 0;  // of each row
  tree_aggregate aggregate = tree_aggregate::sum;
  score_transform transform = score_transform::none;
  raw_column labels;  // of a classifier
  lone_score lone = lone_score::no;
  std::uint32_t lone_class = 0;  // the class that has the weights of a lone score
  refusal runtime_fault;         // how ONNX Runtime answers otherwise, if it does
};

// The floats of an attribute, which has a twin for doubles.
inline std::vector<double> tree_numbers(const node& trees, const std::string& name) {
  raw_column items = items_of(*trees.proto, name);
  if (items.size() == 0) items = items_of(*trees.proto, name + "_as_tensor");
  std::vector<double> numbers;
  for (std::size_t at = 0; is_float(items.type) && at < items.size(); ++at)
    numbers.push_back(to_double(items.type, items.words[at]));
  return numbers;
}

inline dims tree_integers(const node& trees, const std::string& name) {
  const raw_column listed = items_of(*trees.proto, name);
  return {listed.words.begin(), listed.words.end()};
}

inline bool is_below(std::int64_t number, std::size_t count) {
  return number >= 0 && std::cmp_less(number, count);
}

// The older operators list leaves among the splits, and weights apart.
inline refusal read_listed_leaves(const node& trees, const tree_splits& splits, ensemble& read) {
  attempt<tree_leaves> leaves = read_leaves(trees, splits);
  if (!leaves) return leaves.why();
  read.runtime_fault = spills_weights(trees, splits, *leaves);
  const dims tree_ids = tree_integers(trees, "nodes_treeids");
  for (std::size_t at = 0; at < tree_ids.size(); ++at) {
    if (at == 0 || tree_ids[at] != tree_ids[at - 1]) read.roots.push_back(at);
    read.nodes[at].weights = std::move(leaves->weights[at]);
  }
  return {};
}

// The runtime reads a BRANCH_MEMBER of few and small members as a chain of EQ. For any other set it
// truncates the feature to 32 bits, so that 5000.9 is a member of {5000}.
inline refusal read_members(std::span<const double> members, std::size_t at, ensemble& read) {
  if (members.empty()) return refuse({"a BRANCH_MEMBER has no members"});
  if (members.size() > 30 ||
      std::ranges::any_of(members, [](double m) { return m < 0 || m > 30; })) {
    read.nodes[at].members.assign(members.begin(), members.end());
    const auto fits = [](double m) { return m == std::floor(m) && std::abs(m) < 0x1p31; };
    if (std::ranges::all_of(members, fits)) return {};
    return refuse({"a BRANCH_MEMBER has members that ONNX Runtime needs to be 32-bit integers"});
  }
  read.nodes[at].mode = split_mode::eq;
  read.nodes[at].threshold = members[0];
  for (const double member : members.subspan(1)) {
    ensemble_node next = read.nodes[at];
    next.threshold = member;
    const auto both = read.links[at];
    read.links.push_back(both);
    at = read.links[at][1] = read.nodes.size();
    read.nodes.push_back(std::move(next));
  }
  return {};
}

// TreeEnsemble writes a tree of one leaf as a split whose two sides are that leaf.
inline bool is_lone_leaf(const ensemble& read, std::size_t root) {
  const auto [yes, no] = read.links[root];
  return yes == no && yes != no_child && !read.nodes[yes].weights.empty();
}

// TreeEnsemble lists its leaves, its roots and the members of its sets apart.
inline refusal read_separate_leaves(const node& trees, ensemble& read) {
  const std::size_t splits = read.nodes.size();
  const dims targets = tree_integers(trees, "leaf_targetids");
  const std::vector<double> weights = tree_numbers(trees, "leaf_weights");
  if (targets.size() != weights.size()) return refuse({"its lists of weights differ in length"});
  for (std::size_t at = 0; at < weights.size(); ++at)
    read.nodes.push_back({.weights = {to_word(weights[at]), targets[at]}});
  read.links.resize(read.nodes.size(), {no_child, no_child});
  for (std::size_t side = 0; const std::string name : {"nodes_true", "nodes_false"}) {
    const dims ids = tree_integers(trees, name + "nodeids");
    const dims are_leaves = tree_integers(trees, name + "leafs");
    for (std::size_t at = 0; at < splits; ++at) {
      if (read.nodes[at].mode != split_mode::leaf && are_leaves[at] != 0 &&
          is_below(ids[at], weights.size()))
        read.links[at][side] = splits + static_cast<std::size_t>(ids[at]);
    }
    ++side;
  }
  for (const std::int64_t root : tree_integers(trees, "tree_roots")) {
    if (!is_below(root, splits)) return refuse({"a tree's root does not exist"});
    const std::size_t at = read.roots.emplace_back(static_cast<std::size_t>(root));
    // The runtime then takes the leaf that has the number of the root.
    if (is_lone_leaf(read, at) && read.links[at][0] != splits + at)
      read.runtime_fault = {"ONNX Runtime takes another leaf for a tree that is a single leaf"};
  }
  const std::vector<double> members = tree_numbers(trees, "membership_values");
  auto first = members.begin();
  for (std::size_t at = 0; at < splits; ++at) {
    if (read.nodes[at].mode != split_mode::member) continue;
    const auto last = std::find_if(first, members.end(), [](double m) { return is_nan(m); });
    if (refusal why = read_members({first, last}, at, read); !why.reason.empty()) return why;
    first = last == members.end() ? last : last + 1;
  }
  return {};
}

inline refusal check_nodes(const ensemble& read) {
  for (std::size_t at = 0; at < read.nodes.size(); ++at) {
    const ensemble_node& each = read.nodes[at];
    if (each.mode == split_mode::member && each.members.empty())
      return refuse({"only TreeEnsemble has BRANCH_MEMBER"});
    if (each.weights.empty() && std::ranges::count(read.links[at], no_child) > 0)
      return refuse({"a split leads to a node that does not exist"});
    for (std::size_t item = 1; item < each.weights.size(); item += 2) {
      if (!is_below(each.weights[item], read.scores))
        return refuse({"a weight belongs to a target that does not exist"});
    }
  }
  if (parents_first(read.links).places.size() != read.nodes.size())
    return refuse({"its splits form a cycle"});
  if (read.roots.empty()) return refuse({"it has no trees"});
  return {};
}

// The runtime merges `x == j` with a false child `x == k`, for j and k from 1 to the bits of a
// threshold, if their true subtrees look alike and the parent has no track for missing values; see
// readers/tree_masks.hpp. The child then leads to its parent's subtree, and loses its own track.
inline refusal wrongly_merged_chain(const ensemble& read) {
  const auto is_mask = [&](const ensemble_node& test) {
    return test.mode == split_mode::eq && test.threshold >= 1 &&
           test.threshold <= (read.is_double ? 64 : 32) &&
           test.threshold == std::floor(test.threshold);
  };
  if (std::ranges::none_of(read.nodes, is_mask)) return {};
  const auto number_by = [&](bool is_whole) {
    return number_subtrees(read.links, [&](std::size_t at) {
      const ensemble_node& each = read.nodes[at];
      const double limit = each.mode == split_mode::member ? 0 : each.threshold;
      const double weight = each.weights.empty() ? 0 : from_word<double>(each.weights[0]);
      std::vector<word> label{static_cast<word>(each.mode), each.feature, to_word(limit + 0),
                              to_word(weight + 0)};
      if (!is_whole) return label;
      label.push_back(each.missing_is_true ? 1 : 0);
      label.insert(label.end(), each.weights.begin(), each.weights.end());
      for (const double member : each.members) label.push_back(to_word(member));
      return label;
    });
  };
  const std::vector<std::size_t> looks = number_by(false);
  const std::vector<std::size_t> meanings = number_by(true);
  // The runtime copies a TreeEnsemble's subtrees for each parent, so any merge drops leaves; see
  // `spills_weights`.
  const bool spills = is_lone_leaf(read, read.roots[0]) && read.scores > 1;
  for (std::size_t at = 0; at < read.nodes.size(); ++at) {
    if (!is_mask(read.nodes[at]) || read.nodes[at].missing_is_true) continue;
    const auto [yes, no] = read.links[at];
    const ensemble_node& next = read.nodes[no];
    const std::size_t other = read.links[no][0];
    if (!is_mask(next) || next.feature != read.nodes[at].feature || looks[yes] != looks[other])
      continue;
    if (spills) return first_tree_gains_weights();
    if (meanings[yes] != meanings[other] || next.missing_is_true)
      return {"ONNX Runtime merges a chain of its BRANCH_EQ whose subtrees only look alike"};
  }
  return {};
}

// The transform of a tree ensemble or a linear model; nothing if it is unknown.
inline std::optional<score_transform> transform_of(const onnx::NodeProto& estimator) {
  constexpr std::array<std::string_view, 5> names{"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO",
                                                  "PROBIT"};
  const attribute& given = attribute_of(estimator, "post_transform");
  const word number =
      given.has_s() ? std::ranges::find(names, given.s()) - names.begin() : given.i();
  if (!is_below(number, names.size())) return {};
  return static_cast<score_transform>(number);
}

inline refusal read_functions(const node& trees, ensemble& read) {
  constexpr std::array<std::string_view, 4> names{"AVERAGE", "SUM", "MIN", "MAX"};
  const attribute* given = find_attribute(*trees.proto, "aggregate_function");
  word aggregate = 1;
  if (given != nullptr && trees.op != opcode::tree_classifier)
    aggregate = given->has_s() ? std::ranges::find(names, given->s()) - names.begin() : given->i();
  const std::optional<score_transform> transform = transform_of(*trees.proto);
  if (!is_below(aggregate, names.size()) || !transform)
    return refuse({"its aggregate_function or post_transform is unknown"});
  read.aggregate = static_cast<tree_aggregate>(aggregate);
  read.transform = *transform;
  return {};
}

inline refusal skipped_logistic() { return {"ONNX Runtime skips the LOGISTIC of its one score"}; }

inline void settle_regressor(const node& trees, ensemble& read) {
  using enum score_transform;
  if (read.bases.size() != read.scores) read.bases.assign(read.scores, 0);
  if (read.scores > 1) {
    if (trees.op == opcode::tree_ensemble &&
        (read.transform == softmax || read.transform == logistic))
      read.runtime_fault = {"ONNX Runtime swaps the post_transforms SOFTMAX and LOGISTIC"};
    return;
  }
  if (read.transform == logistic) read.runtime_fault = skipped_logistic();
  if (read.transform == softmax || read.transform == softmax_zero) read.transform = none;
  for (ensemble_node& each : read.nodes) each.weights.resize(each.weights.empty() ? 0 : 2);
}

inline refusal settle_classifier(ensemble& read) {
  if (read.scores < 2) return refuse({"it has only one class"});
  if (read.bases.size() > read.scores) return refuse({"it has more base values than classes"});
  if (read.scores > 2) return {};
  std::array<bool, 2> has_weights{};
  bool has_negative = false;
  for (const ensemble_node& each : read.nodes) {
    for (std::size_t item = 0; item < each.weights.size(); item += 2) {
      has_negative = has_negative || from_word<double>(each.weights[item]) < 0;
      has_weights[static_cast<std::size_t>(each.weights[item + 1])] = true;
    }
  }
  if (has_weights[0] && has_weights[1]) {
    const bool are_0_and_1 =
        read.labels.is_text() || (read.labels.words[0] == 0 && read.labels.words[1] == 1);
    if (!are_0_and_1) {
      read.runtime_fault = {"ONNX Runtime gives the labels 0 and 1 in place of its two classes"};
    } else if (read.bases.size() == 2) {
      read.runtime_fault = {"ONNX Runtime gives the sum of its first class to the second"};
    } else if (!read.bases.empty() ||
               !std::ranges::all_of(read.nodes, &ensemble_node::is_mirrored)) {
      read.runtime_fault = {"ONNX Runtime picks its second class whenever that score is positive"};
    }
    return {};
  }
  const bool is_logistic = read.transform == score_transform::logistic;
  read.lone = has_negative || is_logistic ? lone_score::margin : lone_score::share;
  read.lone_class = has_weights[1] ? 1 : 0;
  if (is_logistic && !has_negative) read.runtime_fault = skipped_logistic();
  if (read.bases.size() < 2 && has_weights[0] && read.transform == score_transform::probit)
    return refuse({"PROBIT of one score for two classes has no agreed meaning"});
  return {};
}

inline attempt<ensemble> read_ensemble(const node& trees, std::size_t width, bool is_double) {
  const attempt<tree_splits> splits = read_splits(trees, width);
  if (!splits) return splits.why();
  if (splits->thresholds.type == data_type::float64 && !is_double)
    return refuse({"it has thresholds of type double, and features of another type"});
  ensemble read;
  read.is_double = is_double;
  read.links = splits->links;
  const dims features =
      tree_integers(trees, "nodes_featureids");  // those of leaves can be negative
  for (std::size_t at = 0; at < splits->modes.size(); ++at) {
    read.nodes.push_back({.mode = splits->modes[at],
                          .feature = features[at],
                          .threshold = splits->threshold(at),
                          .missing_is_true = splits->takes_missing(at)});
  }
  const bool classifies = trees.op == opcode::tree_classifier;
  read.labels = items_of(*trees.proto, "classlabels_strings");
  if (read.labels.size() == 0) read.labels = items_of(*trees.proto, "classlabels_int64s");
  const word scores = classifies ? static_cast<word>(read.labels.size())
                                 : int_attribute(*trees.proto, "n_targets", 0);
  constexpr word most_scores = 1 << 20;
  if (scores < 1 || scores > most_scores)
    return refuse({"it has ", scores, " scores for each row, and not 1 to ", most_scores});
  read.scores = static_cast<std::uint32_t>(scores);
  read.bases = tree_numbers(trees, "base_values");
  refusal why = read_functions(trees, read);
  const auto is_fine = [&] { return why.reason.empty(); };
  if (is_fine()) {
    why = trees.op == opcode::tree_ensemble ? read_separate_leaves(trees, read)
                                            : read_listed_leaves(trees, *splits, read);
  }
  if (is_fine()) why = check_nodes(read);
  if (is_fine() && read.runtime_fault.reason.empty())
    read.runtime_fault = wrongly_merged_chain(read);
  read.order = parents_first(read.links).places;
  if (is_fine() && classifies) why = settle_classifier(read);
  if (is_fine() && !classifies) settle_regressor(trees, read);
  if (!is_fine()) return why;
  return read;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
