#pragma once

// Before: LabelEncoder(Cast(Imputer(x))), or other steps from an integer or a string x to a table
// After:  LabelEncoder(x), with other keys
//
// For all but a few x, each tensor on the way either is x plus a fixed offset, or does not depend
// on x. The few are those that some step compares with a constant or looks up. So the only x that
// can get anything but the default are those, and the table's own keys less the offset. The steps
// are evaluated on that list, and on one more x, which gives the default.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "labelfuse/optimize/one_hot.hpp"
#include "labelfuse/optimize/rule.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

class steps_before {
 public:
  // With `start`, the steps are those after that tensor, and they may have other readers.
  steps_before(const rule_context& run, node& table, const value* start)
      : run_(&run), table_(&table), start_(start) {}

  // The table from `source` to the outcomes of `entries`, which the node looks its input up in.
  attempt<lookup_table> fold(const lookup_table& entries) {
    if (!trace(table_->in()) || source == nullptr || steps.empty() ||
        (start_ == nullptr && !are_private()))
      return {};
    if (!add_keys(entries.keys(), courses_.at(&table_->in()))) return why_;
    const raw_column keys = distinct_keys();
    std::unordered_map<const value*, raw_column> outcomes{{source, join(keys, other_key(keys))}};
    const growth_limit limit({keys, keys, entries.rules()});
    for (const node* each : steps) {
      std::vector<const raw_column*> tables;
      tables.reserve(each->inputs.size());
      for (const value* input : each->inputs)
        tables.push_back(outcomes.contains(input) ? &outcomes[input] : nullptr);
      step function(run_->graph, *each, tables, limit);
      const attempt<raw_column> result =
          each->op == opcode::identity ? *tables[0]
                                       : rule_context::evaluate(*run_->step_rule(*each), function);
      if (!result) return result.why();
      outcomes[&each->out()] = *result;
    }
    const raw_column& reaching = outcomes[&table_->in()];
    // A one-hot truncates floats.
    const attempt<raw_column> queries = table_->op == opcode::one_hot && !reaching.is_text()
                                            ? cast_column(reaching, data_type::int64)
                                            : reaching;
    const attempt<raw_column> found = queries ? run_->graph.look_up(entries, *queries) : queries;
    if (!found) return found.why();
    return lookup_table(keys.is_text() ? keys : raw_column(data_type::int64, keys.words), *found,
                        entries.rules());
  }

  value* source = nullptr;
  std::vector<const node*> steps;  // makers before readers

 private:
  // How a tensor depends on x, for every x but those that a step singles out.
  struct course {
    bool follows = true;  // it is x + offset, or that as a decimal string; otherwise it is constant
    word offset = 0;
    int exact_bits = 64;  // a float on the way has merged the integers from 2 to this power on
  };

  bool trace(value& tensor) {
    if (courses_.contains(&tensor) || constant_size(&tensor)) return true;
    const node* maker = local_producer(tensor, table_->home);
    if (maker == nullptr || &tensor == start_ || !is_step(*maker)) {
      const data_type type = tensor.known.type;
      const bool is_exact = type == data_type::string ||
                            (is_integer(type) && (type != data_type::uint64 || &tensor == start_));
      if (source != nullptr || !is_exact) return false;
      courses_[source = &tensor] = {};
      keys_.emplace(type);
      return true;
    }
    if (++traced_ > most_unsettled_steps) return false;
    for (std::size_t slot = 0; slot < maker->inputs.size(); ++slot) {
      const std::size_t is_test = maker->op == opcode::where && slot == 0 ? 1 : 0;
      tests_ += is_test;
      if (maker->inputs[slot] == nullptr || !trace(*maker->inputs[slot])) return false;
      tests_ -= is_test;
    }
    const std::optional<course> next = course_after(*maker);
    if (next) courses_[&tensor] = *next;
    steps.push_back(maker);
    return next.has_value();
  }

  [[nodiscard]] bool is_step(const node& maker) const {
    if (maker.op == opcode::identity) return true;
    // An encoder is a step only in the condition of a Where. Any other is left to fusion.hpp.
    if (run_->step_rule(maker) == nullptr ||
        (maker.is(family::lookup) && (!maker.table || tests_ == 0)))
      return false;
    const data_type from = maker.in().known.type;
    const data_type to = maker.out().known.type;
    if (maker.op != opcode::cast)
      return !is_any_of(maker.op, {opcode::gather, opcode::gather_nd, opcode::mul, opcode::div});
    // A Cast from string is no step: "7" and "07" become one number, so x cannot be listed.
    return from != data_type::unknown && to != data_type::unknown &&
           (from != data_type::string || to == from);
  }

