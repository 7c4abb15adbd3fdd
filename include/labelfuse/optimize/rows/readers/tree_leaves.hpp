#pragma once

// The leaves of a TreeEnsembleClassifier or TreeEnsembleRegressor, for rewrites that change the
// shape of its trees.

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "labelfuse/optimize/rows/readers/tree_masks.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

struct tree_leaves {
  std::string prefix;                        // of the lists of weights: "class_" or "target_"
  std::vector<std::size_t> place_of_weight;  // in the lists of nodes
  // For each place, the bits of its first weight as a double, that weight's target, and so on.
  std::vector<std::vector<word>> weights;
};

// Refuses unless each weight belongs to a leaf, each leaf has one, and each split has two children.
inline attempt<tree_leaves> read_leaves(const node& trees, const tree_splits& splits) {
  const refusal malformed{"its weights and its nodes do not form whole trees"};
  const std::size_t count = splits.modes.size();
  tree_leaves read{.prefix = trees.op == opcode::tree_classifier ? "class_" : "target_",
                   .place_of_weight = {},
                   .weights = std::vector<std::vector<word>>(count)};
  const auto list = [&](const char* name) { return items_of(*trees.proto, read.prefix + name); };
  const raw_column amounts =
      list("weights").size() > 0 ? list("weights") : list("weights_as_tensor");
  const raw_column tree_ids = list("treeids");
  const raw_column node_ids = list("nodeids");
  const raw_column targets = list("ids");
  for (const raw_column* each : {&tree_ids, &node_ids, &targets}) {
    if (each->type != data_type::int64 || each->size() != amounts.size()) return malformed;
  }
  const raw_column own_trees = items_of(*trees.proto, "nodes_treeids");
  const raw_column own_ids = items_of(*trees.proto, "nodes_nodeids");
  std::map<std::pair<word, word>, std::size_t> places;
  for (std::size_t at = 0; at < count; ++at) places[{own_trees.words[at], own_ids.words[at]}] = at;
  if (!is_float(amounts.type) || places.size() != count) return malformed;
  for (std::size_t at = 0; at < amounts.size(); ++at) {
    const auto found = places.find({tree_ids.words[at], node_ids.words[at]});
    if (found == places.end()) return malformed;
    std::vector<word>& held = read.weights[read.place_of_weight.emplace_back(found->second)];
    held.push_back(to_word(to_double(amounts.type, amounts.words[at])));
    held.push_back(targets.words[at]);
  }
  for (std::size_t at = 0; at < count; ++at) {
    const bool is_leaf = splits.modes[at] == split_mode::leaf;
    if (is_leaf == read.weights[at].empty() ||
        (!is_leaf && std::ranges::count(splits.links[at], no_child) > 0))
      return malformed;
  }
  if (parents_first(splits.links).places.size() != count) return malformed;
  return read;
}

// Gives two places the same number if label(place) is the same throughout their subtrees.
template <class Label>
std::vector<std::size_t> number_subtrees(const tree_links& links, const Label& label) {
  const std::vector<std::size_t> order = parents_first(links).places;
  std::vector<std::size_t> numbers(links.size());
  std::map<std::vector<word>, std::size_t> seen;
  for (std::size_t next = order.size(); next-- > 0;) {
    std::vector<word> whole = label(order[next]);
    for (const std::size_t child : links[order[next]])
      whole.push_back(child != no_child ? static_cast<word>(numbers[child]) : -1);
    numbers[order[next]] = seen.try_emplace(std::move(whole), seen.size()).first->second;
  }
  return numbers;
}

// What the runtime compares of a node, before it merges a chain; see tree_masks.hpp.
inline std::vector<word> look_of(const tree_splits& splits, const tree_leaves& leaves,
                                 std::size_t at) {
  const auto bits = [](double number) { return number == 0 ? 0 : to_word(number); };
  if (!leaves.weights[at].empty()) return {bits(from_word<double>(leaves.weights[at][0]))};
  return {static_cast<word>(splits.modes[at]), splits.features[at], bits(splits.threshold(at))};
}

// The splits that the runtime may merge with their false children.
inline std::vector<std::size_t> merged_splits(const tree_splits& splits,
                                              const tree_leaves& leaves) {
  std::vector<std::size_t> merged(splits.branches.begin(), splits.branches.end());
  std::erase_if(merged, [&](std::size_t at) { return !starts_chain(splits, at); });
  if (merged.empty()) return merged;
  const std::vector<std::size_t> looks =
      number_subtrees(splits.links, [&](std::size_t at) { return look_of(splits, leaves, at); });
  std::erase_if(merged, [&](std::size_t at) {
    const auto [own, next] = splits.links[at];
    return looks[own] != looks[splits.links[next][0]];
  });
  return merged;
}

