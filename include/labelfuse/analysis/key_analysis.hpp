#pragma once

// Finds the function of a key that a tensor holds: back to a source, and then forwards through each
// step. `optimize` asks this of the tensors around a table, and `columns` of the whole graph.
// row_analysis.hpp describes whole matrices of such functions, and outcomes.hpp follows given
// values forwards. All three compute through steps.hpp.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "labelfuse/analysis/key_function.hpp"
#include "labelfuse/ir/categories.hpp"
#include "labelfuse/ir/inference.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// A column of a tensor's rows; nothing stands for every element alike.
using row_position = std::optional<std::int64_t>;
// By slot, for each input of a node that is not constant. All have the same source.
using operand_functions = std::map<std::size_t, key_function>;

// The table of an encoder or a one-hot. If the node is defective, the reason says how.
inline attempt<lookup_table> table_in(const node& holder) {
  attempt<lookup_table> table;
  recover_from(
      [&] {
        table = holder.op == opcode::one_hot ? categories_of(holder) : read_node_table(holder);
      },
      [&](const error& problem) { table = refusal{problem.what()}; });
  return table;
}

// After an encoder, or after a one-hot, whose outcomes are then the positions of its categories.
inline attempt<key_function> after_table(const step_rules& rules, const key_function& way,
                                         const node& holder) {
  const bool is_one_hot = holder.op == opcode::one_hot;
  const attempt<lookup_table> table =
      rules.is_exact && !is_one_hot ? holder.table : table_in(holder);
  if (!table)
    return is_one_hot ? refuse({describe(*holder.proto), " ", table.why().reason}) : table.why();
  // A one-hot truncates floats.
  const attempt<key_function> whole =
      is_one_hot && !way.outcomes().is_text() ? after_cast(way, data_type::int64) : way;
  return whole ? after_lookup(rules, *whole, holder, *table) : whole;
}

// The one value that a node treats otherwise than all others in this slot, if there is one.
inline raw_column singled_out(const node& maker, std::size_t slot) {
  if (maker.op == opcode::imputer) return replaced_value(maker);
  value* other = maker.op == opcode::equal ? maker.input(1 - slot) : nullptr;
  return constant_size(other) == 1 ? *constant_of(other) : raw_column();
}

// The constant that a node adds to or takes from this slot, if that can always be undone.
inline std::optional<word> shift_of(const node& sum, std::size_t slot, const key_function& way) {
  const bool shifts = sum.op == opcode::add || (sum.op == opcode::sub && slot == 0);
  if (!shifts || way.outcomes().type != data_type::int64 || way.exact_bits < 64 ||
      constant_size(sum.input(1 - slot)) != 1)
    return {};
  return wrapping_sum(0, constant_of(sum.input(1 - slot))->words[0], sum.op == opcode::sub);
}

// Lists all operands for the same keys, such that all other keys take one way through the node.
inline attempt<operand_functions> aligned(const step_rules& rules, const node& maker,
                                          operand_functions given) {
  for (auto& [slot, way] : given) {
    if (!way.follows || (maker.op == opcode::where && slot != 0) || shift_of(maker, slot, way))
      continue;
    const raw_column item = singled_out(maker, slot);
    if (item.size() != 1 || item.type != way.outcomes().type) return {};
    if (rules.is_exact && is_float(way.keys().type) && is_float(item.type) &&
        !(std::abs(to_double(item.type, item.words[0])) > 0))
      return refuse({"operators differ in how they match the key ", item.show(0)});
    attempt<key_function> listed = singling_out(rules, way, item);
    if (!listed) return listed.why();
    way = std::move(*listed);
  }
  const auto size = [](const auto& each) { return each.second.table.size(); };
  const key_function& largest = std::ranges::max_element(given, {}, size)->second;
  const growth_limit limit = largest.growth();
  raw_column keys = largest.keys();
  for (const auto& [slot, way] : given) {
    if (!are_one_column(keys, way.keys())) keys = key_union(rules, keys, way.table);
  }
  for (auto& [slot, way] : given) {
    if (are_one_column(keys, way.keys())) continue;
    const bool may_grow =
        rules.is_exact && !way.follows && way.outcomes().is_text() && keys.type == way.keys().type;
    const refusal why =
        may_grow ? limit.check(way.outcomes(), way.table.locate(keys, semantics::runtime))
                 : refusal{};
    attempt<key_function> listed = why.reason.empty() ? listed_for(rules, way, keys) : why;
    if (!listed) return listed.why();
    way = std::move(*listed);
  }
  return given;
}

