#pragma once

// Seeded random graphs of every operator that `compile` takes. Each tensor is a matrix with a line
// for each row. Steps that round are read by nothing, so all other outputs must be exact.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "labelfuse/ir/shapes.hpp"
#include "support/random_estimators.hpp"
#include "support/random_sources.hpp"

namespace support {

class random_program : random_values {
  using enum data_type;

 public:
  // Inputs and outputs take the given names, as long as those last.
  explicit random_program(unsigned seed, names port_names = {})
      : random_values(seed), port_names_(std::move(port_names)) {
    for (const data_type type : {string, int64, float32, one_of<data_type>({float64, int32})}) {
      const auto width = one_of<std::int64_t>({1, 1, 2, 5});
      inputs_.push_back({graph_.input(port_name(), type, shape{-1, width}), type, width});
    }
    made_ = inputs_;
    for (std::size_t count = 2 + below(9); count > 0; --count) add(step());
    for (std::size_t count = below(3); count > 0; --count) estimate();
    for (std::size_t at = inputs_.size(); at < made_.size(); ++at) {
      if (!read_.contains(made_[at].name) || one_in(3))
        exact.insert(give(made_[at].name, made_[at].type));
    }
    if (seed % 20 == 19) add_voting_steps(inputs_[2].name);
  }

  [[nodiscard]] onnx::ModelProto model() const { return with_contrib_opset(graph_.model()); }

  // Half of the batches hold odd values and unknown keys.
  tensors inputs(std::int64_t rows) {
    const bool is_odd = one_in(2);
    tensors all;
    for (const matrix& each : inputs_)
      all[each.name] = {{rows, each.width}, draw(each.type, rows * each.width, is_odd)};
    return all;
  }

  std::set<std::string> exact;  // the outputs that must have the runtime's bits

 private:
  struct matrix {
    std::string name;
    data_type type;
    std::int64_t width;
  };

  static constexpr double infinity = std::numeric_limits<double>::infinity();
  static constexpr double nan = std::numeric_limits<double>::quiet_NaN();

  std::string port_name() {
    if (port_names_.empty()) return "port" + std::to_string(ports_++);
    std::string name = std::move(port_names_.back());
    port_names_.pop_back();
    return name;
  }

  std::string give(const std::string& tensor, data_type type) {
    std::string name = graph_.op("Identity", {tensor}, {}, port_name());
    graph_.output(name, type);
    return name;
  }

  static names keys() {
    return {"a", "", "\"*/\\\n?\?/", "caf\xc3\xa9", "a key of more than twenty-four bytes"};
  }

  // Thresholds are halves, so many floats lie at one or beside it.
  template <class T>
  T real(bool is_odd) {
    const T half = static_cast<T>(between(-4, 6)) / 2;
    if (one_in(4)) return std::nextafter(half, one_in(2) ? T{9} : T{-9});
    if (!is_odd || !one_in(3)) return half;
    return static_cast<T>(one_of<double>({nan, infinity, -infinity, -0.0, 1e30, -3e9, 1e-42, 0.1}));
  }

  raw_column draw(data_type type, std::int64_t count, bool is_odd) {
    namespace detail = labelfuse::detail;
    detail::raw_builder all(type);
    for (; count > 0; --count) {
      const bool is_far = is_odd && one_in(4);
      if (type == string) {
        all.push_text(one_of(keys()) + (is_far ? one_of<std::string>({"x", " ", "a"}) : ""));
      } else if (detail::is_float(type)) {
        all.push_word(type == float32 ? detail::to_word(real<float>(is_odd))
                                      : detail::to_word(real<double>(is_odd)));
      } else {
        const auto far = one_of<std::int64_t>({-1, -5, 4, 255, -70000, 16777217, (1LL << 40) + 1});
        all.push_word(*detail::cast_word(int64, is_far ? far : between(0, 3), type));
      }
    }
    return all.finish();
  }

  void add(const matrix& next) {
    if (next.width <= 200) {
      made_.push_back(next);
    } else {
      exact.insert(give(next.name, next.type));
    }
  }

  // The runtime may skip the first of two casts that are neighbours.
  std::string firm_cast(const std::string& from, data_type to) {
    return graph_.op("Identity", {graph_.cast(from, to)});
  }

  // A recent tensor of this type, or one that is cast to it.
  matrix take(data_type type) {
    matrix x = made_[made_.size() - 1 - below(1 + below(made_.size()))];
    while ((x.type == string) != (type == string)) x = one_of(made_);
    read_.insert(x.name);
    // For a float out of range, the runtime's answer depends on the batch.
    if (type == uint32 && labelfuse::detail::is_float(x.type)) x.name = firm_cast(x.name, int64);
    return {x.type == type ? x.name : firm_cast(x.name, type), type, x.width};
  }

