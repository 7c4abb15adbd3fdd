#pragma once

// Lowers what reads a whole line of elements: weighted sums, reductions and links. All the columns
// of one source fold into one table of their weighted sum for each outcome.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "labelfuse/graph/detail/compile/lookups.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

using reals = std::vector<double>;

// The weighted sums of some elements, which are added one at a time.
class weighted_sums {
 public:
  weighted_sums(builder& build, data_type type, reals biases)
      : build_(&build), type_(type), width_(biases.size()), lines_(std::move(biases)) {
    if (!is_float(type)) decline({"it cannot take ", type_name(type)});
  }

  // `weights` has one for each sum.
  void add(const element& term, const double* weights) {
    if (term.is_slot()) {
      slots_.push_back(term.slot);
      lines_.insert(lines_.end(), weights, weights + width_);
      return;
    }
    const double usual = to_double(type_, term.usual);
    if (term.is_constant()) {
      add_line(lines_.data(), usual, weights);
      return;
    }
    const std::uint32_t outcomes = build_->sources[term.source].outcome_count;
    reals& table = tables_[term.source];
    table.resize(limited(outcomes + 1, width_));
    // Most outcomes share the usual product, which the last line collects. The special ones take it
    // back, which would not work with an infinity.
    if (std::all_of(weights, weights + width_,
                    [&](double by) { return std::isfinite(usual * by); })) {
      add_line(&table[outcomes * width_], usual, weights);
      for (const special_case& each : term.specials())
        add_line(&table[each.outcome * width_], to_double(type_, each.value) - usual, weights);
    } else {
      for (std::uint32_t outcome = 0; outcome < outcomes; ++outcome)
        add_line(&table[outcome * width_], to_double(type_, term.at(outcome)), weights);
    }
  }

  elements finish(input_item origin) {
    for (auto& [source, table] : tables_) {
      const std::size_t end = table.size() - width_;
      for (std::size_t at = 0; at < end; ++at) table[at] += table[end + (at % width_)];
      table.resize(end);
    }
    if (slots_.empty() && tables_.size() < 2) return as_functions(origin);
    elements sums = build_->new_slots(type_, width_, origin);
    owned_step& weigh = build_->add_step(op::weigh, type_,
                                         {.to = sums[0].slot,
                                          .count = narrow(width_),
                                          .a = narrow(tables_.size()),
                                          .b = narrow(slots_.size())});
    weigh.indices = slots_;
    for (const auto& [source, table] : tables_) {
      weigh.indices.insert(weigh.indices.end(), {source, narrow(lines_.size() / width_)});
      lines_.insert(lines_.end(), table.begin(), table.end());
    }
    for (const double each : lines_) weigh.push_number(type_, rounded(each));
    return sums;
  }

 private:
  void add_line(double* line, double times, const double* weights) const {
    for (std::size_t at = 0; at < width_; ++at) line[at] += times * weights[at];
  }

  [[nodiscard]] word rounded(double real) const {
    return type_ == data_type::float32 ? to_word(static_cast<float>(real)) : to_word(real);
  }

  elements as_functions(input_item origin) {
    if (tables_.empty()) tables_[none].resize(width_);
    const auto& [source, table] = *tables_.begin();
    elements sums;
    for (std::size_t sum = 0; sum < width_; ++sum) {
      special_cases cases;
      for (std::size_t at = sum; at < table.size(); at += width_)
        cases.push_back(
            {.outcome = narrow(at / width_), .value = rounded(lines_[sum] + table[at])});
      const word usual = cases.back().value;
      sums.push_back(
          build_->function_like({.source = source, .origin = origin}, usual, std::move(cases)));
    }
    return sums;
  }

  builder* build_;
  data_type type_;
  std::size_t width_;
  reals lines_;  // the biases, and then the weights of each slot
  std::vector<std::uint32_t> slots_;
  std::map<std::uint32_t, reals> tables_;  // by source
};

// Multiplies the last axis of `x` by a matrix, which has a line of weights for each position.
inline tensor multiply(builder& build, const tensor& x, const reals& weights, const reals& biases) {
  const lanes lines(x.shape, x.axis(-1));
  if (biases.empty() || weights.size() != lines.length * biases.size())
    decline({"its weights do not fit its ", counted(lines.length, "feature")});
  tensor result = x.with(x.type, x.shape, {});
  result.shape.back() = biases.size();
  limited(lines.count(), biases.size());
  for (std::size_t lane = 0; lane < lines.count(); ++lane) {
    const elements terms = lines.of(x, lane);
    weighted_sums sums(build, x.type, biases);
    for (std::size_t at = 0; at < terms.size(); ++at)
      sums.add(terms[at], &weights[at * biases.size()]);
    for (const element& sum : sums.finish(common_origin(terms))) result.items.push_back(sum);
  }
  return result;
}

