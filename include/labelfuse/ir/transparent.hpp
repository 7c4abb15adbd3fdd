#pragma once

// Looking past the nodes that a match does not care about, such as Identities and Reshapes. Every
// walk here is bounded, so that the work for one node stays constant.

#include <cstddef>
#include <vector>

#include "labelfuse/ir/shapes.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline bool is_identity(const node& step) { return step.op == opcode::identity; }

// Whether its output has the elements of its first input, each once.
inline bool only_moves(const node& step) { return is_identity(step) || step.is(family::move); }

// Whether it also leaves each element in its row and its column.
inline bool keeps_columns(const node& step) {
  return only_moves(step) && step.op != opcode::transpose &&
         row_width(step.in()) == row_width(step.out());
}

// Whether every element that is read here goes unchanged into the reader's output.
inline bool copies_elements(const use& read) {
  return read.reader->op == opcode::concat || (read.slot == 0 && only_moves(*read.reader));
}

// Goes from each tensor to next(tensor), and returns the one for which that is null.
template <class Value, class Next>
Value& walk_from(Value& start, const Next& next) {
  Value* tensor = &start;
  for (std::size_t hop = 0; hop < most_nodes_looked_past; ++hop) {
    Value* further = next(*tensor);
    if (further == nullptr) break;
    tensor = further;
  }
  return *tensor;
}

// Back through the first inputs of the nodes of `home` for which passes(node) holds. `passed`
// collects those nodes, nearest first.
template <class Value, class Passes>
Value& look_back(Value& start, const scope* home, const Passes& passes,
                 std::vector<node*>* passed = nullptr) {
  return walk_from(start, [&](const value& tensor) -> value* {
    node* maker = local_producer(tensor, home);
    if (maker == nullptr || !passes(*maker)) return nullptr;
    if (passed != nullptr) passed->push_back(maker);
    return &maker->in();
  });
}

// The same forwards, as long as such a node is a tensor's only reader.
template <class Value, class Passes>
Value& look_ahead(Value& start, const Passes& passes, std::vector<node*>* passed = nullptr) {
  return walk_from(start, [&](const value& tensor) -> value* {
    node* reader = tensor.sole_reader();
    if (reader == nullptr || tensor.uses[0].slot != 0 || !passes(*reader)) return nullptr;
    if (passed != nullptr) passed->push_back(reader);
    return &reader->out();
  });
}

inline value& before_identities(value& tensor, const scope* home) {
  return look_back(tensor, home, is_identity);
}

// What reads a tensor, looking past each read for which passes(read) holds.
class readers_past {
 public:
  explicit readers_past(bool (*passes)(const use&), const node* ignored = nullptr)
      : passes_(passes), ignored_(ignored) {}

  void add(const value& tensor) {
    const bool in_main = tensor.home->parent == nullptr && tensor.home->function == nullptr;
    if (tensor.output_count > 0) (in_main ? is_output : has_unseen) = true;
    for (const use& read : tensor.uses) {
      if (!add(read)) break;
    }
  }

  // Returns false once too many reads have been examined.
  bool add(const use& read) {
    if (read.reader == ignored_) return true;
    if (++examined_ > most_readers_examined) {
      has_unseen = true;
      return false;
    }
    if (!passes_(read)) {
      nodes.push_back(read.reader);
      return true;
    }
    for (const value* output : read.reader->outputs) {
      if (output != nullptr) add(*output);
    }
    return true;
  }

  std::vector<const node*> nodes;
  bool is_output = false;   // of the model
  bool has_unseen = false;  // it leaves a branch or a function, or has too many readers to examine

 private:
  bool (*passes_)(const use&);
  const node* ignored_;
  std::size_t examined_ = 0;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
