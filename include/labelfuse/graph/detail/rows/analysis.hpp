#pragma once

// Follows one-hots and encoders forward through a graph, as far as it can say what each column is.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "labelfuse/graph/detail/fuse/chain.hpp"
#include "labelfuse/graph/detail/fuse/rule.hpp"
#include "labelfuse/graph/detail/ir/categories.hpp"
#include "labelfuse/graph/detail/rows/matrix.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// The inputs whose columns a rearranging node lays side by side.
inline std::span<value* const> data_inputs(const node& step) {
  const bool joins = is_any_of(step.op, {opcode::concat, opcode::vectorizer});
  return std::span(step.inputs).first(joins ? step.inputs.size() : 1);
}

// The tensor before any Reshapes that keep its rows.
inline value& before_row_moves(value& tensor) {
  value* source = &tensor;
  for (std::size_t hop = 0; hop < most_nodes_looked_past; ++hop) {
    const node* move = local_producer(*source, tensor.home);
    if (move == nullptr || (!move->is(family::move) && move->op != opcode::identity) ||
        move->op == opcode::transpose || row_width(move->in()) != row_width(tensor))
      break;
    source = &move->in();
  }
  return *source;
}

class row_analysis {
 public:
  row_analysis(rule_context& run, scope& home) : run_(&run), home_(&home) {
    for (node* each : home.nodes) {
      if (each->op == opcode::one_hot) {
        add_one_hot(*each);
      } else if (each->op != opcode::opaque && each->op != opcode::constant) {
        follow(*each);
      }
    }
  }

  [[nodiscard]] const row_matrix* matrix_of(const value* tensor) const {
    const auto found = matrices_.find(tensor);
    return found != matrices_.end() ? &found->second : nullptr;
  }

  [[nodiscard]] bool is_one_hot(const row_column& column) const {
    return !column.is_opaque() && sources[column.source].is_one_hot();
  }

  // Calls take(code) for each code that makes a one-hot column hot. A set of one is its code, and
  // the numbers past the codes stand for sums of columns.
  template <class Take>
  void codes_of(const row_column& column, const Take& take) const {
    const std::size_t single = sources[column.source].code_count;
    if (column.set < single) return take(column.set);
    for (const row_t code : sums_[column.set - single]) take(code);
  }

  std::vector<row_source> sources;

 private:
  void add_one_hot(node& one_hot) {
    const attempt<lookup_table> categories = categories_of(one_hot);
    const data_type input = one_hot.in().known.type;
    if (!categories || row_width(one_hot.in()) != 1 ||
        (input != categories->keys().type && (!is_float(input) || categories->keys().is_text())))
      return;
    const auto width = static_cast<row_t>(category_count(one_hot));
    row_source source{.keys = &before_row_moves(one_hot.in()),
                      .casts_keys = is_float(input),
                      .table = *categories,
                      .codes = {},
                      .code_count = width + 1,
                      .one_hot = &one_hot};
    raw_column positions = categories->outcomes();
    // An encoder before it is part of the same table.
    if (const attempt<chain> before = exclusive_chain(*source.keys)) {
      if (const attempt<raw_column> keys =
              cast_column(before->table.outcomes(), categories->keys().type)) {
        positions = *categories->look_up(*keys, semantics::runtime);
        source.keys = &before->head->in();
        source.table = before->table;
        source.casts_keys = false;
        source.encoder = before->head;
      }
    }
    for (const word position : positions.words)
      source.codes.push_back(position < 0 ? width : static_cast<row_t>(position));
    source.refuses = refuses_unknown(one_hot) && std::ranges::count(source.codes, width) > 0;
    std::vector<row_column> columns(width);
    for (row_t at = 0; at < width; ++at)
      columns[at] = {
          .source = static_cast<row_t>(sources.size()), .set = at, .first_value = 2 * at};
    add_source(std::move(source), one_hot.out(), std::move(columns),
               make_words(data_type::float32, std::size_t{2} * width,
                          [](std::size_t at) { return at % 2 == 0 ? 1.0F : 0.0F; }));
  }

  // An encoder of one column is a source once it joins a matrix.
  void add_encoder(value& part) {
    const attempt<chain> found =
        matrix_of(&part) == nullptr && row_width(part) == 1 ? exclusive_chain(part) : refusal{};
    if (!found || found->table.outcomes().is_text()) return;
    row_source source{.keys = &found->head->in(),
                      .table = found->table,
                      .codes = std::vector<row_t>(found->table.size() + 1),
                      .code_count = found->table.size() + 1,
                      .encoder = found->head};
    std::iota(source.codes.begin(), source.codes.end(), row_t{0});
    add_source(std::move(source), part, {{.source = static_cast<row_t>(sources.size())}},
               found->table.outcomes());
  }

