#pragma once

// Plans the narrowest way to compute some columns of a matrix: straight from their sources where
// that is possible, and otherwise by the matrix's own steps, on those columns alone.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "labelfuse/optimize/rows/roles.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Numbers to look up for one source. The outcomes that give the same numbers form a class.
using class_t = std::uint32_t;
struct class_table {
  source_t source = 0;
  std::vector<class_t> classes;  // of each outcome
  std::vector<double> values{};  // class after class, equally many for each
};

// Floats or doubles, each the nearest to make(position).
template <class Make>
raw_column make_reals(data_type type, std::size_t count, const Make& make) {
  return make_words(type, count, [&](std::size_t at) {
    const double number = make(at);
    return type == data_type::float32 ? to_word(static_cast<float>(number)) : to_word(number);
  });
}

inline void append(std::vector<draft::part>& parts, const std::vector<draft::part>& more) {
  parts.insert(parts.end(), more.begin(), more.end());
}

class matrix_builder {
 public:
  using part = draft::part;

  matrix_builder(const row_analysis& analysis, draft& drafted, std::size_t most_block_items,
                 std::set<source_t> shared)
      : rows(&analysis),
        plan(&drafted),
        most_block_items_(most_block_items),
        shared_(std::move(shared)) {}

  // Tensors that give these columns when they are laid side by side.
  std::vector<part> build(value& tensor, const std::vector<column_t>& wanted) {
    const row_matrix* matrix = rows->matrix_of(&tensor);
    if (wanted.empty()) return {};
    if (matrix == nullptr) return {plan->pick(plan->existing(tensor), wanted)};
    if (const auto known = built_.find({&tensor, wanted}); known != built_.end())
      return known->second;
    std::vector<part> parts;
    std::vector<column_t> pending;  // columns that no source gave
    const auto flush = [&] {
      if (!pending.empty())
        append(parts, from_producer(tensor, *matrix, std::exchange(pending, {})));
    };
    for (auto begin = wanted.begin(); begin != wanted.end();) {
      const matrix_column& first = (*matrix)[*begin];
      const auto is_other = [&](column_t at) { return (*matrix)[at].source != first.source; };
      const auto end =
          rows->is_wide(first) ? std::find_if(begin, wanted.end(), is_other) : begin + 1;
      if (const std::optional<part> block = from_source(*matrix, {begin, end})) {
        flush();
        parts.push_back(*block);
      } else {
        pending.insert(pending.end(), begin, end);
      }
      begin = end;
    }
    flush();
    return built_[{&tensor, wanted}] = parts;
  }

  // A tensor that holds item(outcome) for each row. Equal lookups of a source are planned once. A
  // shared source looks up its outcome, and then each lookup needs only a table of the outcomes.
  template <class Item>
  part look_up(source_t id, data_type type, const Item& item) {
    const raw_column items = make_words(type, rows->source(id).outcome_count, [&](std::size_t at) {
      return word{item(static_cast<outcome_t>(at))};
    });
    for (const auto& [earlier, result] : lookups_[id]) {
      if (earlier.type == type && first_difference(earlier, items) == items.size()) return result;
    }
    if (!lookups_[id].empty() && rows->source(id).has_large_table()) wants_to_share.insert(id);
    const part found =
        shared_.contains(id) ? by_outcome(id, items) : planned(id).look_up(*plan, items);
    return lookups_[id].emplace_back(items, found).second;
  }

  // Whether a source may store a block of columns for each outcome, in a constant of this size.
  bool allows_block(std::size_t items) {
    wants_larger_blocks = wants_larger_blocks || items > most_block_items_;
    return items <= most_block_items_;
  }

  // The tables of the sources that `tensor` is computed from. A source that refuses unknown keys
  // must still be looked up, so it gets a table of zeros if it has none. Those sources come last.
  [[nodiscard]] std::vector<class_table> tables_for(const value& tensor,
                                                    const std::map<source_t, class_table>& tables,
                                                    std::size_t width) const {
    std::vector<class_table> chosen;
    for (const source_t id : sources_before(tensor)) {
      if (tables.contains(id)) {
        chosen.push_back(tables.at(id));
      } else if (rows->source(id).refuses) {
        chosen.push_back({.source = id,
                          .classes = std::vector<class_t>(rows->source(id).outcome_count),
                          .values = std::vector<double>(width)});
      }
    }
    std::ranges::sort(chosen, {},
                      [&](const auto& of) { return std::pair(refuses(of), of.source); });
    return chosen;
  }

