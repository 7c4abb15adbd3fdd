#pragma once

// A *term* is an expression over the operations of predict/operation.hpp. An operator's meaning is
// a term over its inputs; fusion computes that on a table's values, and `compile` makes steps of
// it. The functions here build terms in any of ONNX's types from operations that know only three.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "labelfuse/dynamic/detail/cast.hpp"
#include "labelfuse/predict/fold.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

using flat::op;

struct term_node;
using term = std::shared_ptr<const term_node>;

struct term_node {
  enum class form : std::uint8_t {
    input,       // the one in `slot`
    constant,    // `items`: one number, or one for each feature
    step,        // `code` on the operands, which broadcast
    reduction,   // `code` along the `axes`
    same,        // its operand as another type with the same slots, and with `slot` more axes
    checked,     // its first operand, but a row is refused for `reason` where the second is true
    impossible,  // `reason` says why
  };

  form kind = form::impossible;
  data_type type = data_type::unknown;
  op code = op::add;
  std::vector<term> operands{};
  std::size_t slot = 0;
  raw_column items{};
  std::vector<std::int64_t> axes{};
  bool keeps_axes = true;
  bool takes_last = false;  // of equal items, in a choice
  std::string reason{};
};

namespace terms {

using form = term_node::form;

// What is made of an impossible term is impossible too, so a meaning need not check each step.
inline term make(term_node whole) {
  for (const term& each : whole.operands) {
    if (each->kind == form::impossible) return each;
  }
  return std::make_shared<const term_node>(std::move(whole));
}

inline term impossible(std::initializer_list<piece> reason) {
  return make({.reason = concat(reason)});
}
inline term cannot_take(const term& x) {
  return x->kind == form::impossible ? x : impossible({"it cannot take ", type_name(x->type)});
}
inline term input(std::size_t slot, data_type type) {
  return make({.kind = form::input, .type = type, .slot = slot});
}
inline term constant(const raw_column& items) {
  return make({.kind = form::constant, .type = items.type, .items = items});
}
inline term retyped(const term& x, data_type type) {
  return make({.kind = form::same, .type = type, .operands = {x}});
}

// Constants of the type that `like` has.
inline term bits(const term& like, word item) {
  if (like->type == data_type::string || like->type == data_type::unknown) return cannot_take(like);
  return constant(make_words(like->type, 1, [&](std::size_t /*at*/) { return item; }));
}
inline term literal(const term& like, double real) {
  if (!is_float(like->type)) return bits(like, static_cast<word>(is_finite(real) ? real : 0));
  return bits(like,
              like->type == data_type::float32 ? to_word(static_cast<float>(real)) : to_word(real));
}
inline term infinite(const term& like) {
  return literal(like, from_word<double>(word{0x7FF} << 52U));
}

inline term checked(const term& x, const term& fails, std::string reason) {
  return make({.kind = form::checked,
               .type = x->type,
               .operands = {x, fails},
               .reason = std::move(reason)});
}

// One operation, on operands as their slots hold them.
inline term step(op code, std::vector<term> operands) {
  const term x = operands[0];
  term made = make({.kind = form::step,
                    .type = flat::is_test(code) ? data_type::boolean : x->type,
                    .code = code,
                    .operands = operands});
  if (made->kind == form::impossible) return made;
  if (operands.size() > 1 && operands[1]->type != x->type)
    return impossible(
        {"its inputs are ", type_name(x->type), " and ", type_name(operands[1]->type)});
  const bool exists =
      flat::with_storage(x->type, [&]<class T>(T /*type*/) { return flat::maps<T>(code); });
  return exists && x->type != data_type::unknown ? made : cannot_take(x);
}

// Cuts integers, which their slots hold in 64 bits, down to their own type.
inline term wrapped(const term& x) {
  if (!is_integer(x->type) || width_of(x->type) == 8) return x;
  const auto width = static_cast<word>(8 * width_of(x->type));
  if (fit_word(data_type::int64, -1, x->type))
    return step(op::sign_extend, {x, bits(x, 64 - width)});
  return step(op::bit_and, {x, bits(x, (word{1} << width) - 1)});
}

// With its top bit flipped, a uint64 sorts as a signed number. To do that twice undoes it.
inline term sortable(const term& x) {
  return x->type == data_type::uint64
             ? step(op::bit_xor, {x, bits(x, (std::numeric_limits<word>::min)())})
             : x;
}

inline term compute(op code, const term& x) {
  return code == op::absolute && x->type == data_type::uint64 ? x : wrapped(step(code, {x}));
}

inline term compute(op code, const term& x, const term& y) {
  if (code == op::less || code == op::less_or_equal) return step(code, {sortable(x), sortable(y)});
  if (code == op::least || code == op::greatest)
    return sortable(step(code, {sortable(x), sortable(y)}));
  const term result =
      step(code == op::divide && x->type == data_type::uint64 ? op::divide_unsigned : code, {x, y});
  if (code == op::divide && is_integer(x->type))
    return checked(wrapped(result), step(op::equal, {y, bits(y, 0)}), "divides by zero");
  return code <= op::divide || code == op::shift_left ? wrapped(result) : result;
}

inline term add(const term& x, const term& y) { return compute(op::add, x, y); }
inline term add(const term& x, double y) { return add(x, literal(x, y)); }
inline term subtract(const term& x, const term& y) { return compute(op::subtract, x, y); }
inline term multiply(const term& x, const term& y) { return compute(op::multiply, x, y); }
inline term multiply(const term& x, double y) { return multiply(x, literal(x, y)); }
inline term divide(const term& x, const term& y) { return compute(op::divide, x, y); }
inline term equal(const term& x, const term& y) { return compute(op::equal, x, y); }
inline term less(const term& x, const term& y) { return compute(op::less, x, y); }
inline term is_zero(const term& x) { return equal(x, literal(x, 0)); }
inline term is_negative(const term& x) { return less(x, literal(x, 0)); }
inline term is_positive(const term& x) { return less(literal(x, 0), x); }
inline term is_number(const term& x) { return equal(x, x); }
inline term negation(const term& x) { return step(op::bit_xor, {x, bits(x, 1)}); }

inline term where(const term& condition, const term& x, const term& y) {
  return condition->type == data_type::boolean ? step(op::where, {x, y, condition})
                                               : cannot_take(condition);
}

inline term cast(const term& x, data_type to);

// The operations convert only signed integers. So a larger one is halved first, and keeps its last
// bit for the rounding.
inline term uint64_to_float(const term& x, data_type to) {
  const term whole = retyped(x, data_type::int64);
  const term one = bits(whole, 1);
  const term half = cast(
      step(op::bit_or, {step(op::shift_right, {whole, one}), step(op::bit_and, {whole, one})}), to);
  return where(is_negative(whole), add(half, half), cast(whole, to));
}

inline term float_to_uint64(const term& x) {
  const auto whole = [](const term& real) {
    return retyped(cast(real, data_type::int64), data_type::uint64);
  };
  const term top_bit = literal(x, 0x1p63);
  return where(less(x, top_bit), whole(x), sortable(whole(subtract(x, top_bit))));
}

// ONNX's Cast between numbers. cast.hpp adds text, and says where the result is defined.
inline term cast(const term& x, data_type to) {
  using enum data_type;
  if (x->type == to || x->kind == form::impossible) return x;
  if (to == unknown) return impossible({"it casts to a type that is not compiled"});
  if (x->type == string || to == string)
    return impossible({"it casts ", type_name(x->type), " to ", type_name(to), " outside a table"});
  if (to == boolean) return negation(is_zero(x));
  if (x->type == uint64 && is_float(to)) return uint64_to_float(x, to);
  if (is_float(x->type) && to == uint64) return float_to_uint64(x);
  if (!is_float(x->type) && !is_float(to))
    return x->type == boolean ? retyped(x, to) : wrapped(retyped(x, to));
  op code = to == int64 || to == uint32 ? op::to_int64 : op::to_int32;
  if (is_float(to)) code = to == float32 ? op::to_float : op::to_double;
  return wrapped(make({.kind = form::step, .type = to, .code = code, .operands = {x}}));
}

inline term reduce(op code, const term& x, std::vector<std::int64_t> axes, bool keeps_axes = true,
                   bool takes_last = false) {
  if (x->type == data_type::string) return cannot_take(x);
  const bool compares = code != op::add && code != op::multiply;
  const term result = make({.kind = form::reduction,
                            .type = flat::is_choice(code) ? data_type::int64 : x->type,
                            .code = code,
                            .operands = {compares ? sortable(x) : x},
                            .axes = std::move(axes),
                            .keeps_axes = keeps_axes,
                            .takes_last = takes_last});
  return compares ? sortable(result) : wrapped(result);
}

}  // namespace terms

