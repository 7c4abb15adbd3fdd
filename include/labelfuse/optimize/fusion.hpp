#pragma once

// The one idea: an element-wise function of a looked-up tensor and constants is itself a table.
//
// A table's outcomes are its values and then its default. From an encoder, the walk applies each
// following node to those outcomes. Whenever only one tensor of the walk still has readers to
// visit, the nodes so far equal one table. Of those tables that can be stored, the one that saves
// most replaces its nodes. Only that one needs a kernel in ONNX Runtime, so the types on the way
// are free.

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <string_view>
#include <utility>
#include <vector>

#include "labelfuse/optimize/chain.hpp"
#include "labelfuse/optimize/key_mask.hpp"
#include "labelfuse/optimize/rule.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

class fusion {
 public:
  fusion(rule_context& run, node& head)
      : run_(&run),
        head_(&head),
        keys_(*head.table),
        live_{{&head.out(), head.table->outcomes(), head.out().uses.size()}} {}

  bool walk() {
    // An Identity that alone reads the only live tensor does not count as a step, so any number of
    // those is crossed. `take` counts the others.
    while (unsettled_ < most_unsettled_steps && advance()) {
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
    raw_column outcomes;
    std::size_t unread;  // how many of its readers the walk has not taken
  };
  struct taken {
    node* step;
    std::string_view rule;
    bool evaluated;  // false for an Identity, or a Reshape or other node of family::move
    bool stays;      // it is such a move, or a GatherND that becomes a Squeeze
    std::vector<node*> siblings;  // other encoders or masks of the same input, which it merges in
  };

  // What fusing a step saves: 2 for most, and 1 more for each table that it merges in. A Cast, or a
  // step that leaves a Squeeze behind, saves 1, and the Cast that a result may need costs 1. So it
  // pays to replace an Add by a Cast, but not a Cast by a Cast.
  static std::size_t saving(const taken& each) {
    if (!each.evaluated) return 0;
    return (each.step->op == opcode::cast || each.stays ? 1 : 2) + each.siblings.size();
  }

  [[nodiscard]] bool is_taken(const node* candidate) const {
    // Only recent steps can have read a live tensor, so the search stays short. There are at most
    // `most_unsettled_steps` of them, and the factor leaves room for Identities, which count less.
    const auto recent =
        static_cast<std::ptrdiff_t>(std::min(path_.size(), 4 * most_unsettled_steps));
    return std::any_of(path_.end() - recent, path_.end(),
                       [&](const taken& each) { return each.step == candidate; });
  }

  bool advance() {
    for (const tensor& each : live_) {
      if (each.of->pinned() || each.of->uses.size() > most_readers_examined) return false;
    }
    for (const tensor& each : live_) {
      for (const use& read : each.of->uses) {
        const bool reread = each.unread < each.of->uses.size() && is_taken(read.reader);
        if (!reread && take(read)) return true;
      }
    }
    return false;
  }

  bool take(const use& read) {
    node& next = *read.reader;
    const bool alone = live_.size() == 1 && live_[0].of->uses.size() == 1;
    const bool move = next.is(family::move) && alone && run_->allows(&rule_traits::crosses_moves);
    if (read.slot == 0 &&
        (move || (next.op == opcode::identity && (alone || unsettled_++ < most_unsettled_steps)))) {
      const raw_column outcomes = find(next.inputs[0])->outcomes;
      moved_ = moved_ || move;
      transposed_numbers_ =
          transposed_numbers_ || (next.op == opcode::transpose && !outcomes.is_text());
      push({&next, move ? run_->rule_that(&rule_traits::crosses_moves) : "", false, move, {}},
           outcomes);
      return true;
    }
    const builtin_rule* rule = run_->step_rule(next);
    return rule != nullptr && evaluate(next, *rule);
  }

  tensor* find(const value* wanted) {
    const auto found = std::ranges::find(live_, wanted, &tensor::of);
    return found != live_.end() ? &*found : nullptr;
  }

  bool evaluate(node& next, const builtin_rule& rule) {
    std::vector<std::pair<value*, chain>> siblings;
    for (value* input : next.inputs) {
      if (is_fixed(next, input) || find(input) != nullptr) continue;
      if (input == nullptr || std::ranges::count(next.inputs, input) > 1) return false;
      const attempt<chain> sibling = sibling_at(*input);
      if (!sibling) return false;
      siblings.emplace_back(input, *sibling);
    }
    // Work on copies, so that a refusal leaves the walk as it was.
    lookup_table keys = keys_;
    std::vector<tensor> live = live_;
    std::vector<node*> merged;
    const std::string_view merger =
        siblings.empty() ? rule.name : run_->rule_that(&rule_traits::merges_siblings);
    for (const auto& [input, sibling] : siblings) {
      const attempt<raw_column> outcomes = merge(keys, live, sibling.table);
      if (!outcomes) return refused(next, merger, outcomes.why());
      live.push_back({.of = input, .outcomes = *outcomes, .unread = 1});
      merged.push_back(sibling.head);
    }
    std::vector<const raw_column*> tables;
    for (const value* input : next.inputs) {
      const auto found = std::ranges::find(live, input, &tensor::of);
      tables.push_back(found != live.end() ? &found->outcomes : nullptr);
    }
    step function(run_->graph, next, std::move(tables),
                  growth_limit(keys.with_outcomes(head_->table->outcomes())));
    const attempt<raw_column> outcomes = rule_context::evaluate(rule, function);
    if (!outcomes) return refused(next, rule.name, outcomes.why());
    if (function.drops_last_axis && (live.size() > 1 || live[0].unread > 1)) return false;
    keys_ = std::move(keys);
    live_ = std::move(live);
    moved_ = moved_ || function.drops_last_axis;
    push({&next, merger, true, function.drops_last_axis, merged}, *outcomes);
    return true;
  }

  // Another table of the head's input, in the same shape: a mask, or an encoder that nothing
  // else reads.
  attempt<chain> sibling_at(value& input) const {
    if (moved_ || !run_->allows(&rule_traits::merges_siblings)) return {};
    if (const attempt<lookup_table> mask = key_mask(*run_, *head_).table_of(input))
      return chain{.head = input.producer, .moves = {}, .dropped = {}, .table = *mask};
    const scope* home = head_->home;
    attempt<chain> sibling = chain_ending_in(input, home, /*past_moves=*/false);
    if (!sibling || !sibling->exclusive || sibling->head == head_ ||
        sibling->table.keys().type != keys_.keys().type ||
        &before_identities(sibling->head->in(), home) != &before_identities(head_->in(), home)) {
      return {};
    }
    return sibling;
  }

  // Adds the sibling's other keys to the walk, and returns its outcome for each key of the walk.
  attempt<raw_column> merge(lookup_table& keys, std::vector<tensor>& live,
                            const lookup_table& sibling) const {
    const buffer<entry_t> found = keys.locate(sibling.keys(), run_->graph.follow);
    std::vector<entry_t> added;
    for (entry_t entry = 0; entry < found.size(); ++entry) {
      if (found[entry] == no_entry) added.push_back(entry);
    }
    const raw_column all_keys = join(keys.keys(), sibling.keys().pick(added));
    if (refusal why = growth_limit(*head_->table).check(sibling, all_keys); !why.reason.empty())
      return why;
    const attempt<raw_column> values = run_->graph.look_up(sibling, all_keys);
    if (!values) return values.why();
    // The walk did not know the new keys, so they get its default, which is what no_entry picks.
    std::vector<entry_t> old_entries(all_keys.size() + 1, no_entry);
    std::iota(old_entries.begin(), old_entries.begin() + static_cast<std::ptrdiff_t>(keys.size()),
              entry_t{0});
    for (tensor& each : live) each.outcomes = each.outcomes.pick(old_entries);
    keys = {all_keys, {}, std::min(keys.rules(), sibling.rules())};
    return join(*values, sibling.fallback());
  }

  void push(taken next, const raw_column& outcomes) {
    for (const value* input : next.step->inputs) {
      if (tensor* read = find(input)) --read->unread;
    }
    std::erase_if(live_, [](const tensor& each) { return each.unread == 0; });
    value& output = next.step->out();
    live_.push_back({.of = &output,
                     .outcomes = outcomes,
                     .unread = std::max<std::size_t>(output.uses.size(), 1)});
    saved_ += saving(next);
    path_.push_back(std::move(next));
  }

  // One tensor is live, so the walk so far is one table. Keeps it if it is the best yet.
  void settle() {
    const raw_column& outcomes = live_[0].outcomes;
    const attempt<raw_column> stored =
        transposed_numbers_ && outcomes.is_text()
            ? refuse({"a Transpose would have to copy strings"})
            : storable(run_->graph, keys_.keys().type, outcomes, *live_[0].of);
    const std::size_t cast = stored && stored->type != outcomes.type ? 1 : 0;
    if (stored && saved_ > cast + best_gain_) {
      best_ = keys_.with_outcomes(*stored);
      best_type_ = outcomes.type;
      best_gain_ = saved_ - cast;
      best_length_ = path_.size();
      unsettled_ = 0;
    } else if (!stored) {
      refused(*path_.back().step, path_.back().rule, stored.why());
    } else {
      refused(*path_.back().step, path_.back().rule,
              refuse({"ONNX Runtime has no kernel from ", type_name(keys_.keys().type), " to ",
                      type_name(outcomes.type), ", so one Cast stays"}));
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
    for (const taken& each : path_) {
      if (!each.evaluated) continue;
      refused(
          *each.step, each.rule,
          refuse({"the looked-up tensor has other readers, and fusing would repeat the lookup"}));
    }
    const value& last = *live_.back().of;
    for (const use& read : last.uses) {
      const builtin_rule* rule = run_->step_rule(*read.reader);
      const auto is_known = [&](value* input) {
        return input == &last || is_fixed(*read.reader, input);
      };
      if (rule == nullptr || !std::ranges::all_of(read.reader->inputs, is_known)) continue;
      if (last.pinned() || last.uses.size() > most_readers_examined) {
        refused(*read.reader, rule->name,
                refuse({quote(last.name),
                        last.output_count > 0 ? " is a graph output" : " has other readers",
                        ", and fusing would repeat the lookup"},
                       {last.output_count > 0
                            ? "if it is not needed, leave it out with labelfuse select --keep"
                            : ""}));
      }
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
  lookup_table keys_;         // its outcomes are not used
  std::vector<tensor> live_;  // those that still have readers to visit
  std::vector<taken> path_;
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
