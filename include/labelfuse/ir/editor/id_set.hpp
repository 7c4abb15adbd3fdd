#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "labelfuse/ir/graph.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// A set of nodes, or of tensors, as one flag for each number in the index.
template <class Item>
class id_set {
 public:
  // Returns whether it is new.
  bool insert(const Item& item) {
    if (item.id >= flags_.size()) flags_.resize(2 * (item.id + 1));
    return std::exchange(flags_[item.id], 1) == 0;
  }
  void erase(const Item& item) {
    if (contains(item)) flags_[item.id] = 0;
  }
  [[nodiscard]] bool contains(const Item& item) const {
    return item.id < flags_.size() && flags_[item.id] != 0;
  }

 private:
  std::vector<std::uint8_t> flags_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
