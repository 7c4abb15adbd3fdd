#pragma once

// Turns terms into steps.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "labelfuse/compile/sums.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

inline const tensor& calculate(const site& at, const term& whole);

inline tensor map_items(const site& at, const term_node& whole,
                        const std::vector<const tensor*>& parts) {
  tensor result = broadcast(parts);
  std::vector<elements> lists;
  lists.reserve(parts.size());
  for (const tensor* each : parts) lists.push_back(spread(*each, result.shape));
  result.type = whole.type;
  result.items = at.build->apply(whole.code, parts[0]->type, whole.type, lists);
  return result;
}

// Like `calculate`, but with no column built that the term only changes item by item.
inline features calculate_rows(const site& at, const term& whole) {
  const auto is_first_input = [](const term& each) {
    return each->kind == terms::form::input && each->slot == 0;
  };
  const auto is_simple = [&](const term& each) {
    return is_first_input(each) || (each->kind == terms::form::constant && each->items.size() == 1);
  };
  if (is_first_input(whole)) return at.rows();
  if (whole->kind != terms::form::step || !is_first_input(whole->operands[0]) ||
      !std::ranges::all_of(whole->operands, is_simple))
    return {.plain = calculate(at, whole)};
  const auto change = [&](const tensor& given) {
    std::vector<const tensor*> parts;
    for (const term& each : whole->operands)
      parts.push_back(is_first_input(each) ? &given : &calculate(at, each));
    return map_items(at, *whole, parts);
  };
  features x = at.rows();
  x.plain = change(x.plain);
  if (x.matrix) {
    const tensor values = constant(*at.build, x.matrix->values, {x.matrix->values.size()});
    x.matrix->values = at.build->column_of(whole->type, change(values).items);
  }
  return x;
}

inline tensor reduce_axis(builder& build, const term_node& whole, const tensor& x,
                          std::size_t axis) {
  const lanes lines(x.shape, axis);
  tensor result = x.with(whole.type, x.shape, elements(lines.count()));
  result.shape[axis] = 1;
  elements terms;
  std::vector<std::size_t> left;
  for (std::size_t lane = 0; lane < lines.count(); ++lane) {
    const elements line = lines.of(x, lane);
    element& own = result.items[lane];
    if (!is_choice(whole.code) && (line.size() == 1 || are_constants(line))) {
      own = line[0];
      for (const element& next : std::span(line).subspan(1))
        fold(whole.code, x.type, {&own.bits, 1}, {&next.bits, 1}, {&own.bits, 1});
      continue;
    }
    own.origin = common_origin(line);
    left.push_back(lane);
    terms.insert(terms.end(), line.begin(), line.end());
  }
  const slot_range slots = build.new_slots(whole.type, left.size());
  if (is_choice(whole.code)) build.note_values(slots, count_from(0, lines.length));
  for (std::uint32_t slot = slots.first; const std::size_t lane : left)
    result.items[lane].slot = slot++;
  with_storage(x.type, [&]<class T>(T /*type*/) {
    if constexpr (std::is_arithmetic_v<T>)
      build.add(reduce_step<T>{slots, build.list(x.type, terms), whole.takes_last}, whole.code);
  });
  return result;
}

inline tensor reduce_axes(const site& at, const term_node& whole) {
  features x = calculate_rows(at, whole.operands[0]);
  for (const std::size_t axis : axes_of(x.plain, whole.axes)) {
    const std::size_t length = x.plain.shape[axis];
    if (length == 0) decline({"it reduces nothing"});
    // Looked-up columns add up in their tables.
    const bool folds = x.matrix && whole.code == op::add && is_float(whole.type) && length > 1;
    x = {.plain = folds ? multiply(at, x, reals(length, 1), {0})
                        : reduce_axis(*at.build, whole, at.columns->build(x), axis)};
    if (!whole.keeps_axes) drop_axis(x.plain, axis);
  }
  return at.columns->build(x);
}

inline tensor calculate_anew(const site& at, const term_node& whole) {
  using terms::form;
  if (whole.kind == form::impossible) decline({whole.reason});
  if (whole.kind == form::reduction) return reduce_axes(at, whole);
  if (whole.kind == form::constant) {
    if (whole.items.size() == 1) return constant(*at.build, whole.items, {});
    if (at.in().rank() > 2) decline({"its input has more than two axes"});
    return constant(*at.build, whole.items, {whole.items.size()});
  }
  std::vector<const tensor*> parts;
  parts.reserve(whole.operands.size());
  for (const term& each : whole.operands) parts.push_back(&calculate(at, each));
  if (whole.kind == form::step) return map_items(at, whole, parts);
  if (whole.kind == form::checked)
    at.build->refuse_where(parts[1]->items, describe(at.proto()) + ' ' + whole.reason);
  tensor same = parts[0]->with(whole.type, parts[0]->shape, parts[0]->items);
  same.shape.resize(same.rank() + whole.slot, 1);
  return same;
}

inline const tensor& calculate(const site& at, const term& whole) {
  if (whole->kind == terms::form::input)
    return whole->slot < at.inputs.size() ? at.in(whole->slot)
                                          : at.extras[whole->slot - at.inputs.size()];
  const auto found = at.calculated.find(whole);
  if (found != at.calculated.end()) return found->second;
  return at.calculated.emplace(whole, calculate_anew(at, *whole)).first->second;
}

inline tensor cast(const site& at, const tensor& x, data_type to) {
  return x.type == to ? x : calculate(at, terms::cast(at.term_of(x), to));
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
