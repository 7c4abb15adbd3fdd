#pragma once

// What the nodes after a table would do with values that are new to it.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string>
#include <vector>

#include "labelfuse/analysis/outcomes.hpp"
#include "labelfuse/optimize/rule.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline std::vector<reached_read> reads_of_values(const step_rules& rules, const value& tensor,
                                                 const raw_column& values, bool joins = true) {
  return reads_after(rules, tensor, {values, values, key_rules::version4}, joins);
}

// Throws if a node would fail on one of the values. Describes the first that reaches one-hots and
// is a category of none, unless it is the table's `fallback`; empty if there is no such value.
inline std::string check_values(const step_rules& rules, const value& tensor,
                                const raw_column& values, const raw_column& fallback) {
  if (values.size() == 0) return {};
  std::vector<bool> is_category(values.size());
  const node* one_hot = nullptr;
  for (const reached_read& read : reads_of_values(rules, tensor, values)) {
    const auto [fails, mend] = failures_at(*read.reader, read.slot, read.items);
    if (const auto first = std::ranges::find(fails, true); first != fails.end())
      fail(errc::invalid_argument,
           {describe(*read.reader->proto), " would fail on the value ",
            values.show(static_cast<std::size_t>(first - fails.begin()))},
           {mend});
    if (read.results.why().fails_run)
      fail(errc::invalid_argument,
           {describe(*read.reader->proto),
            " would fail on a new value: ", read.results.why().reason},
           {"give another value"});
    const std::vector<bool> unknown = unknown_categories(*read.reader, read.items);
    if (!unknown.empty()) one_hot = read.reader;
    for (std::size_t at = 0; at < unknown.size(); ++at)
      is_category[at] = is_category[at] || !unknown[at];
  }
  for (std::size_t at = 0; one_hot != nullptr && at < values.size(); ++at) {
    if (!is_category[at] && !same_item(values, at, fallback, 0))
      return concat(
          {"the value ", values.show(at), " sets no column of ", describe(*one_hot->proto)});
  }
  return {};
}

// A table before an input has a default even if nobody chose one: ONNX's -1 or -0. As an index, -1
// is the last row of an embedding, and -0 is the code 0, so an unknown word would pass for a known
// one.
inline bool is_usual_fallback(const raw_column& fallback) {
  const std::string text = fallback.text_at(0);
  if (fallback.is_text()) return text == "_Unused";
  const bool has_sign = fit_word(data_type::int64, -1, fallback.type).has_value();
  return has_sign ? text == "-1" || text == "-0" : text == "0";
}

// The nodes that take a value of the input as an index, with no table on the way.
inline std::vector<reached_read> picks_by(const step_rules& rules, const value& input,
                                          const raw_column& item) {
  std::vector<reached_read> reads = reads_of_values(rules, input, item);
  std::erase_if(reads, [](const reached_read& each) {
    return each.is_past_table || !is_integer(each.items.type) ||
           positions_indexed(*each.reader, each.slot) == 0;
  });
  return reads;
}

// Whether a new last row would be read by unknown keys, and by none of the table's `values`.
inline bool can_pad(const reached_read& pick, const value& input, const raw_column& values) {
  const node& gather = *pick.reader;
  const value& source = look_back(*gather.inputs[1], gather.home, [](const node& step) {
    return only_moves(step) || step.op == opcode::cast;
  });
  const attempt<raw_column> indices = cast_column(values, data_type::int64);
  if (gather.op != opcode::gather || int_attribute(*gather.proto, "axis", 0) != 0 ||
      pick.items.words[0] != -1 || &source != &input || !indices ||
      std::ranges::any_of(indices->words, [](word index) { return index < 0; }))
    return false;
  const raw_column* weights = constant_of(&gather.in());
  return weights != nullptr && is_float(weights->type) && positions_indexed(gather, 1) > 0;
}

// Other readers of the weights keep them as they were. Returns what to tell the user.
inline std::string add_row_of_zeros(editor& graph, node& gather) {
  const raw_column weights = *constant_of(&gather.in());
  dims shape(gather.in().tensor->dims().begin(), gather.in().tensor->dims().end());
  const std::size_t width = weights.size() / static_cast<std::size_t>(shape[0]++);
  const raw_column zeros =
      make_words(weights.type, width, [](std::size_t /*at*/) { return word{0}; });
  graph.set_input(
      gather, 0,
      &add_constant(graph, *gather.home, &gather, gather.in().name, join(weights, zeros), shape));
  return concat({"unknown keys read a new row of zeros in ", describe(*gather.proto),
                 "; --default chooses one of its rows, from 0 to ", shape[0] - 2});
}

// Trees that a tensor reaches with no table on the way.
inline const node* trees_after(const value& start) {
  std::vector<const value*> pending{&start};
  id_set<node> seen;
  while (!pending.empty()) {
    const value& tensor = *pending.back();
    pending.pop_back();
    for (const auto [reader, slot] : tensor.uses) {
      if (is_tree_ensemble(reader->op)) return reader;
      if (is_table(*reader) || !seen.insert(*reader)) continue;
      std::ranges::copy_if(reader->outputs, std::back_inserter(pending),
                           [](const value* each) { return each != nullptr; });
    }
  }
  return nullptr;
}

// The default for a table of these values before `input`. Throws if unknown keys could act as known
// ones.
inline raw_column settle_default(rule_context& run, const value& input, const raw_column& values,
                                 const raw_column& fallback, std::vector<std::string>& warnings) {
  const std::vector<reached_read> picks = picks_by(run, input, fallback);
  const attempt<raw_column> last = cast_column(one_item(word{-1}), fallback.type);
  const auto padded = last && !picks.empty() ? picks_by(run, input, *last) : decltype(picks)();
  const auto has_room = [&](const reached_read& each) { return can_pad(each, input, values); };
  if (!padded.empty() && std::ranges::all_of(padded, has_room)) {
    for (const reached_read& each : padded)
      warnings.push_back(add_row_of_zeros(run.graph, *each.reader));
    return *last;
  }
  const auto refuse_it = [&](const std::string& effect) {
    fail(errc::invalid_argument, {"unknown keys would give ", fallback.show(0), ", which ", effect},
         {"choose their value with --default", is_float(fallback.type) ? ", such as nan" : ""});
  };
  for (const reached_read& each : picks) {
    // An ArrayFeatureExtractor fails the run on a negative index.
    if (each.items.words[0] >= 0 || each.reader->op != opcode::extractor)
      refuse_it(concat({"reads row ", each.items.show(0), " of ", describe(*each.reader->proto)}));
  }
  const raw_column all = join(values, fallback);
  for (const reached_read& each : reads_of_values(run, input, all)) {
    if (each.is_past_table) continue;
    const bool is_step = each.results && !each.reader->is(family::lookup);
    const raw_column& items = is_step ? *each.results : each.items;
    const entry_t twin = key_finder(items).locate(items.at(values.size()))[0];
    if (twin < values.size()) refuse_it("acts as the known value " + values.show(twin));
  }
  if (const node* trees = trees_after(input))
    refuse_it(describe(*trees->proto) + " may not tell from the lowest value");
  return fallback;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
