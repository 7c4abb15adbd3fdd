#pragma once

// Looking past the nodes that a match does not care about, such as Identities and Reshapes, and how
// far a match may look. Each bound keeps the work for one node constant, so that a whole run is
// linear in the graph. Past one, a rewrite is only missed.

#include <cstddef>
#include <vector>

#include "labelfuse/ir/layout.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Successive nodes that only pass a tensor on, such as Identities, Reshapes and nested Concats.
inline constexpr std::size_t most_nodes_looked_past = 32;
// Readers of one tensor that are examined.
inline constexpr std::size_t most_readers_examined = 32;
// Steps through which an analysis follows a key, from its source or from the last point at which a
// table could be written.
inline constexpr std::size_t most_steps_traced = 64;
// Readers, near and far, on which a table's outcomes are tried in search of dead entries.
inline constexpr std::size_t most_readers_evaluated = 8;
// Inputs of a shared Concat that one pick may list again in a Concat of its own.
inline constexpr std::size_t most_parts_repeated = 32;
// Passes of the whole-graph rules. They go by estimates, so nothing else proves that they end.
inline constexpr std::size_t most_graph_rewrites = 32;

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
    if (tensor.output_count > 0) (tensor.home->is_main() ? is_output : has_unseen) = true;
    for (const use& read : tensor.uses) {
      add(read);
      if (examined_ > most_readers_examined) break;
    }
  }

  void add(const use& read) {
    if (read.reader == ignored_) return;
    if (++examined_ > most_readers_examined) {
      has_unseen = true;
    } else if (!passes_(read)) {
      nodes.push_back(read.reader);
    } else {
      for (const value* output : read.reader->outputs) {
        if (output != nullptr) add(*output);
      }
    }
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
