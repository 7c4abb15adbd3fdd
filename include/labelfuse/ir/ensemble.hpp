#pragma once

// Any of ONNX's three tree ensembles in one form. It is read in three stages, so that a caller pays
// only for what it needs: the splits here, and in tree_scores.hpp the leaves and what becomes of
// their sums. A *place* is a node's position in the operator's lists.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "labelfuse/ir/graph.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// These are in the order of TreeEnsemble's numbers for them.
enum class split_mode : std::uint8_t { leq, lt, gte, gt, eq, neq, member, leaf };
enum class tree_aggregate : std::uint8_t { average, sum, min, max };
enum class score_transform : std::uint8_t { none, softmax, logistic, softmax_zero, probit };

inline constexpr std::array<std::string_view, 8> split_mode_names{
    "BRANCH_LEQ", "BRANCH_LT",  "BRANCH_GTE",    "BRANCH_GT",
    "BRANCH_EQ",  "BRANCH_NEQ", "BRANCH_MEMBER", "LEAF"};

// Two classes may share one score s. That of the other class is then -s, or 1 - s if s is a share.
enum class lone_score : std::uint8_t { no, margin, share };

struct ensemble_node {
  // Precondition: it is a split.
  [[nodiscard]] std::uint32_t column() const { return static_cast<std::uint32_t>(feature); }

  // Whether a feature with this value takes the true branch. Precondition: it is a comparison.
  [[nodiscard]] bool holds(double x) const {
    const std::array by_mode{(x <= threshold), (x < threshold),  (x >= threshold),
                             (x > threshold),  (x == threshold), (x != threshold)};
    return (is_nan(x) && missing_is_true) || by_mode.at(static_cast<std::size_t>(mode));
  }

  // Whether its weights, if any, are w for the first score and -w for the second, as CatBoost's.
  [[nodiscard]] bool is_mirrored() const {
    return weights.empty() || (weights.size() == 4 && weights[1] == 0 && weights[3] == 1 &&
                               from_word<double>(weights[0]) == -from_word<double>(weights[2]));
  }

  split_mode mode = split_mode::leaf;
  bool missing_is_true = false;
  word feature = 0;
  double threshold = 0;
  std::vector<double> members{};  // integers, which match the feature after it is truncated
  std::vector<word> weights{};    // of a leaf: the bits of a double, its target, and so on
};

// For each place, the places of its true and its false child.
using tree_links = std::vector<std::array<std::size_t, 2>>;
// The child of a leaf. TreeEnsemble lists its leaves apart, so also such a leaf until it is read.
inline constexpr std::size_t no_child = std::numeric_limits<std::size_t>::max();

struct ensemble {
  bool is_double = false;
  std::vector<ensemble_node> nodes;
  tree_links links;
  std::vector<std::size_t> branches;  // the places that are no leaves
  std::vector<std::size_t> roots;     // of TreeEnsemble, only with the leaves
  std::string_view thresholds_name;
  data_type thresholds_type = data_type::float32;

  // With the leaves.
  std::vector<std::size_t> order;  // of all nodes, with parents before their children
  std::uint32_t scores = 0;        // of each row
  raw_column labels;               // of a classifier
  refusal runtime_fault;           // how ONNX Runtime answers otherwise, if it does

  // With the scores.
  std::vector<double> bases;
  tree_aggregate aggregate = tree_aggregate::sum;
  score_transform transform = score_transform::none;
  lone_score lone = lone_score::no;
  std::uint32_t lone_class = 0;  // the class that has the weights of a lone score
};

inline bool is_tree_ensemble(opcode code) {
  return is_any_of(code, {opcode::tree_classifier, opcode::tree_regressor, opcode::tree_ensemble});
}

inline bool is_below(std::int64_t number, std::size_t count) {
  return number >= 0 && std::cmp_less(number, count);
}

inline const auto& tree_integers(const node& trees, const std::string& name) {
  return attribute_of(*trees.proto, name).ints();
}

// The features that a node's splits test, and that are not among `width`. This is cheap, and works
// on a defective node too.
inline dims stray_features(const node& trees,
                           std::size_t width = std::numeric_limits<std::size_t>::max()) {
  dims found;
  const auto& features = tree_integers(trees, "nodes_featureids");
  const auto& modes = attribute_of(*trees.proto, "nodes_modes").strings();
  for (int at = 0; is_tree_ensemble(trees.op) && at < features.size(); ++at) {
    if (!is_below(features[at], width) && (at >= modes.size() || modes[at] != "LEAF"))
      found.push_back(features[at]);
  }
  return found;
}

// The older operators name a node by its tree and its number. Precondition: they list equally many.
class tree_places {
 public:
  explicit tree_places(const node& trees) {
    const auto& ids = tree_integers(trees, "nodes_nodeids");
    places_.reserve(static_cast<std::size_t>(ids.size()));
    for (int at = 0; const word tree : tree_integers(trees, "nodes_treeids"))
      places_.emplace_back(tree, ids[at++], places_.size());
    if (!std::ranges::is_sorted(places_)) std::ranges::sort(places_);
  }

