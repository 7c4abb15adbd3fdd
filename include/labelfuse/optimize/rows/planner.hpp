#pragma once

// Chooses how to rewrite a group of matrices. Each combination of its readers is drafted, and
// costed against the nodes that it would make needless.

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "labelfuse/optimize/rows/reader.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

using reader_list = std::vector<std::shared_ptr<row_reader>>;

// Matrices that share a source or a node. Groups share no matrix, so each is planned by itself.
struct matrix_group {
  rule_context* run;
  const row_analysis* rows;
  std::vector<node*> nodes;  // that make or read its matrices, in the graph's order
  reader_list readers;       // one of each kind
};

struct strategy {
  std::unordered_map<const node*, const row_reader*> readers{};  // of the nodes to rewrite
  bool rebuilds = false;  // the matrices that are outputs, or that any other node reads
  std::size_t most_block_items = 0;
  std::set<source_t> shared{};  // see `matrix_builder::look_up`
};

class costed_plan {
 public:
  costed_plan(const matrix_group& group, const strategy& way)
      : graph_(&group.run->graph), rows_(group.rows), plan_(*graph_, *group.nodes[0]->home) {
    matrix_builder build(*rows_, plan_, way.most_block_items, way.shared);
    for (const auto& [user, reader] : way.readers) gone_.insert(user);
    for (node* each : group.nodes) {
      if (plan_.is_declined()) break;
      plan_.place_before(*each);
      if (const auto found = way.readers.find(each); found != way.readers.end()) {
        found->second->plan(build, *each);
        rewritten.emplace_back(*found);
        preference_ = std::max(preference_, found->second->preference);
      } else if (way.rebuilds && is_needed_whole(*each)) {
        rebuild(build, each->out());
      }
    }
    wants_larger_blocks = build.wants_larger_blocks;
    wants_to_share = build.wants_to_share;
    if (!plan_.is_declined()) find_needless(build.still_refusing);
    if (needless.empty()) plan_.decline({"its matrix would still be built, for other nodes"});
    plan_.decline(plan_.estimate.objection());
  }

  // Why the plan must not be applied. It has no reason if the plan is possible, and pays.
  [[nodiscard]] const refusal& objection() const { return plan_.objection(); }
  [[nodiscard]] double gain() const { return preference_ * plan_.estimate.gain(); }

  void apply() {
    plan_.apply();
    // The editor never removes an unread node that refuses unknown keys. A needless one can go,
    // because the new nodes refuse the same keys.
    for (node* each : needless) {
      if (!each->erased && refuses_unknown(*each) && each->out().unused()) graph_->erase(*each);
    }
    graph_->settle();
    plan_.pass_names_on();
  }

  std::vector<std::pair<const node*, const row_reader*>> rewritten;  // in the graph's order
  std::vector<node*> needless;
  bool wants_larger_blocks = false;
  std::set<source_t> wants_to_share;

 private:
  // Whether the node makes a matrix that must exist as it is: for an output, or for a node that
  // neither the analysis follows nor this plan rewrites.
  [[nodiscard]] bool is_needed_whole(const node& producer) const {
    const auto is_followed = [&](const node& each) {
      const row_matrix* made = each.outputs.empty() ? nullptr : rows_->matrix_of(each.outputs[0]);
      return made != nullptr && made->depth > 0;
    };
    if (producer.outputs.size() != 1 || !is_followed(producer)) return false;
    return producer.out().pinned() || std::ranges::any_of(producer.out().uses, [&](const use& by) {
             return !gone_.contains(by.reader) && !is_followed(*by.reader);
           });
  }

  void rebuild(matrix_builder& build, value& tensor) {
    const std::vector<column_t> all = numbers_below(rows_->matrix_of(&tensor)->width());
    plan_.replace(tensor, plan_.join(build.build(tensor, all), plan_.existing(tensor).row_shape));
  }

  // Whether the node must stay, because it refuses unknown keys and no planned node does so for it.
  [[nodiscard]] bool must_refuse(const node& producer, const row_matrix* made,
                                 const std::set<source_t>& still_refusing) const {
    if (made == nullptr || made->depth > 0) return refuses_unknown(producer);
    const source_t id = (*made)[0].source;
    return rows_->source(id).refuses && !still_refusing.contains(id);
  }

  // Predicts which nodes the editor will remove as unread, going back from the nodes that change.
  void find_needless(const std::set<source_t>& still_refusing) {
    std::vector<const node*> pending;
    pending.reserve(rewritten.size());
    for (const auto& [user, reader] : rewritten) pending.push_back(user);
    // Of a reader's inputs, only the matrix counts.
    const std::unordered_set<const node*> readers = gone_;
    std::unordered_map<const value*, std::size_t> lost_reads;
    const auto drop = [&](node* each) {
      gone_.insert(each);
      pending.push_back(needless.emplace_back(each));
      // Once any draft has added a table, every lookup is written under the raised ML opset.
      const scope& home = *each->home;
      plan_.estimate.saved +=
          cost_of(*each, graph_->wants_ml_opset2 ? graph_->opsets.reachable_ml_version(home)
                                                 : home.ml_opset);
      plan_.estimate.freed_bytes += stored_bytes(*each->proto, each->table);
      // An embedding's vectors go with its Gather.
      if (each->op == opcode::gather && each->in().sole_reader() != nullptr)
        plan_.estimate.freed_bytes += constant_size(&each->in()).value_or(0) * sizeof(float);
    };
    std::ranges::for_each(plan_.replaced, drop);
    const auto is_unread = [&](const value* tensor) {
      return tensor == nullptr || (!tensor->pinned() && !plan_.reads(tensor) &&
                                   lost_reads[tensor] == tensor->uses.size());
    };
    while (!pending.empty()) {
      const node& user = *pending.back();
      pending.pop_back();
      for (const value* input : user.inputs) {
        if (input == nullptr || (readers.contains(&user) && input != &user.in())) continue;
        ++lost_reads[input];
        const row_matrix* matrix = rows_->matrix_of(input);
        node* producer = local_producer(*input, user.home);
        if (producer == nullptr || gone_.contains(producer) ||
            !std::ranges::all_of(producer->outputs, is_unread))
          continue;
        const bool leads_to_table = is_table(*producer) || only_carries(*producer);
        if ((matrix != nullptr || leads_to_table) &&
            !must_refuse(*producer, matrix, still_refusing))
          drop(producer);
      }
    }
  }

