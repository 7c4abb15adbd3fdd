#pragma once

// What an ensemble gives: its leaves, and how their sums become scores and labels in the model that
// was trained. Where ONNX leaves that open, it is as in ONNX Runtime.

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

#include "labelfuse/ir/tree_faults.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// The floats of an attribute, which has a twin for doubles.
inline std::vector<double> tree_numbers(const node& trees, const std::string& name) {
  raw_column items = items_of(*trees.proto, name);
  if (items.size() == 0) items = items_of(*trees.proto, name + "_as_tensor");
  std::vector<double> numbers;
  for (std::size_t at = 0; is_float(items.type) && at < items.size(); ++at)
    numbers.push_back(to_double(items.type, items.words[at]));
  return numbers;
}

inline std::string weights_prefix(const node& trees) {
  return trees.op == opcode::tree_classifier ? "class_" : "target_";
}

// The older operators list leaves among the splits, and weights apart. This gives the place of each
// weight's leaf, or `no_child`.
inline std::vector<std::size_t> places_of_weights(const node& trees) {
  const tree_places places(trees);
  const auto& tree_ids = tree_integers(trees, weights_prefix(trees) + "treeids");
  const auto& ids = tree_integers(trees, weights_prefix(trees) + "nodeids");
  std::vector<std::size_t> found;
  for (int at = 0; ids.size() == tree_ids.size() && at < ids.size(); ++at)
    found.push_back(places.find(tree_ids[at], ids[at], found.empty() ? 0 : found.back()));
  return found;
}

inline refusal broken_trees() { return {"its weights and its nodes do not form whole trees"}; }

inline refusal read_listed_leaves(const node& trees, ensemble& read) {
  const std::vector<std::size_t> places = places_of_weights(trees);
  const std::vector<double> weights = tree_numbers(trees, weights_prefix(trees) + "weights");
  const auto& targets = tree_integers(trees, weights_prefix(trees) + "ids");
  if (places.size() != weights.size() || std::cmp_not_equal(targets.size(), weights.size()))
    return broken_trees();
  for (std::size_t at = 0; at < places.size(); ++at) {
    if (places[at] == no_child) return broken_trees();
    std::vector<word>& held = read.nodes[places[at]].weights;
    held.insert(held.end(), {to_word(weights[at]), targets[static_cast<int>(at)]});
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

// TreeEnsemble lists its leaves, its roots and the members of its sets apart.
inline refusal read_separate_leaves(const node& trees, ensemble& read) {
  const std::size_t splits = read.nodes.size();
  const auto& targets = tree_integers(trees, "leaf_targetids");
  const std::vector<double> weights = tree_numbers(trees, "leaf_weights");
  if (std::cmp_not_equal(targets.size(), weights.size()))
    return refuse({"its lists of weights differ in length"});
  for (std::size_t at = 0; at < weights.size(); ++at)
    read.nodes.push_back({.weights = {to_word(weights[at]), targets[static_cast<int>(at)]}});
  read_links(trees, read, weights.size());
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

// Completes what `read_splits` gave, or says why the node is defective.
inline refusal read_leaves(const node& trees, ensemble& read) {
  const bool classifies = trees.op == opcode::tree_classifier;
  read.labels = items_of(label_list(*trees.proto));
  const word scores = classifies ? static_cast<word>(read.labels.size())
                                 : int_attribute(*trees.proto, "n_targets", 0);
  constexpr word most_scores = 1 << 20;
  if (scores < 1 || scores > most_scores)
    return refuse({"it has ", scores, " scores for each row, and not 1 to ", most_scores});
  read.scores = static_cast<std::uint32_t>(scores);
  refusal why = trees.op == opcode::tree_ensemble ? read_separate_leaves(trees, read)
                                                  : read_listed_leaves(trees, read);
  if (!why.reason.empty()) return why;
  for (std::size_t at = 0; at < read.nodes.size(); ++at) {
    const ensemble_node& each = read.nodes[at];
    if (each.mode == split_mode::member && each.members.empty())
      return refuse({"only TreeEnsemble has BRANCH_MEMBER"});
    if (each.mode == split_mode::leaf
            ? each.weights.empty()
            : !each.weights.empty() || std::ranges::count(read.links[at], no_child) > 0)
      return broken_trees();
    for (std::size_t item = 1; item < each.weights.size(); item += 2) {
      if (!is_below(each.weights[item], read.scores))
        return refuse({"a weight belongs to a target that does not exist"});
    }
  }
  read.order = parents_first(read.links).places;
  if (read.order.size() != read.nodes.size() || read.roots.empty()) return broken_trees();
  if (read.runtime_fault.reason.empty()) read.runtime_fault = fault_of_merges(read);
  return {};
}

// The older operators name a choice, and TreeEnsemble gives its number. Nothing if it is unknown.
template <class Choice>
std::optional<Choice> choice_of(const attribute& given,
                                std::initializer_list<std::string_view> names) {
  const word number =
      given.has_s() ? std::ranges::find(names, given.s()) - names.begin() : given.i();
  return is_below(number, names.size()) ? std::optional(static_cast<Choice>(number)) : std::nullopt;
}

// Of a tree ensemble or a linear model.
inline std::optional<score_transform> transform_of(const onnx::NodeProto& estimator) {
  return choice_of<score_transform>(attribute_of(estimator, "post_transform"),
                                    {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"});
}

inline std::optional<tree_aggregate> aggregate_of(const node& trees) {
  const attribute* given = find_attribute(*trees.proto, "aggregate_function");
  if (given == nullptr || trees.op == opcode::tree_classifier) return tree_aggregate::sum;
  return choice_of<tree_aggregate>(*given, {"AVERAGE", "SUM", "MIN", "MAX"});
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
  if (has_weights[1] && read.bases.size() == 2)
    read.runtime_fault = {"ONNX Runtime gives the sum of its first class to the second"};
  if (read.bases.size() < 2 && has_weights[0] && read.transform == score_transform::probit)
    return refuse({"PROBIT of one score for two classes has no agreed meaning"});
  return {};
}

inline attempt<ensemble> read_ensemble(const node& trees, std::size_t width, bool is_double) {
  attempt<ensemble> read = read_splits(trees, width);
  if (!read) return read;
  if (read->thresholds_type == data_type::float64 && !is_double)
    return refuse({"it has thresholds of type double, and features of another type"});
  read->is_double = is_double;
  read->bases = tree_numbers(trees, "base_values");
  const std::optional<tree_aggregate> aggregate = aggregate_of(trees);
  const std::optional<score_transform> transform = transform_of(*trees.proto);
  if (!aggregate || !transform)
    return refuse({"its aggregate_function or post_transform is unknown"});
  read->aggregate = *aggregate;
  read->transform = *transform;
  if (refusal why = read_leaves(trees, *read); !why.reason.empty()) return why;
  if (trees.op != opcode::tree_classifier) {
    settle_regressor(trees, *read);
  } else if (refusal why = settle_classifier(*read); !why.reason.empty()) {
    return why;
  }
  return read;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
