#pragma once

// Computes a term on columns of constants, item by item.

#include <algorithm>
#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

#include "labelfuse/ir/term.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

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

// `inputs` has a column for each slot that the term reads.
inline attempt<raw_column> evaluate_term(const term& whole, const std::vector<raw_column>& inputs) {
  const auto leaf = [&](const term_node& each) {
    return each.kind == term_node::form::input ? inputs[each.slot] : each.items;
  };
  return evaluator{.leaf = leaf}(whole);
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
