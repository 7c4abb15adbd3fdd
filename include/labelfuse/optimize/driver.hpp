#pragma once

// Tries the rules on every node, until none applies.

#include <algorithm>
#include <cstddef>
#include <set>
#include <string>
#include <tuple>
#include <unordered_set>
#include <utility>
#include <vector>

#include "labelfuse/graph/optimize_options.hpp"
#include "labelfuse/ir/categories.hpp"
#include "labelfuse/ir/input_columns.hpp"
#include "labelfuse/optimize/fusion.hpp"
#include "labelfuse/optimize/own_rewrite.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline std::vector<std::string> names_of_rules(const std::vector<builtin_rule>& rules) {
  std::vector<std::string> names;
  names.reserve(rules.size());
  for (const builtin_rule& each : rules) names.emplace_back(each.name);
  return names;
}

class driver {
 public:
  // Runs without the rules that the options disable, or that have a trait in `left_out`.
  driver(model_ref model, std::vector<builtin_rule> rules, const optimize_options& options,
         std::initializer_list<trait> left_out = {})
      :  // A user's rule sees the messages, so those must have their lists.
        run_(options.extra_rules.empty() ? model : made_whole(model), options.semantics,
             options.threads),
        extra_(options.extra_rules) {
    const std::vector<std::string> known = names_of_rules(rules);
    for (const std::string& name : options.disabled_rules) {
      std::erase_if(rules, [&](const builtin_rule& each) { return each.name == name; });
      if (std::erase_if(extra_, [&](const rule& each) { return each.name == name; }) == 0 &&
          std::ranges::find(known, name) == known.end()) {
        fail(errc::not_found, {"there is no rule ", quote(name)},
             {"choose from ", quote_all(known)});
      }
    }
    for (const trait unwanted : left_out)
      std::erase_if(rules, [&](const builtin_rule& each) { return each.traits.*unwanted; });
    run_.rules = std::move(rules);
    run_.allows_rounding = options.allow_rounding;
    graph().keeps_stray_matrices = true;
  }

  // The work list finds nearly everything. A rule may look further than its neighbours, so the end
  // is a sweep that changes nothing: a second run then changes nothing either.
  optimize_report run() {
    run_.report.before = measure();
    const std::size_t old_nodes = graph().index.node_count();
    while (sweep() || run_pass()) infer_facts(graph().index);
    if (run_.report.applied.empty() && run_.report.declined.empty()) explain_tables();
    name_new_tables(old_nodes);
    run_.report.after = measure();
    // A sweep goes from the last node to the first, and may meet a node twice.
    std::vector<rewrite_record>& declined = run_.report.declined;
    std::ranges::reverse(declined);
    std::set<std::tuple<std::string, std::vector<std::string>, std::string>> seen;
    std::erase_if(declined, [&](const rewrite_record& each) {
      return !seen.emplace(each.rule, each.nodes, each.reason).second;
    });
    return std::move(run_.report);
  }

  // Runs, and writes the result into the model. If the guard cannot protect it, nothing is
  // written, and the model is as it was once the driver is gone.
  optimize_report run_and_commit() {
    optimize_report report = run();
    graph().keep_neighbours_apart();
    if (graph().unguarded.empty()) {
      graph().commit();
      return report;
    }
    report = {.before = report.before, .after = report.before, .applied = {}, .declined = {}};
    for (const std::string& pair : graph().unguarded)
      report.declined.push_back(
          {.rule = "keep_apart", .nodes = {}, .reason = "after the rewrites, " + pair});
    return report;
  }

  editor& graph() { return run_.graph; }

  // The encoder whose table has taken this node in, or else the node itself.
  [[nodiscard]] const node& holder_of(const node& absorbed) const {
    const node* holder = &absorbed;
    while (run_.fused_into.contains(holder)) holder = run_.fused_into.at(holder);
    return *holder;
  }

 private:
  // Last node first: each table in a chain then meets one table, not all those after it.
  bool sweep() {
    run_.report.declined.clear();
    tried_.clear();
    run_.on_table_paths = nodes_on_table_paths(graph().index);
    const std::vector<node*> nodes = graph().index.all_nodes();
    std::for_each(nodes.rbegin(), nodes.rend(), [&](node* each) { graph().work.add(*each); });
    bool changed = false;
    while (node* next = graph().work.next()) {
      if (!rewrite(*next)) continue;
      graph().settle();
      changed = true;
    }
    return changed;
  }