  data_type real_type() { return one_in(4) ? float64 : float32; }
  data_type number_type() { return one_in(3) ? one_of<data_type>({int64, int32}) : real_type(); }

  std::string numbers(data_type type, const shape& dims) {
    return graph_.constant(draw(type, labelfuse::detail::product(dims), one_in(5)), dims);
  }

  std::string positions(std::int64_t count, std::int64_t least, std::int64_t width) {
    shape chosen(static_cast<std::size_t>(count));
    for (std::int64_t& each : chosen) each = between(least, width - 1);
    return graph_.list(chosen);
  }

  // What broadcasts to `x`.
  std::string partner(const matrix& x, data_type type) {
    const std::int64_t width = one_in(3) ? 1 : x.width;
    if (type != boolean && one_in(3)) return numbers(type, {width});
    const matrix y = take(type);
    if (y.width == width) return y.name;
    return graph_.op("Gather", {y.name, positions(width, -y.width, y.width)}, {{"axis", 1}});
  }

  matrix apply(const std::string& type, const matrix& x, names rest = {},
               const std::vector<attr>& attributes = {}) {
    rest.insert(rest.begin(), x.name);
    return {graph_.op(type, rest, attributes), x.type, x.width};
  }

  matrix flat(const std::string& tensor, data_type type, std::int64_t width) {
    return {one_in(2) ? graph_.op("Flatten", {tensor})
                      : graph_.op("Reshape", {tensor, graph_.list({one_in(2) ? 0 : -1, width})}),
            type, width};
  }

  // Where the runtime chooses between floats, the sign of a zero depends on shapes. This drops it.
  matrix without_zero_sign(const matrix& x) {
    if (!labelfuse::detail::is_float(x.type)) return x;
    return apply("Add", x, {graph_.constant(*labelfuse::detail::cast_column(floats({0}), x.type))});
  }

  // The operators of the estimators that vote.
  void add_voting_steps(const std::string& scores) {
    const std::string signs = graph_.op("Sign", {scores});
    const std::string zeros = graph_.op("ConstantOfShape", {graph_.op("Shape", {signs})});
    give(graph_.op("LpNormalization", {graph_.op("Add", {signs, zeros})}, {{"p", 1}}), float32);
  }

  matrix step() {
    switch (below(8)) {
      case 0:
        return unary();
      case 1:
        return binary();
      case 2:
        return logic();
      case 3:
        return rearranged();
      case 4:
        return preprocessed();
      case 5:
        return decided();
      default:
        if (one_in(6)) return spelled();
        return one_in(2) ? looked_up() : one_hot();
    }
  }

  matrix unary() {
    const std::size_t kind = below(7);
    if (kind == 0) return apply(one_in(2) ? "Neg" : "Abs", take(number_type()));
    if (kind == 1) return apply(one_of<std::string>({"Floor", "Ceil", "LeakyRelu"}), take(float32));
    if (kind == 2)
      return take(one_of<data_type>({int8, uint8, int16, uint16, uint32, boolean, float64}));
    const matrix x = take(real_type());
    if (kind == 3) {
      const matrix like = take(number_type());
      return {graph_.op("Identity", {graph_.op("CastLike", {x.name, like.name})}), like.type,
              x.width};
    }
    if (kind == 4)
      return without_zero_sign(apply("Clip", x, {numbers(x.type, {}), numbers(x.type, {})}));
    return apply(one_of<std::string>({"Round", "Reciprocal", "Relu", "Sqrt"}), x);
  }

  matrix binary() {
    const std::size_t kind = below(8);
    if (kind == 0) {
      const auto by = static_cast<std::uint32_t>(below(32));
      return apply("BitShift", take(uint32), {graph_.constant(labelfuse::detail::one_item(by))},
                   {{"direction", one_in(2) ? "LEFT" : "RIGHT"}});
    }
    if (kind == 1)
      return apply("Div", take(int64), {graph_.op("Constant", {}, {{"value", ints({-3})}})});
    const matrix x = take(kind == 2 ? float32 : number_type());
    const std::string y = partner(x, x.type);
    if (kind == 2) return apply(one_in(2) ? "Sum" : "Mean", x, {y, partner(x, x.type)});
    if (kind == 3 && labelfuse::detail::is_float(x.type)) return apply("Div", x, {y});
    // In a batch, the runtime's Min, Max and Clip order some int64s wrongly beyond 32 bits.
    if (kind < 6 || x.type == int64)
      return apply(one_of<std::string>({"Add", "Sub", "Mul"}), x, {y});
    return without_zero_sign(apply(one_in(2) ? "Min" : "Max", x, {y}));
  }

