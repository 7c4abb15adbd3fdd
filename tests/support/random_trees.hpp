#pragma once

// A seeded random tree ensemble, over two numbers, a constant, an encoder and two one-hots.

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "labelfuse/ir/tree_scores.hpp"
#include "support/graph_builder.hpp"
#include "support/runtime.hpp"

namespace support {

template <class T>
class random_trees {
 public:
  static constexpr data_type type = sizeof(T) == 4 ? data_type::float32 : data_type::float64;
  static constexpr std::uint32_t outcomes = 9;
  static constexpr std::uint32_t feature_count = 16;

  explicit random_trees(unsigned seed) : random_(seed), op_(below(3)) {
    scores_ = (op_ == classifier ? 2 : 1) + (below(2) * below(3));
    for (std::uint32_t count = 1 + below(below(4) == 0 ? 25 : 4); count > 0; --count, ++tree_) {
      first_ = lists_["nodes_featureids"].size();
      const bool is_leaf = below(chained_ && tree_ == 0 ? 4 : 40) == 0;
      lists_["tree_roots"].push_back(
          is_leaf ? lone_leaf() : grow(1 + below(below(16) == 0 ? 600 : 40), below(16)).id);
    }
  }

  onnx::ModelProto model() {
    graph_builder graph(op_ == separate ? 5 : 3);
    const std::string x = features(graph);
    std::vector<attr> attributes = op_ == separate ? separate_lists() : joint_lists();
    for (const auto& [name, items] : lists_) attributes.emplace_back(name.c_str(), ints(items));
    if (op_ != classifier) attributes.emplace_back("n_targets", std::int64_t{scores_});
    graph.op(
        std::array{"ml.TreeEnsembleClassifier", "ml.TreeEnsembleRegressor", "ml.TreeEnsemble"}[op_],
        {x}, attributes, op_ == classifier ? "label" : "scores");
    if (op_ == classifier) {
      graph.last().add_output("scores");
      graph.output("label", text_labels_ ? data_type::string : data_type::int64);
    }
    return graph.ending_in("scores", op_ == separate ? type : data_type::float32);
  }

  tensors inputs(std::int64_t rows) {
    std::vector<T> numbers(2 * static_cast<std::size_t>(rows));
    shape codes(numbers.size());
    for (T& each : numbers) each = near(number());
    for (std::int64_t& each : codes) each = below(outcomes);
    return {{"x", {{rows, 2}, labelfuse::detail::column_of(numbers)}},
            {"codes", {{rows, 2}, ints(codes)}}};
  }

 private:
  std::string features(graph_builder& graph) {
    namespace detail = labelfuse::detail;
    const std::string codes = graph.input("codes", data_type::int64, shape{-1, 2});
    const auto encoded = [&](std::size_t count) {
      const raw_column values = detail::make_words(
          data_type::float32, count + 1,
          [&](std::size_t /*at*/) { return static_cast<float>(near(number())); });
      return graph.encoder(graph.pick(codes, 1),
                           detail::count_from(-20 * static_cast<std::int64_t>(count == 1), count),
                           values);
    };
    const std::string hot = graph.op(
        "Flatten",
        {graph.op("ml.OneHotEncoder", {codes}, {{"cats_int64s", detail::count_from(0, 6)}})});
    const std::string rest = graph.concat({encoded(1), encoded(outcomes), hot});
    return graph.concat({graph.input("x", type, shape{-1, 2}), graph.cast(rest, type)});
  }

  std::uint32_t below(std::size_t count) { return static_cast<std::uint32_t>(random_() % count); }

  T number() {
    constexpr std::array odd{0.0,  -0.0, 0.5,  0.1,    -1.0,    -2.5,     30.0,         31.0,  32.0,
                             33.0, 64.0, 65.0, 5000.0, endless, -endless, not_a_number, 0x1p24};
    return static_cast<T>(below(chained_ ? 8 : 2) != 0 ? below(5) : odd[below(odd.size())]);
  }

  T near(T value) {
    const T far = std::numeric_limits<T>::infinity();
    return std::array{value, value, value, std::nextafter(value, far),
                      std::nextafter(value, -far)}[below(5)];
  }

  enum : std::uint8_t { classifier, regressor, separate };
  static constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
  static constexpr double endless = std::numeric_limits<double>::infinity();
  struct child {
    std::int64_t id;
    bool is_leaf;
  };

  std::size_t add_node(std::int64_t feature, std::uint32_t mode, T threshold) {
    const std::size_t at = thresholds_.size();
    thresholds_.push_back(threshold);
    modes_.push_back(static_cast<std::uint8_t>(mode));
    lists_["nodes_featureids"].push_back(feature);
    lists_["nodes_missing_value_tracks_true"].push_back(mode != 7 && tracks_ && below(2) == 0 ? 1
                                                                                              : 0);
    lists_["nodes_treeids"].push_back(tree_);
    lists_["nodes_nodeids"].push_back(static_cast<std::int64_t>(at - first_));
    for (const char* name : {"truenodeids", "falsenodeids", "trueleafs", "falseleafs"})
      lists_[std::string("nodes_") + name].push_back(0);
    return at;
  }

  child leaf() {
    const auto id =
        static_cast<std::int64_t>(op_ == separate ? weights_.size() : add_node(0, 7, 0) - first_);
    // Weights for the first score, for any one, or for all.
    const bool for_all = op_ != separate && spread_ == 2;
    for (std::uint32_t at = 0; at < (for_all ? scores_ : 1); ++at) {
      lists_["ids"].push_back(spread_ == 1 ? below(scores_) : at);
      lists_["treeids"].push_back(tree_);
      lists_["nodeids"].push_back(id);
      weights_.push_back((static_cast<T>(below(kinds_)) - lowest_) / static_cast<T>(3 * kinds_));
    }
    return {id, true};
  }

