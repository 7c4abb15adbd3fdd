#pragma once

// Finds the course of an element: back to an input through picks and reshapes, and then forwards
// through each element-wise step, which the optimiser's own rules evaluate.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "labelfuse/inspect/columns/course.hpp"
#include "labelfuse/ir/categories.hpp"
#include "labelfuse/ir/token_counts.hpp"
#include "labelfuse/optimize/rule.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// A column of a tensor's rows; nothing stands for every element alike.
using row_position = std::optional<std::int64_t>;

class tracer {
 public:
  explicit tracer(std::vector<builtin_rule> rules) : rules_(std::move(rules)) {}

  // Results are kept, so tracing tensors in the graph's order never goes deep.
  const attempt<course>& trace(const value& tensor, row_position position) {
    if (row_width(tensor) == 1) position = 0;
    const std::pair key(&tensor, position);
    if (const auto found = courses_.find(key); found != courses_.end()) return found->second;
    if (depth_ == most_steps_traced) return nothing_;
    ++depth_;
    attempt<course> way = compute(tensor, position);
    --depth_;
    return courses_.emplace(key, std::move(way)).first->second;
  }

  // Nothing if the node is defective, and then the reason says how.
  static attempt<lookup_table> table_in(const node& holder) {
    attempt<lookup_table> table;
    recover_from(
        [&] {
          table = holder.op == opcode::one_hot ? categories_of(holder) : read_node_table(holder);
        },
        [&](const error& problem) { table = refusal{problem.what()}; });
    return table;
  }

 private:
  static constexpr std::size_t most_steps_traced = 128;

  attempt<course> compute(const value& tensor, row_position position) {
    if (tensor.tensor != nullptr) return {};
    if (tensor.is_input) {
      if (tensor.known.type == data_type::unknown) return {};
      const bool is_whole = row_width(tensor) == 1 || !tensor.known.shape;
      return course_of_input({.input = &tensor, .position = is_whole ? std::nullopt : position},
                             tensor.known.type);
    }
    if (tensor.producer == nullptr || tensor.producer->op == opcode::opaque) return {};
    const node& maker = *tensor.producer;
    const bool is_cast =
        maker.op == opcode::cast || (maker.op == opcode::scaler && only_casts(*maker.proto));
    if (is_cast || maker.is(family::lookup)) {
      const attempt<course>& way = trace(maker.in(), position);
      if (!way) return way;
      if (is_cast) return cast_course(*way, tensor.known.type);
      const attempt<lookup_table> table = table_in(maker);
      return table ? looked_up(*way, maker, *table) : table.why();
    }
    const bool is_pick = maker.is(family::pick) && maker.in().tensor == nullptr;
    if (const builtin_rule* rule = rule_for(maker); rule != nullptr && !is_pick)
      return evaluate(*rule, maker, position);
    input_column from{.position = position};
    const value* earlier = step_back(tensor, from);
    return earlier != nullptr && !from.is_changed ? trace(*earlier, from.position) : nothing_;
  }

  [[nodiscard]] const builtin_rule* rule_for(const node& maker) const {
    const auto found = std::ranges::find_if(rules_, [&](const builtin_rule& rule) {
      return rule.evaluate != nullptr && rule.ops.contains(maker.op);
    });
    return found != rules_.end() ? &*found : nullptr;
  }

  // scikit-learn's string imputer makes its fill with an encoder of a constant.
  static attempt<raw_column> constant_lookup(const value& tensor) {
    const node* maker = tensor.producer;
    if (maker == nullptr || !maker->is(family::lookup) || constant_size(maker->input(0)) != 1)
      return {};
    const attempt<lookup_table> table = table_in(*maker);
    return table ? table->look_up(*constant_of(maker->input(0)), semantics::runtime) : refusal{};
  }

  // For each input that is not constant, its course; all are listed for the same keys.
  using operand_courses = std::map<std::size_t, course>;

  attempt<operand_courses> operands(const node& maker, row_position position) {
    operand_courses found;
    for (std::size_t slot = 0; slot < maker.inputs.size(); ++slot) {
      const value* input = maker.inputs[slot];
      if (input == nullptr) return {};
      if (constant_size(input) || constant_lookup(*input)) continue;
      if (position && row_width(*input) != row_width(maker.out())) return {};
      const attempt<course>& way = trace(*input, position);
      if (!way) return way.why();
      if (!found.empty() && !way->is_of_same_column(found.begin()->second)) return {};
      found.emplace(slot, *way);
    }
    if (found.empty()) return {};
    const auto& [first_slot, front] = *found.begin();
    raw_column keys = front.keys;
    if (front.follows) keys = key_union(keys, raw_keys(front, singled_out(maker, first_slot)));
    if (found.size() == 1 && keys.size() == front.keys.size()) return found;
    for (const auto& each : found) keys = key_union(keys, each.second.keys);
    for (auto& each : found) {
      const attempt<course> listed = listed_for(each.second, keys);
      if (!listed) return listed.why();
      each.second = *listed;
    }
    return found;
  }