  editor* graph_;
  const row_analysis* rows_;
  draft plan_;
  double preference_ = 1;
  std::unordered_set<const node*> gone_;  // needless, or no longer reading their old input
};

// Only a draft shows which large tables it would copy. Those are then looked up once.
inline costed_plan plan_without_copies(const matrix_group& group, strategy way) {
  costed_plan first(group, way);
  if (first.wants_to_share.empty()) return first;
  way.shared = first.wants_to_share;
  return {group, way};
}

// The readers whose bits are set in `chosen`; nothing if one is idle, or two share a node.
inline std::optional<strategy> combine_readers(const matrix_group& group, unsigned chosen) {
  strategy way;
  for (std::size_t at = 0; at < group.readers.size(); ++at) {
    if (((chosen >> at) & 1U) == 0) continue;
    if (group.readers[at]->taken.empty()) return {};
    for (const node* each : group.readers[at]->taken) {
      if (!way.readers.emplace(each, group.readers[at].get()).second) return {};
    }
  }
  return way;
}

// The plan that gains most, among those that round or among those that do not, if any pays.
inline std::optional<costed_plan> best_plan(const matrix_group& group, bool rounds) {
  const auto does_round = [](const auto& each) { return !each.second->rounding.empty(); };
  std::optional<costed_plan> best;
  for (unsigned chosen = 0; chosen < 1U << group.readers.size(); ++chosen) {
    std::optional<strategy> way = combine_readers(group, chosen);
    if (!way || std::ranges::any_of(way->readers, does_round) != rounds) continue;
    for (const bool rebuilds : {false, true}) {
      if (rebuilds && !group.run->allows(&rule_traits::narrows_matrices)) break;
      way->rebuilds = rebuilds;
      // Up to 44 categories: a larger constant would fall out of the cache, and swell the file.
      for (const std::size_t most_block_items : {0U, 256U, 2048U}) {
        way->most_block_items = most_block_items;
        costed_plan next = plan_without_copies(group, *way);
        const bool is_last = !next.wants_larger_blocks;
        if (next.objection().reason.empty() && (!best || next.gain() > best->gain()))
          best.emplace(std::move(next));
        if (is_last) break;
      }
    }
  }
  return best;
}

// What the readers of a node share: its splits if it has any, or the reason why none can take it.
inline attempt<ensemble> read_for_readers(const node& user, const row_matrix& matrix) {
  if (!floats_are_exact) return refuse({"labelfuse was compiled with -ffast-math"});
  if (!is_float(matrix.values.type)) return refuse({"its input holds no floats"});
  if (user.in().known.shape.value_or(dims()).size() != 2)
    return refuse({"its input is not of rank 2"});
  return is_tree_ensemble(user.op) ? read_splits(user, matrix.width()) : ensemble();
}

inline void offer(const matrix_group& group, const node& user) {
  std::optional<attempt<ensemble>> splits;
  for (const std::shared_ptr<row_reader>& reader : group.readers) {
    if (!reader->ops.contains(user.op) || !group.run->allows(reader->rule)) continue;
    if (!splits) splits = read_for_readers(user, group.rows->read_by(user));
    const refusal why = *splits ? reader->take(*group.rows, user, **splits) : splits->why();
    if (why.reason.empty()) {
      reader->taken.push_back(&user);
    } else {
      reader->declined.emplace_back(&user, why);
    }
  }
}

inline std::vector<matrix_group> find_groups(rule_context& run, const row_analysis& rows,
                                             const scope& home, reader_list (*new_readers)()) {
  // A union-find of the matrices: those that meet at a node get the same root.
  std::unordered_map<const value*, const value*> parents;
  const auto root = [&](const value* tensor) {
    parents.try_emplace(tensor, tensor);
    while (parents[tensor] != tensor) tensor = parents[tensor] = parents[parents[tensor]];
    return tensor;
  };
  std::vector<std::pair<node*, const value*>> members;
  for (node* each : home.nodes) {
    const value* first = nullptr;
    for (const auto* side : {&each->inputs, &each->outputs}) {
      for (const value* tensor : *side) {
        if (rows.matrix_of(tensor) == nullptr) continue;
        if (first == nullptr) first = members.emplace_back(each, tensor).second;
        const value* joined = root(first);
        parents[root(tensor)] = joined;
      }
    }
  }
  std::vector<matrix_group> groups;
  std::unordered_map<const value*, std::size_t> numbers;
  for (const auto& [each, tensor] : members) {
    const auto [number, is_new] = numbers.try_emplace(root(tensor), groups.size());
    if (is_new)
      groups.push_back({.run = &run, .rows = &rows, .nodes = {}, .readers = new_readers()});
    groups[number->second].nodes.push_back(each);
    if (rows.matrix_of(each->input(0)) != nullptr && stray_features(*each).empty())
      offer(groups[number->second], *each);
  }
  return groups;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
