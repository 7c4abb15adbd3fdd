#pragma once

// A mask such as Not(Equal(x, "pad")) is a table of x too: its keys are the constants that x is
// compared with. So the fusion walk can merge it into an encoder of x, as it does another encoder.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <unordered_map>
#include <utility>
#include <vector>

#include "labelfuse/optimize/rule.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// A constant of one element that broadcasts into `source` without changing its shape.
inline const raw_column* single_item(value* constant, const value& source) {
  if (constant_size(constant) != 1) return nullptr;
  const std::size_t rank = source.known.shape ? source.known.shape->size() : 0;
  return std::cmp_less_equal(constant->tensor->dims_size(), rank) ? constant_of(constant) : nullptr;
}

// The constant that a node compares `source` with, if it is such an Equal; otherwise null.
inline const raw_column* key_tested_by(const node& equal, value& source) {
  if (equal.op != opcode::equal || equal.input(1) == nullptr) return nullptr;
  for (const std::size_t slot : {0U, 1U}) {
    if (&before_identities(*equal.inputs[slot], equal.home) ==
        &before_identities(source, equal.home))
      return single_item(equal.inputs[1 - slot], source);
  }
  return nullptr;
}

class key_mask {
 public:
  key_mask(const rule_context& run, const node& encoder) : run_(&run), encoder_(&encoder) {}

  // The table from the encoder's input to `mask`. The mask may have other readers, which keep it.
  attempt<lookup_table> table_of(const value& mask) {
    if (!trace(mask) || keys_.empty()) return {};
    raw_builder listed(keys_[0]->type);
    for (const raw_column* key : keys_) listed.append(*key);
    const raw_column keys = listed.finish();
    std::unordered_map<const value*, raw_column> outcomes;
    for (const node* each : steps_) {
      std::vector<const raw_column*> tables;
      tables.reserve(each->inputs.size());
      for (const value* input : each->inputs)
        tables.push_back(outcomes.contains(input) ? &outcomes[input] : nullptr);
      const attempt<raw_column> result = evaluate(*each, keys, std::move(tables));
      if (!result) return result.why();
      outcomes[&each->out()] = *result;
    }
    return lookup_table(keys, outcomes[&mask], encoder_->table->rules())
        .without_repeats(on_repeat::keep_first);
  }

 private:
  bool trace(const value& tensor) {
    const node* maker = local_producer(tensor, encoder_->home);
    if (maker == nullptr || ++traced_ > most_unsettled_steps || !is_step(*maker)) return false;
    if (const raw_column* key = key_tested_by(*maker, encoder_->in())) {
      // Equal and the encoders differ in how they match NaN and the two zeros.
      if (key->type != encoder_->table->keys().type ||
          (is_float(key->type) && !(std::abs(to_double(key->type, key->words[0])) > 0)))
        return false;
      keys_.push_back(key);
    } else {
      const std::size_t known = keys_.size();
      const auto is_traced = [&](const value* input) {
        return is_fixed(*maker, input) || (input != nullptr && trace(*input));
      };
      if (!std::ranges::all_of(maker->inputs, is_traced) || keys_.size() == known) return false;
    }
    steps_.push_back(maker);
    return true;
  }

  [[nodiscard]] bool is_step(const node& maker) const {
    const bool keeps_shape =
        maker.is(family::logic) || maker.is(family::arithmetic) || maker.op == opcode::cast;
    return is_identity(maker) || (keeps_shape && run_->step_rule(maker) != nullptr);
  }

  [[nodiscard]] attempt<raw_column> evaluate(const node& maker, const raw_column& keys,
                                             std::vector<const raw_column*> tables) const {
    if (const raw_column* key = key_tested_by(maker, encoder_->in())) {
      return make_words(data_type::boolean, keys.size() + 1, [&](std::size_t entry) {
        return entry < keys.size() && same_item(keys, entry, *key, 0);
      });
    }
    if (is_identity(maker)) return *tables[0];
    step function(run_->graph, maker, std::move(tables), growth_limit(*encoder_->table));
    return rule_context::evaluate(*run_->step_rule(maker), function);
  }

  const rule_context* run_;
  const node* encoder_;
  std::vector<const raw_column*> keys_;
  std::vector<const node*> steps_;  // makers before readers
  std::size_t traced_ = 0;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
