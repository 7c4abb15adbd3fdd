#pragma once

// Puts a drafted program in order. In a draft each slot has a number of its own, and one step
// writes it. Here steps that nothing needs are dropped, narrow ones that do not wait for each other
// are joined, and slots are used again once their last reader has run.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "labelfuse/predict/program.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

// Slots of a draft that are made together: an input's, or a step's results.
struct region {
  pool kind;
  slot_range slots;
};

// The free parts of a pool.
class slot_allocator {
 public:
  std::uint32_t take(std::uint32_t count) {
    constexpr std::size_t most_tried = 64;  // which keeps the work linear
    auto hole = holes_.begin();
    for (std::size_t tried = 0; hole != holes_.end() && tried < most_tried; ++hole, ++tried) {
      const auto [first, size] = *hole;
      if (size < count && first + size != used) continue;
      holes_.erase(hole);
      if (size > count) holes_[first + count] = size - count;
      used = (std::max)(used, first + count);
      return first;
    }
    return std::exchange(used, used + count);
  }

  void give_back(std::uint32_t first, std::uint32_t count) {
    if (const auto next = holes_.extract(first + count)) count += next.mapped();
    const auto before = std::make_reverse_iterator(holes_.lower_bound(first));
    if (before != holes_.rend() && before->first + before->second == first) {
      before->second += count;
    } else {
      holes_[first] = count;
    }
  }

  std::uint32_t used = 0;

 private:
  std::map<std::uint32_t, std::uint32_t> holes_;
};

class scheduler {
 public:
  // The regions are in the order of their slots.
  scheduler(program& code, const std::vector<region>& regions) : code_(&code) {
    for (const region& each : regions) {
      owner_.insert(owner_.end(), each.slots.count, narrow(lives_.size()));
      lives_.push_back({.own = each, .leader = narrow(lives_.size()), .size = each.slots.count});
    }
    drop_unneeded();
    order_by_depth();
    allocate();
    for (any_step& step : code.steps)
      std::visit([&](const auto& data) { measure(data); }, step.data);
    choose_block();
  }

 private:
  struct life {
    region own;
    std::uint32_t leader;  // the region that it was joined to, which has its `size` and `place`
    std::uint32_t size;
    std::uint32_t offset = 0;
    std::uint32_t place = none;
    std::size_t depth = 0;  // of the step that writes it
    std::size_t last_reader = 0;
    bool is_needed = false;
  };

  struct slots_of {
    explicit slots_of(any_step& step) {
      const auto note = [&]<class Field>(Field& field) {
        if constexpr (std::is_same_v<Field, slot_list>) reads.push_back(&field);
        if constexpr (std::is_same_v<Field, slot_range>) writes = &field;
        if constexpr (requires { field.first_check; }) refuses = field.first_check != 0;
      };
      std::visit([&](auto& data) { for_each_field(data, note); }, step.data);
    }
    explicit slots_of(std::vector<slot_list>& outputs) {
      for (slot_list& each : outputs) reads.push_back(&each);
    }

    template <class Visit>
    void for_each_read(const Visit& visit) const {
      for (const slot_list* list : reads) {
        for (std::size_t at = 0; at < list->count; ++at) visit((*list)[at]);
      }
    }

    std::vector<slot_list*> reads;
    slot_range* writes = nullptr;
    bool refuses = false;
  };

  life& life_of(std::size_t slot) { return lives_[owner_[slot]]; }
  life& leader_of(std::size_t slot) { return lives_[life_of(slot).leader]; }

  void drop_unneeded() {
    const auto need = [&](std::size_t slot) { life_of(slot).is_needed = true; };
    slots_of(code_->output_slots).for_each_read(need);
    std::vector<any_step> kept;
    for (auto step = code_->steps.rbegin(); step != code_->steps.rend(); ++step) {
      const slots_of own(*step);
      // A step on no items has no region.
      if (own.writes != nullptr &&
          (own.writes->count == 0 || !(own.refuses || life_of(own.writes->first).is_needed)))
        continue;
      own.for_each_read(need);
      kept.push_back(*step);
    }
    code_->steps.assign(kept.rbegin(), kept.rend());
  }

  // A step's depth is the longest chain of steps that it waits for. Many estimators or columns then
  // stand side by side, and one step can serve them all.
  void order_by_depth() {
    using kind = std::tuple<std::size_t, op, bool, bool>;
    std::map<std::pair<std::size_t, kind>, std::size_t> group_of;
    std::multimap<std::size_t, std::size_t> order;
    std::vector<std::vector<any_step>> groups;
    for (any_step& step : code_->steps) {
      const slots_of own(step);
      std::size_t depth = 1;
      own.for_each_read(
          [&](std::size_t slot) { depth = (std::max)(depth, life_of(slot).depth + 1); });
      if (own.writes != nullptr) life_of(own.writes->first).depth = depth;
      std::size_t group = groups.size();
      with_map(step, [&](const auto& map) {
        const kind alike{step.data.index(), step.code, map.left.constants.empty(),
                         map.right.constants.empty()};
        if (map.results.count < row_multiple)
          group = group_of.try_emplace({depth, alike}, group).first->second;
      });
      if (group == groups.size()) order.emplace(depth, group);
      (group == groups.size() ? groups.emplace_back() : groups[group]).push_back(step);
    }
    code_->steps.clear();
    for (const auto& [depth, number] : order) {
      const std::vector<any_step>& group = groups[number];
      any_step& step = code_->steps.emplace_back(group[0]);
      if (group.size() > 1) with_map(step, [&](auto& map) { join(map, group); });
    }
  }

