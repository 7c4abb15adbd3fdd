#pragma once

// Any of ONNX's three tree ensembles in one form, with the meaning that ONNX Runtime 1.24 gives it.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "labelfuse/graph/detail/rows/readers/splits.hpp"
#include "labelfuse/predict/forest.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

using leaf_weights = std::vector<std::pair<std::uint32_t, double>>;  // each with its target

struct ensemble_node {
  split_mode mode = split_mode::leaf;
  word feature = 0;
  double threshold = 0;
  bool missing_is_true = false;
  std::array<std::size_t, 2> children{no_child, no_child};  // the true one, and the false one
  std::vector<double> members{};  // integers, which match the feature after it is truncated
  leaf_weights weights{};
};

struct ensemble {
  std::vector<ensemble_node> nodes;
  std::vector<std::size_t> roots;
  std::vector<std::size_t> order;  // of all nodes, with parents before their children
  std::vector<double> bases;
  forest_shape shape;
  raw_column labels;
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
  const auto& listed = attribute_of(*trees.proto, name).ints();
  return {listed.begin(), listed.end()};
}

inline bool is_below(std::int64_t number, std::size_t count) {
  return number >= 0 && std::cmp_less(number, count);
}

// The older operators list leaves among the splits, and weights apart.
inline refusal read_listed_leaves(const node& trees, ensemble& read) {
  const std::string prefix = trees.op == opcode::tree_classifier ? "class_" : "target_";
  const dims tree_ids = tree_integers(trees, "nodes_treeids");
  const dims node_ids = tree_integers(trees, "nodes_nodeids");
  const dims features = tree_integers(trees, "nodes_featureids");
  std::map<std::pair<word, word>, std::size_t> places;
  for (std::size_t at = 0; at < tree_ids.size(); ++at) {
    read.nodes[at].feature = features[at];
    if (at == 0 || tree_ids[at] != tree_ids[at - 1]) read.roots.push_back(at);
    if (!places.try_emplace({tree_ids[at], node_ids[at]}, at).second)
      return refuse({"tree ", tree_ids[at], " has two nodes with the number ", node_ids[at]});
  }
  const dims of_tree = tree_integers(trees, prefix + "treeids");
  const dims of_node = tree_integers(trees, prefix + "nodeids");
  const dims targets = tree_integers(trees, prefix + "ids");
  const std::vector<double> weights = tree_numbers(trees, prefix + "weights");
  if (of_tree.size() != weights.size() || of_node.size() != weights.size() ||
      targets.size() != weights.size())
    return refuse({"its lists of weights differ in length"});
  for (std::size_t at = 0; at < weights.size(); ++at) {
    const auto place = places.find({of_tree[at], of_node[at]});
    if (place == places.end() || !is_below(targets[at], read.shape.scores))
      return refuse({"a weight belongs to a node or a target that does not exist"});
    read.nodes[place->second].weights.emplace_back(targets[at], weights[at]);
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
    at = read.nodes[at].children[1] = read.nodes.size();
    read.nodes.push_back(std::move(next));
  }
  return {};
}

