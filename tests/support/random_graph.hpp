#pragma once

// Seeded random graphs over every operator that a rule knows, with the things that must be
// declined: broadcasting, wide columns, unknown ranks, wrong value_info, shared and captured
// values.

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include "labelfuse/ir/cast.hpp"
#include "support/graph_builder.hpp"
#include "support/random_values.hpp"

namespace support {

class random_graph : random_values {
  using enum data_type;

 public:
  explicit random_graph(unsigned seed)
      : random_values(seed), graph_(one_of<std::int64_t>({1, 2, 2, 2, 4, 4})) {
    // Under an old opset many operators do not load, so those graphs are few, and short.
    graph_.opset =
        one_in(8) ? one_of<std::int64_t>({0, 1, 5, 6, 8, 10}) : one_of<std::int64_t>({12, 16, 19});
    has_tables_ = !one_in(10);
    for (std::size_t at = below(2); at < 2; ++at) {
      const entry input{"x" + std::to_string(at),
                        one_of<data_type>({string, string, int64, float32, int32}),
                        one_of<shape>({{-1, 1}, {-1, 1}, {-1, 1}, {-1, 2}, {-1}, {-1, 1, 2}})};
      graph_.input(input.name, input.type, one_in(8) ? std::optional<shape>() : input.dims);
      inputs_.push_back(input);
      pool_.push_back(input);
    }
    for (std::size_t steps = graph_.opset < 10 ? 2 + below(3) : 3 + below(10); steps > 0; --steps)
      grow();
    for (std::size_t at = inputs_.size(); at < pool_.size(); ++at) {
      const entry& each = pool_[at];
      if (!is_read(each.name) || one_in(15)) {
        graph_.output(each.name, each.type);
      } else if (one_in(8)) {
        graph_.value_info(each.name, each.type,
                          one_of<shape>({each.dims, each.dims, {-1, 1}, {-1, 3}, {-1}}));
      }
    }
  }

  [[nodiscard]] bool has_tables() const { return has_tables_; }

  [[nodiscard]] onnx::ModelProto model() const {
    onnx::ModelProto whole = graph_.model();
    whole.MergeFrom(functions_);
    if (graph_.opset == 0) whole.mutable_opset_import()->DeleteSubrange(0, 1);
    return whole;
  }

  tensors inputs(std::int64_t rows) {
    tensors made;
    for (entry input : inputs_) {
      input.dims[0] = rows;
      made[input.name] = {input.dims,
                          items(input.type, static_cast<std::size_t>(rows * width(input)))};
    }
    return made;
  }

 private:
  struct entry {
    std::string name;
    data_type type;
    shape dims;  // -1 stands for the rows
  };

  static std::int64_t width(const entry& tensor) {
    return tensor.dims.size() > 1 ? tensor.dims.back() : 1;
  }
  static bool is_matrix(const entry& tensor) {
    return tensor.dims.size() == 2 && tensor.dims[0] == -1 && tensor.dims[1] > 0;
  }
  static bool is_number(data_type type) {
    return type == int64 || type == int32 || type == float32 || type == float64;
  }

  [[nodiscard]] bool is_read(const std::string& name) const {
    return std::ranges::any_of(graph_.graph.node(), [&](const auto& node) {
      return std::ranges::count(node.input(), name) > 0;
    });
  }

  entry add(const std::string& name, data_type type, const shape& dims) {
    return pool_.emplace_back(name, type, dims);
  }
  entry same(const entry& like, const std::string& name) { return add(name, like.type, like.dims); }

  void grow() {
    const entry from = one_in(5) ? one_of(pool_) : pool_.back();
    using maker = void (random_graph::*)(const entry&);
    const auto make = one_of<maker>(
        {&random_graph::look_up,   &random_graph::look_up,    &random_graph::look_up,
         &random_graph::cast,      &random_graph::cast,       &random_graph::move,
         &random_graph::binary,    &random_graph::binary,     &random_graph::where,
         &random_graph::impute,    &random_graph::preprocess, &random_graph::gather,
         &random_graph::concat,    &random_graph::concat,     &random_graph::pick,
         &random_graph::one_hot,   &random_graph::branch,     &random_graph::encode_columns,
         &random_graph::cast_like, &random_graph::in_float16, &random_graph::multiply,
         &random_graph::expand,    &random_graph::bound,      &random_graph::bound,
         &random_graph::mask,      &random_graph::in_blocks});
    (this->*(pool_.size() == inputs_.size() && one_in(2) ? &random_graph::look_up : make))(from);
  }