// Computes a term on columns of constants, item by item. All have one length, or a single item that
// stands for each.
struct evaluator {
  attempt<raw_column> operator()(const term& whole) const {
    using enum term_node::form;
    if (whole->kind == impossible || whole->kind == reduction) return refusal{whole->reason};
    if (whole->kind == input || whole->kind == constant) return leaf(*whole);
    std::vector<raw_column> given;
    for (const term& each : whole->operands) {
      attempt<raw_column> part = (*this)(each);
      if (!part) return part;
      given.push_back(std::move(*part));
    }
    if (whole->kind == checked && std::ranges::count(given[1].words.span(), 1) > 0)
      return refusal{.reason = concat({"it ", whole->reason, ", and fails at run time"}),
                     .fails_run = true};
    if (whole->kind != step) return raw_column(whole->type, given[0].words);
    if (refusal why = objection ? objection(whole->code, given) : refusal(); !why.reason.empty())
      return why;
    return compute(*whole, given);
  }

  std::function<attempt<raw_column>(const term_node&)> leaf;
  std::function<refusal(op, const std::vector<raw_column>&)> objection{};  // to one of the steps

 private:
  static raw_column compute(const term_node& whole, const std::vector<raw_column>& given) {
    const raw_column& x = given[0];
    const raw_column& y = given[given.size() > 1 ? 1 : 0];
    const std::size_t count = (std::max)({x.size(), y.size(), given.back().size()});
    const auto place = [](const raw_column& items, std::size_t at) {
      return items.size() > 1 ? at : 0;
    };
    if (whole.code == op::where) {
      std::vector<entry_t> chosen(count);
      for (std::size_t at = 0; at < count; ++at)
        chosen[at] = static_cast<entry_t>(
            given[2].words[place(given[2], at)] != 0 ? place(x, at) : x.size() + place(y, at));
      return join(x, y).pick(chosen);
    }
    if (x.is_text())
      return make_words(whole.type, count, [&](std::size_t at) {
        return same_item(x, place(x, at), y, place(y, at));
      });
    buffer<word> results(count);
    flat::fold(whole.code, x.type, x.words.span(), y.words.span(), {results.data(), count});
    return {whole.type, std::move(results)};
  }
};

// `inputs` has a column for each slot that the term reads.
inline attempt<raw_column> evaluate_term(const term& whole, const std::vector<raw_column>& inputs) {
  const auto leaf = [&](const term_node& each) {
    return each.kind == term_node::form::input ? inputs[each.slot] : each.items;
  };
  return evaluator{.leaf = leaf}(whole);
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