// Whether it may merge two tests whose subtrees only look alike.
inline bool may_merge_wrongly(const tree_splits& splits, const tree_leaves& leaves) {
  const std::vector<std::size_t> merged = merged_splits(splits, leaves);
  if (merged.empty()) return false;
  const std::vector<std::size_t> meanings = number_subtrees(splits.links, [&](std::size_t at) {
    if (!leaves.weights[at].empty()) return leaves.weights[at];
    std::vector<word> label = look_of(splits, leaves, at);
    label.push_back(splits.takes_missing(at) ? 1 : 0);
    return label;
  });
  return std::ranges::any_of(merged, [&](std::size_t at) {
    const auto [own, next] = splits.links[at];
    return meanings[own] != meanings[splits.links[next][0]] ||
           splits.takes_missing(at) != splits.takes_missing(next);
  });
}

inline bool starts_with_leaf(const tree_splits& splits) {
  return !splits.modes.empty() && splits.modes[0] == split_mode::leaf;
}

inline refusal first_tree_gains_weights() {
  return refuse({"ONNX Runtime would add the weights of leaves that it drops to the first tree, "
                 "which is a single leaf"},
                {"move that tree to the end, or train the model so that it has a split"});
}

// The runtime drops the leaves that no split leads to, and from 1.21 those that it merges away.
// It gives their weights to its very first node, which matters if that is a leaf of several scores.
inline refusal spills_weights(const node& trees, const tree_splits& splits,
                              const tree_leaves& leaves) {
  if (!starts_with_leaf(splits) || int_attribute(*trees.proto, "n_targets", 0) == 1) return {};
  const raw_column tree_ids = items_of(*trees.proto, "nodes_treeids");
  const std::vector<std::size_t> parents = count_parents(splits.links);
  for (std::size_t at = 1; at < parents.size(); ++at) {
    const bool is_root = tree_ids.words[at] != tree_ids.words[at - 1];
    if (parents[at] == 0 && !is_root) return first_tree_gains_weights();
  }
  for (const std::size_t at : merged_splits(splits, leaves)) {
    const auto [own, next] = splits.links[at];
    if (!splits.takes_missing(at) && own != splits.links[next][0])
      return first_tree_gains_weights();
  }
  return {};
}

using named_lists = std::map<std::string, raw_column>;

// The lists that give the ensemble these splits, and only the nodes at the places in `kept`. They
// are numbered anew, because the runtime refuses a number past the count of nodes.
inline attempt<named_lists> write_trees(const node& trees, const tree_splits& splits,
                                        const tree_leaves& leaves,
                                        const std::vector<entry_t>& kept) {
  named_lists lists;
  for (const attribute& list : trees.proto->attribute()) {
    if (!list.name().starts_with("nodes_")) continue;
    const raw_column items = items_of(list);
    if (items.size() == 0) continue;
    if (items.size() != splits.modes.size())
      return refuse({"its lists of splits differ in length"});
    lists[list.name()] = items.pick(kept);
  }
  std::vector<word> ids(splits.modes.size());
  std::map<word, word> sizes;
  const raw_column tree_ids = lists.at("nodes_treeids");
  for (std::size_t at = 0; at < kept.size(); ++at) ids[kept[at]] = sizes[tree_ids.words[at]]++;
  const auto write = [&](const char* name, const auto& item) {
    lists[name] = make_words(data_type::int64, kept.size(),
                             [&](std::size_t at) { return word{item(kept[at])}; });
  };
  const auto id_of = [&](std::size_t at) { return at != no_child ? ids[at] : 0; };
  write("nodes_nodeids", id_of);
  write("nodes_truenodeids", [&](std::size_t at) { return id_of(splits.links[at][0]); });
  write("nodes_falsenodeids", [&](std::size_t at) { return id_of(splits.links[at][1]); });
  write("nodes_featureids", [&](std::size_t at) { return splits.features[at]; });
  if (splits.missing_is_true.size() > 0)
    lists["nodes_missing_value_tracks_true"] = splits.missing_is_true.pick(kept);
  lists["nodes_modes"] = written_modes(trees, splits.modes).pick(kept);
  lists[std::string(splits.thresholds_name)] = splits.thresholds.pick(kept);
  lists[leaves.prefix + "nodeids"] =
      make_words(data_type::int64, leaves.place_of_weight.size(),
                 [&](std::size_t at) { return ids[leaves.place_of_weight[at]]; });
  return lists;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
