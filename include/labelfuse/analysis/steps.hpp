#pragma once

// Which nodes are steps, and what each makes of a table's outcomes. An operator's meaning gives the
// new values. This adds only whether ONNX Runtime is sure to give the same bits.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "labelfuse/analysis/step.hpp"
#include "labelfuse/ir/editor/neighbours.hpp"
#include "labelfuse/ir/graph.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// The runtime compares most of a tensor with vector instructions and the rest one by one. Where the
// two ways disagree, the answer depends on a row's position, so no table can give it.
inline bool order_may_vary(data_type type, word left, word right) {
  // Its vectors of int64 compare equal upper halves by the lower ones, taken as signed.
  if (!is_float(type))
    return type == data_type::int64 && static_cast<std::uint64_t>(left ^ right) >> 31U == 1;
  return is_nan(type, left) || is_nan(type, right) ||
         (left != right && to_double(type, left) == to_double(type, right));
}

inline bool quotient_fails(data_type type, word left, word right) {
  const word least = width_of(type) == 8 ? (std::numeric_limits<word>::min)()
                                         : -(word{1} << ((8 * width_of(type)) - 1));
  return right == 0 || (right == -1 && left == least && type != data_type::uint64);
}

inline refusal runtime_may_differ(op code, const std::vector<raw_column>& given) {
  const bool picks = code == op::least || code == op::greatest;
  const data_type type = given[0].type;
  if (!picks && (code != op::divide || is_float(type))) return {};
  for (std::size_t entry = 0; entry < (std::max)(given[0].size(), given[1].size()); ++entry) {
    const std::size_t left = entry % given[0].size();
    const std::size_t right = entry % given[1].size();
    if (!(picks ? order_may_vary : quotient_fails)(type, given[0].words[left],
                                                   given[1].words[right]))
      continue;
    if (picks) {
      return refuse({"ONNX Runtime's choice between ", given[0].show(left), " and ",
                     given[1].show(right), " varies with its version or with the row's position"});
    }
    return {.reason = concat({"dividing ", given[0].show(left), " by ", given[1].show(right),
                              " fails at run time"}),
            .fails_run = true};
  }
  return {};
}

inline bool has_negative_zero(const raw_column& items) {
  const word negative_zero = items.type == data_type::float32 ? to_word(-0.0F) : to_word(-0.0);
  return is_float(items.type) && std::ranges::count(items.words.span(), negative_zero) > 0;
}

inline refusal node_may_differ(const node& at) {
  if (at.op == opcode::div && is_constant_equal_to(at.inputs[0], 1) &&
      std::ranges::count(final_readers(at.out()).nodes, opcode::mul, &node::op) > 0)
    return refuse({"ONNX Runtime may merge it with the Mul after it, which could change a value"});
  for (std::size_t slot = 1; at.op == opcode::clip && slot < at.inputs.size(); ++slot) {
    const raw_column* bound =
        constant_size(at.inputs[slot]) == 1 ? constant_of(at.inputs[slot]) : nullptr;
    if (bound != nullptr && !bound->is_text() && is_nan(bound->type, bound->words[0]))
      return refuse(
          {"ONNX Runtime's choice beside a bound of NaN varies with its version or with the row's "
           "position"});
  }
  return {};
}

inline attempt<raw_column> formula_step(step& next) {
  const node& at = *next.at;
  if (refusal why = node_may_differ(at); !why.reason.empty()) return why;
  const auto type_of_input = [&](std::size_t slot) {
    return next.tables[slot] != nullptr ? next.tables[slot]->type : at.inputs[slot]->known.type;
  };
  if (!takes_type(facts_of(at.op), type_of_input(0))) return {};
  const auto leaf = [&](const term_node& each) -> attempt<raw_column> {
    if (each.kind == term_node::form::input) return next.operand(each.slot);
    const std::size_t rank = next.shape().size();
    if (each.items.size() == 1) return each.items;
    if (rank == 0 || rank > 2) return refuse({"its input is not known to be a vector or a matrix"});
    return next.by_position(rank - 1, each.items.size(), [&] { return each.items; });
  };
  attempt<raw_column> results = evaluator{leaf, runtime_may_differ}(meaning_of(at, type_of_input));
  if (results && at.op == opcode::where && has_negative_zero(*results))
    return refuse({"ONNX Runtime's Where may lose the sign of -0"});
  return results;
}

