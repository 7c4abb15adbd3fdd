#pragma once

// The matrices that come from the same tables, with all that reads them. There are a few ways to
// serve those readers. Each is drafted, and costed against the nodes that it would make needless.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "labelfuse/graph/detail/rows/linear.hpp"
#include "labelfuse/graph/detail/rows/trees.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

struct matrix_group {
  std::vector<node*> nodes;  // that make or read its matrices, in the graph's order
  std::vector<tree_reader> trees;
  std::vector<linear_reader> linears;
};

enum class tree_input : std::uint8_t { unchanged, narrow, codes };

struct strategy {
  tree_input trees = tree_input::unchanged;
  bool folds_weights = false;
  bool rebuilds = false;  // the matrices that are outputs, or that any other node reads
  std::size_t most_block_items = 0;
};

class costed_plan {
 public:
  costed_plan(editor& graph, const row_analysis& rows, const matrix_group& group,
              const strategy& chosen)
      : way(chosen), graph_(&graph), rows_(&rows), plan_(graph, *group.nodes[0]->home) {
    matrix_builder build(rows, plan_, way.most_block_items);
    const tested_classes tested(
        rows, way.trees == tree_input::codes ? group.trees : std::vector<tree_reader>());
    plan_.is_possible = tested.is_possible;
    std::unordered_map<const node*, std::function<void()>> serve;
    for (std::size_t at = 0; way.trees != tree_input::unchanged && at < group.trees.size(); ++at) {
      const tree_reader& reader = group.trees[at];
      saved_ += cost_of_tree_input(static_cast<std::size_t>(row_width(reader.trees->in())));
      serve[reader.trees] = [&] {
        way.trees == tree_input::codes ? plan_coded_trees(build, reader, tested)
                                       : plan_narrow_trees(build, reader);
      };
    }
    for (std::size_t at = 0; way.folds_weights && at < group.linears.size(); ++at) {
      const linear_reader& linear = group.linears[at];
      saved_ += cost_of_weights(linear.width, linear.outputs);
      if (linear.reader->inputs.size() == 1 || linear.reader->inputs[1]->sole_reader() != nullptr)
        freed_bytes_ += linear.weights.bytes();
      serve[linear.reader] = [&] { plan_linear(build, linear); };
    }
    for (const auto& [reader, action] : serve) gone_.insert(reader);
    for (node* each : group.nodes) {
      if (!plan_.is_possible) return;
      plan_.place_before(*each);
      if (serve.contains(each)) {
        serve[each]();
        readers.push_back(each);
      } else if (way.rebuilds && is_needed_whole(*each)) {
        rebuild(build, each->out());
      }
    }
    find_needless(build.checked);
  }

  // Faster for a batch or for one row, no slower for the other, and not much larger.
  [[nodiscard]] bool pays() const {
    constexpr std::size_t spare_bytes = 16384;
    const run_cost& spent = plan_.cost;
    return plan_.is_possible && !needless.empty() &&
           plan_.added_bytes <= (2 * freed_bytes_) + spare_bytes &&
           ((spent.each_row < 0.97 * saved_.each_row &&
             spent.one_row() <= 1.03 * saved_.one_row()) ||
            (spent.each_row <= saved_.each_row && spent.one_row() < saved_.one_row() - 100));
  }

  // For a batch of twenty rows, so that both sizes count. Codes win a near tie: they need the
  // fewest nodes, and the cost of their mixed splits is an upper bound.
  [[nodiscard]] double gain() const {
    const double saved =
        saved_.each_row - plan_.cost.each_row + ((saved_.each_call - plan_.cost.each_call) / 20);
    return way.trees == tree_input::codes ? 1.08 * saved : saved;
  }

  void apply() {
    plan_.apply();
    // The editor keeps a one-hot that refuses unknown keys. These have been relieved of that.
    for (node* each : needless) {
      if (each->op == opcode::one_hot && !each->erased && each->out().unused())
        graph_->erase(*each);
    }
    graph_->settle();
    plan_.pass_names_on();
  }

  strategy way;
  std::vector<node*> readers;  // the trees and linear nodes that it changes
  std::vector<node*> needless;