  // The values of each table's class, in one tensor whose rows have the shape [tables, width]. One
  // Gather fetches them all. A key that must be refused gives an index that makes the Gather fail.
  part gather_classes(std::span<const class_table> tables, std::size_t width,
                      data_type type = data_type::float32) {
    std::vector<part> indices;
    std::vector<double> values;
    for (const class_table& each : tables) {
      const auto offset = static_cast<word>(values.size() / width);
      indices.push_back(look_up(each.source, data_type::int64, [&](outcome_t outcome) {
        return rows->source(each.source).fails_on(outcome) ? failing_index
                                                           : offset + each.classes[outcome];
      }));
      still_refusing.insert(each.source);
      values.insert(values.end(), each.values.begin(), each.values.end());
    }
    const part joined = plan->join(indices);
    dims shape{static_cast<std::int64_t>(values.size() / width)};
    dims row_shape = joined.row_shape;
    for (dims* extents : {&shape, &row_shape})
      extents->insert(extents->end(), width > 1 ? 1 : 0, static_cast<std::int64_t>(width));
    const raw_column items =
        make_reals(type, values.size(), [&](std::size_t at) { return values[at]; });
    return plan->add(operation(opcode::gather), {plan->constant(items, shape), joined}, type,
                     row_shape);
  }

  // A column for each table, or with `may_add_up` fewer columns that have the same sum. A column of
  // zeros may follow. The reader must take that too, because the node that makes the zeros is what
  // refuses unknown keys. Precondition: the tables are from `tables_for`, with a width of 1.
  std::vector<part> single_columns(std::span<const class_table> tables, bool may_add_up = false) {
    std::vector<part> parts;
    for (; !tables.empty() && !refuses(tables[0]); tables = tables.subspan(1))
      parts.push_back(single_column(tables[0]));
    if (tables.empty()) return parts;
    if (!can_refuse_by_sum(tables)) {
      parts.push_back(gather_classes(tables, 1));
      return parts;
    }
    // An unknown key gives infinity, and so does its row's sum. One Gather then fails on that.
    std::vector<part> columns;
    for (const class_table& each : tables) columns.push_back(single_column(each));
    const part joined = plan->join(columns);
    const part sum = plan->add_up_parts(joined);
    const lookup_table index_of_sum(
        one_item(infinity), column_of(std::array<word, 2>{failing_index, 0}), key_rules::version2);
    parts.push_back(may_add_up ? sum : joined);
    parts.push_back(
        plan->add(operation(opcode::gather),
                  {plan->constant(one_item(0.0F), {1}), plan->look_up(sum, index_of_sum, nullptr)},
                  data_type::float32, sum.row_shape));
    return parts;
  }

  const row_analysis* rows;
  draft* plan;
  std::set<source_t> still_refusing;  // the planned nodes refuse whatever these sources refuse
  bool wants_larger_blocks = false;   // `allows_block` has said no
  std::set<source_t> wants_to_share;  // their large tables were looked up more than once
  // The new input that a reader has planned for all its nodes that read one tensor.
  struct shared_input {
    part matrix;
    std::vector<word> places{};  // for trees: the new column that stands for each old one
  };
  std::map<std::pair<const row_reader*, const value*>, shared_input> shared_inputs;

 private:
  // Precondition: the analysis found its sources with the finders in sources/.
  [[nodiscard]] const planned_source& planned(source_t id) const {
    return static_cast<const planned_source&>(rows->source(id));
  }

  static constexpr float infinity = std::bit_cast<float>(0x7F800000U);

  [[nodiscard]] bool refuses(const class_table& of) const {
    return rows->source(of.source).refuses;
  }

  part by_outcome(source_t id, const raw_column& items) {
    const row_source& source = rows->source(id);
    if (!outcomes_.contains(id))
      outcomes_[id] = planned(id).look_up(*plan, count_from(0, source.outcome_count));
    return plan->look_up(outcomes_[id],
                         {count_from(0, source.unknown()), items, key_rules::version2}, nullptr);
  }

  // From about 16 tables on, to gather every item costs more than a ReduceSum and a lookup do.
  [[nodiscard]] bool can_refuse_by_sum(std::span<const class_table> tables) const {
    // Far enough below the largest float that no sum for known keys is infinite.
    const auto is_modest = [](double number) { return number > -1e20 && number < 1e20; };
    return tables.size() >= 16 && plan->can_write(opcode::reduce_sum) &&
           plan->can_store(data_type::float32, data_type::int64) &&
           std::ranges::all_of(tables, [&](const class_table& each) {
             return std::ranges::all_of(each.values, is_modest);
           });
  }

  part single_column(const class_table& table) {
    still_refusing.insert(table.source);
    return look_up(table.source, data_type::float32, [&](outcome_t outcome) {
      const bool fails = rows->source(table.source).fails_on(outcome);
      return to_word(fails ? infinity : static_cast<float>(table.values[table.classes[outcome]]));
    });
  }