// TreeEnsemble lists its leaves, its roots and the members of its sets apart.
inline refusal read_separate_leaves(const node& trees, ensemble& read) {
  const std::size_t splits = read.nodes.size();
  const dims targets = tree_integers(trees, "leaf_targetids");
  const std::vector<double> weights = tree_numbers(trees, "leaf_weights");
  if (targets.size() != weights.size()) return refuse({"its lists of weights differ in length"});
  for (std::size_t at = 0; at < weights.size(); ++at) {
    if (!is_below(targets[at], read.shape.scores))
      return refuse({"a weight belongs to a target that does not exist"});
    read.nodes.emplace_back().weights.emplace_back(targets[at], weights[at]);
  }
  for (std::size_t side = 0; const std::string name : {"nodes_true", "nodes_false"}) {
    const dims ids = tree_integers(trees, name + "nodeids");
    const dims are_leaves = tree_integers(trees, name + "leafs");
    for (std::size_t at = 0; at < splits; ++at) {
      if (are_leaves[at] != 0 && is_below(ids[at], weights.size()))
        read.nodes[at].children[side] = splits + static_cast<std::size_t>(ids[at]);
    }
    ++side;
  }
  for (const std::int64_t root : tree_integers(trees, "tree_roots")) {
    if (!is_below(root, splits)) return refuse({"a tree's root does not exist"});
    read.roots.push_back(static_cast<std::size_t>(root));
  }
  const std::vector<double> members = tree_numbers(trees, "membership_values");
  auto first = members.begin();
  for (std::size_t at = 0; at < splits; ++at) {
    if (read.nodes[at].mode != split_mode::member) continue;
    const auto last = std::find_if(first, members.end(), [](double m) { return std::isnan(m); });
    if (refusal why = read_members({first, last}, at, read); !why.reason.empty()) return why;
    first = last == members.end() ? last : last + 1;
  }
  return {};
}

inline refusal order_nodes(ensemble& read) {
  read.order.clear();
  std::vector<std::size_t> parents(read.nodes.size());
  for (const ensemble_node& each : read.nodes) {
    if (each.mode == split_mode::leaf) continue;
    if (each.mode == split_mode::member && each.members.empty())
      return refuse({"only TreeEnsemble has BRANCH_MEMBER"});
    for (const std::size_t child : each.children) {
      if (child == no_child) return refuse({"a split leads to a node that does not exist"});
      ++parents[child];
    }
  }
  for (std::size_t at = 0; at < parents.size(); ++at) {
    if (parents[at] == 0) read.order.push_back(at);
  }
  for (std::size_t next = 0; next < read.order.size(); ++next) {
    for (const std::size_t child : read.nodes[read.order[next]].children) {
      if (child != no_child && --parents[child] == 0) read.order.push_back(child);
    }
  }
  if (read.order.size() != parents.size()) return refuse({"its splits form a cycle"});
  return read.roots.empty() ? refuse({"it has no trees"}) : refusal();
}

// The runtime merges `x == j` with a false child `x == k`, for j and k from 1 to the bits of a
// threshold, if their true subtrees look alike; see readers/tree_masks.hpp. The child then leads to
// its parent's subtree, and loses its track for missing values.
inline refusal merge_chains_as_runtime(ensemble& read, double bits) {
  std::vector<ensemble_node>& nodes = read.nodes;
  const auto is_mask = [&](const ensemble_node& test) {
    return test.mode == split_mode::eq && test.threshold >= 1 && test.threshold <= bits &&
           test.threshold == std::floor(test.threshold);
  };
  if (std::ranges::none_of(nodes, is_mask)) return {};
  // Subtrees that look alike get one number. One that holds a NaN looks like nothing, and gets 0.
  std::map<std::tuple<split_mode, word, double, double, std::size_t, std::size_t>, std::size_t> ids;
  std::vector<std::size_t> looks(nodes.size());
  std::vector<std::size_t> parents(nodes.size());
  std::vector<bool> is_unsure(nodes.size());
  for (std::size_t next = read.order.size(); next-- > 0;) {
    const std::size_t at = read.order[next];
    const ensemble_node& each = nodes[at];
    const bool is_leaf = each.mode == split_mode::leaf;
    const bool is_set = each.mode == split_mode::member;
    const double weight = is_leaf && !each.weights.empty() ? each.weights[0].second : 0;
    std::array<std::size_t, 2> below{1, 1};
    is_unsure[at] = is_set || (is_leaf && each.weights.empty());
    for (std::size_t side = 0; !is_leaf && side < 2; ++side) {
      below[side] = looks[each.children[side]];
      is_unsure[at] = is_unsure[at] || is_unsure[each.children[side]];
      ++parents[each.children[side]];
    }
    if (std::isnan(each.threshold) || std::isnan(weight) || below[0] == 0 || below[1] == 0)
      continue;
    const std::tuple look(each.mode, each.feature, is_set ? 0 : each.threshold, weight, below[0],
                          below[1]);
    looks[at] = ids.try_emplace(look, ids.size() + 1).first->second;
  }
  for (const std::size_t at : read.order) {
    if (!is_mask(nodes[at])) continue;
    const auto [yes, no] = nodes[at].children;
    ensemble_node& next = nodes[no];
    if (!is_mask(next) || next.feature != nodes[at].feature || looks[yes] == 0 ||
        looks[yes] != looks[next.children[0]])
      continue;
    const bool moves = next.children[0] != yes;
    if ((moves && is_unsure[yes]) || (parents[no] > 1 && (moves || next.missing_is_true)))
      return refuse({"ONNX Runtime may merge a chain of its BRANCH_EQ whose subtrees differ"});
    next.children[0] = yes;
    next.missing_is_true = false;
  }
  return order_nodes(read);
}

