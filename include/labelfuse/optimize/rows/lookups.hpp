#pragma once

// Plans the tables that give each row some numbers by the outcome of a source.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "labelfuse/analysis/row_analysis.hpp"
#include "labelfuse/optimize/rows/draft.hpp"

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

class lookup_builder {
 public:
  using part = draft::part;

  lookup_builder(const row_analysis& analysis, draft& drafted, std::set<source_t> shared)
      : rows(&analysis), plan(&drafted), shared_(std::move(shared)) {}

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
        shared_.contains(id) ? by_outcome(id, items) : by_key(rows->source(id), items);
    return lookups_[id].emplace_back(items, found).second;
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
  std::set<source_t> wants_to_share;  // their large tables were looked up more than once

 private:
  static constexpr float infinity = std::bit_cast<float>(0x7F800000U);

  [[nodiscard]] bool refuses(const class_table& of) const {
    return rows->source(of.source).refuses;
  }

  [[nodiscard]] part by_key(const row_source& source, const raw_column& items) const {
    part input = plan->existing(*source.keys);
    // A OneHotEncoder truncates floats by itself, and an encoder does not.
    if (is_float(input.type) && source.table.keys().type == data_type::int64)
      input = plan->cast(input, data_type::int64);
    return plan->look_up(input, source.table.with_outcomes(items.pick(source.outcome_of_entry)),
                         source.encoder);
  }

  part by_outcome(source_t id, const raw_column& items) {
    const row_source& source = rows->source(id);
    if (!outcomes_.contains(id))
      outcomes_[id] = by_key(source, count_from(0, source.outcome_count));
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

  std::set<source_t> shared_;
  std::unordered_map<source_t, part> outcomes_;  // of the shared sources
  std::unordered_map<source_t, std::vector<std::pair<raw_column, part>>> lookups_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
