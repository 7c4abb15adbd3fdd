#pragma once

// Finds the sources in a graph, and follows their columns forward for as long as it can say what
// each column is. It only reads the graph.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "labelfuse/analysis/matrix.hpp"
#include "labelfuse/analysis/steps.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline std::vector<std::uint32_t> numbers_below(std::size_t count) {
  std::vector<std::uint32_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0U);
  return numbers;
}

inline bool joins_columns(const node& step) {
  return is_any_of(step.op, {opcode::concat, opcode::vectorizer});
}

class row_analysis {
 public:
  row_analysis(const step_rules& rules, std::span<const source_finder> finders)
      : rules_(&rules), finders_(finders) {}
  row_analysis(const step_rules& rules, const scope& home, std::span<const source_finder> finders)
      : row_analysis(rules, finders) {
    for (node* each : home.nodes) add(*each);
  }

  // Takes a graph's next node, and returns whether it is a source.
  bool add(node& next) {
    if (next.op == opcode::opaque) return false;
    const auto finds = [&](source_finder find) { return add_source(next, find(next)); };
    if (std::ranges::any_of(finders_, finds)) return true;
    follow(next);
    return false;
  }

  // Null if no column of the tensor is known to come from a source.
  [[nodiscard]] const row_matrix* matrix_of(const value* tensor) const {
    const auto found = matrices_.find(tensor);
    return found != matrices_.end() ? &found->second : nullptr;
  }
  // Precondition: the node's first input has a matrix.
  [[nodiscard]] const row_matrix& read_by(const node& user) const {
    return matrices_.at(&user.in());
  }
  [[nodiscard]] const row_source& source(source_t id) const { return *sources_[id]; }

  [[nodiscard]] bool is_one_hot(const matrix_column& column) const {
    return !column.is_opaque() && source(column.source).is_one_hot;
  }
  [[nodiscard]] bool is_wide(const matrix_column& column) const {
    return !column.is_opaque() && source(column.source).is_wide();
  }
  [[nodiscard]] bool has_one_hot_columns(const value* tensor) const {
    const auto is_hot = [&](const matrix_column& each) { return is_one_hot(each); };
    return matrix_of(tensor) != nullptr && std::ranges::any_of(*matrix_of(tensor)->columns, is_hot);
  }
  [[nodiscard]] bool reads_wide_columns(const node& user) const {
    return std::ranges::any_of(*read_by(user).columns,
                               [&](const matrix_column& each) { return is_wide(each); });
  }

  // A `hot_set` below the source's number of outcomes is that one outcome. The numbers from there
  // on stand for the sets of outcomes that sums of columns have.
  template <class Take>
  void for_each_hot_outcome(const matrix_column& column, const Take& take) const {
    const std::size_t singles = source(column.source).outcome_count;
    if (column.hot_set < singles) return take(column.hot_set);
    for (const outcome_t outcome : sums_[column.hot_set - singles]) take(outcome);
  }

  // The nodes that could not be sources, by reason.
  std::map<std::string, std::vector<const node*>> declined;

 private:
  bool add_source(const node& producer, found_source found) {
    if (found.declined()) declined[found.why().text()].push_back(&producer);
    if (!found) return false;
    found->maker = &producer;
    const auto added = std::make_shared<const row_source>(std::move(*found));
    auto columns = std::make_shared<std::vector<matrix_column>>();
    const std::size_t stride = added->values_per_column();
    for (std::size_t key = 0; key < added->key_columns; ++key) {
      for (column_t at = 0; at < added->values.size() / stride / added->key_columns; ++at) {
        columns->push_back({.source = static_cast<source_t>(sources_.size()),
                            .hot_set = at,
                            .first_value = static_cast<std::uint32_t>(columns->size() * stride)});
      }
      sources_.push_back(added);
    }
    budget_ += most_steps_traced * added->values.size();
    matrices_[&producer.out()] = {.columns = std::move(columns), .values = added->values};
    return true;
  }

  void follow(const node& step) {
    const auto found = std::ranges::find_if(
        step.inputs, [&](const value* input) { return matrix_of(input) != nullptr; });
    if (found == step.inputs.end()) return;
    const row_matrix& first = *matrix_of(*found);
    const bool is_data = *found == &step.in();
    const std::int64_t width = row_width(step.out());
    const std::size_t items =
        static_cast<std::size_t>(width) + (joins_columns(step) ? 0 : first.values.size());
    if (width == open_dim || first.depth >= most_steps_traced || items > budget_) return;
    budget_ -= items;
    if (joins_columns(step) || step.op == opcode::split || step.is(family::pick)) {
      for (const value* output : step.outputs) {
        if (const auto from = output != nullptr ? layout::of(*output) : std::nullopt)
          rearrange(*output, [&](std::int64_t column) { return from->of_column(column); });
      }
    } else if (is_data && step.op == opcode::reduce_sum) {
      add_up(step, first);
    } else if (is_data && keeps_columns(step)) {
      pass_on(step);
    } else {
      map_values(step, first);
    }
  }

  void pass_on(const node& step) {
    rearrange(step.out(), [&](std::int64_t column) { return origin{&step.in(), 0, column}; });
  }

