#pragma once

// What the rewrites of trees share: writing an ensemble back, and how long a row takes in it.

#include <algorithm>
#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "labelfuse/ir/tree_scores.hpp"
#include "labelfuse/optimize/rows/reader.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline operator_set tree_operators() {
  return {opcode::tree_classifier, opcode::tree_regressor, opcode::tree_ensemble};
}

inline refusal other_merges() {
  return {"ONNX Runtime could then merge its chains of BRANCH_EQ differently"};
}

inline bool are_of_one_kind(const ensemble& trees) {
  return std::ranges::all_of(trees.branches, [&](std::size_t at) {
    return trees.nodes[at].mode == trees.nodes[trees.branches[0]].mode;
  });
}

using named_lists = std::map<std::string, raw_column>;

// The tested columns, and all opaque ones, because to leave one of those out would cost a copy.
inline std::vector<column_t> kept_columns(const row_matrix& matrix,
                                          const std::set<column_t>& tested) {
  std::vector<column_t> columns = numbers_below(matrix.width());
  std::erase_if(columns,
                [&](column_t at) { return !matrix[at].is_opaque() && !tested.contains(at); });
  return columns;
}

// Drafts a new input and new lists for the trees.
inline void change_trees(matrix_builder& build, node& trees, const draft::part& input,
                         const named_lists& lists) {
  draft& plan = *build.plan;
  plan.set_input(trees, 0, input);
  for (const auto& [name, items] : lists) plan.set_list(trees, name, items);
  plan.estimate.saved += cost_of_tree_input(build.rows->read_by(trees).width());
  plan.estimate.spent += cost_of_tree_input(static_cast<std::size_t>(input.width()));
}

// The modes and the thresholds of `changed`, as the node's attributes hold them.
inline named_lists write_tests(const node& trees, const ensemble& changed) {
  const bool by_number = trees.op == opcode::tree_ensemble;
  raw_builder modes(by_number ? data_type::uint8 : data_type::string);
  for (const ensemble_node& each : changed.nodes) {
    const auto number = static_cast<std::size_t>(each.mode);
    by_number ? modes.push_word(static_cast<word>(number))
              : modes.push_text(split_mode_names[number]);
  }
  return {{"nodes_modes", modes.finish()},
          {std::string(changed.thresholds_name),
           make_reals(changed.thresholds_type, changed.nodes.size(),
                      [&](std::size_t at) { return changed.nodes[at].threshold; })}};
}

// All the lists that give one of the older operators only the nodes at the places in `kept`. They
// are numbered anew, because the runtime refuses a number past the count of nodes.
inline attempt<named_lists> write_trees(const node& trees, const ensemble& changed,
                                        const std::vector<entry_t>& kept) {
  named_lists lists = write_tests(trees, changed);
  for (const attribute& list : trees.proto->attribute()) {
    if (list.name().starts_with("nodes_")) lists.try_emplace(list.name(), items_of(list));
  }
  std::erase_if(lists, [](const auto& each) { return each.second.size() == 0; });
  for (auto& [name, items] : lists) {
    if (items.size() != changed.nodes.size())
      return refuse({"its lists of splits differ in length"});
    items = items.pick(kept);
  }
  std::vector<word> ids(changed.nodes.size());
  std::map<word, word> sizes;
  const raw_column tree_ids = lists.at("nodes_treeids");
  for (std::size_t at = 0; at < kept.size(); ++at) ids[kept[at]] = sizes[tree_ids.words[at]]++;
  const auto write = [&](const std::string& name, const auto& places, const auto& item) {
    lists[name] = make_words(data_type::int64, places.size(),
                             [&](std::size_t at) { return word{item(places[at])}; });
  };
  const auto id_of = [&](std::size_t at) { return at != no_child ? ids[at] : 0; };
  write("nodes_nodeids", kept, id_of);
  write("nodes_truenodeids", kept, [&](std::size_t at) { return id_of(changed.links[at][0]); });
  write("nodes_falsenodeids", kept, [&](std::size_t at) { return id_of(changed.links[at][1]); });
  write("nodes_featureids", kept, [&](std::size_t at) { return changed.nodes[at].feature; });
  if (const char* tracks = "nodes_missing_value_tracks_true"; lists.contains(tracks))
    write(tracks, kept, [&](std::size_t at) { return changed.nodes[at].missing_is_true ? 1 : 0; });
  write(weights_prefix(trees) + "nodeids", places_of_weights(trees), id_of);
  return lists;
}

// How many splits a row meets in all the trees, on average, if each counts as its weight, or as 1.
// chance(split, share) says how likely a row is to take the true branch, which leads to that share
// of the split's leaves.
template <class Chance>
double splits_met(const ensemble& trees, const Chance& chance,
                  const std::vector<double>& weights = {}) {
  const tree_links& links = trees.links;
  const tree_order order = parents_first(links);
  struct subtree {
    double leaves = 1;
    double met = 0;
  };
  std::vector<subtree> below(links.size());
  const auto subtree_at = [&](std::size_t at) { return at != no_child ? below[at] : subtree(); };
  double total = 0;
  for (std::size_t next = order.places.size(); next-- > 0;) {
    const std::size_t at = order.places[next];
    if (trees.nodes[at].mode == split_mode::leaf) continue;
    const subtree yes = subtree_at(links[at][0]);
    const subtree no = subtree_at(links[at][1]);
    const double likely = chance(at, yes.leaves / (yes.leaves + no.leaves));
    below[at] = {
        .leaves = std::min(yes.leaves + no.leaves, static_cast<double>(links.size())),
        .met = (weights.empty() ? 1 : weights[at]) + (likely * yes.met) + ((1 - likely) * no.met)};
    if (next < order.roots) total += below[at].met;
  }
  return total;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
