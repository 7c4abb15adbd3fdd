#pragma once

// Gives the tables that a plan adds their notes. A new table reads the same tensor as an old one,
// and holds the steps that came after that. So no source or reader has to know about notes.

#include <algorithm>
#include <cstddef>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "labelfuse/ir/editor/editor.hpp"
#include "labelfuse/optimize/rows/planner.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

class plan_notes {
 public:
  // Before the plan is applied, which takes the old nodes' inputs and tables away.
  plan_notes(const matrix_group& group, const costed_plan& plan)
      : graph_(&group.run->graph),
        old_nodes_(graph_->index.node_count()),
        replaced_(plan.needless.begin(), plan.needless.end()) {
    for (const node* each : plan.needless) remember(*each);
    for (const node* each : group.nodes) remember(*each);
    for (const auto& [user, reader] : plan.rewritten) replaced_.insert(user);
  }

  void write() const {
    for (const auto& [keys, readers] : old_readers_) {
      for (const use& read : keys->uses) {
        const node* added = read.reader;
        if (added->id < old_nodes_) continue;
        if (added->op == opcode::cast && added->out().sole_reader() != nullptr)
          added = added->out().sole_reader();
        if (is_table(*added)) write(*added, steps_after(*keys));
      }
    }
  }

 private:
  // With the encoder before it, which may stay for another reader.
  void remember(const node& last) {
    for (const node* old = &last; old != nullptr && remembered_.insert(old).second;) {
      for (const value* input : old->inputs) {
        if (input != nullptr) old_readers_[input].push_back(old);
      }
      if (old->table) old_outcomes_.emplace(old, old->table->outcomes());
      const node* maker = old->input(0) != nullptr ? old->in().producer : nullptr;
      const bool leads_here = maker != nullptr && !old->is(family::lookup) &&
                              (is_table(*maker) || maker->op == opcode::cast || only_moves(*maker));
      old = leads_here ? maker : nullptr;
    }
  }

  // Nearest first, and only so many: a matrix of many tables can have as many readers.
  [[nodiscard]] std::vector<const node*> steps_after(const value& keys) const {
    std::vector<const node*> steps = old_readers_.at(&keys);
    std::unordered_set<const node*> seen(steps.begin(), steps.end());
    for (std::size_t at = 0; at < steps.size(); ++at) {
      for (const value* output : steps[at]->outputs) {
        const auto readers = old_readers_.find(output);
        if (readers == old_readers_.end()) continue;
        for (const node* next : readers->second) {
          if (steps.size() >= most_steps_traced) return steps;
          if (seen.insert(next).second) steps.push_back(next);
        }
      }
    }
    return steps;
  }

  void write(const node& added, const std::vector<const node*>& steps) const {
    noting note(*graph_, added);
    const auto first =
        std::ranges::find_if(steps, [](const node* each) { return is_table(*each); });
    const node* old = first != steps.end() ? *first : nullptr;
    if (old != nullptr) note.has_keys_of(*old);
    if (added.op == opcode::one_hot) {
      if (old != nullptr && category_count(*old) > category_count(added))
        note.drops(category_count(*old) - category_count(added));
      return;
    }
    const auto is_one_hot = [](const node* each) { return each->op == opcode::one_hot; };
    if (old != nullptr && std::ranges::none_of(steps, is_one_hot) && gives_the_same(*old, added))
      return;
    for (const node* step : steps) {
      const bool only_arranges = step->is(family::pick) || joins_columns(*step);
      if (is_one_hot(step) || (replaced_.contains(step) && !only_arranges &&
                               (step != old || !step->is(family::lookup))))
        note.holds(*step);
    }
  }

  [[nodiscard]] bool gives_the_same(const node& old, const node& added) const {
    const auto before = old_outcomes_.find(&old);
    if (before == old_outcomes_.end() || !added.table) return false;
    const raw_column& after = added.table->outcomes();
    const attempt<raw_column> cast = cast_column(before->second, after.type);
    return cast && cast->size() == after.size() && first_difference(*cast, after) == after.size();
  }

  editor* graph_;
  std::size_t old_nodes_;
  std::unordered_set<const node*> replaced_;
  std::unordered_set<const node*> remembered_;
  std::unordered_map<const value*, std::vector<const node*>> old_readers_;
  std::unordered_map<const node*, raw_column> old_outcomes_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