  std::optional<course> course_after(const node& step) {
    std::vector<std::size_t> following;
    bool reads_source = false;
    for (std::size_t slot = 0; slot < step.inputs.size(); ++slot) {
      const auto found = courses_.find(step.inputs[slot]);
      reads_source = reads_source || found != courses_.end();
      if (found != courses_.end() && found->second.follows) following.push_back(slot);
    }
    constexpr course constant{.follows = false};
    if (!reads_source || following.size() > 1) return {};
    if (following.empty()) return constant;
    const std::size_t slot = following[0];
    course next = courses_.at(step.inputs[slot]);
    if (step.out().known.type == data_type::float32)
      next.exact_bits = std::min(next.exact_bits, 24);
    if (step.out().known.type == data_type::float64)
      next.exact_bits = std::min(next.exact_bits, 53);
    const auto unless = [](bool fails, const course& result) {
      return fails ? std::nullopt : std::optional(result);
    };
    if (step.is(family::lookup)) return unless(!add_keys(step.table->keys(), next), constant);
    switch (step.op) {
      case opcode::identity:
        return next;
      case opcode::where:
        return unless(slot == 0, next);
      case opcode::cast:
        return unless(!keeps_numbers_apart(step.in().known.type, step.out().known.type), next);
      case opcode::equal:
        return unless(constant_size(step.input(1 - slot)) != 1 ||
                          !add_keys(*constant_of(step.inputs[1 - slot]), next),
                      constant);
      case opcode::imputer:
        return unless(!add_keys(replaced_value(step), next), next);
      case opcode::scaler:
        return unless(!only_casts(*step.proto), next);
      case opcode::add:
      case opcode::sub:
        return shifted(step, slot, next);
      default:
        return {};
    }
  }

  [[nodiscard]] bool keeps_numbers_apart(data_type from, data_type to) const {
    if (from == to || is_float(to) || to == data_type::int64) return true;
    if (to == data_type::string) return is_integer(from);
    return from == source->known.type && to == data_type::int32 && width_of(from) < width_of(to);
  }

  // In int64 alone, where a sum wraps and can always be undone.
  static std::optional<course> shifted(const node& sum, std::size_t slot, course next) {
    value* amount = sum.input(1 - slot);
    if (sum.out().known.type != data_type::int64 || next.exact_bits < 64 ||
        constant_size(amount) != 1 || (sum.op == opcode::sub && slot == 1))
      return {};
    const auto by = static_cast<std::uint64_t>(constant_of(amount)->words[0]);
    next.offset = static_cast<word>(static_cast<std::uint64_t>(next.offset) +
                                    (sum.op == opcode::add ? by : 0 - by));
    return next;
  }

  // Lists each x for which a tensor on this course is one of `items`. Returns whether it could.
  bool add_keys(const raw_column& items, const course& way) {
    if (!way.follows || !keys_) return true;
    if (keys_->type() == data_type::string) {
      if (items.is_text()) keys_->append(items);
      return items.is_text();
    }
    const data_type wide =
        keys_->type() == data_type::uint64 ? data_type::uint64 : data_type::int64;
    for (std::size_t entry = 0; entry < items.size(); ++entry) {
      const std::optional<word> number =
          items.is_text() ? parse_canonical(wide, items.strings[entry])
                          : fit_word(items.type, items.words[entry], data_type::int64);
      double size = number ? std::abs(static_cast<double>(*number)) : 0;
      if (is_float(items.type)) size = std::abs(to_double(items.type, items.words[entry]));
      if (way.exact_bits < 64 && size >= std::ldexp(1.0, way.exact_bits)) {
        why_ = refuse(
            {"a float on the way merges the key ", items.show(entry), " with its neighbours"});
        return false;
      }
      const auto before = static_cast<word>(static_cast<std::uint64_t>(number.value_or(0)) -
                                            static_cast<std::uint64_t>(way.offset));
      if (const auto key = fit_word(wide, before, keys_->type()); key && number)
        keys_->push_word(*key);
    }
    return true;
  }

