#pragma once

// Lowers casts, arithmetic, comparisons and logic, and the preprocessing that is made of them.

#include <cmath>
#include <cstddef>
#include <limits>
#include <string>
#include <vector>

#include "labelfuse/compile/site.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

// One step in the type of the slots. Its third operand, if any, is a condition.
inline tensor in_slots(builder& build, op code, const std::vector<const tensor*>& operands) {
  const data_type type = operands[0]->type;
  if (operands.size() > 1 && operands[1]->type != type)
    decline({"its inputs are ", type_name(type), " and ", type_name(operands[1]->type)});
  tensor result = broadcast(operands);
  std::vector<elements> lists;
  lists.reserve(operands.size());
  for (const tensor* each : operands) lists.push_back(spread(*each, result.shape));
  result.type = is_comparison(code) ? data_type::boolean : type;
  result.items = build.apply(code, type, lists);
  return result;
}

// Cuts integers, which their slots hold in 64 bits, down to their own type.
inline tensor wrapped(builder& build, const tensor& x) {
  if (!is_integer(x.type) || width_of(x.type) == 8) return x;
  const auto bits = static_cast<word>(8 * width_of(x.type));
  const bool is_signed = fit_word(data_type::int64, -1, x.type).has_value();
  const tensor by = scalar(x.type, is_signed ? 64 - bits : (word{1} << bits) - 1);
  return in_slots(build, is_signed ? op::sign_extend : op::bit_and, {&x, &by});
}

inline tensor apply(builder& build, op code, const tensor& x) {
  return wrapped(build, in_slots(build, code, {&x}));
}

inline tensor apply(builder& build, op code, const tensor& x, const tensor& y) {
  const bool needs_sign = code == op::divide || code == op::least || code == op::greatest ||
                          code == op::less || code == op::less_or_equal;
  if (needs_sign && x.type == data_type::uint64) decline({"it cannot take uint64"});
  const auto is_safe = [](const element& each) { return each.is_constant() && each.bits != 0; };
  if (code == op::divide && !is_float(x.type) && !std::ranges::all_of(y.items, is_safe))
    decline({"it could divide an integer by zero"});
  const tensor result = in_slots(build, code, {&x, &y});
  return code <= op::divide || code == op::shift_left ? wrapped(build, result) : result;
}

inline tensor select(builder& build, const tensor& condition, const tensor& x, const tensor& y) {
  return in_slots(build, op::where, {&x, &y, &condition});
}

inline tensor negation(builder& build, const tensor& x) {
  return apply(build, op::bit_xor, x, scalar(x.type, 1));
}

inline tensor nan_mask(builder& build, const tensor& x) {
  return negation(build, apply(build, op::equal, x, x));
}

inline tensor cast(builder& build, const tensor& x, data_type to) {
  if (x.type == to) return x;
  if (to == data_type::unknown) decline({"it casts to a type that is not compiled"});
  if (x.type == data_type::string || to == data_type::string)
    decline({"it casts ", type_name(x.type), " to ", type_name(to), " outside a table"});
  if (to == data_type::boolean)
    return negation(build, apply(build, op::equal, x, scalar(x.type, 0)));
  if ((x.type == data_type::uint64 && is_float(to)) ||
      (is_float(x.type) && to == data_type::uint64))
    decline({"it casts between uint64 and a float"});
  tensor result = x;
  if (is_float(to)) {
    result = in_slots(build, to == data_type::float32 ? op::to_float : op::to_double, {&x});
  } else if (is_float(x.type)) {
    const bool is_wide = to == data_type::int64 || to == data_type::uint32;
    result = in_slots(build, is_wide ? op::to_int64 : op::to_int32, {&x});
  }
  result.type = to;
  return x.type == data_type::boolean ? result : wrapped(build, result);
}

// Applies an element-wise function of tensors to the stand-ins' real values too.
template <class Change>
features changed(builder& build, features x, const Change& change) {
  x.plain = change(x.plain);
  if (!x.matrix) return x;
  const tensor values = change(constant(build, x.matrix->values, {x.matrix->values.size()}));
  x.matrix->values = build.column_of(values.type, values.items);
  return x;
}

inline features cast(builder& build, const features& x, data_type to) {
  if (x.plain.type == to) return x;
  return changed(build, x, [&](const tensor& each) { return cast(build, each, to); });
}

inline tensors lower_cast(const site& at) {
  return {cast(*at.build, at.in(), at.is("Cast") ? cast_target(*at.origin) : at.in(1).type)};
}

template <op Code>
tensors lower_unary(const site& at) {
  return {apply(*at.build, Code, at.in())};
}

// Of any number of inputs, from the left.
template <op Code>
tensors lower_chain(const site& at) {
  tensor result = at.in();
  for (std::size_t slot = 1; slot < at.inputs.size(); ++slot)
    result = apply(*at.build, Code, result, at.in(slot));
  if (!at.is("Mean")) return {result};
  const double share = 1 / static_cast<double>(at.inputs.size());
  return {apply(*at.build, op::multiply, result, number(result.type, share))};
}

template <op Code>
tensors lower_swapped(const site& at) {
  return {apply(*at.build, Code, at.in(1), at.in(0))};
}