  void look_up(const entry& from) {
    const data_type type = value_type_for(from.type, graph_.ml_opset);
    if (type != unknown && has_tables_)
      add(encoder(graph_, from.name, from.type, type), type, from.dims);
  }

  data_type cast_type() {
    return one_of<data_type>({string, int64, int64, int64, float32, float32, float64, boolean,
                              int32, uint32, uint16, int8, uint64});
  }

  void cast(const entry& from) {
    const data_type to = cast_type();
    add(graph_.cast(from.name, to), to, from.dims);
  }

  void cast_like(const entry& from) {
    const data_type to = cast_type();
    if (graph_.opset >= 15)
      add(graph_.op("CastLike", {from.name, graph_.constant(items(to, 1))}), to, from.dims);
  }

  // The runtime rounds float16 or not by what surrounds each node.
  void in_float16(const entry& from) {
    if (from.type != float32 || !is_matrix(from)) return;
    std::string half = graph_.op("Cast", {from.name}, {{"to", onnx::TensorProto::FLOAT16}});
    for (std::size_t steps = 1 + below(3); steps > 0; --steps) {
      const std::size_t kind = below(3);
      if (kind == 0) half = graph_.op("Mul", {half, half});
      if (kind == 1) half = graph_.op("Reshape", {half, graph_.list({-1, width(from)})});
      if (kind == 2)
        half = graph_.op("Slice", {graph_.concat({graph_.concat({half, half}), half}),
                                   graph_.list({0}), graph_.list({width(from)}), graph_.list({1})});
    }
    same(from, graph_.cast(half, float32));
  }

  // What the runtime merges with a Mul or a MatMul, with something between them.
  void multiply(const entry& from) {
    if (from.type != float32 || !is_matrix(from)) return;
    const entry scaled =
        same(from, one_in(2) ? graph_.op("Div", {graph_.constant(floats({1})), from.name})
                             : graph_.op("Mul", {from.name, graph_.constant(floats({0.3F}))}));
    one_in(2) ? move(scaled) : concat(scaled);
    const entry between = pool_.back();
    if (!is_matrix(between) || between.type != float32) return;
    if (one_in(2)) {
      const entry other = partner(between, float32);
      add(graph_.op("Mul", {between.name, other.name}), float32, other.dims);
      return;
    }
    const raw_column weights = items(float32, static_cast<std::size_t>(width(between)));
    add(graph_.op("MatMul", {between.name, graph_.constant(weights, {width(between), 1})}), float32,
        {-1, 1});
  }

  void expand(const entry& from) { same(from, graph_.op("Expand", {from.name, graph_.list({1})})); }

  std::string with_axes(const char* op, const entry& from, std::int64_t axis) {
    return graph_.opset < 13 ? graph_.op(op, {from.name}, {{"axes", ints({axis})}})
                             : graph_.op(op, {from.name, graph_.list({axis})});
  }

  void move(const entry& from) {
    const std::size_t kind = is_matrix(from) ? below(8) : 6 + below(2);
    if (kind == 0)
      add(graph_.op("Reshape", {from.name, graph_.list({-1, width(from)})}), from.type, from.dims);
    if (kind == 1)
      add(graph_.op("Reshape", {from.name, graph_.list({0, 1, -1})}), from.type,
          {-1, 1, width(from)});
    if (kind == 2) same(from, graph_.op("Flatten", {from.name}));
    if (kind == 3) add(graph_.op("Transpose", {from.name}), from.type, {from.dims[1], -1});
    if (kind == 4) same(from, graph_.op("Transpose", {from.name}, {{"perm", ints({0, 1})}}));
    if (kind == 5 && width(from) == 1) add(with_axes("Squeeze", from, 1), from.type, {-1});
    if (kind == 6) same(from, graph_.op("Identity", {from.name}));
    if (kind == 7 && from.dims.size() == 1)
      add(with_axes("Unsqueeze", from, 1), from.type, {-1, 1});
  }

