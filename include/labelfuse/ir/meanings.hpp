#pragma once

// What the operators compute that work item by item or along an axis, with their attributes'
// defaults. operators.hpp lists each. Where ONNX leaves the order of the arithmetic open, it is
// ONNX Runtime's.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "labelfuse/ir/message_facts.hpp"
#include "labelfuse/ir/term.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

using dims = std::vector<std::int64_t>;

// A node, as far as its meaning depends on it.
struct operands {
  [[nodiscard]] bool has(std::size_t slot) const {
    return slot < types.size() && types[slot].has_value();
  }
  term operator[](std::size_t slot) const {
    return has(slot) ? terms::input(slot, types[slot].value_or(data_type::unknown))
                     : terms::impossible({"it lacks an input"});
  }

  [[nodiscard]] std::int64_t integer(std::string_view name, std::int64_t otherwise) const {
    return int_attribute(*proto, name, otherwise);
  }
  [[nodiscard]] double real(std::string_view name, double otherwise) const {
    const attribute* given = find_attribute(*proto, name);
    return given != nullptr ? given->f() : otherwise;
  }
  [[nodiscard]] std::string text(std::string_view name, const char* otherwise) const {
    const attribute* given = find_attribute(*proto, name);
    return given != nullptr ? given->s() : otherwise;
  }
  // An attribute with one number, or one for each feature.
  [[nodiscard]] term by_feature(std::string_view name, data_type type) const {
    const raw_column items = items_of(*proto, name);
    return items.size() > 0 ? terms::cast(terms::constant(items), type)
                            : terms::impossible({"it has no ", name});
  }

  const onnx::NodeProto* proto;
  std::int64_t opset;
  std::vector<std::optional<data_type>> types;  // nothing for an input that is left out
  // The items of an input that is a constant, and otherwise a column of no type.
  std::function<raw_column(std::size_t slot)> constant;
  dims shape{};  // of the first input, for one row; only `compile` knows it
};

using meaning = term (*)(const operands&);