  [[nodiscard]] attempt<chain> exclusive_chain(value& end) const {
    attempt<chain> found = chain_ending_in(end, home_, /*past_moves=*/false);
    return found && found->exclusive && row_width(found->head->in()) == 1 ? found : refusal{};
  }

  void add_source(row_source source, const value& tensor, std::vector<row_column> columns,
                  const raw_column& values) {
    budget_ += most_nodes_between * values.size();
    sources.push_back(std::move(source));
    matrices_[&tensor] = {
        .columns = std::make_shared<const std::vector<row_column>>(std::move(columns)),
        .values = values,
        .origins = {}};
  }

  void follow(node& step) {
    const bool joins = is_any_of(step.op, {opcode::concat, opcode::vectorizer});
    if (std::ranges::count(data_inputs(step), nullptr) > 0) return;
    for (std::size_t slot = 0; joins && slot < step.inputs.size(); ++slot)
      add_encoder(*step.inputs[slot]);
    const auto found = std::ranges::find_if(
        step.inputs, [&](const value* input) { return matrix_of(input) != nullptr; });
    if (found == step.inputs.end()) return;
    const row_matrix& first = *matrix_of(*found);
    const std::int64_t width = row_width(step.out());
    if (width == open_dim || first.depth >= most_nodes_between ||
        !spend(static_cast<std::size_t>(width) + (joins ? 0 : first.values.size())))
      return;
    if (joins) {
      join_parts(step);
      return;
    }
    if (matrix_of(&step.in()) != nullptr && (step.is(family::pick) || step.op == opcode::split)) {
      pick_columns(step, first);
      return;
    }
    if (step.op == opcode::reduce_sum) {
      add_up(step, first);
      return;
    }
    if (step.op == opcode::identity || (step.is(family::move) && step.op != opcode::transpose)) {
      if (*found == &step.in() && width == row_width(step.in()))
        rearrange(step, step.out(), count_up(0, width));
      return;
    }
    map_values(step, first);
  }

  bool spend(std::size_t items) {
    if (items > budget_) return false;
    budget_ -= items;
    return true;
  }

  static std::vector<row_t> count_up(std::int64_t begin, std::int64_t end) {
    std::vector<row_t> numbers(static_cast<std::size_t>(end - begin));
    std::iota(numbers.begin(), numbers.end(), static_cast<row_t>(begin));
    return numbers;
  }

  // Whether positions on this axis are the columns.
  static bool is_column_axis(const value& tensor, std::optional<std::size_t> axis) {
    const maybe_dims& shape = tensor.known.shape;
    return axis && shape && *axis > 0 && *axis < shape->size() && row_width(tensor) != open_dim &&
           (*shape)[*axis] == row_width(tensor);
  }

  void join_parts(const node& join) {
    const dims widths = integers_of(join, join.inputs.size(), "inputdimensions").value_or(dims());
    for (std::size_t slot = 0; slot < join.inputs.size(); ++slot) {
      const value& part = *join.inputs[slot];
      const bool fits = join.op == opcode::concat
                            ? is_column_axis(part, concat_axis(join))
                            : widths.size() == join.inputs.size() &&
                                  row_width(part) == widths[slot] &&
                                  part.known.shape.value_or(dims()).size() > 1;
      if (!fits || part.known.type != join.out().known.type) return;
    }
    rearrange(join, join.out(), count_up(0, row_width(join.out())));
  }

  void pick_columns(const node& pick, const row_matrix& from) {
    if (pick.op == opcode::split) {
      const std::size_t rank = pick.in().known.shape.value_or(dims()).size();
      const auto has_width = [](const value* part) {
        return part != nullptr && row_width(*part) != open_dim;
      };
      if (!is_column_axis(pick.in(), to_axis(int_attribute(*pick.proto, "axis", 0), rank)) ||
          !std::ranges::all_of(pick.outputs, has_width))
        return;
      dims ends{0};
      for (const value* part : pick.outputs) ends.push_back(ends.back() + row_width(*part));
      if (std::cmp_not_equal(ends.back(), from.columns->size())) return;
      for (std::size_t at = 0; at < pick.outputs.size(); ++at)
        rearrange(pick, *pick.outputs[at], count_up(ends[at], ends[at + 1]));
      return;
    }
    const std::optional<selection> chosen = selection_of(pick);
    if (!chosen || !is_column_axis(pick.in(), chosen->axis)) return;
    std::vector<row_t> origins;
    for (const interval& run : chosen->runs)
      std::ranges::copy(count_up(run.begin, run.end), std::back_inserter(origins));
    rearrange(pick, pick.out(), std::move(origins));
  }