 private:
  // Whether its output is a matrix that something reads which is neither followed nor served.
  [[nodiscard]] bool is_needed_whole(const node& maker) const {
    if (maker.outputs.size() != 1 || rows_->matrix_of(maker.outputs[0]) == nullptr ||
        rows_->matrix_of(maker.outputs[0])->depth == 0)
      return false;
    return maker.out().pinned() || std::ranges::any_of(maker.out().uses, [&](const use& read) {
             const row_matrix* next =
                 read.reader->outputs.empty() ? nullptr : rows_->matrix_of(read.reader->outputs[0]);
             return !gone_.contains(read.reader) && (next == nullptr || next->depth == 0);
           });
  }

  void rebuild(matrix_builder& build, value& tensor) {
    std::vector<row_t> all(static_cast<std::size_t>(row_width(tensor)));
    std::iota(all.begin(), all.end(), row_t{0});
    const dims shape = tensor.known.shape.value_or(dims{open_dim});
    plan_.replace(tensor,
                  plan_.join(build.build(tensor, all), dims(shape.begin() + 1, shape.end())));
  }

  // Whether it refuses unknown keys, and the plan does not do so in its place.
  [[nodiscard]] bool must_refuse(const node& maker, const row_matrix* matrix,
                                 const std::set<row_t>& checked) const {
    const row_t source =
        matrix != nullptr && matrix->depth == 0 ? matrix->columns->front().source : no_row;
    return source != no_row ? rows_->sources[source].refuses && !checked.contains(source)
                            : refuses_unknown(maker);
  }

  // Follows the editor's own removal of what is left unread, back from the readers that change.
  void find_needless(const std::set<row_t>& checked) {
    std::vector<const node*> pending(readers.begin(), readers.end());
    std::unordered_map<const value*, std::size_t> lost_reads;
    const auto drop = [&](node* each) {
      gone_.insert(each);
      pending.push_back(needless.emplace_back(each));
      // Once any draft has added a table, every lookup is written under the raised ML opset.
      const scope& home = *each->home;
      saved_ += cost_of(*each, graph_->wants_ml_opset2 ? graph_->opsets.reachable_ml_version(home)
                                                       : home.ml_opset);
      freed_bytes_ += stored_bytes(*each->proto) + (each->table ? each->table->keys().bytes() : 0);
    };
    std::ranges::for_each(plan_.replaced, drop);
    const auto is_unread = [&](const value* tensor) {
      return tensor == nullptr || (!tensor->pinned() && !plan_.reads(tensor) &&
                                   lost_reads[tensor] == tensor->uses.size());
    };
    while (!pending.empty()) {
      const node& reader = *pending.back();
      pending.pop_back();
      for (const value* input : reader.inputs) {
        if (input == nullptr) continue;
        ++lost_reads[input];
        const row_matrix* matrix = rows_->matrix_of(input);
        // Its maker and its other reader would be left alone with each other.
        if (matrix == nullptr && !plan_.reads(input) && input->uses.size() > 1 &&
            is_exposed(*input, &reader))
          plan_.is_possible = false;
        node* maker = local_producer(*input, reader.home);
        if (maker == nullptr || gone_.contains(maker) ||
            !std::ranges::all_of(maker->outputs, is_unread))
          continue;
        const bool leads_to_table = is_table(*maker) || only_carries(*maker);
        if ((matrix != nullptr || leads_to_table) && !must_refuse(*maker, matrix, checked))
          drop(maker);
      }
    }
  }

  editor* graph_;
  const row_analysis* rows_;
  draft plan_;
  run_cost saved_;
  std::size_t freed_bytes_ = 0;
  std::unordered_set<const node*> gone_;  // needless, or no longer reading their old input
};

// Groups share no matrix, so each is planned by itself.
inline std::vector<matrix_group> find_groups(const row_analysis& rows, const scope& home) {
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
    matrix_group& group = is_new ? groups.emplace_back() : groups[number->second];
    group.nodes.push_back(each);
    const row_matrix* matrix = rows.matrix_of(each->input(0));
    if (is_trees(*each) && matrix != nullptr && is_float(matrix->values.type) && floats_are_exact &&
        each->in().known.shape.value_or(dims()).size() == 2) {
      if (attempt<tree_splits> splits = read_splits(*each, matrix->columns->size()))
        group.trees.push_back({each, std::move(*splits)});
    }
    if (const attempt<linear_reader> linear = read_linear(rows, *each))
      group.linears.push_back(*linear);
  }
  return groups;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
