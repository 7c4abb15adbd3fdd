#pragma once

// A graph in Graphviz's language, with what would fuse marked.

#include <cstddef>
#include <list>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "labelfuse/optimize/driver.hpp"
#include "labelfuse/optimize/rules/registry.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Graphviz reads escapes and entities even inside quotes.
inline std::string dot_text(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text, 28)) {
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += c == '&' ? "&amp;" : std::string(1, c);
  }
  return escaped;
}

// Joins the nodes of each rewrite into groups, by their labels.
class fusion_groups {
 public:
  explicit fusion_groups(const optimize_report& report) {
    const std::vector<builtin_rule> rules = builtin_rules();
    for (const rewrite_record& each : report.applied) {
      const auto rule = std::ranges::find(rules, each.rule, &builtin_rule::name);
      const bool joins = rule != rules.end() && rule->traits.draws_as_one;
      for (std::size_t at = 1; joins && at < each.nodes.size(); ++at)
        parents_[root(each.nodes[at])] = root(each.nodes[0]);
    }
  }

  // Empty for a node that fuses with nothing.
  std::string group_of(const std::string& label) {
    return parents_.contains(label) ? root(label) : std::string();
  }

 private:
  std::string root(std::string label) {
    parents_.try_emplace(label, label);
    while (parents_[label] != label) label = parents_[label] = parents_[parents_[label]];
    return label;
  }

  std::unordered_map<std::string, std::string> parents_;
};

class dot_writer {
 public:
  explicit dot_writer(model_view model) : index_(model) {
    copy_whole(message_of(model), lists_of(model), copy_);
    driver trial(copy_, builtin_rules(), {});
    const std::list<node*> trial_nodes = trial.graph().main().nodes;
    fusion_groups groups(trial.run());
    std::unordered_map<const node*, std::string> group_of;
    std::unordered_map<const node*, bool> goes;
    auto twin = trial_nodes.rbegin();
    for (auto each = index_.main().nodes.rbegin(); twin != trial_nodes.rend(); ++each, ++twin) {
      goes[*each] = (*twin)->erased;
      std::string& group = group_of[*each] = groups.group_of((*each)->label);
      if (group.empty() && goes[*each]) group = readers_group(**each, group_of);
    }
    std::map<std::string, std::vector<std::string>> members;
    for (const node* each : index_.main().nodes)
      members[group_of[each]].push_back(draw(*each, goes[each]));
    for (const value* input : index_.main().inputs) text += draw_end(*input, "in");
    for (const value* output : index_.main().outputs) text += draw_end(*output, "out");
    std::size_t clusters = 0;
    for (const auto& [group, lines] : members) {
      const bool boxed = !group.empty() && lines.size() > 1;
      if (boxed)
        text += concat({"  subgraph cluster_", clusters++,
                        " {\n  style=\"rounded,filled\" color=\"#dbeafe\"\n"});
      for (const std::string& line : lines) text += line;
      if (boxed) text += "  }\n";
    }
    for (const node* each : index_.main().nodes) {
      for (const value* input : each->inputs) draw_edge(input, id(each, "n"));
      for (const value* input : each->captures) draw_edge(input, id(each, "n"));
    }
    for (const value* output : index_.main().outputs) draw_edge(output, id(output, "out"));
    text += "}\n";
  }

  std::string text =
      "digraph model {\n  newrank=true ranksep=0.25 nodesep=0.2\n  edge [arrowsize=0.6]\n"
      "  node [shape=box style=\"rounded,filled\" fillcolor=white fontname=Helvetica fontsize=11 "
      "height=0.3]\n";

 private:
  // A node that goes with the only group that reads it is part of that group.
  static std::string readers_group(const node& each,
                                   std::unordered_map<const node*, std::string>& group_of) {
    std::set<std::string> groups;
    for (const use& read : each.out().uses) groups.insert(group_of[read.reader]);
    return groups.size() == 1 ? *groups.begin() : std::string();
  }

  // Numbers in order of first mention, so that the text is the same in every run.
  std::string id(const void* thing, const char* prefix) {
    return concat({prefix, ids_.try_emplace(thing, ids_.size()).first->second});
  }

  std::string draw(const node& each, bool goes) {
    return concat({"  ", id(&each, "n"), " [label=\"", dot_text(each.proto->op_type()),
                   "\" tooltip=\"", dot_text(each.label), "\"",
                   is_lookup(*each.proto) ? " fillcolor=\"#fde68a\"" : "",
                   goes ? " style=\"rounded,filled,dashed\"" : "", "]\n"});
  }

  std::string draw_end(const value& tensor, const char* prefix) {
    return concat({"  ", id(&tensor, prefix), " [label=\"", dot_text(tensor.name),
                   "\" shape=ellipse fillcolor=\"#e5e7eb\"]\n"});
  }

  void draw_edge(const value* from, const std::string& to) {
    if (from == nullptr || (from->producer == nullptr && !from->is_input)) return;
    text +=
        concat({"  ", from->is_input ? id(from, "in") : id(from->producer, "n"), " -> ", to, "\n"});
  }

  onnx::ModelProto copy_;
  model_index index_;
  std::unordered_map<const void*, std::size_t> ids_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
