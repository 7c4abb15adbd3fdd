#pragma once

// Computes an operator's meaning on columns of constants, item by item.

#include <algorithm>
#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

#include "labelfuse/ir/graph.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// `input(slot)` is the type of an input that the node has.
template <class TypeOf>
term meaning_of(const node& step, const TypeOf& input) {
  operands given{.proto = step.proto,
                 .opset = step.home->opset,
                 .types = {},
                 .constant = [&](std::size_t slot) {
                   const raw_column* items = constant_of(step.input(slot));
                   return items != nullptr ? *items : raw_column();
                 }};
  for (std::size_t slot = 0; slot < step.inputs.size(); ++slot)
    given.types.push_back(step.inputs[slot] != nullptr ? std::optional(input(slot)) : std::nullopt);
  const meaning compute = facts_of(step.op).computes;
  return compute != nullptr ? compute(given) : terms::make({});
}

// All columns have one length, or a single item that stands for each.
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

// A node on these inputs, which stand for its own.
inline attempt<raw_column> evaluate_on(const node& step, const std::vector<raw_column>& inputs) {
  const auto leaf = [&](const term_node& each) {
    return each.kind == term_node::form::input ? inputs[each.slot] : each.items;
  };
  return evaluator{.leaf =
                       leaf}(meaning_of(step, [&](std::size_t slot) { return inputs[slot].type; }));
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