  [[nodiscard]] bool are_private() const {
    const auto is_inside = [&](const use& read) {
      return read.reader == table_ || std::ranges::count(steps, read.reader) > 0;
    };
    return std::ranges::all_of(steps, [&](const node* each) {
      return !each->out().pinned() && std::ranges::all_of(each->out().uses, is_inside);
    });
  }

  raw_column distinct_keys() {
    const raw_column all = keys_ ? keys_->finish() : raw_column();
    return all.pick(
        distinct_entries(all.size(), key_finder(all).repeats(), on_repeat::keep_first).keys);
  }

  // A key that is not listed. If a narrow type has none left, no input gets the default anyway.
  static raw_column other_key(const raw_column& keys) {
    const raw_column numbers = count_from(0, keys.size() + 1);
    const raw_column candidates = *cast_column(numbers, keys.type);
    const buffer<entry_t> places = key_finder(keys).locate(candidates);
    return candidates.at(
        std::min(static_cast<std::size_t>(std::ranges::find(places, no_entry) - places.begin()),
                 keys.size()));
  }

  const rule_context* run_;
  node* table_;
  const value* start_;
  std::unordered_map<const value*, course> courses_;
  std::optional<raw_builder> keys_;
  std::size_t traced_ = 0;
  std::size_t tests_ = 0;  // the conditions of Wheres that the trace is within
  refusal why_;
};

inline bool fold_into_keys(rule_context& run, node& table, const value* start) {
  if (local_producer(table.in(), table.home) == nullptr || table.in().tensor != nullptr)
    return false;
  const bool is_one_hot = table.op == opcode::one_hot;
  const attempt<lookup_table> entries = is_one_hot ? categories_of(table) : table.table;
  if (!entries) return false;
  steps_before before(run, table, start);
  const attempt<lookup_table> folded = before.fold(*entries);
  if (!folded) return run.declined({&table}, folded.why());
  // A string imputer goes by its own rule's name, whichever rule reaches it first.
  const bool imputes = std::ranges::count(before.steps, opcode::where, &node::op) > 0;
  if (imputes && !run.allows(&rule_traits::folds_imputers)) return false;
  editor& graph = run.graph;
  scope& home = *table.home;
  value* source = before.source;
  const bool widens = source->known.type != folded->keys().type;
  const attempt<raw_column> categories =
      is_one_hot ? as_categories(*folded, category_count(table)) : refusal{};
  const auto saved = std::ranges::count_if(
      before.steps, [](const node* each) { return each->op != opcode::identity; });
  const int added = (widens ? 1 : 0) + (is_one_hot && !categories ? 1 : 0);
  // A Cast to int64 in place of one to string is a gain too.
  if ((saved <= added && start == nullptr) ||
      (widens && !graph.opsets.can_write(home, opcode::cast)))
    return false;
  if (!graph.opsets.can_store(home, folded->keys().type, folded->outcomes().type)) {
    return run.declined({&table},
                        refuse({"ONNX Runtime has no kernel from ", type_name(folded->keys().type),
                                " to ", type_name(folded->outcomes().type)}));
  }
  std::vector<const node*> nodes = before.steps;
  nodes.push_back(&table);
  for (const node* each : before.steps) {
    noting(graph, table).holds(*each);
    if (!each->is(family::lookup)) continue;
    noting(graph, table).has_keys_of(*each);
    run.fused_into[each] = &table;
  }
  if (widens)
    source =
        &add_cast(graph, home, &table, *source, data_type::int64, graph.add_value(home, "keys"))
             .out();
  graph.set_input(table, 0, source);
  if (!is_one_hot) {
    graph.set_table(table, *folded);
  } else if (categories) {
    run.fused_into[&table] = &replace_categories(graph, table, *source, *categories);
  } else {
    run.fused_into[&table] = &number_categories(graph, table, *folded);
  }
  return run.applied(nodes, imputes ? run.rule_that(&rule_traits::folds_imputers) : "");
}

inline bool fuse_into_keys(rule_context& run, node& table) {
  return fold_into_keys(run, table, nullptr);
}

// The same for a Cast from integer to string alone, which pays even if the steps before it stay.
inline bool fuse_string_cast(rule_context& run, node& encoder) {
  const node* cast = local_producer(before_identities(encoder.in(), encoder.home), encoder.home);
  return cast != nullptr && cast->op == opcode::cast && cast_target(*cast) == data_type::string &&
         is_integer(cast->in().known.type) && fold_into_keys(run, encoder, &cast->in());
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
