#pragma once

// Which nodes are steps, and what each makes of a table's outcomes.

#include "labelfuse/analysis/formula_step.hpp"
#include "labelfuse/analysis/gather_step.hpp"
#include "labelfuse/ir/editor/neighbours.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

using step_function = attempt<raw_column> (*)(step&);

inline attempt<raw_column> cast_step(step& cast) {
  return cast.arity() == 1 ? evaluate_cast(cast.at(), *cast.table(0)) : refusal{};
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
    if (const node& encoder = next.at(); encoder.is(family::lookup)) {
      if (!encoder.table) return encoder.table.why();
      const attempt<buffer<entry_t>> found = locate(*encoder.table, *next.table(0));
      return found ? next.growth.pick(encoder.table->outcomes(), *found, workers) : found.why();
    }
    attempt<raw_column> outcomes = step_function_of(next.at().op)(next);
    for (std::size_t slot = 0; !floats_are_exact && outcomes && slot < next.arity(); ++slot) {
      if (is_exact && next.table(slot) != nullptr &&
          (is_float(next.table(slot)->type) || is_float(outcomes->type)))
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