  void rearrange(const node& step, const value& output, std::vector<row_t> origins) {
    std::vector<std::pair<const row_matrix*, row_t>> parts;  // each with where it ends
    row_matrix made;
    for (const value* input : data_inputs(step)) {
      const row_matrix* part = matrix_of(input);
      parts.emplace_back(
          part, (parts.empty() ? 0 : parts.back().second) + static_cast<row_t>(row_width(*input)));
      if (part != nullptr) made.depth = std::max(made.depth, part->depth + 1);
    }
    std::vector<row_column> columns;
    buffer<word> values;
    for (const row_t origin : origins) {
      const auto& [part, end] =
          *std::ranges::upper_bound(parts, origin, {}, &decltype(parts)::value_type::second);
      row_column& column = columns.emplace_back(
          part != nullptr ? (*part->columns)[part->columns->size() - (end - origin)]
                          : row_column());
      const row_t first = std::exchange(column.first_value, static_cast<row_t>(values.size()));
      for (row_t at = 0; at < value_count(column); ++at)
        values.push_back(part->values.words[first + at]);
    }
    made.columns = std::make_shared<const std::vector<row_column>>(std::move(columns));
    made.values = {output.known.type, std::move(values)};
    made.origins = std::move(origins);
    matrices_[&output] = std::move(made);
  }

  [[nodiscard]] std::size_t value_count(const row_column& column) const {
    if (column.is_opaque()) return 0;
    return is_one_hot(column) ? 2 : sources[column.source].code_count;
  }

  // ML.NET sums over an axis of one element. skl2onnx sums the columns of rare categories.
  void add_up(const node& sum, const row_matrix& from) {
    const dims shape = sum.in().known.shape.value_or(dims());
    const std::optional<std::size_t> axis = summed_axis(sum, shape.size());
    const auto is_plain = [&](const row_column& column) {
      return is_one_hot(column) && from.is_indicator(column);
    };
    if (matrix_of(&sum.in()) != &from || !axis || *axis == 0 ||
        !std::ranges::all_of(*from.columns, is_plain))
      return;
    if (shape[*axis] == 1) {
      rearrange(sum, sum.out(), count_up(0, row_width(sum.in())));
      return;
    }
    row_column total = from.columns->front();
    std::vector<row_t> codes;
    for (const row_column& column : *from.columns) {
      if (column.source != total.source) return;
      codes_of(column, [&](row_t code) { codes.push_back(code); });
    }
    std::ranges::sort(codes);
    if (!is_column_axis(sum.in(), axis) || std::ranges::adjacent_find(codes) != codes.end()) return;
    total.set = static_cast<row_t>(sources[total.source].code_count + sums_.size());
    sums_.push_back(std::move(codes));
    matrices_[&sum.out()] = {.columns = std::make_shared<const std::vector<row_column>>(1, total),
                             .values = from.values.first(2),
                             .origins = {},
                             .depth = from.depth + 1};
  }

  // An element-wise step, by the same function that fuses it into an encoder.
  void map_values(const node& next, const row_matrix& first) {
    const builtin_rule* rule = run_->step_rule(next);
    if (rule == nullptr || next.is(family::lookup) ||
        is_any_of(next.op, {opcode::gather, opcode::gather_nd}) || first.values.size() == 0)
      return;
    std::vector<const raw_column*> tables;
    for (const value* input : next.inputs) {
      const row_matrix* matrix = matrix_of(input);
      if (matrix != nullptr
              ? matrix->columns != first.columns || input->known.shape != next.out().known.shape
              : !constant_size(input))
        return;
      tables.push_back(matrix != nullptr ? &matrix->values : nullptr);
    }
    std::vector<row_t> columns;
    for (row_t at = 0; at < first.columns->size(); ++at)
      columns.insert(columns.end(), value_count((*first.columns)[at]), at);
    step function(run_->graph, next, std::move(tables), growth_limit({}));
    function.columns = columns;
    const attempt<raw_column> values = rule_context::evaluate(*rule, function);
    if (!values || values->is_text()) return;
    std::size_t depth = 0;
    for (const value* input : next.inputs)
      depth = std::max(depth, matrix_of(input) != nullptr ? matrix_of(input)->depth : 0);
    matrices_[&next.out()] = {
        .columns = first.columns, .values = *values, .origins = {}, .depth = depth + 1};
  }

  // Nodes in a row between a table and a reader of its matrix.
  static constexpr std::size_t most_nodes_between = 64;

  rule_context* run_;
  scope* home_;
  std::unordered_map<const value*, row_matrix> matrices_;
  std::vector<std::vector<row_t>> sums_;
  // How many more columns and values may be described, which keeps memory linear in the model.
  std::size_t budget_ = std::size_t{1} << 20U;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