  matrix logic() {
    const std::size_t kind = below(7);
    if (kind == 0) return apply("Not", take(boolean));
    if (kind == 1) {
      const matrix x = take(boolean);
      return apply(one_of<std::string>({"And", "Or", "Xor"}), x, {partner(x, boolean)});
    }
    if (kind == 2) {
      const matrix x = take(real_type());
      return {graph_.op("IsNaN", {x.name}), boolean, x.width};
    }
    const matrix x = take(one_in(4) ? string : number_type());
    const std::string y = partner(x, x.type);
    if (kind < 5)
      return without_zero_sign(
          {graph_.op("Where", {partner(x, boolean), x.name, y}), x.type, x.width});
    const names tests{"Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"};
    return {graph_.op(x.type == string ? "Equal" : one_of(tests), {x.name, y}), boolean, x.width};
  }

  matrix rearranged() {
    const matrix x = take(one_of<data_type>({float32, float32, int64, string}));
    const std::int64_t count = between(1, x.width);
    const std::size_t kind = below(6);
    if (kind == 0) {
      const matrix y = take(x.type);
      return {graph_.concat({x.name, y.name}, one_in(2) ? 1 : -1), x.type, x.width + y.width};
    }
    if (kind == 1)
      return {graph_.op("ml.ArrayFeatureExtractor", {x.name, positions(count, 0, x.width)}), x.type,
              count};
    if (kind == 2)
      return {graph_.op("Slice", {x.name, graph_.list({-count}), graph_.list({999}),
                                  graph_.list({1}), graph_.list({2})}),
              x.type, (count + 1) / 2};
    if (kind == 3 && count < x.width) {
      const std::string first =
          graph_.op("Split", {x.name, graph_.list({count, x.width - count})}, {{"axis", 1}});
      graph_.last().add_output(first + "rest");
      add({first + "rest", x.type, x.width - count});
      return {first, x.type, count};
    }
    const std::string cube = graph_.op("Unsqueeze", {x.name, graph_.list({1})});
    if (kind == 4) return {graph_.op("Squeeze", {cube, graph_.list({-2})}), x.type, x.width};
    return flat(graph_.op("Transpose", {graph_.concat({cube, cube})}, {{"perm", ints({0, 2, 1})}}),
                x.type, 2 * x.width);
  }

  matrix preprocessed() {
    const std::size_t kind = below(5);
    const matrix x = take(kind < 2 ? number_type() : float32);
    const std::int64_t count = one_in(3) ? 1 : x.width;
    if (kind == 0)
      return {graph_.op("ml.Scaler", {x.name},
                        {{"offset", draw(float32, count, false)},
                         {"scale", draw(float32, count, false)}}),
              float32, x.width};
    if (kind == 1) {
      const matrix y = take(x.type);
      return {graph_.op("ml.FeatureVectorizer", {x.name, y.name},
                        {{"inputdimensions", ints({x.width, y.width})}}),
              float32, x.width + y.width};
    }
    if (kind == 2) return apply("ml.Binarizer", x, {}, {{"threshold", real<float>(false)}});
    return apply("ml.Imputer", x, {},
                 {{"replaced_value_float", static_cast<float>(one_of<double>({nan, 0, 1}))},
                  {"imputed_value_floats", draw(float32, count, false)}});
  }

  matrix looked_up() {
    const std::size_t kind = below(6);
    matrix x = take(kind < 2 ? int64 : one_of<data_type>({string, string, int64, float32}));
    if (kind < 2 && !one_in(4))
      x = apply("Clip", {graph_.cast(firm_cast(x.name, int32), int64), int64, x.width},
                {graph_.constant(ints({-4})), graph_.constant(ints({3}))});
    if (kind == 0)
      return flat(graph_.op("Gather", {numbers(float32, {4, 3}), x.name}), float32, 3 * x.width);
    if (kind == 1) {
      const std::string pairs =
          graph_.op("Gather", {x.name, positions(2, 0, x.width)}, {{"axis", 1}});
      return {graph_.op("GatherND", {numbers(float32, {4, 5, 2}), pairs}), float32, 2};
    }
    if (kind == 2 && x.type != float32) {
      const std::string hash = graph_.op("MurmurHash3", {x.name}, {{"positive", 1}, {"seed", 3}});
      graph_.last().set_domain("com.microsoft");
      return {hash, uint32, x.width};
    }
    if (kind == 3 && x.type != float32)
      return {graph_.op("ml.CategoryMapper", {x.name},
                        {{"cats_strings", texts(keys())}, {"cats_int64s", ints({3, 0, 1, -5, 2})}}),
              x.type == string ? int64 : string, x.width};
    const auto to = one_of<data_type>({string, int64, float32, float32});
    const std::int64_t count = between(1, 8);
    const raw_column from = draw(x.type, count, true);
    return {graph_.encoder(x.name, from, draw(to, count + 1, one_in(2))), to, x.width};
  }