  // Describes a tensor whose columns are copies of those at origin_of(column).
  template <class OriginOf>
  void rearrange(const value& output, const OriginOf& origin_of) {
    auto columns = std::make_shared<std::vector<matrix_column>>();
    buffer<word> values;
    std::vector<origin> origins;
    for (std::int64_t at = 0; at < row_width(output); ++at) {
      const std::optional<origin> from = origin_of(at);
      // A FeatureVectorizer casts its inputs, and takes a vector for one row.
      if (!from || from->position >= row_width(*from->tensor) ||
          from->tensor->known.type != output.known.type ||
          (output.producer->op == opcode::vectorizer &&
           from->tensor->known.shape.value_or(dims()).size() < 2))
        return;
      const row_matrix* input = matrix_of(origins.emplace_back(*from).tensor);
      matrix_column& column = columns->emplace_back(
          input != nullptr ? (*input)[static_cast<std::size_t>(from->position)] : matrix_column());
      const std::size_t first =
          std::exchange(column.first_value, static_cast<std::uint32_t>(values.size()));
      for (std::size_t next = 0; next < value_count(column); ++next)
        values.push_back(input->values.words[first + next]);
    }
    if (origins.empty()) return;
    matrices_[&output] = {.columns = std::move(columns),
                          .values = {output.known.type, std::move(values)},
                          .origins = std::move(origins),
                          .depth = depth_after(*output.producer)};
  }

  // ML.NET sums over an axis of one element. skl2onnx sums the columns of rare categories.
  void add_up(const node& sum, const row_matrix& from) {
    const dims shape = sum.in().known.shape.value_or(dims());
    const std::optional<std::size_t> axis = summed_axis(sum, shape.size());
    const auto is_plain = [&](const matrix_column& column) {
      return is_one_hot(column) && from.is_indicator(column);
    };
    if (!axis || *axis == 0 || !std::ranges::all_of(*from.columns, is_plain)) return;
    if (shape[*axis] == 1) {
      pass_on(sum);
      return;
    }
    matrix_column total = from[0];
    std::vector<outcome_t> hot;
    for (const matrix_column& column : *from.columns) {
      if (column.source != total.source) return;
      for_each_hot_outcome(column, [&](outcome_t outcome) { hot.push_back(outcome); });
    }
    std::ranges::sort(hot);
    if (shape[*axis] != row_width(sum.in()) || std::ranges::adjacent_find(hot) != hot.end()) return;
    total.hot_set = static_cast<std::uint32_t>(source(total.source).outcome_count + sums_.size());
    sums_.push_back(std::move(hot));
    matrices_[&sum.out()] = {.columns = std::make_shared<std::vector<matrix_column>>(1, total),
                             .values = from.values.first(2),
                             .depth = depth_after(sum)};
  }

  // A copy of the step would meet the opaque columns at other positions. They can hold any number,
  // and which of 0 and -0 a Min or a Max gives varies with that. So does the order of some int64.
  static bool depends_on_position(const node& next, const row_matrix& matrix) {
    const bool varies = is_any_of(next.op, {opcode::min, opcode::max}) ||
                        (next.op == opcode::clip && !is_float(matrix.values.type));
    return varies && std::ranges::any_of(*matrix.columns, &matrix_column::is_opaque);
  }

  // An element-wise step, by the same function that fuses it into an encoder.
  void map_values(const node& next, const row_matrix& first) {
    if (!rules_->is_step(next) || next.is(family::lookup) || next.op == opcode::gather_nd ||
        first.values.size() == 0 || depends_on_position(next, first))
      return;
    std::vector<const raw_column*> tables;
    for (const value* input : next.inputs) {
      const row_matrix* matrix = matrix_of(input);
      if (matrix != nullptr
              ? matrix->columns != first.columns || input->known.shape != next.out().known.shape
              : !is_fixed(next, input))
        return;
      tables.push_back(matrix != nullptr ? &matrix->values : nullptr);
    }
    std::vector<column_t> column_of_value;
    for (column_t at = 0; at < first.width(); ++at)
      column_of_value.insert(column_of_value.end(), value_count(first[at]), at);
    step function(next, std::move(tables), growth_limit({}));
    function.columns = column_of_value;
    const attempt<raw_column> values = rules_->evaluate(function);
    if (!values || values->is_text()) return;
    matrices_[&next.out()] = {
        .columns = first.columns, .values = *values, .depth = depth_after(next)};
  }

  [[nodiscard]] std::size_t value_count(const matrix_column& column) const {
    return column.is_opaque() ? 0 : source(column.source).values_per_column();
  }

  [[nodiscard]] std::size_t depth_after(const node& step) const {
    std::size_t depth = 0;
    for (const value* input : step.inputs)
      depth = std::max(depth, matrix_of(input) != nullptr ? matrix_of(input)->depth : 0);
    return depth + 1;
  }

  const step_rules* rules_;
  std::span<const source_finder> finders_;
  std::vector<std::shared_ptr<const row_source>> sources_;
  std::unordered_map<const value*, row_matrix> matrices_;
  std::vector<std::vector<outcome_t>> sums_;
  // How many more columns and values may be described, which keeps memory linear in the model.
  std::size_t budget_ = std::size_t{1} << 20U;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
