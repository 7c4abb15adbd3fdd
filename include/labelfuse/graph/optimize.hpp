#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include <utility>
#include <vector>

#include "labelfuse/graph/report.hpp"
#include "labelfuse/graph/rewriter.hpp"
#include "labelfuse/graph/rules/registry.hpp"
#include "labelfuse/options.hpp"
#include "labelfuse/proto/semantics.hpp"

namespace labelfuse {

struct optimize_options {
  labelfuse::semantics semantics = labelfuse::semantics::both;
  /// Names from `rule_names()`, or of `extra_rules`.
  std::vector<std::string> disabled_rules{};
  /// Tried after the built-in rules.
  std::vector<rule> extra_rules{};
  labelfuse::threads threads{};
};

/// The names of the built-in rules.
inline std::vector<std::string> rule_names() {
  std::vector<std::string> names;
  for (const detail::builtin_rule& each : detail::builtin_rules()) names.emplace_back(each.name);
  return names;
}

namespace detail {

class driver {
 public:
  driver(onnx::ModelProto& model, const optimize_options& options)
      : graph_(model, options.semantics, options.threads), extra_(options.extra_rules) {
    graph_.rules = builtin_rules();
    for (const std::string& name : options.disabled_rules) disable(name);
  }

  // The work list finds nearly everything. A rule may look further than its neighbours, so the end
  // is a sweep that changes nothing: a second run then changes nothing either.
  optimize_report run() {
    graph_.report.before = measure();
    while (sweep()) infer_facts(graph_);
    graph_.hold_exposed_casts();
    graph_.report.after = measure();
    std::ranges::reverse(graph_.report.declined);
    return std::move(graph_.report);
  }

  rule_context& graph() { return graph_; }

 private:
  void disable(const std::string& name) {
    const std::vector<std::string> known = rule_names();
    std::erase_if(graph_.rules, [&](const builtin_rule& each) { return each.name == name; });
    if (std::erase_if(extra_, [&](const rule& each) { return each.name == name; }) == 0 &&
        std::ranges::find(known, name) == known.end()) {
      fail(errc::not_found, {"there is no rule ", quote(name), "; choose from ", quote_all(known)});
    }
  }

  // Last node first: each table in a chain then meets one table, not all those after it.
  bool sweep() {
    graph_.report.declined.clear();
    const std::vector<node*> nodes = graph_.all_nodes();
    std::for_each(nodes.rbegin(), nodes.rend(), [&](node* each) { graph_.enqueue(*each); });
    bool changed = false;
    while (node* next = graph_.next_work()) {
      if (!rewrite(*next)) continue;
      graph_.settle();
      changed = true;
    }
    return changed;
  }

  bool rewrite(node& next) {
    if (next.is_lookup() && fuse_from(graph_, next)) return true;
    for (const builtin_rule& each : graph_.rules) {
      graph_.current_rule = each.name;
      if (each.rewrite != nullptr && next.outputs.size() == 1 && is_among(next.op, each.ops) &&
          each.rewrite(graph_, next)) {
        return true;
      }
    }
    if (is_carrier_name(next.proto->name())) return false;
    return std::ranges::any_of(extra_, [&](const rule& each) {
      graph_.current_rule = each.name;
      auto view = access::make<rewriter>(graph_, next);
      each.apply(view);
      return next.erased;
    });
  }

  model_size measure() {
    model_size size;
    for (const node* each : graph_.all_nodes()) {
      ++size.nodes;
      if (each->is_lookup()) ++size.encoders;
      if (each->table) size.entries += std::max<std::size_t>(each->table->size(), 1);
    }
    return size;
  }

  rule_context graph_;
  std::vector<rule> extra_;
};

}  // namespace detail

/// Fuses the model's encoders with what follows them, in place, without changing any answer.
/// Throws `error`, with the model unchanged, if its graph is malformed, an encoder is defective,
/// or a disabled rule does not exist. If a rule of your own throws, discard the model.
inline optimize_report optimize(onnx::ModelProto& model, const optimize_options& options = {}) {
  detail::driver fusing(model, options);
  optimize_report report = fusing.run();
  fusing.graph().commit();
  return report;
}

}  // namespace labelfuse
