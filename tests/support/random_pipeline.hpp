#pragma once

// Seeded random pipelines as exporters write them: tables and numbers joined into a matrix, steps
// for each column, and then trees, a linear reader or nothing.

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include "support/forest.hpp"
#include "support/graph_builder.hpp"
#include "support/random_readers.hpp"
#include "support/random_values.hpp"

namespace support {

// Azure AutoML's one-hot of an integer column.
inline std::string count_tokens(graph_builder& graph, const std::string& from, const names& words,
                                const char* separator = "_word_") {
  const std::string tokens = graph.op(
      "Tokenizer", {graph.cast(from, data_type::string)},
      {{"mark", 0}, {"mincharnum", 1}, {"pad_value", "#"}, {"separators", texts({separator})}});
  graph.last().set_domain("com.microsoft");
  shape columns(words.size());
  std::iota(columns.begin(), columns.end(), 0);
  return graph.op("TfIdfVectorizer", {graph.op("Flatten", {tokens})},
                  {{"min_gram_length", 1},
                   {"max_gram_length", 1},
                   {"max_skip_count", 0},
                   {"mode", "TF"},
                   {"ngram_counts", ints({0})},
                   {"ngram_indexes", ints(columns)},
                   {"pool_strings", texts(words)}});
}

class random_pipeline : random_values {
  using enum data_type;

 public:
  explicit random_pipeline(unsigned seed)
      : random_values(seed), graph_(one_of<std::int64_t>({1, 2, 3, 4})) {
    graph_.opset = one_of<std::int64_t>({11, 13, 19});
    names parts;
    shape widths;
    for (std::size_t count = is_strict_ ? 30 : 1 + below(5); count > 0; --count) {
      const std::int64_t before = width_;
      parts.push_back(column());
      widths.push_back(width_ - before);
    }
    std::string matrix = has_vectorizer_ ? graph_.op("ml.FeatureVectorizer", parts,
                                                     {{"inputdimensions", ints(widths)}})
                                         : graph_.concat(parts);
    if (has_sum_) matrix = graph_.op("Reshape", {matrix, graph_.list({-1, width_})});
    for (std::size_t count = below(3); count > 0; --count) matrix = step(matrix);
    if (one_in(10)) graph_.output(matrix, float32);
    for (std::size_t count = one_in(4) ? 2 : 1; count > 0; --count)
      graph_.output(read(one_in(4) ? scale(matrix) : matrix), float32);
  }

  [[nodiscard]] onnx::ModelProto model() const {
    onnx::ModelProto made = graph_.model();
    labelfuse::detail::set_opset(*made.mutable_opset_import(), "com.microsoft", 1);
    return is_in_branch_ ? in_constant_branch(made) : made;
  }

  // With no rows, the runtime's FeatureVectorizer ends the process.
  [[nodiscard]] bool may_have_no_rows() const { return !has_vectorizer_; }

  // In one batch of three, some keys are unknown.
  tensors inputs(std::int64_t rows) {
    const bool has_unknown = one_in(3);
    tensors made;
    for (const input& each : inputs_) {
      shape codes(static_cast<std::size_t>(rows));
      for (std::int64_t& code : codes)
        code = has_unknown && one_in(is_strict_ ? 100 : 4) ? one_of<std::int64_t>({-1, each.keys})
                                                           : between(0, each.keys - 1);
      made[each.name] = {{rows, 1}, as_keys(codes, each.type)};
    }
    return made;
  }

 private:
  struct input {
    std::string name;
    data_type type;
    std::int64_t keys;
  };

  static shape up_to(std::int64_t count) {
    shape numbers(static_cast<std::size_t>(count));
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
  }

  static raw_column as_keys(const shape& codes, data_type type) {
    if (type == int64) return ints(codes);
    names words;
    std::vector<float> numbers;
    for (const std::int64_t code : codes) {
      words.push_back(std::to_string(code));
      numbers.push_back(code < 0 ? std::numeric_limits<float>::quiet_NaN()
                                 : static_cast<float>(code) / 4);
    }
    return type == string ? texts(words) : floats(numbers);
  }

