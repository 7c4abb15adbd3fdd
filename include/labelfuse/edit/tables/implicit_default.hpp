#pragma once

// A table before an input has a default even if nobody chose one: ONNX's -1 or -0. As an index, -1
// is the last row of an embedding, and -0 is the code 0, so an unknown word would pass for a known
// one.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string>
#include <vector>

#include "labelfuse/edit/tables/value_trial.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline bool is_usual_fallback(const raw_column& fallback) {
  const std::string text = fallback.text_at(0);
  if (fallback.is_text()) return text == "_Unused";
  const bool has_sign = fit_word(data_type::int64, -1, fallback.type).has_value();
  return has_sign ? text == "-1" || text == "-0" : text == "0";
}

class implicit_default {
 public:
  // `values` are those of the table, which goes before `input`.
  implicit_default(rule_context& run, const value& input, const raw_column& values,
                   std::vector<std::string>& warnings)
      : run_(&run), input_(&input), values_(values), warnings_(&warnings) {}

  // The default to use. Throws if unknown keys could act as known ones.
  raw_column settle(const raw_column& fallback) {
    const std::vector<value_trial::indexed_pick> picks = picks_of(fallback);
    const attempt<raw_column> last = cast_column(one_item(word{-1}), fallback.type);
    const auto padded = last && !picks.empty() ? picks_of(*last) : decltype(picks)();
    if (!padded.empty() &&
        std::ranges::all_of(padded, [&](const auto& each) { return can_pad(each); })) {
      for (const auto& each : padded) pad(*each.reader);
      return *last;
    }
    for (const auto& [reader, index] : picks) {
      if (index < 0 && reader->op == opcode::extractor) continue;  // it fails the run
      const std::int64_t extent = value_trial::extent_of(*reader);
      fail(errc::invalid_argument,
           {"unknown keys would give ", fallback.show(0), ", and so read row ", index, " of ",
            describe(*reader->proto)},
           {"choose their row with --default",
            extent > 0 ? concat({", from 0 to ", extent - 1}) : ""});
    }
    const raw_column all = join(fallback, values_);
    value_trial trial(*run_, all);
    trial.throws = false;
    trial.follow(*input_, all);
    const node* trees = trees_after(*input_);
    if (trial.twin == 0 && trees == nullptr) return fallback;
    fail(errc::invalid_argument,
         {"unknown keys would give ", fallback.show(0), ", which ",
          trial.twin != 0 ? "acts as the known value " + all.show(trial.twin)
                          : describe(*trees->proto) + " may not tell from the lowest value"},
         {"choose their value with --default", is_float(all.type) ? ", such as nan" : ""});
  }

 private:
  // Trees that the input reaches with no table on the way.
  static const node* trees_after(const value& input) {
    std::vector<const value*> pending{&input};
    id_set<node> seen;
    while (!pending.empty()) {
      const value& tensor = *pending.back();
      pending.pop_back();
      for (const auto [reader, slot] : tensor.uses) {
        if (reader->proto->op_type().starts_with("TreeEnsemble")) return reader;
        if (is_table(*reader) || !seen.insert(*reader)) continue;
        std::ranges::copy_if(reader->outputs, std::back_inserter(pending),
                             [](const value* each) { return each != nullptr; });
      }
    }
    return nullptr;
  }

  [[nodiscard]] std::vector<value_trial::indexed_pick> picks_of(const raw_column& fallback) const {
    value_trial trial(*run_, fallback);
    trial.throws = false;
    trial.follow(*input_, fallback);
    return trial.picks;
  }

  // Whether a new last row would be read by unknown keys, and by nothing else.
  [[nodiscard]] bool can_pad(const value_trial::indexed_pick& pick) const {
    const node& gather = *pick.reader;
    const value& source = look_back(*gather.inputs[1], gather.home, [](const node& step) {
      return only_moves(step) || step.op == opcode::cast;
    });
    const attempt<raw_column> indices = cast_column(values_, data_type::int64);
    if (gather.op != opcode::gather || int_attribute(*gather.proto, "axis", 0) != 0 ||
        pick.index != -1 || &source != input_ || !indices ||
        std::ranges::any_of(indices->words, [](word index) { return index < 0; }))
      return false;
    const raw_column* weights = constant_of(&gather.in());
    return weights != nullptr && is_float(weights->type) && value_trial::extent_of(gather) > 0;
  }

  // Other readers of the weights keep them as they were.
  void pad(node& gather) {
    const raw_column weights = *constant_of(&gather.in());
    dims shape(gather.in().tensor->dims().begin(), gather.in().tensor->dims().end());
    const std::size_t width = weights.size() / static_cast<std::size_t>(shape[0]++);
    const raw_column zeros =
        make_words(weights.type, width, [](std::size_t /*at*/) { return word{0}; });
    run_->graph.set_input(gather, 0,
                          &add_constant(run_->graph, *gather.home, &gather, gather.in().name,
                                        join(weights, zeros), shape));
    warnings_->push_back(
        concat({"unknown keys read a new row of zeros in ", describe(*gather.proto),
                "; --default chooses one of its rows, from 0 to ", shape[0] - 2}));
  }

  rule_context* run_;
  const value* input_;
  raw_column values_;
  std::vector<std::string>* warnings_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
