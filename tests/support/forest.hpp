#pragma once

// Made-up tree ensembles of any shape, and graphs in the branch of an If.

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "support/graph_builder.hpp"

namespace support {

// A TreeEnsembleRegressor of two targets. Each function returns a node's number in its tree.
class forest {
 public:
  std::int64_t leaf(float first, float second, std::int64_t feature = 0) {
    const std::int64_t id = branch({feature, "LEAF", 0}, 0, 0);
    for (const std::int64_t target : {0, 1}) {
      lists_["target_treeids"].push_back(tree_);
      lists_["target_nodeids"].push_back(id);
      lists_["target_ids"].push_back(target);
      weights_.push_back(target == 0 ? first : second);
    }
    return id;
  }

  // The last node of a tree is its root.
  std::int64_t branch(const split& test, std::int64_t if_true, std::int64_t if_false) {
    nodes_.push_back({test, tree_, next_, if_true, if_false});
    return next_++;
  }

  void end_tree() {
    ++tree_;
    next_ = 0;
  }

  std::string add_to(graph_builder& graph, const std::string& matrix) const {
    std::map<std::string, shape> lists = lists_;
    names modes;
    std::vector<float> thresholds;
    // The runtime takes the first node of each tree for its root.
    for (std::size_t at = nodes_.size(); at-- > 0;) {
      const tree_node& each = nodes_[at];
      lists["nodes_treeids"].push_back(each.tree);
      lists["nodes_nodeids"].push_back(each.id);
      lists["nodes_featureids"].push_back(each.test.feature);
      lists["nodes_truenodeids"].push_back(each.if_true);
      lists["nodes_falsenodeids"].push_back(each.if_false);
      lists["nodes_missing_value_tracks_true"].push_back(each.test.missing_is_true ? 1 : 0);
      modes.push_back(each.test.mode);
      thresholds.push_back(each.test.threshold);
    }
    std::vector<attr> attributes{{"n_targets", 2},
                                 {"nodes_modes", texts(modes)},
                                 {"nodes_values", floats(thresholds)},
                                 {"target_weights", floats(weights_)}};
    for (const auto& [name, numbers] : lists) attributes.emplace_back(name.c_str(), ints(numbers));
    return graph.op("ml.TreeEnsembleRegressor", {matrix}, attributes);
  }

  // A tree `if x == 1: first, elif x == 2: second`, whose two splits have leaves that differ only
  // in their second weights. ONNX Runtime merges the two tests of x if the splits look alike.
  void add_chain(std::int64_t x, const split& first, const split& second,
                 std::int64_t leaf_feature = 0) {
    const std::int64_t low = leaf(0, 1);
    const std::int64_t one = branch(first, low, leaf(0, 2));
    const std::int64_t high = leaf(0, 4, leaf_feature);
    const std::int64_t two = branch(second, high, leaf(0, 8));
    branch({x, "BRANCH_EQ", 1}, one, branch({x, "BRANCH_EQ", 2}, two, leaf(1, 0)));
    end_tree();
  }

 private:
  struct tree_node {
    split test;
    std::int64_t tree;
    std::int64_t id;
    std::int64_t if_true;
    std::int64_t if_false;
  };

  std::vector<tree_node> nodes_;
  std::map<std::string, shape> lists_;
  std::vector<float> weights_;
  std::int64_t tree_ = 0;
  std::int64_t next_ = 0;
};

// Moves the nodes into both branches of an If whose condition is constant. Initializers stay.
inline onnx::ModelProto in_constant_branch(onnx::ModelProto model) {
  onnx::GraphProto& outer = *model.mutable_graph();
  graph_builder branch(2, "branch");
  branch.graph.mutable_node()->Swap(outer.mutable_node());
  *branch.graph.mutable_output() = outer.output();
  graph_builder around(2, "around");
  around.op("If", {around.constant(labelfuse::detail::one_item(true))},
            {{"then_branch", branch.graph}, {"else_branch", branch.graph}});
  around.last().clear_output();
  for (onnx::ValueInfoProto& output : *outer.mutable_output()) {
    output.set_name(output.name() + "out");
    around.last().add_output(output.name());
  }
  outer.MergeFrom(around.graph);
  return model;
}

}  // namespace support