// The runtime gives the weights of leaves that it never reaches to its very first node, which
// matters if that is a leaf.
inline refusal check_stray_weights(const ensemble& read) {
  if (read.nodes[read.roots[0]].mode != split_mode::leaf || read.shape.scores == 1) return {};
  std::vector<bool> is_reached(read.nodes.size());
  for (const std::size_t root : read.roots) is_reached[root] = true;
  for (const std::size_t at : read.order) {
    const ensemble_node& each = read.nodes[at];
    if (!is_reached[at] && !each.weights.empty())
      return refuse({"ONNX Runtime would add the weights of an unused leaf to its first tree"});
    for (const std::size_t child : each.children) {
      if (is_reached[at] && child != no_child) is_reached[child] = true;
    }
  }
  return {};
}

inline refusal read_functions(const node& trees, forest_shape& shape) {
  // In the order of the runtime's numbers for them. ONNX says that TreeEnsemble's transform 1 is
  // SOFTMAX and 2 is LOGISTIC, but the runtime takes them the other way round.
  constexpr std::array<std::string_view, 4> aggregates{"AVERAGE", "SUM", "MIN", "MAX"};
  constexpr std::array<std::string_view, 5> transforms{"NONE", "LOGISTIC", "SOFTMAX",
                                                       "SOFTMAX_ZERO", "PROBIT"};
  const auto choice = [&](const char* name, std::span<const std::string_view> names, word absent) {
    const attribute* given = find_attribute(*trees.proto, name);
    if (given == nullptr || trees.op == opcode::tree_ensemble)
      return int_attribute(*trees.proto, name, absent);
    return static_cast<word>(std::ranges::find(names, given->s()) - names.begin());
  };
  const word aggregate =
      trees.op == opcode::tree_classifier ? 1 : choice("aggregate_function", aggregates, 1);
  const word transform = choice("post_transform", transforms, 0);
  if (!is_below(aggregate, aggregates.size()) || !is_below(transform, transforms.size()))
    return refuse({"its aggregate_function or post_transform is unknown"});
  shape.aggregate = static_cast<forest_aggregate>(aggregate);
  shape.transform = static_cast<forest_transform>(transform);
  return {};
}

inline refusal settle_regressor(ensemble& read) {
  forest_shape& shape = read.shape;
  // The runtime ignores base values that are too few or too many.
  if (read.bases.size() != shape.scores) read.bases.assign(shape.scores, 0);
  if (shape.scores > 1) return {};
  // For one target it knows only PROBIT, and only the first weight of a leaf.
  if (shape.transform != forest_transform::probit) shape.transform = forest_transform::none;
  for (ensemble_node& each : read.nodes) {
    if (each.mode == split_mode::leaf && each.weights.empty() && each.threshold != 0)
      return refuse({"a leaf has no weight"});
    each.weights.resize(each.mode == split_mode::leaf ? 1 : 0);
  }
  return {};
}

