#pragma once

// Which node of a tree ensemble leads to which, and how far a row goes along those links.

#include <algorithm>
#include <array>
#include <cstddef>
#include <limits>
#include <tuple>
#include <vector>

#include "labelfuse/ir/graph.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// For each place in an ensemble's lists of nodes, the places of its true and its false child.
using tree_links = std::vector<std::array<std::size_t, 2>>;
// The child of a leaf; also a leaf of TreeEnsemble, which lists those apart.
inline constexpr std::size_t no_child = std::numeric_limits<std::size_t>::max();

// Nothing if a list does not have `count` integers. Only `branches` get children.
inline attempt<tree_links> read_links(const node& trees, std::size_t count,
                                      const std::vector<std::size_t>& branches) {
  // TreeEnsemble names a child by its place, and the older operators by its tree and its number.
  const bool by_place = trees.op == opcode::tree_ensemble;
  const auto list = [&](const char* name) { return items_of(*trees.proto, name); };
  const std::array children{list("nodes_truenodeids"), list("nodes_falsenodeids")};
  const std::array are_leaves{list("nodes_trueleafs"), list("nodes_falseleafs")};
  const std::array ids{list("nodes_treeids"), list("nodes_nodeids")};
  const auto fits = [&](const raw_column& items) {
    return items.type == data_type::int64 && items.size() == count;
  };
  if (!std::ranges::all_of(children, fits) ||
      !std::ranges::all_of(by_place ? are_leaves : ids, fits))
    return {};
  std::vector<std::tuple<word, word, std::size_t>> places;
  for (std::size_t at = 0; !by_place && at < count; ++at)
    places.emplace_back(ids[0].words[at], ids[1].words[at], at);
  if (!std::ranges::is_sorted(places)) std::ranges::sort(places);
  const auto child_of = [&](std::size_t at, std::size_t side) {
    const word id = children[side].words[at];
    if (by_place) {
      const auto place = static_cast<std::size_t>(id);
      return are_leaves[side].words[at] == 0 && place < count ? place : no_child;
    }
    const word tree = ids[0].words[at];
    const auto found = std::ranges::lower_bound(places, std::tuple(tree, id, std::size_t{0}));
    return found != places.end() && std::get<0>(*found) == tree && std::get<1>(*found) == id
               ? std::get<2>(*found)
               : no_child;
  };
  tree_links links(count, {no_child, no_child});
  for (const std::size_t at : branches) links[at] = {child_of(at, 0), child_of(at, 1)};
  return links;
}

inline std::vector<std::size_t> count_parents(const tree_links& links) {
  std::vector<std::size_t> parents(links.size());
  for (const auto& children : links) {
    for (const std::size_t child : children) {
      if (child != no_child) ++parents[child];
    }
  }
  return parents;
}

struct tree_order {
  std::vector<std::size_t> places;
  std::size_t roots = 0;  // they come first
};

// Parents before children. Several splits may share a child, and a cycle is never reached.
inline tree_order parents_first(const tree_links& links) {
  std::vector<std::size_t> parents = count_parents(links);
  tree_order order;
  for (std::size_t at = 0; at < links.size(); ++at) {
    if (parents[at] == 0) order.places.push_back(at);
  }
  order.roots = order.places.size();
  for (std::size_t next = 0; next < order.places.size(); ++next) {
    for (const std::size_t child : links[order.places[next]]) {
      if (child != no_child && --parents[child] == 0) order.places.push_back(child);
    }
  }
  return order;
}

// How many splits a row meets in all the trees, on average, if each counts as weight(split).
// chance(split, share) says how likely a row is to take the true branch, which leads to that share
// of the split's leaves.
template <class IsLeaf, class Chance, class Weight>
double splits_met(const tree_links& links, const IsLeaf& is_leaf, const Chance& chance,
                  const Weight& weight) {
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
    if (is_leaf(at)) continue;
    const subtree yes = subtree_at(links[at][0]);
    const subtree no = subtree_at(links[at][1]);
    const double likely = chance(at, yes.leaves / (yes.leaves + no.leaves));
    below[at] = {.leaves = std::min(yes.leaves + no.leaves, static_cast<double>(links.size())),
                 .met = weight(at) + (likely * yes.met) + ((1 - likely) * no.met)};
    if (next < order.roots) total += below[at].met;
  }
  return total;
}

template <class IsLeaf, class Chance>
double splits_met(const tree_links& links, const IsLeaf& is_leaf, const Chance& chance) {
  return splits_met(links, is_leaf, chance, [](std::size_t /*split*/) { return 1.0; });
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