  // The values that a node treats otherwise than all others.
  static raw_column singled_out(const node& maker, std::size_t slot) {
    if (maker.op == opcode::imputer) return replaced_value(maker);
    value* other = maker.op == opcode::equal ? maker.input(1 - slot) : nullptr;
    return constant_size(other) == 1 ? *constant_of(other) : raw_column();
  }

  // Whether all raw values that are not listed still take the same way through the node.
  static bool treats_others_alike(const node& maker, const operand_courses& given) {
    return std::ranges::all_of(given, [&](const auto& each) {
      if (!each.second.follows) return true;
      if (maker.op == opcode::where) return each.first != 0;
      return given.size() == 1 && singled_out(maker, each.first).size() == 1;
    });
  }

  attempt<course> evaluate(const builtin_rule& rule, const node& maker, row_position position) {
    const attempt<operand_courses> given = operands(maker, position);
    if (!given) return given.why();
    if (!treats_others_alike(maker, *given)) return {};
    const course& front = given->begin()->second;
    const std::size_t count = front.outcomes.size();
    std::vector<raw_column> fills(maker.inputs.size());
    std::vector<const raw_column*> tables(maker.inputs.size());
    for (std::size_t slot = 0; slot < tables.size(); ++slot) {
      if (given->contains(slot)) tables[slot] = &given->at(slot).outcomes;
      if (const attempt<raw_column> fill = constant_lookup(*maker.inputs[slot]))
        tables[slot] = &(fills[slot] = fill->pick(std::vector<entry_t>(count)));
    }
    step function(maker, tables, growth_limit({front.keys, front.outcomes, key_rules::version4}));
    const std::vector<entry_t> places(position ? count : 0,
                                      static_cast<entry_t>(position.value_or(0)));
    function.columns = places;
    const attempt<raw_column> outcomes = rule.evaluate(function);
    if (!outcomes) return outcomes.why();
    const course* followed = maker.op == opcode::imputer && front.follows ? &front : nullptr;
    if (maker.op == opcode::where) {
      const attempt<raw_column> test = function.operand(0);
      const auto taken = given->find(test && test->words[count - 1] != 0 ? 1 : 2);
      if (taken != given->end() && taken->second.follows) followed = &taken->second;
    }
    return followed != nullptr ? imputed(*followed, *given, *outcomes)
                               : combined(*given, *outcomes);
  }

  static course imputed(course way, const operand_courses& given, const raw_column& outcomes) {
    for (std::size_t at = 0; at < way.keys.size(); ++at)
      way.marks[at].imputed = way.marks[at].imputed || !same_item(way.outcomes, at, outcomes, at);
    way.outcomes = outcomes;
    way.behind = tables_behind(given);
    return way;
  }

  static course combined(const operand_courses& given, const raw_column& outcomes) {
    const auto has_table = [](const auto& each) { return each.second.first != nullptr; };
    const auto tabled = std::ranges::find_if(given, has_table);
    course way = (tabled != given.end() ? tabled : given.begin())->second;
    for (const auto& each : given) {
      add_note(way.note, each.second.note);
      for (std::size_t at = 0; at < way.marks.size(); ++at) {
        // A value that is only compared with a constant is known by that.
        const bool is_compared = each.second.follows && at < way.keys.size();
        way.marks[at].known = way.marks[at].known || each.second.marks[at].known || is_compared;
      }
    }
    way.outcomes = outcomes;
    way.follows = false;
    way.behind = tables_behind(given);
    return way;
  }

  static std::vector<const node*> tables_behind(const operand_courses& given) {
    std::vector<const node*> tables;
    for (const auto& each : given)
      tables.insert(tables.end(), each.second.behind.begin(), each.second.behind.end());
    std::ranges::sort(tables, {}, &node::id);
    tables.erase(std::unique(tables.begin(), tables.end()), tables.end());
    return tables;
  }

  std::vector<builtin_rule> rules_;
  std::map<std::pair<const value*, row_position>, attempt<course>> courses_;
  attempt<course> nothing_;
  std::size_t depth_ = 0;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