  bool run_pass() {
    if (graph_rewrites_++ >= most_graph_rewrites) return false;
    bool changed = false;
    const auto planner = std::ranges::find_if(
        run_.rules, [](const builtin_rule& each) { return each.pass != nullptr; });
    for (scope& level : graph().index.scopes())
      changed = (planner != run_.rules.end() && planner->pass(run_, level)) || changed;
    // The guard's nodes may let a rule apply, which must not be left to a second run.
    return changed || graph().keep_neighbours_apart();
  }

  // Nothing was applied, and nothing was in reach. Says what each table leads to.
  void explain_tables() {
    const std::vector<node*> nodes = graph().index.all_nodes();
    for (auto each = nodes.rbegin(); each != nodes.rend(); ++each) {
      if (!is_table(**each)) continue;
      const value* end = &walk_from((*each)->out(), [](const value& at) {
        return !at.uses.empty() && only_carries(*at.uses[0].reader) ? &at.uses[0].reader->out()
                                                                    : nullptr;
      });
      const std::string next =
          end->uses.empty() ? "the outputs" : printable(end->uses[0].reader->proto->op_type(), 40);
      run_.declined({*each},
                    refuse({"its values go on to ", next,
                            ", and nothing on the way can be fused or made faster"}),
                    (*each)->op == opcode::one_hot ? "narrow_matrix" : "fuse_encoders");
    }
  }

  bool rewrite(node& next) {
    if (next.is(family::lookup) && fuse_from(run_, next)) return true;
    for (const builtin_rule& each : run_.rules) {
      run_.current_rule = each.name;
      if (each.rewrite != nullptr && each.ops.contains(next.op) &&
          (is_table(next) || next.op == opcode::tf_idf || run_.on_table_paths.contains(next)) &&
          next.outputs.size() == 1 && each.rewrite(run_, next))
        return true;
    }
    if (is_carrier_name(next.proto->name())) return false;
    return std::ranges::any_of(extra_, [&](const rule& each) {
      // A rule that adds nodes and does not use them puts their inputs' makers back on the work
      // list. So it meets a node only once between two rewrites, or the sweep might never end.
      if (!tried_.emplace(&each, &next, run_.report.applied.size()).second) return false;
      run_.current_rule = each.name;
      return apply_to(run_, next, each.apply);
    });
  }

  // Names each after its input column, so that two versions of a model can be compared table by
  // table.
  void name_new_tables(std::size_t old_nodes) {
    std::unordered_set<std::string> taken;
    const std::vector<node*> nodes = graph().index.all_nodes();
    for (const node* each : nodes) taken.insert(each->proto->name());
    for (node* each : nodes) {
      const bool is_new = each->id >= old_nodes && is_table(*each) && each->proto->name().empty();
      const std::optional<input_column> column = is_new ? column_in(each->in()) : std::nullopt;
      if (!column || is_carrier_name(column->name())) continue;
      std::string name = column->name();
      for (int count = 2; !taken.insert(name).second; ++count)
        name = concat({column->name(), ".", count});
      graph().set_name(*each, name);
    }
  }

  // What a node makes of constants alone, such as weights, is no matrix of rows.
  static std::size_t width_computed_by(const node& maker) {
    const auto varies = [](const value* each) {
      return each != nullptr && each->tensor == nullptr;
    };
    if (maker.op == opcode::opaque || std::ranges::none_of(maker.inputs, varies)) return 0;
    return static_cast<std::size_t>(std::max<std::int64_t>(row_width(maker.out()), 0));
  }

  model_size measure() {
    model_size size;
    for (const node* each : graph().index.all_nodes()) {
      ++size.nodes;
      if (each->op == opcode::one_hot ||
          (each->op == opcode::tf_idf && whole_value_tokenizer(*each) != nullptr))
        ++size.one_hots;
      size.widest_matrix = std::max(size.widest_matrix, width_computed_by(*each));
      if (!is_lookup(*each->proto) || is_carrier_name(each->proto->name())) continue;
      ++size.encoders;
      size.entries += each->table ? std::max<std::size_t>(each->table->size(), 1)
                                  : listed_entries(*each->proto, each->home->lists);
    }
    return size;
  }

  rule_context run_;
  std::vector<rule> extra_;
  std::size_t graph_rewrites_ = 0;
  // Each user's rule and node, with how many rewrites had been made when they met in this sweep.
  std::set<std::tuple<const rule*, const node*, std::size_t>> tried_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
