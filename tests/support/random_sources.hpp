#pragma once

// Seeded random pipelines around one kind of column each: ML.NET's hashed one-hots, embeddings, or
// codes that trees test with chains of EQ.

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "support/forest.hpp"
#include "support/graph_builder.hpp"
#include "support/random_values.hpp"

namespace support {

// "0", "1" ...
inline raw_column numerals(std::int64_t count) {
  names words;
  for (std::int64_t at = 0; at < count; ++at) words.push_back(std::to_string(at));
  return texts(words);
}

// ML.NET's OneHotHashEncoding. The model must import com.microsoft.
inline std::string hashed_one_hot(graph_builder& graph, const std::string& from, unsigned bits) {
  using enum data_type;
  std::string hash = graph.op("MurmurHash3", {from}, {{"positive", 1}, {"seed", 7}});
  graph.last().set_domain("com.microsoft");
  const std::string spare = graph.constant(labelfuse::detail::one_item(std::uint32_t{32 - bits}));
  for (const char* direction : {"LEFT", "RIGHT"})
    hash = graph.op("BitShift", {hash, spare}, {{"direction", direction}});
  const std::string key = graph.op("Add", {graph.cast(hash, int64), graph.constant(ints({1}))});
  return graph.op("ml.OneHotEncoder", {graph.cast(graph.cast(key, uint32), int64)},
                  {{"cats_int64s", labelfuse::detail::count_from(1, std::size_t{1} << bits)}});
}

inline onnx::ModelProto with_contrib_opset(onnx::ModelProto model) {
  labelfuse::detail::set_opset(*model.mutable_opset_import(), "com.microsoft", 1);
  return model;
}

enum class column_kind : std::uint8_t { hash, embedding, code };

class random_sources : random_values {
  using enum data_type;

 public:
  random_sources(unsigned seed, column_kind kind)
      : random_values(seed), graph_(one_of<std::int64_t>({2, 3, 4})), kind_(kind) {
    graph_.opset = one_of<std::int64_t>({12, 19});
    names parts{graph_.input("number", float32)};
    shape widths{1};
    for (std::size_t count = 1 + below(3); count > 0; --count) {
      const std::int64_t before = width_;
      parts.push_back(
          column(graph_.input(inputs_.emplace_back("x" + std::to_string(count)), string)));
      widths.push_back(width_ - before);
    }
    std::string matrix = kind == column_kind::hash ? graph_.op("ml.FeatureVectorizer", parts,
                                                               {{"inputdimensions", ints(widths)}})
                                                   : graph_.concat(parts);
    for (std::size_t count = kind == column_kind::code ? 0 : below(3); count > 0; --count)
      matrix = step(matrix);
    for (std::size_t count = one_in(5) ? 2 : 1; count > 0; --count)
      graph_.output(read(matrix), float32);
  }

  [[nodiscard]] onnx::ModelProto model() const { return with_contrib_opset(graph_.model()); }

  // With no rows, the runtime's FeatureVectorizer ends the process.
  [[nodiscard]] bool may_have_no_rows() const { return kind_ != column_kind::hash; }

  // In one batch of two, some keys are unknown.
  tensors inputs(std::int64_t rows) {
    tensors made{{"number", {{rows, 1}, weights(rows)}}};
    const std::int64_t last = one_in(2) ? keys_ - 1 : keys_ + 3;
    for (const std::string& name : inputs_) {
      names words(static_cast<std::size_t>(rows));
      for (std::string& each : words) each = std::to_string(between(0, last));
      made[name] = {{rows, 1}, texts(words)};
    }
    return made;
  }

 private:
  float weight() { return static_cast<float>(between(-999, 999)) / 1000; }

  raw_column weights(std::int64_t count) {
    std::vector<float> numbers(static_cast<std::size_t>(count));
    for (float& each : numbers) each = weight();
    return floats(numbers);
  }

  std::string column(const std::string& input) {
    if (kind_ == column_kind::embedding) return embedding(input);
    if (kind_ == column_kind::code) return code(input);
    const auto bits = one_of<unsigned>({2, 6, 9});
    width_ += std::int64_t{1} << bits;
    return hashed_one_hot(graph_, input, bits);
  }

