#pragma once

// A table before an input has a default even if nobody chose one: ONNX's -1 or -0. As an index, -1
// is the last row of an embedding, so an unknown word would pass for a known one.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "labelfuse/graph/detail/tables/value_trial.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline bool is_usual_fallback(const raw_column& fallback) {
  const std::string text = fallback.text_at(0);
  return fallback.is_text() ? text == "_Unused" : text == "-1" || text == "-0";
}

class implicit_default {
 public:
  // `values` are those of the table, which goes before `input`.
  implicit_default(rule_context& run, const value& input, const raw_column& values,
                   std::vector<std::string>& warnings)
      : run_(&run), input_(&input), values_(values), warnings_(&warnings) {}

  // The default to use. Throws if unknown keys would read a last row, and no row can be added.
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
      const std::int64_t extent = value_trial::extent_of(*reader);
      if (index >= 0 || reader->op == opcode::extractor) continue;
      fail(errc::invalid_argument,
           {"unknown keys would give ", fallback.show(0), ", which ", describe(*reader->proto),
            " counts from its last row"},
           {"choose their row with --default",
            extent > 0 ? concat({", from 0 to ", extent - 1}) : ""});
    }
    if (!picks.empty() && picks[0].index >= 0) {
      warnings_->push_back(
          concat({"unknown keys read row ", picks[0].index, " of ",
                  describe(*picks[0].reader->proto), "; --default chooses another"}));
    } else if (key_finder(values_).locate(fallback)[0] != no_entry) {
      warnings_->push_back(
          concat({"unknown keys give ", fallback.show(0),
                  ", which equals a known key's value; --default chooses another"}));
    }
    return fallback;
  }

 private:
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