  // `no_child` unless exactly one node has that name. Exporters number a tree's nodes in order, so
  // `hint`, the place of any node of that tree, mostly saves the search.
  [[nodiscard]] std::size_t find(word tree, word id, std::size_t hint) const {
    const auto has_name = [&](std::size_t at) {
      return at < places_.size() && std::get<0>(places_[at]) == tree &&
             std::get<1>(places_[at]) == id;
    };
    if (hint < places_.size())
      hint += static_cast<std::size_t>(id) - static_cast<std::size_t>(std::get<1>(places_[hint]));
    if (!has_name(hint)) {
      const auto found = std::ranges::lower_bound(places_, std::tuple(tree, id, std::size_t{0}));
      hint = static_cast<std::size_t>(found - places_.begin());
    }
    return has_name(hint) && !has_name(hint - 1) && !has_name(hint + 1) ? std::get<2>(places_[hint])
                                                                        : no_child;
  }

 private:
  std::vector<std::tuple<word, word, std::size_t>> places_;
};

// Returns whether each list has an integer for each node that the operator lists with its splits.
// The `leaves` of a TreeEnsemble follow those.
inline bool read_links(const node& trees, ensemble& read, std::size_t leaves = 0) {
  const std::size_t listed = read.nodes.size() - leaves;
  const bool by_place = trees.op == opcode::tree_ensemble;
  const auto list = [&](const char* name) { return &tree_integers(trees, name); };
  const std::array children{list("nodes_truenodeids"), list("nodes_falsenodeids")};
  const std::array are_leaves{list("nodes_trueleafs"), list("nodes_falseleafs")};
  const std::array ids{list("nodes_treeids"), list("nodes_nodeids")};
  const auto fits = [&](const auto* items) { return std::cmp_equal(items->size(), listed); };
  if (!std::ranges::all_of(children, fits) ||
      !std::ranges::all_of(by_place ? are_leaves : ids, fits))
    return false;
  read.links.assign(read.nodes.size(), {no_child, no_child});
  const std::optional<tree_places> places =
      by_place ? std::nullopt : std::optional(tree_places(trees));
  for (const std::size_t split : read.branches) {
    const auto at = static_cast<int>(split);
    for (const std::size_t side : {0U, 1U}) {
      const word id = children[side]->Get(at);
      if (places) {
        read.links[split][side] = places->find(ids[0]->Get(at), id, split);
      } else if (const bool is_leaf = are_leaves[side]->Get(at) != 0;
                 is_below(id, is_leaf ? leaves : listed)) {
        read.links[split][side] = (is_leaf ? listed : 0) + static_cast<std::size_t>(id);
      }
    }
  }
  // The runtime takes the first node of each tree for its root.
  for (int at = 0; places && at < ids[0]->size(); ++at) {
    if (at == 0 || ids[0]->Get(at) != ids[0]->Get(at - 1))
      read.roots.push_back(static_cast<std::size_t>(at));
  }
  return true;
}

// The node's input has `width` features.
inline attempt<ensemble> read_splits(const node& trees, std::size_t width) {
  const onnx::NodeProto& proto = *trees.proto;
  if (const dims stray = stray_features(trees, width); !stray.empty())
    return refuse({"a split tests feature ", stray[0], " of only ", width});
  ensemble read;
  read.is_double = trees.input(0) != nullptr && trees.in().known.type == data_type::float64;
  read.thresholds_name = item_count(attribute_of(proto, "nodes_values")) > 0
                             ? "nodes_values"
                             : "nodes_values_as_tensor";
  if (trees.op == opcode::tree_ensemble) read.thresholds_name = "nodes_splits";
  const raw_column thresholds = items_of(proto, read.thresholds_name);
  const raw_column tracks = items_of(proto, "nodes_missing_value_tracks_true");
  const raw_column modes = items_of(proto, "nodes_modes");
  const raw_column features = items_of(proto, "nodes_featureids");
  if (!is_float(thresholds.type) || features.type != data_type::int64 || tracks.is_text() ||
      modes.size() != features.size() || thresholds.size() != features.size())
    return refuse({"its lists of splits differ in length, or have the wrong types"});
  read.thresholds_type = thresholds.type;
  read.nodes.reserve(modes.size());
  for (std::size_t at = 0; at < modes.size(); ++at) {
    const word mode = modes.is_text() ? std::ranges::find(split_mode_names, modes.strings[at]) -
                                            split_mode_names.begin()
                                      : modes.words[at];
    if (!is_below(mode, split_mode_names.size())) return refuse({"a split has an unknown mode"});
    read.nodes.push_back({.mode = static_cast<split_mode>(mode),
                          .missing_is_true = at < tracks.size() && tracks.words[at] == 1,
                          .feature = features.words[at],
                          .threshold = to_double(thresholds.type, thresholds.words[at])});
    if (read.nodes[at].mode != split_mode::leaf) read.branches.push_back(at);
  }
  if (!read_links(trees, read))
    return refuse({"its lists of children differ in length, or have the wrong types"});
  return read;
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

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