inline tensors lower_not(const site& at) { return {negation(*at.build, at.in())}; }
inline tensors lower_is_nan(const site& at) { return {nan_mask(*at.build, at.in())}; }
inline tensors lower_where(const site& at) {
  return {select(*at.build, at.in(0), at.in(1), at.in(2))};
}
inline tensors lower_power(const site& at) {
  const tensor& x = at.in();
  const tensor power = cast(*at.build, at.in(1), x.type);
  const bool squares = power.items.size() == 1 && power.rank() <= x.rank() &&
                       power.items[0].is_constant() &&
                       power.items[0].bits == number(x.type, 2).items[0].bits;
  return {squares ? apply(*at.build, op::multiply, x, x) : apply(*at.build, op::power, x, power)};
}
inline tensors lower_reciprocal(const site& at) {
  return {apply(*at.build, op::divide, number(at.in().type, 1), at.in())};
}

inline tensors lower_sign(const site& at) {
  const tensor& x = at.in();
  const tensor zero = scalar(x.type, 0);
  const tensor above = cast(*at.build, apply(*at.build, op::less, zero, x), x.type);
  const tensor below = cast(*at.build, apply(*at.build, op::less, x, zero), x.type);
  const tensor sign = apply(*at.build, op::subtract, above, below);
  return {select(*at.build, nan_mask(*at.build, x), x, sign)};
}

inline tensors lower_shift(const site& at) {
  for (const element& each : at.fixed(1).items) {
    if (!is_integer(at.in().type) || each.bits < 0 ||
        std::cmp_greater_equal(each.bits, 8 * width_of(at.in().type)))
      decline({"it shifts by all the bits of its type"});
  }
  const op code = at.text("direction", "") == "LEFT" ? op::shift_left : op::shift_right;
  return {apply(*at.build, code, at.in(), at.in(1))};
}

inline tensors lower_relu(const site& at) {
  const tensor& x = at.in();
  const tensor zero = scalar(x.type, 0);
  if (at.is("Relu")) return {apply(*at.build, op::greatest, x, zero)};
  const tensor leak = apply(*at.build, op::multiply, x, number(x.type, at.real("alpha", 0.01F)));
  return {select(*at.build, apply(*at.build, op::less, x, zero), leak, x)};
}

// A bound that is not given is the type's largest finite number, and one that is NaN does nothing.
inline tensors lower_clip(const site& at) {
  tensor result = at.in();
  const data_type type = result.type;
  const double most = type == data_type::float32 ? (std::numeric_limits<float>::max)()
                                                 : (std::numeric_limits<double>::max)();
  for (const bool is_lower : {true, false}) {
    const std::size_t slot = is_lower ? 1 : 2;
    if (!at.has(slot) && !is_float(type)) continue;
    const attribute* given = find_attribute(at.proto(), is_lower ? "min" : "max");
    const double widest = is_lower ? -most : most;
    const tensor bound =
        at.has(slot) ? at.fixed(slot) : number(type, given != nullptr ? given->f() : widest);
    if (bound.items.size() != 1) decline({"a bound is not one number"});
    if (!is_nan(type, bound.items[0].bits))
      result = apply(*at.build, is_lower ? op::greatest : op::least, result, bound);
  }
  return {result};
}

// An attribute with one number, or one for each position on the second axis.
inline tensor by_feature(const site& at, std::string_view name, data_type type) {
  tensor numbers = at.list(name);
  if (numbers.items.empty()) decline({"it has no ", name});
  if (numbers.items.size() > 1 && at.in().rank() > 2) decline({"its input has more than two axes"});
  if (numbers.items.size() == 1) numbers.shape = {};
  return cast(*at.build, numbers, type);
}

inline tensors lower_scaler(const site& at) {
  builder& build = *at.build;
  const data_type type = at.in().type == data_type::float64 ? at.in().type : data_type::float32;
  tensor x = cast(build, at.in(), type);
  if (!only_casts(at.proto())) {
    x = apply(build, op::subtract, x, by_feature(at, "offset", type));
    x = apply(build, op::multiply, x, by_feature(at, "scale", type));
  }
  return {cast(build, x, data_type::float32)};
}

inline tensors lower_imputer(const site& at) {
  const tensor& x = at.in();
  const bool has_floats = is_float(x.type);
  const float replaced = at.real("replaced_value_float", 0);
  const tensor marker =
      has_floats ? number(x.type, replaced) : scalar(x.type, at.integer("replaced_value_int64", 0));
  const tensor is_missing = has_floats && is_nan(replaced) ? nan_mask(*at.build, x)
                                                           : apply(*at.build, op::equal, x, marker);
  const char* name = has_floats ? "imputed_value_floats" : "imputed_value_int64s";
  return {select(*at.build, is_missing, by_feature(at, name, x.type), x)};
}

inline tensors lower_binarizer(const site& at) {
  builder& build = *at.build;
  const tensor& x = at.in();
  // ONNX Runtime fails on NaN, as a pick does on the line 1 of a table that has only line 0.
  for (const element& each : nan_mask(build, x).items) {
    if (each.is_constant() && each.bits == 0) continue;
    const std::uint32_t slot = build.place(data_type::int64, {&each, 1});
    const std::uint32_t check = build.add_check(each.origin, describe(at.proto()) + " gets NaN");
    build.add_step(op::pick, data_type::int64, {.a = slot, .b = 1, .c = check}).indices = {0};
  }
  const tensor threshold = number(x.type, at.real("threshold", 1));
  return {cast(build, apply(build, op::less, threshold, x), x.type)};
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