// A Gather or GatherND from a constant vector is a step of its indices.
inline attempt<raw_column> gather_step(step& gather) {
  if (gather.tables.size() != 2 || gather.tables[0] != nullptr) return {};
  const node& at = *gather.at;

  const raw_column& indices = *gather.tables[1];
  const auto& extents = at.in().tensor->dims();
  const auto count = static_cast<std::int64_t>(constant_size(at.inputs[0]).value_or(0));
  if (extents.empty() || extents[0] != count || !is_integer(indices.type)) return {};
  if (at.op == opcode::gather) {
    if (extents.size() != 1 || !to_axis(int_attribute(*at.proto, "axis", 0), 1)) return {};
  } else {
    // Each index is a list of one position, and is replaced by the data at that position.
    if (extents.size() > 2 || int_attribute(*at.proto, "batch_dims", 0) != 0) return {};
    if (gather.shape().empty() || gather.shape().back() != 1) {
      return refuse({"its indices are not known to have a last axis of 1"});
    }
  }
  std::vector<entry_t> entries;
  for (const word index : indices.words.span()) {
    if (index == failing_index && index >= count) return {};  // the Gather is there to fail
    if (index < -count || index >= count) {
      return refuse({"the index ", index, " is out of range, and fails at run time"});
    }
    entries.push_back(static_cast<entry_t>(index < 0 ? index + count : index));
  }
  if (at.in().known.type == data_type::string)
    return gather.growth.pick(*constant_of(at.inputs[0]), entries);
  // Only these, because the constant may be far longer than the table.
  return read_numbers(*at.in().tensor, at.home->lists, entries.size(),
                      [&](std::size_t entry) { return entries[entry]; });
}

using step_function = attempt<raw_column> (*)(step&);

inline attempt<raw_column> cast_step(step& cast) {
  return cast.tables.size() == 1 ? evaluate_cast(*cast.at, *cast.tables[0]) : refusal{};
}

// Null for a lookup, and for an operator that is not element-wise.
inline step_function step_function_of(opcode code) {
  const family kind = facts_of(code).family;
  if (kind == family::arithmetic || kind == family::logic || kind == family::preprocessing ||
      is_any_of(code, {opcode::neg, opcode::abs, opcode::min, opcode::max, opcode::clip}))
    return formula_step;
  if (is_any_of(code, {opcode::gather, opcode::gather_nd})) return gather_step;
  return code == opcode::cast ? cast_step : nullptr;
}

// How an analysis reads steps. `as_run` serves the reports, which describe what ONNX Runtime
// does. The optimiser derives its own, in which the user can disable steps.
struct step_rules {
  virtual ~step_rules() = default;

  [[nodiscard]] virtual bool is_enabled(opcode /*code*/) const { return true; }

  [[nodiscard]] bool is_step(const node& candidate) const {
    return candidate.outputs.size() == 1 && is_enabled(candidate.op) &&
           (candidate.is(family::lookup) || step_function_of(candidate.op) != nullptr);
  }

  // The entry of each query. Refuses if the types differ, or the answer is in dispute.
  [[nodiscard]] attempt<buffer<entry_t>> locate(const lookup_table& table,
                                                const raw_column& queries) const {
    const bool may_dispute =
        follow == semantics::both && (table.has_version2_floats() || table.has_version4_repeats());
    if (may_dispute || queries.type != table.keys().type) {
      if (const attempt<raw_column> found = table.look_up(queries, follow); !found)
        return found.why();
    }
    return table.locate(queries, follow, workers);
  }

  // Precondition: `is_step` holds for the node.
  [[nodiscard]] attempt<raw_column> evaluate(step& next) const {
    if (const node& encoder = *next.at; encoder.is(family::lookup)) {
      if (!encoder.table) return encoder.table.why();
      const attempt<buffer<entry_t>> found = locate(*encoder.table, *next.tables[0]);
      return found ? next.growth.pick(encoder.table->outcomes(), *found, workers) : found.why();
    }
    attempt<raw_column> outcomes = step_function_of(next.at->op)(next);
    for (std::size_t slot = 0; !floats_are_exact && outcomes && slot < next.tables.size(); ++slot) {
      if (is_exact && next.tables[slot] != nullptr &&
          (is_float(next.tables[slot]->type) || is_float(outcomes->type)))
        return refuse({"labelfuse was compiled with -ffast-math"});
    }
    return outcomes;
  }

  semantics follow = semantics::runtime;
  threads workers{};
  // A rewrite will rely on the results, so they must hold for every input and keep its shape.
  bool is_exact = false;
};

inline const step_rules as_run{};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
