#pragma once

// A perfect hash that is made at run time: it gives each of some known keys a cell of its own. A
// key's hash is read as a fraction, and multiplied by the number of groups. The whole part picks a
// group of about three keys. Each group has a multiplier, found by trial, whose product with the
// remaining fraction picks a cell that no other key has.
//
// The static encoders' hash in perfect_hash.hpp cannot serve here. Generated headers fix its
// layout, whose multipliers are six times the size. On a million keys they leave the cache, and a
// lookup is then no faster than a flat map's.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "labelfuse/detail/column.hpp"
#include "labelfuse/detail/hash.hpp"

namespace labelfuse::detail {

class group_placement {
 public:
  // Returns false in the rare case that no multiplier suits some group. The caller then hashes the
  // keys again under another seed.
  LABELFUSE_API bool build(std::span<const std::uint64_t> hashes) {
    groups_ = (hashes.size() / 3) + 1;
    cells_ = hashes.size() + (hashes.size() / 4) + 8;
    buffer<std::uint16_t> multipliers(static_cast<std::size_t>(groups_));
    // A counting sort, after which group g is members[starts[g]] up to members[starts[g + 1]].
    std::vector<std::uint32_t> starts(multipliers.size() + 1);
    for (const std::uint64_t hash : hashes) ++starts[group_of(hash)];
    const std::uint32_t largest = *std::max_element(starts.begin(), starts.end());
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    std::vector<std::uint64_t> members(hashes.size());
    for (const std::uint64_t hash : hashes) members[--starts[group_of(hash)]] = hash * groups_;
    // The largest groups go first, while most cells are free.
    std::vector<bool> taken(cells());
    for (std::size_t size = std::size_t{largest} + 1; size-- > 0;) {
      for (std::size_t group = 0; group < multipliers.size(); ++group) {
        if (starts[group + 1] - starts[group] != size) continue;
        multipliers[group] = place(std::span(members).subspan(starts[group], size), taken);
        if (multipliers[group] == 0) return false;
      }
    }
    multipliers_ = column<std::uint16_t>(std::move(multipliers));
    return true;
  }

  [[nodiscard]] std::size_t cells() const { return static_cast<std::size_t>(cells_); }

  // A hash that `build` was not given also gets a cell, which may be any.
  [[nodiscard]] LABELFUSE_INLINE std::size_t cell_of(std::uint64_t hash) const {
    const auto [fraction, group] = multiply_wide(hash, groups_);
    return cell_under(multipliers_[static_cast<std::size_t>(group)], fraction);
  }

 private:
  [[nodiscard]] LABELFUSE_INLINE std::size_t group_of(std::uint64_t hash) const {
    return static_cast<std::size_t>(multiply_wide(hash, groups_).high);
  }

  [[nodiscard]] LABELFUSE_INLINE std::size_t cell_under(std::uint32_t multiplier,
                                                        std::uint64_t fraction) const {
    return static_cast<std::size_t>(multiply_wide(fraction * multiplier, cells_).high);
  }

  // Takes a cell for each member and returns the multiplier, or takes none and returns 0.
  std::uint16_t place(std::span<const std::uint64_t> group, std::vector<bool>& taken) const {
    for (std::uint32_t multiplier = 1; multiplier <= UINT16_MAX; multiplier += 2) {
      std::size_t placed = 0;
      for (; placed < group.size() && !taken[cell_under(multiplier, group[placed])]; ++placed)
        taken[cell_under(multiplier, group[placed])] = true;
      if (placed == group.size()) return static_cast<std::uint16_t>(multiplier);
      while (placed > 0) taken[cell_under(multiplier, group[--placed])] = false;
    }
    return 0;
  }

  std::uint64_t groups_ = 0;
  std::uint64_t cells_ = 0;
  column<std::uint16_t> multipliers_;  // small, so that they stay in the cache
};

}  // namespace labelfuse::detail