namespace terms {

template <op Code>
term unary(const operands& x) {
  return compute(Code, x[0]);
}

// Of any number of inputs, from the left.
template <op Code>
term chain(const operands& x) {
  term result = x[0];
  for (std::size_t slot = 1; slot < x.types.size(); ++slot) result = compute(Code, result, x[slot]);
  return result;
}

template <op Code>
term swapped(const operands& x) {
  return compute(Code, x[1], x[0]);
}

inline term mean(const operands& x) {
  return multiply(chain<op::add>(x), 1 / static_cast<double>(x.types.size()));
}
inline term logical_not(const operands& x) { return negation(x[0]); }
inline term is_not_number(const operands& x) { return negation(is_number(x[0])); }
inline term choose(const operands& x) { return where(x[0], x[1], x[2]); }
inline term reciprocal(const operands& x) { return divide(literal(x[0], 1), x[0]); }
inline term cast_to(const operands& x) { return cast(x[0], to_data_type(x.integer("to", 0))); }
inline term cast_like(const operands& x) { return cast(x[0], x[1]->type); }

inline term sign(const operands& x) {
  const term whole =
      subtract(cast(is_positive(x[0]), x[0]->type), cast(is_negative(x[0]), x[0]->type));
  return where(is_number(x[0]), whole, x[0]);
}

// The exponent keeps its own type.
inline term power(const operands& x) {
  const term base = x[0];
  const raw_column exponent = x.constant(1);
  const auto is_exponent = [&](double whole) {
    return exponent.size() == 1 &&
           exponent.words[0] == fit_word(data_type::float64, to_word(whole), exponent.type);
  };
  if (!exponent.is_text() && x.shape.size() >= 2 && (is_exponent(2) || is_exponent(3)))
    return is_exponent(2) ? multiply(base, base) : multiply(multiply(base, base), base);
  if (is_float(base->type) && base->type == x[1]->type) return step(op::power, {base, x[1]});
  return cast(step(op::power, {cast(base, data_type::float64), cast(x[1], data_type::float64)}),
              base->type);
}

inline term bit_shift(const operands& x) {
  const raw_column by = x.constant(1);
  if (!is_integer(by.type)) return impossible({"its shift is not a constant"});
  for (const word each : by.words) {
    if (each < 0 || std::cmp_greater_equal(each, 8 * width_of(by.type)))
      return impossible({"it shifts by all the bits of its type"});
  }
  return compute(x.text("direction", "") == "LEFT" ? op::shift_left : op::shift_right, x[0], x[1]);
}

// Before opset 11 the bounds were attributes. One that is left out is the type's last finite
// number, and one that is NaN does nothing.
inline term clip(const operands& x) {
  term result = x[0];
  const double most = result->type == data_type::float32 ? (std::numeric_limits<float>::max)()
                                                         : (std::numeric_limits<double>::max)();
  for (const bool is_lower : {true, false}) {
    const std::size_t slot = is_lower ? 1 : 2;
    if (!x.has(slot) && !is_float(result->type)) continue;
    const term bound = x.has(slot)
                           ? x[slot]
                           : literal(result, is_lower ? x.real("min", -most) : x.real("max", most));
    const raw_column given = x.constant(slot);
    if (x.has(slot) && given.size() != 1) return impossible({"its bound is not a constant scalar"});
    if (!x.has(slot) || !is_float(given.type) || !is_nan(given.type, given.words[0]))
      result = compute(is_lower ? op::greatest : op::least, result, bound);
  }
  return result;
}

inline term scaler(const operands& x) {
  const data_type type = x[0]->type == data_type::float64 ? data_type::float64 : data_type::float32;
  return cast(multiply(subtract(cast(x[0], type), x.by_feature("offset", type)),
                       x.by_feature("scale", type)),
              data_type::float32);
}

inline term imputer(const operands& x) {
  const data_type type = x[0]->type;
  if (!is_float(type))
    return where(equal(x[0], bits(x[0], x.integer("replaced_value_int64", 0))),
                 x.by_feature("imputed_value_int64s", type), x[0]);
  const double marker = x.real("replaced_value_float", 0);
  const term fill = x.by_feature("imputed_value_floats", type);
  return is_nan(marker) ? where(is_number(x[0]), x[0], fill)
                        : where(equal(x[0], literal(x[0], marker)), fill, x[0]);
}

inline term binarizer(const operands& x) {
  const term real = is_float(x[0]->type) ? x[0] : cast(x[0], data_type::float64);
  const term result = cast(less(literal(real, x.real("threshold", 0)), real), x[0]->type);
  return checked(result, negation(is_number(real)), "gets NaN");
}

// The axes of a reduction, which newer opsets give as an input. None means all.
inline term reduce_as(const operands& x, op code, const term& items,
                      std::optional<bool> keeps_axes = {}) {
  const raw_column listed = x.has(1) ? x.constant(1) : items_of(*x.proto, "axes");
  if (x.has(1) && !is_integer(listed.type)) return impossible({"its axes are not a constant"});
  dims axes(listed.words.begin(), listed.words.end());
  if (axes.empty() && x.integer("noop_with_empty_axes", 0) != 0)
    return impossible({"it has no axes"});
  for (const bool takes_all = axes.empty(); takes_all && axes.size() < x.shape.size();)
    axes.push_back(std::ssize(axes));
  return reduce(code, items, axes, keeps_axes.value_or(x.integer("keepdims", 1) != 0));
}

// How many items a reduction combines.
inline term count_of(const operands& x, const term& reduction) {
  const term_node* found = reduction.get();
  while (found->kind == form::step) found = found->operands[0].get();
  double count = 1;
  for (std::int64_t axis = 0; axis < std::ssize(x.shape); ++axis) {
    if (std::ranges::count(found->axes, axis) +
            std::ranges::count(found->axes, axis - std::ssize(x.shape)) >
        0)
      count *= static_cast<double>(x.shape[static_cast<std::size_t>(axis)]);
  }
  return literal(reduction, count);
}

template <op Code>
term reduction(const operands& x) {
  return reduce_as(x, Code, x[0]);
}
inline term reduce_l1(const operands& x) {
  return reduce_as(x, op::add, compute(op::absolute, x[0]));
}
inline term reduce_squares(const operands& x) {
  return reduce_as(x, op::add, multiply(x[0], x[0]));
}
inline term reduce_l2(const operands& x) { return compute(op::sqrt, reduce_squares(x)); }
inline term reduce_mean(const operands& x) {
  const term total = reduction<op::add>(x);
  return divide(total, count_of(x, total));
}

// The largest is taken out so that nothing overflows, unless it is not finite.
inline term log_sum_exp(const operands& x) {
  const term largest = reduce_as(x, op::greatest, x[0], true);
  const term shift = where(is_number(subtract(largest, largest)), largest, literal(largest, 0));
  const term total = reduce_as(x, op::add, compute(op::exp, subtract(x[0], shift)), true);
  return reduce_as(x, op::add, add(compute(op::log, total), shift));
}

template <op Code>
term choice(const operands& x) {
  return reduce(Code, x[0], {x.integer("axis", 0)}, x.integer("keepdims", 1) != 0,
                x.integer("select_last_index", 0) != 0);
}

inline term softmax_along(const term& x, const dims& axes) {
  const term powers = compute(op::exp, subtract(x, reduce(op::greatest, x, axes)));
  return divide(powers, reduce(op::add, powers, axes));
}

// An axis and all those after it.
inline dims axes_from(const operands& x, std::int64_t axis) {
  dims axes{axis};
  while (axes.back() != -1 && axes.back() < std::ssize(x.shape) - 1 && axis >= -std::ssize(x.shape))
    axes.push_back(axes.back() + 1);
  return axes;
}

inline dims softmax_axes(const operands& x) {
  return x.opset < 13 ? axes_from(x, x.integer("axis", 1)) : dims{x.integer("axis", -1)};
}
inline term softmax(const operands& x) { return softmax_along(x[0], softmax_axes(x)); }
inline term log_softmax(const operands& x) {
  const term shifted = subtract(x[0], reduce(op::greatest, x[0], softmax_axes(x)));
  return subtract(shifted,
                  compute(op::log, reduce(op::add, compute(op::exp, shifted), softmax_axes(x))));
}

// A line whose norm is zero becomes zeros.
inline term lp_normalization(const operands& x) {
  const dims axes{x.integer("axis", -1)};
  const term norm = x.integer("p", 2) == 1
                        ? reduce(op::add, compute(op::absolute, x[0]), axes)
                        : compute(op::sqrt, reduce(op::add, multiply(x[0], x[0]), axes));
  return where(is_zero(norm), literal(norm, 0), divide(x[0], norm));
}

// A line whose norm is zero stays as it is. L2 takes the root of each square's share, and MAX
// passes over NaN.
inline term normalizer(const operands& given) {
  const term x = cast(given[0], data_type::float32);
  const std::string kind = given.text("norm", "MAX");
  if (kind == "L2") {
    const term squares = multiply(x, x);
    const term total = reduce(op::add, squares, {-1});
    const term roots = compute(op::sqrt, divide(squares, total));
    return where(is_zero(total), x, where(is_negative(x), compute(op::negate, roots), roots));
  }
  const term lowest = literal(x, std::numeric_limits<float>::lowest());
  const term norm = kind == "L1" ? reduce(op::add, compute(op::absolute, x), {-1})
                                 : reduce(op::greatest, where(less(lowest, x), x, lowest), {-1});
  return divide(x, where(is_zero(norm), literal(x, 1), norm));
}

}  // namespace terms
}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