  // A constant, which may broadcast, or another tensor of this type and shape.
  entry partner(const entry& from, data_type type) {
    for (std::size_t tries = 0; tries < 3; ++tries) {
      entry other = one_of(pool_);
      if (other.type == type && other.dims == from.dims && one_in(2)) return other;
      if (has_tables_ && other.dims == from.dims &&
          labelfuse::has_kernel(other.type, type, graph_.ml_opset) && one_in(3)) {
        return add(encoder(graph_, other.name, other.type, type), type, from.dims);
      }
    }
    auto dims = one_of<shape>({{}, {}, {1}});
    shape result = from.dims;
    if (is_matrix(from) && one_in(2)) {
      dims =
          one_of<shape>({{width(from)}, {1, width(from)}, {width(from) == 1 ? 2 : 1}, {1, 1, 1}});
      result[1] = std::max(result[1], dims.back());
      if (dims.size() == 3) result.insert(result.begin(), 1);
    }
    return {graph_.constant(items(type, dims.empty() ? 1 : static_cast<std::size_t>(dims.back())),
                            dims),
            type, result};
  }

  void binary(const entry& from) {
    if (!is_number(from.type) && from.type != boolean) return;
    if (from.type == boolean && one_in(3)) {
      same(from, graph_.op("Not", {from.name}));
      return;
    }
    const bool predicate = from.type == boolean || one_in(3);
    auto op =
        predicate
            ? one_of<std::string>({"Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"})
            : one_of<std::string>({"Add", "Sub", "Mul", "Div"});
    if (from.type == boolean) op = one_of<std::string>({"And", "Or", "Xor"});
    // An integer division by zero would end the process.
    if (op == "Div" && !labelfuse::detail::is_float(from.type)) {
      same(from,
           graph_.op(op, {from.name, graph_.constant(*labelfuse::detail::cast_column(
                                         ints({one_of<std::int64_t>({2, -3})}), from.type))}));
      return;
    }
    const entry other = partner(from, from.type);
    add(graph_.op(op, one_in(2) ? names{from.name, other.name} : names{other.name, from.name}),
        predicate ? boolean : from.type, other.dims);
  }

  void bound(const entry& from) {
    if (!is_number(from.type)) return;
    const auto op = one_of<std::string>({"Neg", "Abs", "Min", "Max", "Clip"});
    const auto limit = [&] { return one_in(3) ? "" : graph_.constant(items(from.type, 1)); };
    if (op == "Neg" || op == "Abs") {
      same(from, graph_.op(op, {from.name}));
    } else if (op == "Clip") {
      same(from, graph_.opset < 11 ? graph_.op(op, {from.name}, {{one_in(2) ? "min" : "max", 0.5F}})
                                   : graph_.op(op, {from.name, limit(), limit()}));
    } else {
      const entry other = partner(from, from.type);
      names operands{other.name};
      if (one_in(3)) operands.push_back(graph_.constant(items(from.type, 1)));
      operands.insert(one_in(2) ? operands.begin() : operands.end(), from.name);
      add(graph_.op(op, operands), from.type, other.dims);
    }
  }

  // A lookup with a mask token.
  void mask(const entry& from) {
    const data_type type = value_type_for(from.type, graph_.ml_opset);
    if (type == unknown || !has_tables_ || (from.type == string && graph_.opset < 19)) return;
    const auto is_token = [&] {
      return graph_.op("Equal", {from.name, graph_.constant(items(from.type, 1))});
    };
    std::string test = is_token();
    if (one_in(3)) test = graph_.op("Or", {test, is_token()});
    if (one_in(3)) test = graph_.op("Not", {test});
    add(test, boolean, from.dims);
    const std::string codes = encoder(graph_, from.name, from.type, type);
    const std::string fill = graph_.constant(items(type, 1));
    add(is_number(type) && one_in(3)
            ? graph_.op("Mul", {codes, graph_.cast(test, type)})
            : graph_.op("Where", one_in(2) ? names{test, fill, codes} : names{test, codes, fill}),
        type, from.dims);
  }