// The result of a step, which follows the key if `followed` is the operand that most keys take.
inline key_function combined(const operand_functions& given, const key_function* followed,
                             const raw_column& outcomes) {
  const auto has_table = [](const auto& each) { return each.second.first != nullptr; };
  const auto tabled = std::ranges::find_if(given, has_table);
  key_function way =
      followed != nullptr ? *followed : (tabled != given.end() ? tabled : given.begin())->second;
  way.follows = followed != nullptr;
  way.behind.clear();
  for (const auto& [slot, operand] : given) {
    for (const node* each : operand.behind) {
      if (std::ranges::count(way.behind, each) == 0) way.behind.push_back(each);
    }
    if (way.follows) continue;
    add_note(way.note, operand.note);
    // A value that is only compared with a constant is known by that.
    for (std::size_t at = 0; at < way.marks.size(); ++at)
      way.marks[at].known = way.marks[at].known || operand.marks[at].known ||
                            (operand.follows && at < way.table.size());
  }
  way.table = way.table.with_outcomes(outcomes);
  return way;
}

// Precondition: the node is a step, with at least one such operand.
inline attempt<key_function> after_step(const step_rules& rules, const node& maker,
                                        operand_functions operands, row_position position = {}) {
  if (const key_function& way = operands.begin()->second; way.follows || !rules.is_exact) {
    if (maker.is(family::lookup)) return after_table(rules, way, maker);
    if (maker.op == opcode::cast) return after_cast(way, cast_target(maker));
    if (maker.op == opcode::scaler && only_casts(*maker.proto))
      return after_cast(way, data_type::float32);
  }
  const attempt<operand_functions> given = aligned(rules, maker, std::move(operands));
  if (!given) return given.why();
  const auto& [front_slot, front] = *given->begin();
  const std::size_t others = front.table.size();  // the place of the fallback
  std::vector<const raw_column*> tables(maker.inputs.size());
  for (const auto& [slot, way] : *given) tables[slot] = &way.outcomes();
  step function(maker, std::move(tables), front.growth());
  const std::vector<entry_t> places(position ? others + 1 : 0,
                                    static_cast<entry_t>(position.value_or(0)));
  function.columns = places;
  attempt<raw_column> outcomes = rules.evaluate(function);
  if (!outcomes) return outcomes.why();

  const key_function* followed = front.follows && maker.op != opcode::equal ? &front : nullptr;
  if (maker.op == opcode::where) {
    const auto taken = given->find(function.operand(0)->words[others] != 0 ? 1 : 2);
    followed = taken != given->end() && taken->second.follows ? &taken->second : nullptr;
  } else if (maker.op == opcode::equal && front.follows) {
    outcomes = join(outcomes->first(others), one_item(false));  // whatever the stand-in is
  }
  key_function way = combined(*given, followed, *outcomes);
  if (followed == nullptr) return way;
  if (const std::optional<word> shift = shift_of(maker, front_slot, front)) {
    way.offset = wrapping_sum(way.offset, *shift);
    way.casts = {data_type::int64};
    return way;
  }
  for (std::size_t at = 0; at + 1 < way.marks.size(); ++at)
    way.marks[at].imputed |= !same_item(followed->outcomes(), at, *outcomes, at);
  return way;
}

class key_analysis {
 public:
  // Its sources are the tensors for which `is_source` holds, and those that it is told to assume.
  explicit key_analysis(const step_rules& rules, std::function<bool(const value&)> is_source = {})
      : rules_(&rules), is_source_(std::move(is_source)) {}