// A constant's numbers. With `lines`, it is read as a matrix of that many, and transposed.
inline reals reals_of(const tensor& numbers, std::size_t lines = 1, double times = 1) {
  if (numbers.items.empty()) return {};
  if (!is_float(numbers.type) || lines == 0 || numbers.items.size() % lines != 0)
    decline({"its weights are not a matrix of floats"});
  reals all(numbers.items.size());
  const std::size_t width = all.size() / lines;
  for (std::size_t at = 0; at < all.size(); ++at)
    all[(at % width * lines) + (at / width)] =
        times * to_double(numbers.type, numbers.items[at].usual);
  return all;
}

inline tensors lower_matmul(const site& at) {
  const tensor& weights = at.fixed(1);
  if (weights.rank() != 1 && weights.rank() != 2) decline({"its weights are not a matrix"});
  tensor result = multiply(*at.build, at.in(), reals_of(weights), reals(product(weights.shape, 1)));
  if (weights.rank() == 1) result.shape.pop_back();
  return {result};
}

inline tensors lower_gemm(const site& at) {
  builder& build = *at.build;
  const tensor& matrix = at.fixed(1);
  if (at.integer("transA", 0) != 0 || matrix.rank() != 2) decline({"it works across rows"});
  const bool transposes = at.integer("transB", 0) != 0;
  const std::size_t width = matrix.shape[transposes ? 0 : 1];
  const reals weights = reals_of(matrix, transposes ? width : 1, at.real("alpha", 1));
  const float beta = at.real("beta", 1);
  if (!at.has(2) || beta == 0) return {multiply(build, at.in(), weights, reals(width))};
  const tensor added =
      beta == 1 ? at.in(2) : apply(build, op::multiply, at.in(2), number(matrix.type, beta));
  if (added.items.size() == width && product(added.shape, added.rank() - 1) == width &&
      std::ranges::all_of(added.items, &element::is_constant))
    return {multiply(build, at.in(), weights, reals_of(added))};
  return {apply(build, op::add, multiply(build, at.in(), weights, reals(width)), added)};
}

// Combines the positions of an axis into one, by `add`, `multiply`, `least` or `greatest`.
inline tensor reduce(builder& build, op code, const tensor& x, std::size_t axis) {
  const lanes lines(x.shape, axis);
  if (lines.length == 0) decline({"it reduces nothing"});
  tensor result = slice(x, axis, 0, 1);
  if (code == op::add && is_float(x.type) && lines.length > 1) {
    for (std::size_t lane = 0; lane < lines.count(); ++lane) {
      const tensor line{.type = x.type, .shape = {lines.length}, .items = lines.of(x, lane)};
      result.items[lane] = multiply(build, line, reals(lines.length, 1), {0}).items[0];
    }
    return result;
  }
  for (std::int64_t at = 1; std::cmp_less(at, lines.length); ++at)
    result = apply(build, code, result, slice(x, axis, at, 1));
  return result;
}

inline tensor log_sum_exp(builder& build, const tensor& x, std::size_t axis) {
  // The largest is taken out so that nothing overflows, unless it is not finite.
  tensor most = reduce(build, op::greatest, x, axis);
  const tensor zero = scalar(x.type, 0);
  most = select(build, nan_mask(build, apply(build, op::subtract, most, most)), zero, most);
  const tensor powers = apply(build, op::exp, apply(build, op::subtract, x, most));
  return apply(build, op::add, apply(build, op::log, reduce(build, op::add, powers, axis)), most);
}

template <op Code>
tensors lower_reduction(const site& at) {
  builder& build = *at.build;
  tensor x = at.in();
  dims given = at.integers(1, "axes");
  if (given.empty() && at.integer("noop_with_empty_axes", 0) != 0) decline({"it has no axes"});
  for (const bool takes_all = given.empty(); takes_all && given.size() < x.rank();)
    given.push_back(static_cast<std::int64_t>(given.size()));
  if (at.is("ReduceSumSquare") || at.is("ReduceL2")) x = apply(build, op::multiply, x, x);
  if (at.is("ReduceL1")) x = apply(build, op::absolute, x);
  double count = 1;
  for (const std::size_t axis : axes_of(x, given)) {
    count *= static_cast<double>(x.shape[axis]);
    x = at.is("ReduceLogSumExp") ? log_sum_exp(build, x, axis) : reduce(build, Code, x, axis);
    if (at.integer("keepdims", 1) == 0) drop_axis(x, axis);
  }
  if (at.is("ReduceMean")) x = apply(build, op::divide, x, number(x.type, count));
  return {at.is("ReduceL2") ? apply(build, op::sqrt, x) : x};
}