  void where(const entry& from) {
    if (!is_number(from.type)) return;
    const std::string test =
        same({"", boolean, from.dims},
             graph_.op("Greater", {from.name, graph_.constant(items(from.type, 1))}))
            .name;
    const entry other = partner(from, from.type);
    add(graph_.op("Where",
                  {test, one_in(2) ? from.name : graph_.constant(items(from.type, 1)), other.name}),
        from.type, other.dims);
  }

  void impute(const entry& from) {
    if (!has_tables_ || !labelfuse::has_kernel(from.type, int64, graph_.ml_opset)) return;
    const std::string flag = one_in(4)
                                 ? encoder(graph_, from.name, from.type, int64)
                                 : graph_.encoder(from.name, items(from.type, 1), ints({1, 0}));
    const std::string fill = one_in(2) && labelfuse::has_kernel(int64, from.type, graph_.ml_opset)
                                 ? encoder(graph_, graph_.list({0}), int64, from.type)
                                 : graph_.constant(items(from.type, 1));
    const std::string test = graph_.cast(flag, boolean);
    const entry filled = same(from, graph_.op("Where", one_in(5) ? names{test, from.name, fill}
                                                                 : names{test, fill, from.name}));
    one_in(2) ? look_up(filled) : one_hot(filled);
  }

  void preprocess(const entry& from) {
    if (!is_number(from.type) || !is_matrix(from)) return;
    const auto count = static_cast<std::size_t>(one_in(3) ? 1 : width(from));
    if (from.type == float32 && one_in(3)) {
      same(from, graph_.op("ml.Binarizer", {from.name}, {{"threshold", 0.5F}}));
    } else if (from.type == float32 && one_in(2)) {
      same(from, graph_.op("ml.Imputer", {from.name},
                           {{"imputed_value_floats", items(float32, count)},
                            {"replaced_value_float",
                             one_of<float>({0, 1, std::numeric_limits<float>::quiet_NaN()})}}));
    } else if (from.type == int64 && one_in(2)) {
      same(from,
           graph_.op("ml.Imputer", {from.name},
                     {{"imputed_value_int64s", items(int64, count)}, {"replaced_value_int64", 1}}));
    } else {
      add(graph_.op("ml.Scaler", {from.name},
                    {{"offset", items(float32, count)}, {"scale", items(float32, count)}}),
          float32, from.dims);
    }
  }

  void gather(const entry& from) {
    if (from.type != int64) return;
    const auto type = one_of<data_type>({string, int64, float32, float64, boolean});
    const raw_column data = items(type, 4);
    const std::size_t kind = is_matrix(from) && width(from) == 1 ? below(3) : 0;
    add(graph_.op(kind == 0 ? "Gather" : "GatherND",
                  {graph_.constant(data, kind == 2 ? shape{4, 1} : shape{4}), from.name}),
        type, kind == 1 ? shape{-1} : from.dims);
  }

  void concat(const entry& from) {
    if (!is_matrix(from)) return;
    names parts{from.name};
    shape dims = from.dims;
    for (std::size_t tries = 0; tries < 3; ++tries) {
      entry other = one_of(one_in(2) ? inputs_ : pool_);
      if (!is_matrix(other)) continue;
      if (has_tables_ && labelfuse::has_kernel(other.type, from.type, graph_.ml_opset) &&
          !one_in(4)) {
        other = add(encoder(graph_, other.name, other.type, from.type), from.type, other.dims);
      }
      if (other.type != from.type) continue;
      parts.insert(one_in(2) ? parts.begin() : parts.end(), other.name);
      dims[1] += width(other);
    }
    const entry joined = add(graph_.concat(parts, one_in(2) ? 1 : -1), from.type, dims);
    if (one_in(3)) pick(joined);
  }