  template <class Visit>
  static void with_map(any_step& step, const Visit& visit) {
    std::visit(
        [&](auto& data) {
          if constexpr (requires { data.left; }) visit(data);
        },
        step.data);
  }

  template <class T>
  void join(map_step<T>& whole, const std::vector<any_step>& parts) {
    std::array<std::vector<std::uint32_t>, 3> slots;
    std::array<std::vector<T>, 2> constants;
    const std::uint32_t leader = owner_[whole.results.first];
    whole.results.count = 0;
    for (const any_step& each : parts) {
      const auto& part = std::get<map_step<T>>(each.data);
      life_of(part.results.first).leader = leader;
      life_of(part.results.first).offset =
          std::exchange(whole.results.count, whole.results.count + part.results.count);
      for (std::size_t side = 0;
           const slot_list& list : {part.left.slots, part.right.slots, part.conditions}) {
        for (std::size_t at = 0; at < list.count; ++at) slots[side].push_back(narrow(list[at]));
        ++side;
      }
      constants[0].insert(constants[0].end(), part.left.constants.begin(),
                          part.left.constants.end());
      constants[1].insert(constants[1].end(), part.right.constants.begin(),
                          part.right.constants.end());
    }
    lives_[leader].size = whole.results.count;
    const auto list = [&](std::size_t side) {
      return slot_list{.count = narrow(slots[side].size()), .numbers = joined_.keep(slots[side])};
    };
    whole.left = {list(0), code_->arrays.keep(constants[0])};
    whole.right = {list(1), code_->arrays.keep(constants[1])};
    whole.conditions = list(2);
  }

  void allocate() {
    std::vector<slots_of> steps(code_->steps.begin(), code_->steps.end());
    steps.emplace_back(code_->output_slots);  // the last reader
    for (std::size_t at = 0; at < steps.size(); ++at) {
      if (steps[at].writes != nullptr) leader_of(steps[at].writes->first).last_reader = at;
      steps[at].for_each_read([&](std::size_t slot) { leader_of(slot).last_reader = at; });
    }
    std::array<slot_allocator, pool_count> pools;
    pools[outcome_pool].take(1);  // for refusals
    std::vector<std::vector<const life*>> ending(steps.size());
    const auto place = [&](slot_range& range) {
      life& own = leader_of(range.first);
      range.first = own.place = pools[own.own.kind].take(own.size);
      ending[own.last_reader].push_back(&own);
    };
    for (feed& input : code_->feeds) {
      if (input.type != data_type::unknown) place(input.slots);
    }
    for (std::size_t at = 0; at < steps.size(); ++at) {
      for (slot_list* list : steps[at].reads) renumber(*list);
      if (steps[at].writes != nullptr) place(*steps[at].writes);
      for (const life* each : ending[at]) pools[each->own.kind].give_back(each->place, each->size);
    }
    for (std::size_t at = 0; at < pool_count; ++at) code_->size.slots[at] = pools[at].used;
  }

  void renumber(slot_list& list) {
    std::vector<std::uint32_t> numbers;
    bool is_run = true;
    for (std::size_t at = 0; at < list.count; ++at) {
      const life& own = life_of(list[at]);
      numbers.push_back(lives_[own.leader].place + own.offset +
                        narrow(list[at] - own.own.slots.first));
      is_run = is_run && numbers[at] == numbers[0] + at;
    }
    code_->row_work += list.count / 4;
    list.first = numbers.empty() ? 0 : numbers[0];
    list.numbers =
        is_run ? std::span<const std::uint32_t>() : code_->arrays.keep(std::move(numbers));
  }

  template <class Step>
  void measure(const Step& step) {
    code_->row_work += 2;
    if constexpr (requires { step.starts; }) code_->row_work += step.weights.size() / 32;
    if constexpr (requires { step.trees; }) {
      frame_size& size = code_->size;
      size.lone_scratch = (std::max)(size.lone_scratch, 8 * step.words);
      size.row_scratch =
          (std::max)(size.row_scratch, narrow(forest_row_scratch) + (8 * step.block_words));
      size.byte_columns =
          (std::max)(size.byte_columns, narrow(step.columns.size() + step.exit_columns()));
      constexpr std::size_t cached_nodes = 250'000;
      size.best_rows = (std::max)(
          size.best_rows, step.block_words > 0 && step.nodes.size() > cached_nodes ? 1024U : 256U);
      code_->row_work += std::size_t{step.trees} * (step.block_words > 0 ? 8 : 1);
    }
  }

  // Trees are fetched once for a block, so they gain from a long one. Other steps are fastest while
  // a block stays in the first cache, in whole tiles of a weighted sum.
  void choose_block() {
    constexpr std::size_t tile = 48;
    frame_size& size = code_->size;
    if (size.byte_columns == 0)
      size.best_rows = narrow(std::clamp<std::size_t>(32768 / (size.bytes(tile) + 1), 1, 4) * tile);
    size.best_rows = narrow(size.rows_within(std::size_t{1} << 23U));
  }

  program* code_;
  std::vector<life> lives_;
  std::vector<std::uint32_t> owner_;  // the region of each slot
  array_store joined_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
