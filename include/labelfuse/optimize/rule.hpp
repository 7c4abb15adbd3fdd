#pragma once

// What a rule is, and what it may ask of the run that it is part of.

#include <algorithm>
#include <bitset>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "labelfuse/analysis/steps.hpp"
#include "labelfuse/graph/report.hpp"
#include "labelfuse/ir/editor/editor.hpp"
#include "labelfuse/optimize/table_paths.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// ONNX Runtime's Gather copies only the first string of each block. So a pick of strings is what it
// seems only if nothing follows its axis, and no rule may write or remove any other Gather of them.
inline std::optional<selection> plain_selection_of(const node& pick) {
  std::optional<selection> chosen = selection_of(pick);
  const data_type type = pick.in().known.type;
  if (!chosen || (type != data_type::string && type != data_type::unknown)) return chosen;
  const dims shape = pick.in().known.shape.value_or(dims());
  return product(std::span(shape).subspan(chosen->axis + 1)) == 1 ? chosen : std::nullopt;
}

// The operators that a rule is tried on.
class operator_set {
 public:
  operator_set(std::initializer_list<opcode> codes = {}) {
    for (const opcode code : codes) members_.set(static_cast<std::size_t>(code));
  }
  operator_set(family wanted, std::initializer_list<opcode> others = {}) : operator_set(others) {
    for (const operator_facts& listed : operator_table) {
      if (listed.family == wanted) members_.set(static_cast<std::size_t>(listed.code));
    }
  }

  [[nodiscard]] bool contains(opcode code) const {
    return members_[static_cast<std::size_t>(code)];
  }

 private:
  std::bitset<operator_table.size()> members_;
};

class rule_context;

// A rewrite checks everything before it changes anything, and returns whether it changed the graph.
using rewrite_function = bool (*)(rule_context&, node&);

// The pass looks at a whole graph, once no rule for a single node applies. It returns likewise.
using pass_function = bool (*)(rule_context&, scope&);

// What other code needs to know about a rule. A rule's name is only for users.
struct rule_traits {
  // Each of these marks the one rule that allows something in code that several rules share.
  bool crosses_moves = false;    // the fusion walk goes on past Reshapes and their like
  bool merges_siblings = false;  // it takes in other tables of the same input
  bool folds_imputers = false;   // a Where before a table becomes part of its keys
  bool narrows_matrices = false;
  bool recodes_trees = false;
  bool folds_weights = false;

  bool joins_encoders = false;   // it is needed to fuse two encoders that a splice brings together
  bool changes_keys = false;     // a column's table loses keys, or gains those of other columns
  bool changes_readers = false;  // a table's values get a new meaning, and its readers change too
  bool draws_as_one = false;     // the nodes in its records are one column's way through the graph
};
using trait = bool rule_traits::*;

// It has a rewrite, or lets tables absorb its operators as steps, or is one of those that share the
// pass.
struct builtin_rule {
  std::string_view name;
  rule_traits traits{};
  operator_set ops{};
  rewrite_function rewrite = nullptr;
  bool absorbs = false;
  pass_function pass = nullptr;
};

inline refusal lacks_kernel(data_type key, data_type outcome, std::string_view effect = "") {
  return refuse(
      {"ONNX Runtime has no kernel from ", type_name(key), " to ", type_name(outcome), effect});
}

class rule_context : public step_rules {
 public:
  rule_context(model_ref model, semantics chosen, threads use) : graph(model, chosen, use) {
    follow = chosen;
    workers = use;
    is_exact = true;
    graph.freeze_fragile_nodes();
    graph.read_tables();
  }

  // The name of the enabled rule with this trait, for the report; empty if there is none.
  [[nodiscard]] std::string_view rule_that(trait wanted) const {
    const auto found =
        std::ranges::find_if(rules, [&](const builtin_rule& each) { return each.traits.*wanted; });
    return found != rules.end() ? found->name : std::string_view();
  }
  [[nodiscard]] bool allows(trait wanted) const { return !rule_that(wanted).empty(); }

  // The enabled rule that can absorb this node into a table, if any.
  [[nodiscard]] const builtin_rule* step_rule(const node& candidate) const {
    return candidate.outputs.size() == 1 ? step_rule(candidate.op) : nullptr;
  }
  [[nodiscard]] const builtin_rule* step_rule(opcode code) const {
    const auto found = std::ranges::find_if(
        rules, [&](const builtin_rule& rule) { return rule.absorbs && rule.ops.contains(code); });
    return found != rules.end() ? &*found : nullptr;
  }

  [[nodiscard]] bool is_enabled(opcode code) const override { return step_rule(code) != nullptr; }

  // These record a result under the current rule's name or another, and return what a rewrite does.
  bool applied(const std::vector<const node*>& nodes, std::string_view rule = {}) {
    report.applied.push_back(record(rule, nodes, {}));
    return true;
  }
  bool declined(const std::vector<const node*>& nodes, const refusal& why,
                std::string_view rule = {}) {
    if (!why.reason.empty()) report.declined.push_back(record(rule, nodes, why.text()));
    return false;
  }

  editor graph;
  id_set<node> on_table_paths;  // as the current sweep began
  std::vector<builtin_rule> rules;
  bool allows_rounding = false;
  std::string_view current_rule;
  optimize_report report;
  // For each node that a table took in, the encoder that holds that table.
  std::unordered_map<const node*, const node*> fused_into;
  // The nodes for which a plan that rounds has paid, whether or not it was allowed.
  std::unordered_set<const node*> worth_rounding;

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

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