// Whether every row meets a leaf with a weight that `counts`.
template <class Counts>
bool always_meets(const ensemble& read, const Counts& counts) {
  std::vector<bool> meets(read.nodes.size());
  for (std::size_t next = read.order.size(); next-- > 0;) {
    const ensemble_node& each = read.nodes[read.order[next]];
    meets[read.order[next]] = each.mode == split_mode::leaf
                                  ? std::ranges::any_of(each.weights, counts)
                                  : meets[each.children[0]] && meets[each.children[1]];
  }
  return std::ranges::any_of(read.roots, [&](std::size_t root) { return meets[root]; });
}

inline refusal settle_classifier(ensemble& read) {
  forest_shape& shape = read.shape;
  if (shape.scores < 2) return refuse({"it has only one class"});
  if (read.bases.size() > shape.scores) return refuse({"it has more base values than classes"});
  if (shape.scores > 2) {
    shape.labels = forest_labels::largest;
    if (!read.bases.empty() || always_meets(read, [](const auto&) { return true; })) return {};
    return refuse({"a row may meet no weight, and its label is then not defined"});
  }
  std::array<bool, 2> has_weights{};
  bool has_negative = false;
  for (const ensemble_node& each : read.nodes) {
    for (const auto& [target, weight] : each.weights) {
      has_weights[target] = true;
      has_negative = has_negative || weight < 0;
    }
  }
  const bool is_binary = has_weights[0] != has_weights[1];
  shape.labels = is_binary && !has_negative ? forest_labels::above_half : forest_labels::above_zero;
  // With weights for both classes, the runtime gives 0 and 1 in place of integer labels.
  if (!is_binary && !read.labels.is_text()) read.labels = count_from(0, 2);
  const bool may_be_lone =
      read.bases.size() < 2 &&
      !always_meets(read, [](const auto& weight) { return weight.first == 1; });
  if (may_be_lone &&
      (shape.transform == forest_transform::probit || (!is_binary && read.bases.size() == 1)))
    return refuse({"ONNX Runtime would leave the score of its second class unwritten"});
  return {};
}

inline attempt<ensemble> read_ensemble(const node& trees, std::size_t width, bool is_double) {
  const attempt<tree_splits> splits = read_splits(trees, width);
  if (!splits) return splits.why();
  if (splits->thresholds.type == data_type::float64 && !is_double)
    return refuse({"it has thresholds of type double, and features of another type"});
  ensemble read;
  for (std::size_t at = 0; at < splits->modes.size(); ++at) {
    read.nodes.push_back({.mode = splits->modes[at],
                          .feature = splits->features[at],
                          .threshold = splits->threshold(at),
                          .missing_is_true = at < splits->missing_is_true.size() &&
                                             splits->missing_is_true.words[at] == 1,
                          .children = splits->links[at]});
  }
  const bool classifies = trees.op == opcode::tree_classifier;
  read.labels = items_of(*trees.proto, "classlabels_strings");
  if (read.labels.size() == 0) read.labels = items_of(*trees.proto, "classlabels_int64s");
  const word scores = classifies ? static_cast<word>(read.labels.size())
                                 : int_attribute(*trees.proto, "n_targets", 0);
  constexpr word most_scores = 1 << 20;
  if (scores < 1 || scores > most_scores)
    return refuse({"it has ", scores, " scores for each row, and not 1 to ", most_scores});
  read.shape.scores = static_cast<std::uint32_t>(scores);
  read.bases = tree_numbers(trees, "base_values");
  refusal why = read_functions(trees, read.shape);
  const auto is_fine = [&] { return why.reason.empty(); };
  if (is_fine()) {
    why = trees.op == opcode::tree_ensemble ? read_separate_leaves(trees, read)
                                            : read_listed_leaves(trees, read);
  }
  if (is_fine()) why = order_nodes(read);
  if (is_fine()) why = merge_chains_as_runtime(read, is_double ? 64 : 32);
  if (is_fine()) why = check_stray_weights(read);
  if (is_fine()) why = classifies ? settle_classifier(read) : settle_regressor(read);
  if (!is_fine()) return why;
  read.shape.trees = static_cast<std::uint32_t>(read.roots.size());
  read.shape.bases = static_cast<std::uint32_t>(read.bases.size());
  return read;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
