#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace labelfuse {

/// Counts over a whole model, subgraphs and functions included. Annotations are nodes only.
struct model_size {
  std::size_t nodes = 0;
  std::size_t encoders = 0;
  std::size_t entries = 0;
};

/// One rewrite that was made or declined.
struct rewrite_record {
  std::string rule;
  /// Each node's name, or without one its first output's, as in the original model.
  std::vector<std::string> nodes;
  /// Why it was declined; empty if it was made.
  std::string reason;
};

struct optimize_report {
  model_size before;
  model_size after;
  std::vector<rewrite_record> applied;
  /// What still could not be done at the end.
  std::vector<rewrite_record> declined;
};

}  // namespace labelfuse