  void pick(const entry& from) {
    if (!is_matrix(from)) return;
    const std::int64_t first = between(0, width(from) - 1);
    const std::int64_t end = between(first + 1, width(from));
    const shape columns = one_in(3) ? shape{first, between(0, width(from) - 1)} : shape{first};
    const shape picked{-1, static_cast<std::int64_t>(columns.size())};
    const std::size_t kind = below(5);
    if (kind == 0 && (is_number(from.type) || from.type == string)) {
      add(graph_.op("ml.ArrayFeatureExtractor", {from.name, graph_.list(columns)}), from.type,
          picked);
    } else if (kind == 1) {
      add(graph_.op("Gather", {from.name, graph_.constant(ints({first - width(from)}))},
                    {{"axis", 1}}),
          from.type, {-1});
    } else if (kind == 2) {
      add(graph_.op("Slice",
                    {from.name, graph_.list({first}), graph_.list({end}), graph_.list({-1})}),
          from.type, {-1, end - first});
    } else {
      add(graph_.op("Gather", {from.name, graph_.list(columns)}, {{"axis", 1}}), from.type, picked);
    }
  }

  // Strings along an axis that is not the last, of which the runtime's Gather copies only the first
  // of each block; or before an operator that no rule knows.
  void in_blocks(const entry& from) {
    if (!has_tables_ || !is_matrix(from) || graph_.ml_opset == 1 ||
        !labelfuse::has_kernel(from.type, string, graph_.ml_opset))
      return;
    const std::string words = encoder(graph_, from.name, from.type, string);
    const shape dims{-1, 1, width(from)};
    const std::string block = graph_.op("Reshape", {words, graph_.list(dims)});
    const std::string other = encoder(graph_, block, string, string);
    const std::size_t kind = below(3);
    if (kind == 0) {
      add(graph_.op("Tile", {other, graph_.list({1, 1, 1})}), string, dims);
      return;
    }
    const std::string stack = graph_.concat({graph_.concat({block, other}), block});
    const std::int64_t at = between(0, 2);
    add(kind == 1 ? graph_.op("Gather", {stack, graph_.list({at})}, {{"axis", 1}})
                  : graph_.op("Slice",
                              {stack, graph_.list({at}), graph_.list({at + 1}), graph_.list({1})}),
        string, dims);
  }

  void one_hot(const entry& from) {
    if (!has_tables_ || (from.type != string && from.type != int64)) return;
    shape dims = from.dims;
    dims.push_back(3);
    add(graph_.op("ml.OneHotEncoder", {from.name},
                  {{from.type == string ? "cats_strings" : "cats_int64s", items(from.type, 3)},
                   {"zeros", one_in(10) ? 0 : 1}}),
        float32, dims);
  }

  void encode_columns(const entry& from) {
    if (!has_tables_ || !is_matrix(from) || from.type != string) return;
    for (std::int64_t column = 0; column < width(from); ++column) {
      const std::string codes = graph_.encoder(graph_.pick(from.name, column), items(string, 3),
                                               ints({0, 1, between(1, 3), between(-4, 0)}));
      one_hot({codes, int64, {-1, 1}});
    }
  }

  // Encoders and Casts, in a branch or in a function.
  void branch(const entry& from) {
    const std::string name = "inner" + std::to_string(pool_.size()) + "_";
    const bool called =
        one_in(2) && graph_.opset >= 10;  // the runtime crashes on an invalid function
    graph_builder body(graph_.ml_opset, name);
    body.opset = graph_.opset;
    entry current{body.op("Identity", {called ? "in" : from.name}), from.type, from.dims};
    for (std::size_t steps = below(3); steps > 0; --steps) {
      const data_type type = value_type_for(current.type, graph_.ml_opset);
      if (has_tables_ && type != unknown && !one_in(3)) {
        current = {encoder(body, current.name, current.type, type), type, from.dims};
      } else {
        const data_type to = cast_type();
        current = {body.cast(current.name, to), to, from.dims};
      }
    }
    if (called) {
      add_function(functions_, name, body, current.name);
      same(current, graph_.call(name, from.name));
      return;
    }
    body.output(current.name, current.type);
    same(current, graph_.op("If", {graph_.constant(items(boolean, 1))},
                            {{"then_branch", body.graph}, {"else_branch", body.graph}}));
  }

  bool has_tables_ = true;
  onnx::ModelProto functions_;
  graph_builder graph_;
  std::vector<entry> inputs_;
  std::vector<entry> pool_;
};

}  // namespace support
