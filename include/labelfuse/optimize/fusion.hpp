#pragma once

// The one idea: an element-wise function of a looked-up tensor and constants is itself a table.
//
// A table's outcomes are its values and then its default. From an encoder, the walk applies each
// following node to those outcomes. Whenever only one tensor of the walk still has readers to
// visit, the nodes so far equal one table. Of those tables that can be stored, the one that saves
// most replaces its nodes. Only that one needs a kernel in ONNX Runtime, so the types on the way
// are free. The walk only chooses where to cut; analysis/key_analysis.hpp computes each table.

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "labelfuse/analysis/key_analysis.hpp"
#include "labelfuse/optimize/chain.hpp"
#include "labelfuse/optimize/rule.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

class fusion {
 public:
  fusion(rule_context& run, node& head)
      : run_(&run),
        head_(&head),
        key_(run, {.input = &before_identities(head.in(), head.home), .position = {}},
             head.table->keys().type),
        live_{{&head.out(), *after_lookup(run, key_, head, *head.table), head.out().uses.size()}} {}

  bool walk() {
    // An Identity that alone reads the only live tensor does not count as a step, so any number of
    // those is crossed. `take` counts the others.
    while (unsettled_ < most_steps_traced && advance()) {
      const taken& last = path_.back();
      if (last.step->op != opcode::identity) ++unsettled_;
      if (live_.size() == 1 && last.evaluated) settle();
    }
    if (best_length_ == 0) return explain();
    apply();
    return true;
  }

 private:
  struct tensor {
    value* of;
    key_function function;
    std::size_t unread;  // how many of its readers the walk has not taken
  };
  struct taken {
    node* step;
    std::string_view rule;
    bool evaluated;  // false for an Identity, or a Reshape or other node of family::move
    bool stays;      // it is such a move, or a GatherND that becomes a Squeeze
    std::vector<const node*> siblings;  // other tables of the same input, which it merges in
  };

  // What fusing a step saves: 2 for most, and 1 more for each table that it merges in. A Cast, or a
  // step that leaves a Squeeze behind, saves 1, and the Cast that a result may need costs 1. So it
  // pays to replace an Add by a Cast, but not a Cast by a Cast.
  static std::size_t saving(const taken& each) {
    if (!each.evaluated) return 0;
    return (each.step->op == opcode::cast || each.stays ? 1 : 2) + each.siblings.size();
  }

  bool advance() {
    for (const tensor& each : live_) {
      if (each.of->pinned() || each.of->uses.size() > most_readers_examined) return false;
    }
    for (const tensor& each : live_) {
      for (const use& read : each.of->uses) {
        if (!visited_.contains(read.reader) && take(read)) return true;
      }
    }
    return false;
  }

  bool take(const use& read) {
    node& next = *read.reader;
    const bool alone = live_.size() == 1 && live_[0].of->uses.size() == 1;
    const bool move = next.is(family::move) && alone && run_->allows(&rule_traits::crosses_moves);
    if (read.slot == 0 &&
        (move || (next.op == opcode::identity && (alone || unsettled_++ < most_steps_traced)))) {
      const key_function function = find(next.inputs[0])->function;
      moved_ = moved_ || move;
      transposed_numbers_ =
          transposed_numbers_ || (next.op == opcode::transpose && !function.outcomes().is_text());
      push({&next, move ? run_->rule_that(&rule_traits::crosses_moves) : "", false, move, {}},
           function);
      return true;
    }
    const builtin_rule* rule = run_->step_rule(next);
    return rule != nullptr && evaluate(next, rule->name);
  }

  tensor* find(const value* wanted) {
    const auto found = std::ranges::find(live_, wanted, &tensor::of);
    return found != live_.end() ? &*found : nullptr;
  }

  bool evaluate(node& next, std::string_view rule) {
    operand_functions operands;
    std::vector<const node*> siblings;
    const std::string_view merger = run_->rule_that(&rule_traits::merges_siblings);
    for (std::size_t slot = 0; slot < next.inputs.size(); ++slot) {
      const value* input = next.inputs[slot];
      if (is_fixed(next, input)) continue;
      if (const tensor* live = find(input)) {
        operands.emplace(slot, live->function);
        continue;
      }
      if (input == nullptr || std::ranges::count(next.inputs, input) > 1 || moved_ ||
          merger.empty())
        return false;
      attempt<key_function> sibling = sibling_at(*input, siblings);
      if (!sibling) return false;
      operands.emplace(slot, std::move(*sibling));
    }
    if (!siblings.empty()) rule = merger;
    const attempt<key_function> result = after_step(*run_, next, std::move(operands));
    if (!result) return refused(next, rule, result.why());
    const bool squeezes = drops_last_axis(next);
    if (squeezes && (live_.size() > 1 || live_[0].unread > 1)) return false;
    moved_ = moved_ || squeezes;
    push({&next, rule, true, squeezes, siblings}, *result);
    return true;
  }

