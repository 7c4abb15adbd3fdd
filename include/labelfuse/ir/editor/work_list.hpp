#pragma once

// The nodes that an edit has made worth another look.

#include <deque>
#include <utility>
#include <vector>

#include "labelfuse/ir/graph.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

class work_list {
 public:
  void add(node& next) {
    if (!next.erased && listed_.insert(next)) nodes_.push_back(&next);
  }

  // They wait until the list is empty, so that a tensor which changes many times wakes them once.
  void add_readers_of(value& tensor) {
    if (waiting_.insert(tensor)) tensors_.push_back(&tensor);
  }

  // Null once there is nothing left.
  node* next() {
    while (!nodes_.empty() || !tensors_.empty()) {
      if (nodes_.empty()) {
        for (const value* tensor : std::exchange(tensors_, {})) {
          waiting_.erase(*tensor);
          for (const use& read : tensor->uses) add(*read.reader);
        }
        continue;
      }
      node* first = nodes_.front();
      nodes_.pop_front();
      listed_.erase(*first);
      if (!first->erased) return first;
    }
    return nullptr;
  }

 private:
  std::deque<node*> nodes_;
  std::vector<value*> tensors_;
  id_set<node> listed_;
  id_set<value> waiting_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
