#pragma once

// The splits of a tree ensemble, in either of the forms that ONNX has for them.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "labelfuse/dynamic/detail/cast.hpp"
#include "labelfuse/optimize/rows/matrix.hpp"
#include "labelfuse/optimize/rows/readers/tree_links.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// In the order of TreeEnsemble's numbers for them.
enum class split_mode : std::uint8_t { leq, lt, gte, gt, eq, neq, member, leaf };

inline constexpr std::array<std::string_view, 8> split_mode_names{
    "BRANCH_LEQ", "BRANCH_LT",  "BRANCH_GTE",    "BRANCH_GT",
    "BRANCH_EQ",  "BRANCH_NEQ", "BRANCH_MEMBER", "LEAF"};

struct tree_splits {
  [[nodiscard]] double threshold(std::size_t split) const {
    return to_double(thresholds.type, thresholds.words[split]);
  }

  [[nodiscard]] bool takes_missing(std::size_t split) const {
    return split < missing_is_true.size() && missing_is_true.words[split] == 1;
  }

  // Whether a feature with this value takes the true branch. Precondition: it is a comparison.
  [[nodiscard]] bool holds(std::size_t split, double feature) const {
    if (is_nan(feature) && takes_missing(split)) return true;
    const double limit = threshold(split);
    const std::array by_mode{(feature <= limit), (feature < limit),  (feature >= limit),
                             (feature > limit),  (feature == limit), (feature != limit)};
    return by_mode.at(static_cast<std::size_t>(modes[split]));
  }

  std::vector<std::size_t> branches;  // the places in the lists below that are not leaves
  std::vector<split_mode> modes;
  std::vector<column_t> features;
  raw_column thresholds;
  std::string_view thresholds_name;
  raw_column missing_is_true;
  tree_links links;
};

inline bool are_of_one_kind(const std::vector<split_mode>& modes) {
  std::set<split_mode> kinds(modes.begin(), modes.end());
  kinds.erase(split_mode::leaf);
  return kinds.size() <= 1;
}

inline attempt<tree_splits> read_splits(const node& trees, std::size_t width) {
  const onnx::NodeProto& proto = *trees.proto;
  tree_splits read;
  read.thresholds_name = item_count(attribute_of(proto, "nodes_values")) > 0
                             ? "nodes_values"
                             : "nodes_values_as_tensor";
  if (trees.op == opcode::tree_ensemble) read.thresholds_name = "nodes_splits";
  read.thresholds = items_of(proto, read.thresholds_name);
  read.missing_is_true = items_of(proto, "nodes_missing_value_tracks_true");
  const raw_column modes = items_of(proto, "nodes_modes");
  const raw_column features = items_of(proto, "nodes_featureids");
  if (!is_float(read.thresholds.type) || features.type != data_type::int64 ||
      read.missing_is_true.is_text() || modes.size() != features.size() ||
      read.thresholds.size() != features.size())
    return refuse({"its lists of splits differ in length, or have the wrong types"});
  for (std::size_t at = 0; at < modes.size(); ++at) {
    const auto mode = modes.is_text() ? std::ranges::find(split_mode_names, modes.strings[at]) -
                                            split_mode_names.begin()
                                      : modes.words[at];
    if (mode < 0 || std::cmp_greater_equal(mode, split_mode_names.size()))
      return refuse({"a split has an unknown mode"});
    read.features.push_back(static_cast<column_t>(features.words[at]));
    if (read.modes.emplace_back(static_cast<split_mode>(mode)) == split_mode::leaf) continue;
    if (features.words[at] < 0 || std::cmp_greater_equal(features.words[at], width))
      return refuse({"a split tests feature ", features.words[at], " of only ", width});
    read.branches.push_back(at);
  }
  attempt<tree_links> links = read_links(trees, modes.size(), read.branches);
  if (!links) return refuse({"its lists of children differ in length, or have the wrong types"});
  read.links = std::move(*links);
  return read;
}

// As the node's nodes_modes holds them.
inline raw_column written_modes(const node& trees, const std::vector<split_mode>& modes) {
  raw_builder written(trees.op == opcode::tree_ensemble ? data_type::uint8 : data_type::string);
  for (const split_mode each : modes) {
    const auto number = static_cast<std::size_t>(each);
    trees.op == opcode::tree_ensemble ? written.push_word(static_cast<word>(number))
                                      : written.push_text(split_mode_names[number]);
  }
  return written.finish();
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