  // Another table of the head's input, in the same shape: a mask such as Not(Equal(x, "pad")),
  // which may have other readers, or encoders that nothing else reads.
  attempt<key_function> sibling_at(const value& input, std::vector<const node*>& merged) const {
    key_analysis siblings(*run_);
    siblings.assume(*key_.column.input, key_);
    siblings.assume(head_->out(), {});
    attempt<key_function> found = siblings.of(input);
    if (!found || found->follows) return {};
    const auto stays = [&](const node* each) {
      return each->home != head_->home ||
             (found->first != nullptr && each->out().sole_reader() == nullptr);
    };
    if (std::ranges::any_of(siblings.steps, stays)) return {};
    for (const node* each : siblings.steps) {
      if (found->first != nullptr ? each->is(family::lookup) : each == input.producer)
        merged.push_back(each);
    }
    return found;
  }

  void push(taken next, const key_function& function) {
    for (const value* input : next.step->inputs) {
      if (tensor* read = find(input)) --read->unread;
    }
    std::erase_if(live_, [](const tensor& each) { return each.unread == 0; });
    value& output = next.step->out();
    live_.push_back({.of = &output,
                     .function = function,
                     .unread = std::max<std::size_t>(output.uses.size(), 1)});
    saved_ += saving(next);
    visited_.insert(next.step);
    path_.push_back(std::move(next));
  }

  // One tensor is live, so the walk so far is one table. Keeps it if it is the best yet.
  void settle() {
    const lookup_table& table = live_[0].function.table;
    const raw_column& outcomes = table.outcomes();
    const attempt<raw_column> stored =
        transposed_numbers_ && outcomes.is_text()
            ? refuse({"a Transpose would have to copy strings"})
            : storable(run_->graph, table.keys().type, outcomes, *live_[0].of);
    const std::size_t cast = stored && stored->type != outcomes.type ? 1 : 0;
    if (stored && saved_ > cast + best_gain_) {
      best_ = table.with_outcomes(*stored);
      best_type_ = outcomes.type;
      best_gain_ = saved_ - cast;
      best_length_ = path_.size();
      unsettled_ = 0;
    } else {
      refused(*path_.back().step, path_.back().rule,
              stored ? lacks_kernel(table.keys().type, outcomes.type, ", so one Cast stays")
                     : stored.why());
    }
  }

  bool refused(const node& at, std::string_view rule, const refusal& why) {
    if (blocked_ == nullptr && !why.reason.empty()) {
      blocked_ = &at;
      blocked_rule_ = rule;
      why_ = why;
    }
    return false;
  }

  // Nothing was gained. Says why, if a step was in reach.
  bool explain() {
    const refusal repeats{
        "the looked-up tensor has other readers, and fusing would repeat the lookup"};
    for (const taken& each : path_) {
      if (each.evaluated) refused(*each.step, each.rule, repeats);
    }
    const value& last = *live_.back().of;
    const bool is_output = last.output_count > 0;
    for (const use& read : last.uses) {
      if (!last.pinned() && last.uses.size() <= most_readers_examined) break;
      const builtin_rule* rule = run_->step_rule(*read.reader);
      const auto is_known = [&](value* input) {
        return input == &last || is_fixed(*read.reader, input);
      };
      if (rule == nullptr || !std::ranges::all_of(read.reader->inputs, is_known)) continue;
      refused(*read.reader, rule->name,
              refuse({quote(last.name), is_output ? " is a graph output" : " has other readers",
                      ", and fusing would repeat the lookup"},
                     {is_output ? "if it is not needed, leave it out with labelfuse select --keep"
                                : ""}));
    }
    return blocked_ != nullptr && run_->declined({head_, blocked_}, why_, blocked_rule_);
  }

  void apply() {
    chain fused{.head = head_, .moves = {}, .dropped = {}, .table = best_};
    path_.resize(best_length_);
    for (const taken& each : path_) {
      (each.stays ? fused.moves : fused.dropped).push_back(each.step);
      run_->fused_into[each.step] = head_;
      for (const node* sibling : each.siblings) {
        run_->fused_into[sibling] = head_;
        noting(run_->graph, *head_).has_keys_of(*sibling).holds(*sibling);
      }
      std::vector<const node*> nodes{head_};
      nodes.insert(nodes.end(), each.siblings.begin(), each.siblings.end());
      nodes.push_back(each.step);
      if (!each.rule.empty()) run_->applied(nodes, each.rule);
    }
    node& last = *path_.back().step;
    write_chain(run_->graph, fused, best_type_, last, last.out());
  }

  rule_context* run_;
  node* head_;
  key_function key_;          // the head's input
  std::vector<tensor> live_;  // those that still have readers to visit
  std::vector<taken> path_;
  std::unordered_set<const node*> visited_;  // its nodes
  bool moved_ = false;  // the shape may have changed, so no sibling can be merged any more
  bool transposed_numbers_ = false;
  std::size_t saved_ = 0;
  std::size_t unsettled_ = 0;  // steps since the best table last improved

  lookup_table best_;
  data_type best_type_ = data_type::unknown;
  std::size_t best_gain_ = 0;
  std::size_t best_length_ = 0;

  const node* blocked_ = nullptr;
  std::string_view blocked_rule_;
  refusal why_;
};

inline bool fuse_from(rule_context& run, node& head) {
  if (!head.table) return run.declined({&head}, head.table.why(), "fuse_encoders");
  return !head.out().uses.empty() && fusion(run, head).walk();
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