  // A table's text as numbers, some of which are none, or its numbers as text.
  matrix spelled() {
    if (one_in(4)) {
      const matrix x = take(boolean);
      return {firm_cast(x.name, string), string, x.width};
    }
    const matrix x = take(int64);
    const raw_column from = ints({0, 1, 2, 3, 4});
    if (one_in(3)) {
      const raw_column values = draw(one_in(2) ? float32 : int64, 6, false);
      return {firm_cast(graph_.encoder(x.name, from, values), string), string, x.width};
    }
    const auto to = one_of<data_type>({boolean, int16, uint32, int64, uint64, float32, float64});
    const std::string digits =
        graph_.encoder(x.name, from, texts({"10", "0", " 7", "2.5", "+1e2", "_Unused"}));
    return {firm_cast(firm_cast(digits, to), to == uint64 ? int64 : float32),
            to == uint64 ? int64 : float32, x.width};
  }

  matrix one_hot() {
    if (one_in(6)) {
      const std::string words = graph_.op("Tokenizer", {graph_.pick(take(string).name, 0)},
                                          {{"mark", 0},
                                           {"mincharnum", 1},
                                           {"pad_value", "#"},
                                           {"separators", texts({"_0123456789ABCDEF_"})}});
      graph_.last().set_domain("com.microsoft");
      return flat(graph_.op("TfIdfVectorizer", {graph_.op("Flatten", {words})},
                            {{"min_gram_length", 1},
                             {"max_gram_length", 1},
                             {"max_skip_count", 0},
                             {"mode", "TF"},
                             {"ngram_counts", ints({0})},
                             {"ngram_indexes", ints({1, 0})},
                             {"pool_strings", texts({keys()[0], keys()[3]})}}),
                  float32, 2);
    }
    const matrix x = take(one_of<data_type>({string, string, int64, float32}));
    const attr categories = x.type == string ? attr("cats_strings", texts(keys()))
                                             : attr("cats_int64s", ints({3, 0, 1, 2, -1}));
    return flat(graph_.op("ml.OneHotEncoder", {x.name}, {categories, {"zeros", one_in(4) ? 0 : 1}}),
                float32, 5 * x.width);
  }

  matrix decided() {
    if (one_in(4)) {
      const matrix x = take(one_in(2) ? float32 : int32);
      // Whether the runtime's ReduceMin and ReduceMax pass over NaN depends on its position.
      if (x.type == int32 && one_in(2))
        return {graph_.op(one_in(2) ? "ReduceMin" : "ReduceMax", {x.name, graph_.list({1})}),
                x.type, 1};
      return {graph_.op(one_in(2) ? "ArgMax" : "ArgMin", {x.name},
                        {{"axis", 1}, {"select_last_index", between(0, 1)}}),
              int64, 1};
    }
    const matrix x = features(real_type());
    const auto [scores, label] = random_estimators(graph_, *this, x.name, x.type, x.width).trees();
    if (!label.empty()) add({graph_.op("Unsqueeze", {label, graph_.list({1})}), int64, 1});
    return {scores, graph_.ml_opset == 5 ? x.type : float32, label.empty() ? 2 : 3};
  }

  matrix features(data_type type) {
    const matrix x = take(type);
    const matrix y = take(type);
    return {graph_.concat({x.name, y.name}), type, x.width + y.width};
  }

  // Finite numbers are kept small, so that one tolerance fits all sums.
  void estimate() {
    const matrix x = features(float32);
    std::string small = graph_.op(
        "Clip", {x.name, graph_.constant(floats({-2.5F})), graph_.constant(floats({2.5F}))});
    const bool has_infinities = one_in(2);
    if (has_infinities) {
      const std::string is_odd = graph_.op("IsNaN", {graph_.op("Sub", {x.name, x.name})});
      small = graph_.op("Where", {is_odd, x.name, small});
    }
    give(random_estimators(graph_, *this, small, float32, x.width).rounding(has_infinities),
         float32);
  }

  graph_builder graph_{one_of<std::int64_t>({3, 4, 4, 5})};
  names port_names_;
  std::size_t ports_ = 0;
  std::vector<matrix> inputs_;
  std::vector<matrix> made_;
  std::set<std::string> read_;
};

}  // namespace support
