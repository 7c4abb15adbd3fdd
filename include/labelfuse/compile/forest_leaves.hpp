#pragma once

// The leaves of an ensemble, as lines of weights that all have one width.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "labelfuse/compile/builder.hpp"
#include "labelfuse/ir/tree_scores.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

// The step's *sums* are the scores that have weights. A score that only some rows' leaves touch has
// a second sum, of a 1 for each touch.
struct leaf_table {
  using line = std::vector<std::pair<std::uint32_t, word>>;  // each sum, and the bits of a double

  explicit leaf_table(const ensemble& read)
      : is_mirrored(read.scores == 2 && read.aggregate == tree_aggregate::sum &&
                    std::ranges::all_of(read.nodes, &ensemble_node::is_mirrored)),
        sum_of(read.scores, none),
        count_of(read.scores, none),
        numbers(read.nodes.size()) {
    choose_sums(read);
    const bool adds = read.aggregate < tree_aggregate::min;
    // Equal leaves are stored once: a forest at full depth has hardly more of them than classes.
    std::map<line, std::uint32_t> known;
    for (std::size_t at = 0; at < numbers.size(); ++at) {
      const std::vector<word>& weights = read.nodes[at].weights;
      if (weights.empty()) continue;
      line own;
      for (std::size_t item = 0; item < (is_mirrored ? 2 : weights.size()); item += 2) {
        const auto score = static_cast<std::size_t>(weights[item + 1]);
        if (!adds || from_word<double>(weights[item]) != 0)
          own.emplace_back(sum_of[score], weights[item]);
        if (count_of[score] != none) own.emplace_back(count_of[score], to_word(1.0));
      }
      if (own.empty()) own.emplace_back(sum_of[static_cast<std::size_t>(weights[1])], 0);
      width = (std::max)(width, own.size());
      const auto [place, is_new] = known.try_emplace(own, narrow(lines.size()));
      if (is_new) lines.push_back(std::move(own));
      numbers[at] = place->second;
    }
    limited(lines.size(), width);
    // To add 0 changes no sum, and to repeat a weight no least or greatest.
    for (line& each : lines) each.resize(width, {each[0].first, adds ? 0 : each[0].second});
  }

  bool is_mirrored;  // the second score is the negative of the first, and has no sum of its own
  std::vector<std::uint32_t> sum_of;
  std::vector<std::uint32_t> count_of;
  std::uint32_t sums = 0;
  std::size_t width = 1;
  std::vector<line> lines;
  std::vector<std::uint32_t> numbers;  // of the line of each node that is a leaf

 private:
  void choose_sums(const ensemble& read) {
    // The scores that every row touches from each node down.
    std::vector<std::vector<word>> sure(read.nodes.size());
    for (std::size_t next = read.order.size(); next-- > 0;) {
      const std::size_t at = read.order[next];
      const std::vector<word>& weights = read.nodes[at].weights;
      for (std::size_t item = 1; item < weights.size(); item += 2) {
        sure[at].push_back(weights[item]);
        sum_of[static_cast<std::size_t>(weights[item])] = 0;
      }
      std::ranges::sort(sure[at]);
      if (weights.empty())
        std::ranges::set_intersection(sure[read.links[at][0]], sure[read.links[at][1]],
                                      std::back_inserter(sure[at]));
    }
    std::vector<bool> is_sure(read.scores);
    for (const std::size_t root : read.roots) {
      for (const word score : sure[root]) is_sure[static_cast<std::size_t>(score)] = true;
    }
    for (std::size_t score = 0; score < (is_mirrored ? 1 : read.scores); ++score) {
      if (sum_of[score] == none) continue;
      sum_of[score] = sums++;
      if (!is_sure[score]) count_of[score] = sums++;
    }
  }
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