// The position of the best element on an axis, as a source.
inline tensor choose(builder& build, op code, const tensor& x, std::size_t axis, bool takes_last) {
  const lanes lines(x.shape, axis);
  if (lines.length == 0 || x.type == data_type::uint64) decline({"it cannot compare its input"});
  tensor result = x.with(data_type::int64, x.shape, {});
  result.shape[axis] = 1;
  for (std::size_t lane = 0; lane < lines.count(); ++lane) {
    const elements line = lines.of(x, lane);
    const std::uint32_t first = build.place(x.type, line);
    result.items.push_back(build.new_source(lines.length, common_origin(line)));
    build.add_step(code, x.type,
                   {.to = result.items.back().source,
                    .count = narrow(lines.length),
                    .a = first,
                    .b = takes_last ? 1U : 0U});
  }
  return result;
}

template <op Code>
tensors lower_choice(const site& at) {
  const std::size_t axis = at.in().axis(at.integer("axis", 0));
  tensor result = choose(*at.build, Code, at.in(), axis, at.integer("select_last_index", 0) != 0);
  if (at.integer("keepdims", 1) == 0) drop_axis(result, axis);
  return {result};
}

inline tensor softmax(builder& build, const tensor& x, std::size_t axis) {
  const lanes lines(x.shape, axis);
  tensor result = x;
  for (std::size_t lane = 0; lines.length > 0 && lane < lines.count(); ++lane) {
    const std::uint32_t first = build.place(x.type, lines.of(x, lane));
    const elements shares = build.new_slots(x.type, lines.length);
    build.add_step(op::softmax, x.type,
                   {.to = shares[0].slot, .count = narrow(lines.length), .a = first});
    for (std::size_t at = 0; at < lines.length; ++at)
      result.items[lines.position(lane, at)] = shares[at];
  }
  return result;
}

// The largest is taken out first, so that large scores lose no digits.
inline tensor log_softmax(builder& build, const tensor& x, std::size_t axis) {
  const tensor shifted = apply(build, op::subtract, x, reduce(build, op::greatest, x, axis));
  const tensor total = reduce(build, op::add, apply(build, op::exp, shifted), axis);
  return apply(build, op::subtract, shifted, apply(build, op::log, total));
}

inline tensors lower_softmax(const site& at) {
  // Before opset 13, the axis includes those after it.
  const bool flattens = at.origin->home->opset < 13;
  tensor x = at.in();
  const std::size_t axis = x.axis(at.integer("axis", flattens ? 1 : -1));
  if (x.row_axis && *x.row_axis > axis) decline({"it works across rows"});
  if (flattens) {
    x.shape[axis] = product(x.shape, axis);
    x.shape.resize(axis + 1);
  }
  x = at.is("Softmax") ? softmax(*at.build, x, axis) : log_softmax(*at.build, x, axis);
  x.shape = at.in().shape;
  return {x};
}

// ONNX Runtime takes the root of each square's share, so a square that overflows gives NaN.
inline tensor to_unit_length(builder& build, const tensor& x, std::size_t axis) {
  const tensor zero = scalar(x.type, 0);
  const tensor squares = apply(build, op::multiply, x, x);
  const tensor total = reduce(build, op::add, squares, axis);
  const tensor roots = apply(build, op::sqrt, apply(build, op::divide, squares, total));
  const tensor is_negative = apply(build, op::less, x, zero);
  const tensor scaled = select(build, is_negative, apply(build, op::negate, roots), roots);
  return select(build, apply(build, op::equal, total, zero), x, scaled);
}

// A line whose norm is zero becomes zeros.
inline tensors lower_lp_norm(const site& at) {
  builder& build = *at.build;
  const tensor& x = at.in();
  const bool squares = at.integer("p", 2) != 1;
  const tensor sizes = squares ? apply(build, op::multiply, x, x) : apply(build, op::absolute, x);
  tensor norm = reduce(build, op::add, sizes, x.axis(at.integer("axis", -1)));
  if (squares) norm = apply(build, op::sqrt, norm);
  const tensor zero = scalar(x.type, 0);
  const tensor is_zero = apply(build, op::equal, norm, zero);
  return {select(build, is_zero, zero, apply(build, op::divide, x, norm))};
}

// A line whose norm is zero stays as it is.
inline tensors lower_normalizer(const site& at) {
  builder& build = *at.build;
  const tensor x = cast(build, at.in(), data_type::float32);
  const std::size_t axis = x.axis(-1);
  const std::string kind = at.text("norm", "MAX");
  if (kind == "L2") return {to_unit_length(build, x, axis)};
  tensor norm;
  if (kind == "L1") {
    norm = reduce(build, op::add, apply(build, op::absolute, x), axis);
  } else {
    // ONNX Runtime's maximum passes over NaN.
    const tensor lowest = number(x.type, std::numeric_limits<float>::lowest());
    norm = reduce(build, op::greatest, select(build, apply(build, op::less, lowest, x), x, lowest),
                  axis);
  }
  const tensor is_zero = apply(build, op::equal, norm, scalar(x.type, 0));
  return {apply(build, op::divide, x, select(build, is_zero, number(x.type, 1), norm))};
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
