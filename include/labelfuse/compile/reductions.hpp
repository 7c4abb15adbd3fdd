#pragma once

// Lowers the reductions within a row, and the choices, links and norms that are made of them.

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>

#include "labelfuse/compile/sums.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

// Combines the positions of an axis into one, by `add`, `multiply`, `least` or `greatest`.
inline tensor reduce(const site& at, op code, const features& given, std::size_t axis) {
  const lanes lines(given.plain.shape, axis);
  if (lines.length == 0) decline({"it reduces nothing"});
  if (code == op::add && is_float(given.plain.type) && axis + 1 == given.plain.rank() &&
      lines.length > 1)
    return multiply(at, given, reals(lines.length, 1), {0});
  const tensor x = at.columns->build(given);
  tensor result = slice(x, axis, 0, 1);
  for (std::int64_t next = 1; std::cmp_less(next, lines.length); ++next)
    result = apply(*at.build, code, result, slice(x, axis, next, 1));
  return result;
}

inline tensor reduce(const site& at, op code, const tensor& x, std::size_t axis) {
  return reduce(at, code, features{.plain = x}, axis);
}

inline tensor log_sum_exp(const site& at, const tensor& x, std::size_t axis) {
  builder& build = *at.build;
  // The largest is taken out so that nothing overflows, unless it is not finite.
  tensor most = reduce(at, op::greatest, x, axis);
  const tensor zero = scalar(x.type, 0);
  most = select(build, nan_mask(build, apply(build, op::subtract, most, most)), zero, most);
  const tensor powers = apply(build, op::exp, apply(build, op::subtract, x, most));
  return apply(build, op::add, apply(build, op::log, reduce(at, op::add, powers, axis)), most);
}

template <op Code>
tensors lower_reduction(const site& at) {
  builder& build = *at.build;
  features x = at.is("ReduceLogSumExp") ? features{.plain = at.in()} : at.rows();
  dims given = at.integers(1, "axes");
  if (given.empty() && at.integer("noop_with_empty_axes", 0) != 0) decline({"it has no axes"});
  for (const bool takes_all = given.empty(); takes_all && given.size() < x.plain.rank();)
    given.push_back(static_cast<std::int64_t>(given.size()));
  if (at.is("ReduceSumSquare") || at.is("ReduceL2"))
    x = changed(build, x, [&](const tensor& y) { return apply(build, op::multiply, y, y); });
  if (at.is("ReduceL1"))
    x = changed(build, x, [&](const tensor& y) { return apply(build, op::absolute, y); });
  double count = 1;
  for (const std::size_t axis : axes_of(x.plain, given)) {
    count *= static_cast<double>(x.plain.shape[axis]);
    x = {.plain =
             at.is("ReduceLogSumExp") ? log_sum_exp(at, x.plain, axis) : reduce(at, Code, x, axis)};
    if (at.integer("keepdims", 1) == 0) drop_axis(x.plain, axis);
  }
  if (at.is("ReduceMean")) return {apply(build, op::divide, x.plain, number(x.plain.type, count))};
  return {at.is("ReduceL2") ? apply(build, op::sqrt, x.plain) : x.plain};
}

// The position of the best element on an axis.
inline tensor choose(builder& build, op code, const tensor& x, std::size_t axis, bool takes_last) {
  const lanes lines(x.shape, axis);
  if (lines.length == 0 || x.type == data_type::uint64) decline({"it cannot compare its input"});
  tensor result = x.with(data_type::int64, x.shape, {});
  result.shape[axis] = 1;
  for (std::size_t lane = 0; lane < lines.count(); ++lane) {
    const elements line = lines.of(x, lane);
    const std::uint32_t first = build.place(x.type, line);
    result.items.push_back(build.new_slots(result.type, 1, common_origin(line))[0]);
    build.add_step(code, x.type,
                   {.to = result.items.back().slot,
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
inline tensor log_softmax(const site& at, const tensor& x, std::size_t axis) {
  builder& build = *at.build;
  const tensor shifted = apply(build, op::subtract, x, reduce(at, op::greatest, x, axis));
  const tensor total = reduce(at, op::add, apply(build, op::exp, shifted), axis);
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
  x = at.is("Softmax") ? softmax(*at.build, x, axis) : log_softmax(at, x, axis);
  x.shape = at.in().shape;
  return {x};
}

// ONNX Runtime takes the root of each square's share, so a square that overflows gives NaN.
inline tensor to_unit_length(const site& at, const tensor& x, std::size_t axis) {
  builder& build = *at.build;
  const tensor zero = scalar(x.type, 0);
  const tensor squares = apply(build, op::multiply, x, x);
  const tensor total = reduce(at, op::add, squares, axis);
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
  tensor norm = reduce(at, op::add, sizes, x.axis(at.integer("axis", -1)));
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
  if (kind == "L2") return {to_unit_length(at, x, axis)};
  tensor norm;
  if (kind == "L1") {
    norm = reduce(at, op::add, apply(build, op::absolute, x), axis);
  } else {
    // ONNX Runtime's maximum passes over NaN.
    const tensor lowest = number(x.type, std::numeric_limits<float>::lowest());
    norm =
        reduce(at, op::greatest, select(build, apply(build, op::less, lowest, x), x, lowest), axis);
  }
  const tensor is_zero = apply(build, op::equal, norm, scalar(x.type, 0));
  return {apply(build, op::divide, x, select(build, is_zero, number(x.type, 1), norm))};
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