  // Keys may share a vector, count from the end, or be out of range.
  std::string embedding(const std::string& input) {
    const auto vectors = one_of<std::int64_t>({2, 12});
    const auto length = one_of<std::int64_t>({1, 8, 100});
    shape indices(static_cast<std::size_t>(keys_) + 1);
    for (std::int64_t& each : indices) each = between(-vectors, vectors - 1);
    if (one_in(4)) indices.back() = vectors;
    std::string found = graph_.encoder(input, numerals(keys_), ints(indices));
    if (one_in(4)) found = graph_.op("Reshape", {found, graph_.list({-1})});
    if (one_in(5)) graph_.output(found, int64);
    if (one_in(4)) found = graph_.cast(found, int32);
    width_ += length;
    const std::string table = graph_.constant(weights(vectors * length), {vectors, length});
    return graph_.op("Flatten", {graph_.op("Gather", {table, found})});
  }

  std::string code(const std::string& input) {
    ++width_;
    std::vector<float> codes;
    codes.reserve(static_cast<std::size_t>(keys_) + 1);
    for (std::int64_t at = 0; at < keys_; ++at) codes.push_back(static_cast<float>(at));
    codes.push_back(one_of<float>({-1, -0.0F, 2.5F, std::numeric_limits<float>::quiet_NaN()}));
    return graph_.encoder(input, numerals(keys_), floats(codes));
  }

  std::string step(const std::string& matrix) {
    if (one_in(3))
      return graph_.op("ml.Scaler", {matrix},
                       {{"offset", weights(width_)}, {"scale", weights(width_)}});
    return graph_.op(one_in(2) ? "Mul" : "Add",
                     {matrix, graph_.constant(weights(width_), {width_})});
  }

  std::string read(const std::string& matrix) {
    if (kind_ == column_kind::code) {
      forest trees;
      for (int count = 0; count < 12; ++count) {
        subtree(trees, 2 + below(2));
        trees.end_tree();
      }
      return trees.add_to(graph_, matrix);
    }
    if (one_in(3)) {
      std::vector<split> splits(one_of<std::size_t>({3, 40}));
      for (split& each : splits) each = {between(0, width_ - 1), "BRANCH_LEQ", weight()};
      return graph_.stumps(matrix, splits);
    }
    const auto outputs = one_of<std::int64_t>({1, 4});
    const std::string layer = graph_.constant(weights(width_ * outputs), {outputs, width_});
    return graph_.op("Relu", {graph_.op("Gemm", {matrix, layer}, {{"transB", 1}})});
  }

  std::int64_t subtree(forest& trees, std::size_t depth) {
    if (depth == 0) {
      const float first = has_like_leaves_ ? 0 : weight();
      return trees.leaf(first, weight());
    }
    const std::int64_t yes = subtree(trees, depth - 1);
    std::int64_t no = subtree(trees, depth - 1);
    const std::int64_t feature = between(0, width_ - 1);
    if (feature == 0) return trees.branch({0, mode_, weight()}, yes, no);
    if (one_in(100)) return trees.branch({feature, "BRANCH_GT", 1}, yes, no);
    const bool takes_missing = one_in(3);
    for (std::size_t count = 1 + below(20); count > 0; --count) {
      no = trees.branch({feature, "BRANCH_EQ", static_cast<float>(between(0, keys_)),
                         has_stray_missing_ ? one_in(2) : takes_missing},
                        yes, no);
    }
    return no;
  }

  graph_builder graph_;
  column_kind kind_;
  std::int64_t keys_ = one_of<std::int64_t>({5, 70, 70});  // of each table
  std::string mode_ = one_of<std::string>({"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT"});
  // The runtime merges chains wrongly on either of these.
  bool has_like_leaves_ = one_in(6);
  bool has_stray_missing_ = one_in(6);
  names inputs_;
  std::int64_t width_ = 1;
};

}  // namespace support
