#pragma once

// Turns terms into steps.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <utility>
#include <vector>

#include "labelfuse/compile/sums.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

// A term's inputs are those of a node, and after them any tensors that `term_of` was given.
class calculator {
 public:
  explicit calculator(const site& at) : at_(&at), build_(at.build) {}

  term term_of(tensor x) {
    const data_type type = extras_.emplace_back(std::move(x)).type;
    return terms::input(at_->inputs.size() + extras_.size() - 1, type);
  }

  const tensor& operator()(const term& whole) {
    if (whole->kind == form::input)
      return whole->slot < at_->inputs.size() ? at_->in(whole->slot)
                                              : extras_[whole->slot - at_->inputs.size()];
    if (const auto found = known_.find(whole); found != known_.end()) return found->second;
    tensor made = compute(*whole);
    return known_[whole] = std::move(made);
  }

  // The same, but with no column built that the term only changes item by item.
  features rows_of(const term& whole) {
    if (whole->kind == form::input && whole->slot == 0) return at_->rows();
    const auto is_scalar = [](const term& each) {
      return each->kind == form::constant && each->items.size() == 1;
    };
    const auto is_first_input = [](const term& each) {
      return each->kind == form::input && each->slot == 0;
    };
    if (whole->kind != form::step || !is_first_input(whole->operands[0]) ||
        !std::ranges::all_of(whole->operands, [&](const term& each) {
          return is_scalar(each) || is_first_input(each);
        }))
      return {.plain = (*this)(whole)};
    features x = at_->rows();
    const auto change = [&](const tensor& given) {
      std::vector<const tensor*> parts;
      for (const term& each : whole->operands)
        parts.push_back(is_scalar(each) ? &(*this)(each) : &given);
      return map(*whole, parts);
    };
    x.plain = change(x.plain);
    if (x.matrix)
      x.matrix->values = build_->column_of(
          whole->type,
          change(constant(*build_, x.matrix->values, {x.matrix->values.size()})).items);
    return x;
  }

 private:
  using form = term_node::form;

  tensor compute(const term_node& whole) {
    if (whole.kind == form::impossible) decline({whole.reason});
    if (whole.kind == form::reduction) return reduce(whole);
    if (whole.kind == form::constant) {
      if (whole.items.size() == 1) return constant(*build_, whole.items, {});
      if (at_->in().rank() > 2) decline({"its input has more than two axes"});
      return constant(*build_, whole.items, {whole.items.size()});
    }
    std::vector<const tensor*> parts;
    parts.reserve(whole.operands.size());
    for (const term& each : whole.operands) parts.push_back(&(*this)(each));
    if (whole.kind == form::step) return map(whole, parts);
    if (whole.kind == form::checked)
      build_->refuse_where(parts[1]->items, describe(at_->proto()) + ' ' + whole.reason);
    tensor same = parts[0]->with(whole.type, parts[0]->shape, parts[0]->items);
    same.shape.resize(same.rank() + whole.slot, 1);
    return same;
  }

  tensor map(const term_node& whole, const std::vector<const tensor*>& parts) {
    tensor result = broadcast(parts);
    std::vector<elements> lists;
    lists.reserve(parts.size());
    for (const tensor* each : parts) lists.push_back(spread(*each, result.shape));
    result.type = whole.type;
    result.items = build_->apply(whole.code, parts[0]->type, whole.type, lists);
    return result;
  }

  tensor reduce(const term_node& whole) {
    features x = rows_of(whole.operands[0]);
    for (const std::size_t axis : axes_of(x.plain, whole.axes)) {
      const std::size_t length = x.plain.shape[axis];
      if (length == 0) decline({"it reduces nothing"});
      // Looked-up columns add up in their tables.
      const bool folds = x.matrix && whole.code == op::add && is_float(whole.type) && length > 1;
      x = {.plain = folds ? multiply(*at_, x, reals(length, 1), {0})
                          : reduce(whole, at_->columns->build(x), axis)};
      if (!whole.keeps_axes) drop_axis(x.plain, axis);
    }
    return at_->columns->build(x);
  }

  tensor reduce(const term_node& whole, const tensor& x, std::size_t axis) {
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
    const slot_range slots = build_->new_slots(whole.type, left.size());
    if (is_choice(whole.code)) build_->note_values(slots, count_from(0, lines.length));
    for (std::uint32_t slot = slots.first; const std::size_t lane : left)
      result.items[lane].slot = slot++;
    with_storage(x.type, [&]<class T>(T /*type*/) {
      if constexpr (std::is_arithmetic_v<T>)
        build_->add(reduce_step<T>{slots, build_->list(x.type, terms), whole.takes_last},
                    whole.code);
    });
    return result;
  }

  const site* at_;
  builder* build_;
  std::deque<tensor> extras_;
  std::map<term, tensor> known_;
};

inline tensor cast(const site& at, const tensor& x, data_type to) {
  calculator calculate(at);
  return calculate(terms::cast(calculate.term_of(x), to));
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