  // The sources that a tensor is computed from, whether or not it still holds a column of theirs.
  [[nodiscard]] std::set<source_t> sources_before(const value& tensor) const {
    std::set<source_t> found;
    std::unordered_set<const value*> seen{&tensor};
    for (std::vector<const value*> pending{&tensor}; !pending.empty();) {
      const value& next = *pending.back();
      pending.pop_back();
      const row_matrix& matrix = *rows->matrix_of(&next);
      if (matrix.depth == 0) found.insert(matrix[0].source);
      for (const value* input : next.producer->inputs) {
        if (matrix.depth > 0 && rows->matrix_of(input) != nullptr && seen.insert(input).second)
          pending.push_back(input);
      }
    }
    return found;
  }

  // Precondition: the columns are all opaque, or all of one source.
  std::optional<part> from_source(const row_matrix& matrix, std::span<const column_t> wanted) {
    const source_t id = matrix[wanted[0]].source;
    if (id == no_source) return {};
    // Each run of columns takes time in all the source's outcomes, so their number is bounded.
    if (++runs_[id] > 8 * most_nodes_looked_past)
      plan->decline({"one table's columns are scattered over too many places in the matrix"});
    if (matrix.values.type != data_type::float32 || plan->is_declined()) return {};
    return planned(id).plan_columns(*this, matrix, wanted);
  }

  std::vector<part> from_producer(value& tensor, const row_matrix& matrix,
                                  const std::vector<column_t>& wanted) {
    const node& producer = *tensor.producer;
    if (matrix.depth == 0 || (producer.op == opcode::reduce_sum && matrix.origins.empty()))
      return {plan->pick(plan->existing(tensor), wanted)};
    if (matrix.origins.empty()) return narrow_step(producer, wanted);
    std::vector<part> parts;
    for (auto next = wanted.begin(); next != wanted.end();) {
      const std::size_t slot = matrix.origins[*next].slot;
      std::vector<column_t> inner;
      for (; next != wanted.end() && matrix.origins[*next].slot == slot; ++next)
        inner.push_back(static_cast<column_t>(matrix.origins[*next].position));
      append(parts, build(*producer.inputs[slot], inner));
    }
    return parts;
  }

  // The runtime may skip x + 0, which turns -0 into 0, and merge 1 / x with a Mul. It does so only
  // for a single number and in some places, so a copy may fare differently from its original.
  // The guard looks after a 1 / x whose constant was a single number before.
  static bool invites_rewrite(const node& step, std::size_t slot, const raw_column& items) {
    if (items.size() != 1 || !is_float(items.type)) return false;
    const word bits = to_word(to_double(items.type, items.words[0]));
    return (step.op == opcode::add && bits == to_word(0.0)) ||
           (step.op == opcode::sub && slot == 1 && bits == to_word(-0.0)) ||
           (step.op == opcode::div && slot == 0 && bits == to_word(1.0) &&
            constant_size(step.inputs[0]) != 1);
  }

  // A copy of an element-wise step, with the constants of these columns.
  std::vector<part> narrow_step(const node& step, const std::vector<column_t>& wanted) {
    const auto narrow = [&](const raw_column& items) {
      return items.size() > 1 ? items.pick(wanted) : items;
    };
    onnx::NodeProto proto = *step.proto;
    proto.clear_name();
    proto.clear_input();
    proto.clear_output();
    for (attribute& list : *proto.mutable_attribute()) {
      if (item_count(list) > 1 && !is_internal(list)) set_items(list, narrow(items_of(list)));
    }
    const bool is_cast =
        step.op == opcode::cast || (step.op == opcode::scaler && only_casts(proto));
    if (is_cast && step.in().known.type == step.out().known.type) return build(step.in(), wanted);
    std::vector<part> inputs;
    for (value* input : step.inputs) {
      if (input == nullptr || rows->matrix_of(input) != nullptr) {
        inputs.push_back(input != nullptr ? plan->join(build(*input, wanted)) : part());
        continue;
      }
      const raw_column items = narrow(*constant_of(input));
      if (invites_rewrite(step, inputs.size(), items))
        plan->decline(refuse({"ONNX Runtime could rewrite a copy of its ", step.proto->op_type(),
                              ", and change a value"}));
      inputs.push_back(plan->constant(
          items, items.size() > 1 ? dims{static_cast<std::int64_t>(items.size())} : dims{}));
    }
    return {plan->add(proto, inputs, step.out().known.type,
                      {static_cast<std::int64_t>(wanted.size())})};
  }

  std::size_t most_block_items_;
  std::set<source_t> shared_;
  std::unordered_map<source_t, part> outcomes_;  // of the shared sources
  std::map<std::pair<const value*, std::vector<column_t>>, std::vector<part>> built_;
  std::unordered_map<source_t, std::vector<std::pair<raw_column, part>>> lookups_;
  std::unordered_map<source_t, std::size_t> runs_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