  // TreeEnsemble writes it as a split whose two sides are the same leaf.
  std::int64_t lone_leaf() {
    if (op_ != separate) return leaf().id;
    const std::size_t at = add_node(0, 0, 0);
    const child only = leaf();
    for (const std::string side : {"nodes_true", "nodes_false"}) {
      lists_[side + "nodeids"][at] = only.id;
      lists_[side + "leafs"][at] = 1;
    }
    return static_cast<std::int64_t>(at);
  }

  child grow(std::uint32_t splits, std::uint32_t feature) {
    if (splits == 0) return leaf();
    if (below(3) == 0) feature = below(feature_count);
    if (chained_) feature %= 2;
    if (feature >= 4) feature = 4 + below(12);
    const std::uint32_t mode = below(2) == 0 ? usual_mode_ : below(op_ == separate ? 7 : 6);
    const std::size_t at =
        add_node(feature, mode, feature >= 4 && below(2) == 0 ? T{0.5} : number());
    for (std::uint32_t left = mode == 6 ? 1 + (below(8) == 0 ? 28 + below(4) : below(3)) : 0;
         left > 0; --left) {
      members_.push_back(static_cast<T>(below(12) == 0
                                            ? std::array{-1, 30, 31, 5000, 1 << 24}[below(5)]
                                            : static_cast<int>(below(5))));
      if (left == 1) members_.push_back(static_cast<T>(not_a_number));
    }
    // The runtime copies the true subtree for each member.
    const std::uint32_t if_true =
        mode == 6 ? 0 : std::array{0U, 0U, splits - 1, below(splits)}[below(4)];
    for (const std::string side : {"nodes_true", "nodes_false"}) {
      const child made = grow(side == "nodes_true" ? if_true : splits - 1 - if_true, feature);
      lists_[side + "nodeids"][at] = made.id;
      lists_[side + "leafs"][at] = made.is_leaf ? 1 : 0;
    }
    return {static_cast<std::int64_t>(op_ == separate ? at : at - first_), false};
  }

  static attr tensor_named(const char* name, const raw_column& items) {
    attr made("value", items);
    made.proto.set_name(name);
    return made;
  }

  std::vector<attr> separate_lists() {
    lists_["leaf_targetids"] = lists_["ids"];
    for (const char* name : {"ids", "treeids", "nodeids", "nodes_treeids", "nodes_nodeids"})
      lists_.erase(name);
    std::vector<attr> made{tensor_named("nodes_modes", labelfuse::detail::column_of(modes_)),
                           tensor_named("nodes_splits", labelfuse::detail::column_of(thresholds_)),
                           tensor_named("leaf_weights", labelfuse::detail::column_of(weights_)),
                           {"aggregate_function", std::int64_t{below(4)}},
                           {"post_transform", std::int64_t{below(2) * below(5)}}};
    if (!members_.empty())
      made.push_back(tensor_named("membership_values", labelfuse::detail::column_of(members_)));
    return made;
  }

  std::vector<attr> joint_lists() {
    const std::string prefix = op_ == classifier ? "class_" : "target_";
    const std::string suffix = sizeof(T) == 8 ? "_as_tensor" : "";
    for (const char* name : {"ids", "treeids", "nodeids"}) lists_[prefix + name] = lists_[name];
    for (const char* name :
         {"ids", "treeids", "nodeids", "tree_roots", "nodes_trueleafs", "nodes_falseleafs"})
      lists_.erase(name);
    names modes;
    for (const std::uint8_t mode : modes_)
      modes.emplace_back(labelfuse::detail::split_mode_names[mode]);
    constexpr std::array transforms{"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"};
    std::vector<attr> made{
        {"nodes_modes", texts(modes)},
        {("nodes_values" + suffix).c_str(), labelfuse::detail::column_of(thresholds_)},
        {(prefix + "weights" + suffix).c_str(), labelfuse::detail::column_of(weights_)},
        {"post_transform", transforms[below(3) == 0 ? 0 : below(5)]}};
    std::vector<T> bases(std::array{0U, op_ == classifier ? 1 : 0U, scores_}[below(3)]);
    for (T& base : bases) base = static_cast<T>(below(9)) / 10 - T{0.25};
    if (!bases.empty())
      made.emplace_back(("base_values" + suffix).c_str(), labelfuse::detail::column_of(bases));
    if (op_ == regressor) {
      made.emplace_back("aggregate_function", std::array{"SUM", "AVERAGE", "MIN", "MAX"}[below(4)]);
    } else if (text_labels_) {
      made.emplace_back("classlabels_strings", texts({"a", "b", "c", "d"}).first(scores_));
    } else {
      made.emplace_back("classlabels_int64s", ints({7, 5, 9, 3}).first(scores_));
    }
    return made;
  }

  std::mt19937 random_;
  std::uint32_t op_;
  bool chained_ = below(4) == 0;  // it has many chains of EQ, which the runtime merges
  std::uint32_t usual_mode_ = chained_ ? 4 : below(2) * 4;
  std::uint32_t spread_ = below(3);
  std::uint32_t kinds_ =
      chained_ || below(2) == 0 ? 3 : 1000;  // few weights make subtrees look alike
  T lowest_ = static_cast<T>(below(2) * (kinds_ >> 1U));
  bool tracks_ = below(2) == 0;
  bool text_labels_ = below(2) == 0;
  std::uint32_t scores_ = 0;
  std::int64_t tree_ = 0;
  std::size_t first_ = 0;
  std::map<std::string, shape> lists_;
  std::vector<std::uint8_t> modes_;
  std::vector<T> thresholds_;
  std::vector<T> weights_;
  std::vector<T> members_;
};

}  // namespace support