  raw_column weights(std::int64_t count) {
    std::vector<float> numbers(static_cast<std::size_t>(count));
    for (float& each : numbers) each = static_cast<float>(between(-99, 99)) / 70;
    return floats(numbers);
  }

  std::string column() {
    const input from =
        inputs_.emplace_back("x" + std::to_string(inputs_.size()),
                             one_of<data_type>({string, string, string, int64, float32}),
                             one_of<std::int64_t>({2, 3, 9, 40, is_strict_ ? 20 : 300}));
    std::string tensor = graph_.input(from.name, from.type);
    const raw_column keys = as_keys(up_to(from.keys), from.type);
    if (from.type == float32 && one_in(3)) return one_in(2) ? sum_of(tensor) : transform(tensor);
    if (from.type == float32 && one_in(2)) {
      whole_numbers_.push_back(width_++);
      return graph_.op("Mul", {tensor, graph_.constant(floats({4}))});
    }
    if (from.type == float32 || (graph_.ml_opset > 1 && one_in(5))) {
      ++width_;
      return from.type == float32 ? tensor : graph_.encoder(tensor, keys, weights(from.keys + 1));
    }
    if (from.type == int64 && one_in(3)) {
      width_ += 3;
      return count_tokens(graph_, tensor, {"1", "0", "02"});
    }
    if (from.type == int64 && one_in(2))
      tensor = graph_.op("ml.Imputer", {tensor},
                         {{"replaced_value_int64", -1}, {"imputed_value_int64s", ints({1})}});
    const bool has_encoder = from.type == string && one_in(4);
    if (has_encoder) tensor = graph_.encoder(tensor, keys, ints(up_to(from.keys + 1)));
    const bool is_text = from.type == string && !has_encoder;
    tensor = graph_.op(
        "ml.OneHotEncoder", {tensor},
        {{is_text ? "cats_strings" : "cats_int64s", is_text ? keys : ints(up_to(from.keys))},
         {"zeros", is_strict_ || one_in(3) ? 0 : 1}});
    std::int64_t kept = from.keys;
    if (one_in(5)) {
      shape rest = up_to(kept--);
      rest.erase(rest.begin());
      tensor = graph_.op("Gather", {tensor, graph_.list(rest)}, {{"axis", -1}});
    }
    width_ += kept;
    return graph_.op("Reshape", {tensor, graph_.list({-1, kept})});
  }

  // With no rows the runtime ignores the axis, and a later Reshape mends the width.
  std::string sum_of(const std::string& number) {
    ++width_;
    has_sum_ = true;
    const std::string wide = graph_.concat({number, number, number});
    return graph_.opset < 13 ? graph_.op("ReduceSum", {wide}, {{"axes", ints({-1})}})
                             : graph_.op("ReduceSum", {wide, graph_.list({-1})});
  }

  // As PCA, PolynomialFeatures, KBinsDiscretizer and their like end.
  std::string transform(const std::string& number) {
    const std::string pair = graph_.concat({number, graph_.op("Neg", {number})});
    const std::size_t kind = below(6);
    width_ += kind < 4 ? 2 : 1;
    if (kind == 0) return graph_.op("MatMul", {pair, graph_.constant(weights(4), {2, 2})});
    if (kind == 1) return graph_.op("Gemm", {pair, graph_.constant(weights(4), {2, 2})});
    if (kind == 2) return graph_.op("Pow", {pair, graph_.constant(floats({2}))});
    if (kind == 3) return graph_.op("ConstantOfShape", {graph_.op("Shape", {pair})});
    if (kind == 4) return graph_.cast(graph_.op("ArgMax", {pair}, {{"axis", 1}}), float32);
    return graph_.opset < 18 ? graph_.op("ReduceProd", {pair}, {{"axes", ints({1})}})
                             : graph_.op("ReduceProd", {pair, graph_.list({1})});
  }

  // Chains of EQ above splits that ask alike, which the runtime may take for equal.
  std::string chains(const std::string& matrix) {
    forest trees;
    for (std::size_t count = 1 + below(3); count > 0; --count) {
      const std::int64_t tested = between(0, width_ - 1);
      const auto ask = [&] {
        return split{tested, one_of<std::string>({"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GT"}),
                     one_of<float>({0.25F, 0.5F})};
      };
      const split first = ask();
      const split second = ask();
      trees.add_chain(one_of(whole_numbers_) % width_, first, second);
    }
    return trees.add_to(graph_, matrix);
  }

