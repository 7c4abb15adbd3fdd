#pragma once

// What a rule is, and what it may ask of the run that it is part of.

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "labelfuse/graph/detail/shapes.hpp"
#include "labelfuse/graph/detail/step.hpp"
#include "labelfuse/graph/report.hpp"

namespace labelfuse::detail {

class rule_context;

// A rewrite checks everything before it changes anything, and returns whether it changed the graph.
using rewrite_function = bool (*)(rule_context&, node&);
using step_function = attempt<any_column> (*)(step&);

struct builtin_rule {
  std::string_view name;
  std::string_view ops;  // the nodes that it is tried on, as for is_among
  rewrite_function rewrite = nullptr;
  step_function evaluate = nullptr;
};

inline constexpr std::string_view lookup_ops = " ml.LabelEncoder ml.CategoryMapper ";

class rule_context : public table_editor {
 public:
  using table_editor::table_editor;

  [[nodiscard]] bool enabled(std::string_view name) const {
    return std::ranges::find(rules, name, &builtin_rule::name) != rules.end();
  }

  // The enabled rule that can absorb this node into a table, if any.
  [[nodiscard]] const builtin_rule* step_rule(const node& candidate) const {
    if (candidate.outputs.size() != 1) return nullptr;
    const auto found = std::ranges::find_if(rules, [&](const builtin_rule& rule) {
      return rule.evaluate != nullptr && is_among(candidate.op, rule.ops);
    });
    return found != rules.end() ? &*found : nullptr;
  }

  static attempt<any_column> evaluate(const builtin_rule& rule, step& next) {
    attempt<any_column> outcomes = rule.evaluate(next);
    for (std::size_t slot = 0; !floats_are_exact && outcomes && slot < next.arity(); ++slot) {
      if (next.at().is_lookup() || next.table(slot) == nullptr) continue;
      if (is_float(next.table(slot)->type) || is_float(outcomes->type)) {
        return refuse({"labelfuse was compiled with -ffast-math"});
      }
    }
    return outcomes;
  }

  // These record a result under the current rule's name or another, and return what a rewrite does.
  bool applied(const std::vector<const node*>& nodes, std::string_view rule = {}) {
    report.applied.push_back(record(rule, nodes, {}));
    return true;
  }
  bool declined(const std::vector<const node*>& nodes, const refusal& why,
                std::string_view rule = {}) {
    if (!why.reason.empty()) report.declined.push_back(record(rule, nodes, why.reason));
    return false;
  }

  std::vector<builtin_rule> rules;
  std::string_view current_rule;
  optimize_report report;

 private:
  [[nodiscard]] rewrite_record record(std::string_view rule, const std::vector<const node*>& nodes,
                                      std::string reason) const {
    rewrite_record made{.rule = std::string(rule.empty() ? current_rule : rule),
                        .nodes = {},
                        .reason = std::move(reason)};
    for (const node* each : nodes) made.nodes.push_back(each->label);
    return made;
  }
};

}  // namespace labelfuse::detail