  // Precondition: the analysis is exact, and so knows no positions.
  void assume(const value& tensor, const attempt<key_function>& way) {
    found_[{&tensor, row_position()}] = way;
  }

  // Results are kept, so asking in the graph's order never goes deep.
  const attempt<key_function>& of(const value& tensor, row_position position = {}) {
    if (!rules_->is_exact && row_width(tensor) == 1) position = 0;
    const std::pair key(&tensor, position);
    if (const auto found = found_.find(key); found != found_.end()) return found->second;
    if (depth_ + steps.size() >= most_steps_traced) return nothing_;
    ++depth_;
    attempt<key_function> way = compute(tensor, position);
    --depth_;
    return found_.emplace(key, std::move(way)).first->second;
  }

  // Of an exact analysis: the nodes that it has gone through, with makers before readers.
  std::vector<const node*> steps;

 private:
  attempt<key_function> compute(const value& tensor, row_position position) {
    if (tensor.tensor != nullptr) return {};
    if (is_source_ && is_source_(tensor)) {
      if (tensor.known.type == data_type::unknown) return {};
      if (row_width(tensor) == 1 || !tensor.known.shape) position.reset();
      return key_function(*rules_, {.input = &tensor, .position = position}, tensor.known.type);
    }
    if (tensor.producer == nullptr || tensor.producer->op == opcode::opaque) return {};
    const node& maker = *tensor.producer;
    const bool is_pick = maker.is(family::pick) && maker.in().tensor == nullptr;
    attempt<key_function> way;
    if (is_identity(maker)) {
      way = of(maker.in(), position);
    } else if (rules_->is_step(maker) && !is_pick &&
               (!rules_->is_exact || maker.op != opcode::gather_nd)) {
      attempt<operand_functions> given = operands(maker, position);
      way = given ? after_step(*rules_, maker, std::move(*given), position) : given.why();
    } else if (input_column from{.position = position}; !rules_->is_exact) {
      const value* earlier = step_back(tensor, from);
      if (earlier != nullptr && !from.is_changed) way = of(*earlier, from.position);
    }
    if (rules_->is_exact) steps.push_back(&maker);
    return way;
  }

  attempt<operand_functions> operands(const node& maker, row_position position) {
    operand_functions found;
    std::map<std::size_t, raw_column> fills;
    for (std::size_t slot = 0; slot < maker.inputs.size(); ++slot) {
      const value* input = maker.inputs[slot];
      if (is_fixed(maker, input)) continue;
      if (input == nullptr) return {};
      if (const attempt<raw_column> fill = constant_lookup(*input)) {
        fills[slot] = *fill;
        continue;
      }
      if (position && row_width(*input) != row_width(maker.out())) return {};
      const attempt<key_function>& way = of(*input, position);
      if (!way) return way.why();
      const input_column& source = found.emplace(slot, *way).first->second.column;
      const input_column& other = found.begin()->second.column;
      if (source.input != other.input || source.position != other.position) return {};
    }
    if (found.empty()) return {};
    for (const auto& [slot, fill] : fills) {
      const key_function& front = found.begin()->second;
      key_function constant(*rules_, front.column, front.keys().type);
      constant.follows = false;
      constant.table = constant.table.with_outcomes(fill);
      found.emplace(slot, std::move(constant));
    }
    return found;
  }

  // scikit-learn's string imputer makes its fill with an encoder of a constant. The optimiser has a
  // rule that replaces it.
  [[nodiscard]] attempt<raw_column> constant_lookup(const value& tensor) const {
    const node* maker = tensor.producer;
    if (rules_->is_exact || maker == nullptr || !maker->is(family::lookup) ||
        constant_size(maker->input(0)) != 1)
      return {};
    const attempt<lookup_table> table = table_in(*maker);
    return table ? table->look_up(*constant_of(maker->input(0)), semantics::runtime) : refusal{};
  }

  const step_rules* rules_;
  std::function<bool(const value&)> is_source_;
  std::map<std::pair<const value*, row_position>, attempt<key_function>> found_;
  attempt<key_function> nothing_;
  std::size_t depth_ = 0;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