  std::string scale(const std::string& matrix) {
    const std::int64_t count = one_in(3) ? 1 : width_;
    return graph_.op("ml.Scaler", {matrix},
                     {{"offset", weights(count)}, {"scale", weights(count)}});
  }

  // Joins or picks on an axis of a tensor of rank 3, so that columns are not positions on that
  // axis.
  std::string interleave(const std::string& matrix) {
    const std::int64_t blocks = width_ % 2 == 0 ? 2 : 1;
    const std::string cube =
        graph_.op("Reshape", {matrix, graph_.list({-1, blocks, width_ / blocks})});
    const bool joins = width_ < 400 && one_in(2);
    const int axis = one_of<int>({1, 2});
    const std::string mixed =
        joins ? graph_.concat({cube, one_in(2) ? cube : graph_.op("Abs", {cube})}, axis)
              : graph_.op("Gather", {cube, graph_.list({0})}, {{"axis", axis}});
    width_ = joins ? 2 * width_ : width_ / (axis == 1 ? blocks : width_ / blocks);
    return graph_.op("Reshape", {mixed, graph_.list({-1, width_})});
  }

  std::string step(const std::string& matrix) {
    const std::size_t kind = below(5);
    if (kind == 4) return interleave(matrix);
    if (kind == 0) return scale(matrix);
    if (kind == 1) return graph_.cast(matrix, float32);
    if (kind == 2)
      return graph_.op(
          "ml.Imputer", {matrix},
          {{"replaced_value_float", one_of<float>({0, std::numeric_limits<float>::quiet_NaN()})},
           {"imputed_value_floats", weights(width_)}});
    shape chosen(1 + below(12));
    for (std::int64_t& each : chosen) each = between(0, width_ - 1);
    width_ = static_cast<std::int64_t>(chosen.size());
    return graph_.op("ml.ArrayFeatureExtractor", {matrix, graph_.list(chosen)});
  }

  std::string read(const std::string& matrix) {
    if (!whole_numbers_.empty() && !one_in(3)) return chains(matrix);
    if (one_in(3)) return random_readers(graph_, *this, matrix, width_).any();
    const std::size_t kind = below(8);
    const std::int64_t outputs = between(1, 3);
    if (kind == 0) return graph_.op("Neg", {matrix});
    if (kind == 1)
      return graph_.op("ml.LinearRegressor", {matrix},
                       {{"targets", outputs},
                        {"coefficients", weights(width_ * outputs)},
                        {"intercepts", weights(outputs)}});
    if (kind == 2) {
      const std::string product = graph_.op(
          "MatMul", {matrix, graph_.constant(weights(width_ * outputs), {width_, outputs})});
      return graph_.op("Add", {product, graph_.constant(weights(outputs), {outputs})});
    }
    if (kind == 3)
      return graph_.op("Gemm",
                       {matrix, graph_.constant(weights(width_ * outputs), {outputs, width_}),
                        graph_.constant(weights(outputs), {outputs})},
                       {{"transB", 1}, {"alpha", 0.5F}});
    const names modes =
        one_in(2) ? names{"BRANCH_LEQ"} : names{"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE",
                                                "BRANCH_GT",  "BRANCH_EQ", "BRANCH_NEQ"};
    std::vector<split> splits(one_of<std::size_t>({1, 5, 60}));
    for (split& each : splits)
      each = {between(0, width_ - 1), one_of(modes), one_of<float>({0, 0.5F, 0.5F, 1, -0.3F, 2}),
              one_in(3)};
    return graph_.stumps(matrix, splits);
  }

  graph_builder graph_;
  bool is_strict_ = one_in(25);  // many columns, whose one-hots all refuse unknown keys
  bool is_in_branch_ = one_in(6);
  bool has_vectorizer_ = one_in(5);
  bool has_sum_ = false;
  shape whole_numbers_;  // the columns that hold 0, 1, 2 ..., before any step moves them
  std::vector<input> inputs_;
  std::int64_t width_ = 0;
};

}  // namespace support
