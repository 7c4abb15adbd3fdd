#pragma once

// Plans the narrowest way to compute some columns of a matrix: straight from their tables where
// that is possible, and otherwise by the matrix's own steps, on those columns alone.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "labelfuse/graph/detail/rows/analysis.hpp"
#include "labelfuse/graph/detail/rows/draft.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// One source's codes in classes, and the floats that each class gives.
struct class_table {
  row_t source = 0;
  std::vector<row_t> classes;  // of each code
  std::vector<float> values;   // class after class, equally many for each
};

class matrix_builder {
 public:
  using part = draft::part;

  // A block of columns is looked up as the rows of a constant, if that has at most this many items.
  matrix_builder(const row_analysis& rows, draft& planned, std::size_t most_block_items)
      : analysis(&rows), plan(&planned), most_block_items_(most_block_items) {}

  // Tensors that give these columns when they are laid side by side.
  std::vector<part> build(value& tensor, const std::vector<row_t>& wanted) {
    const row_matrix* matrix = analysis->matrix_of(&tensor);
    if (wanted.empty()) return {};
    if (matrix == nullptr) return {plan->pick(plan->existing(tensor), wanted)};
    if (const auto known = built_.find({&tensor, wanted}); known != built_.end())
      return known->second;
    std::vector<part> parts;
    std::vector<row_t> pending;  // columns that need the tensor's own maker
    const auto flush = [&] {
      if (!pending.empty())
        std::ranges::move(from_maker(tensor, *matrix, std::exchange(pending, {})),
                          std::back_inserter(parts));
    };
    for (auto begin = wanted.begin(); begin != wanted.end();) {
      const row_column& first = (*matrix->columns)[*begin];
      const auto end = !analysis->is_one_hot(first)
                           ? begin + 1
                           : std::find_if(begin, wanted.end(), [&](row_t at) {
                               return (*matrix->columns)[at].source != first.source;
                             });
      if (const std::optional<part> block =
              first.is_opaque() ? std::nullopt : from_table(*matrix, {begin, end})) {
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

  // The values of each table's class, in one tensor whose rows have the shape [tables, width].
  // One Gather fetches them all, and is also what fails on an unknown key where that must fail.
  part gather_classes(std::span<const class_table> tables, std::size_t width) {
    std::vector<part> indices;
    std::vector<float> values;
    for (const class_table& each : tables) {
      const auto offset = static_cast<word>(values.size() / width);
      indices.push_back(look_up(each.source, data_type::int64, [&](row_t code) {
        return is_refused(each.source, code) ? past_any_table : offset + each.classes[code];
      }));
      checked.insert(each.source);
      values.insert(values.end(), each.values.begin(), each.values.end());
    }
    const part joined = plan->join(indices);
    dims shape{static_cast<std::int64_t>(values.size() / width)};
    dims row = joined.row;
    for (dims* extents : {&shape, &row})
      extents->insert(extents->end(), width > 1 ? 1 : 0, static_cast<std::int64_t>(width));
    return plan->add(operation(opcode::gather), {plan->constant(column_of(values), shape), joined},
                     data_type::float32, row);
  }

  // A column for each table, in their order, or with `may_add_up` fewer that have the same sum. A
  // column of zeros may follow: it comes from the node that fails on unknown keys, which would be
  // removed unless the reader takes it. Precondition: the tables that refuse come last.
  std::vector<part> single_columns(std::span<const class_table> tables, bool may_add_up = false) {
    std::vector<part> parts;
    for (; !tables.empty() && !analysis->sources[tables[0].source].refuses;
         tables = tables.subspan(1))
      parts.push_back(single_column(tables[0]));
    if (tables.empty()) return parts;
    if (!can_refuse_by_sum(tables)) {
      parts.push_back(gather_classes(tables, 1));
      return parts;
    }
    // An unknown key gives infinity, and so does its row's sum. One Gather then fails on that.
    std::vector<part> columns;
    for (const class_table& each : tables) {
      columns.push_back(single_column(each));
      checked.insert(each.source);
    }
    const part joined = plan->join(columns);
    const part sum = plan->add_up_parts(joined);
    const lookup_table index_of_sum(
        one_item(infinity), column_of(std::array<word, 2>{past_any_table, 0}), key_rules::version2);
    parts.push_back(may_add_up ? sum : joined);
    parts.push_back(
        plan->add(operation(opcode::gather),
                  {plan->constant(one_item(0.0F), {1}), plan->look_up(sum, index_of_sum, nullptr)},
                  data_type::float32, sum.row));
    return parts;
  }

  const row_analysis* analysis;
  draft* plan;
  std::set<row_t> checked;  // the sources for which the plan keeps any refusal of unknown keys

 private:
  static constexpr word past_any_table = word{1} << 30U;
  static constexpr float infinity = std::bit_cast<float>(0x7F800000U);

  // To gather every item costs more than a ReduceSum and a lookup do from about 16 tables on.
  [[nodiscard]] bool can_refuse_by_sum(std::span<const class_table> tables) const {
    // Far enough below the largest float that no sum for known keys is infinite.
    const auto is_modest = [](float number) { return number > -1e20F && number < 1e20F; };
    return tables.size() >= 16 && plan->can_write(opcode::reduce_sum) &&
           plan->can_store(data_type::float32, data_type::int64) &&
           std::ranges::all_of(tables, [&](const class_table& each) {
             return std::ranges::all_of(each.values, is_modest);
           });
  }

  part single_column(const class_table& table) {
    return look_up(table.source, data_type::float32, [&](row_t code) {
      return to_word(is_refused(table.source, code) ? infinity : table.values[table.classes[code]]);
    });
  }

  [[nodiscard]] bool is_refused(row_t source, row_t code) const {
    return analysis->sources[source].refuses && code == analysis->sources[source].unknown();
  }

  [[nodiscard]] part keys_of(const row_source& source) const {
    const part keys = plan->existing(*source.keys);
    return source.casts_keys ? plan->cast(keys, data_type::int64) : keys;
  }

  // An encoder from a source's keys to outcome(code).
  template <class Outcome>
  part look_up(row_t id, data_type type, const Outcome& outcome) {
    const row_source& source = analysis->sources[id];
    const raw_column outcomes = make_words(type, source.codes.size(), [&](std::size_t row) -> word {
      return outcome(source.codes[row]);
    });
    auto& known = lookups_[id];
    for (const auto& [earlier, result] : known) {
      if (earlier.type == type && first_difference(earlier, outcomes) == outcomes.size())
        return result;
    }
    return known
        .emplace_back(outcomes, plan->look_up(keys_of(source), source.table.with_outcomes(outcomes),
                                              source.encoder))
        .second;
  }

  // Precondition: the columns are all of one source.
  std::optional<part> from_table(const row_matrix& matrix, const std::vector<row_t>& wanted) {
    const row_column& first = (*matrix.columns)[wanted[0]];
    const row_source& source = analysis->sources[first.source];
    // Each block goes over all codes, so a matrix that mixes up its sources' columns is left alone.
    if (++blocks_[first.source] > 8 * most_nodes_looked_past) plan->is_possible = false;
    if (matrix.values.type != data_type::float32 || !plan->is_possible) return {};
    if (!source.is_one_hot())
      return look_up(first.source, data_type::float32,
                     [&](row_t code) { return matrix.values.words[first.first_value + code]; });
    // Each code's class is the column that it makes hot, or else the one past them.
    const auto none = static_cast<row_t>(wanted.size());
    class_table block{.source = first.source,
                      .classes = std::vector<row_t>(source.code_count, none),
                      .values = {}};
    bool overlaps = false;
    bool are_indicators = true;
    for (row_t at = 0; at < none; ++at) {
      const row_column& column = (*matrix.columns)[wanted[at]];
      analysis->codes_of(column, [&](row_t code) {
        overlaps = std::exchange(block.classes[code], at) != none || overlaps;
      });
      are_indicators = are_indicators && matrix.is_indicator(column);
    }
    if (overlaps) return {};
    // A one-hot cannot tell a category that it leaves out from one that it must refuse.
    const bool leaves_out = std::ranges::count(block.classes, none) > 1;
    if (are_indicators && !(source.refuses && leaves_out)) return one_hot(block, none);
    if (std::size_t{none + 1} * none > most_block_items_) return {};
    for (row_t each = 0; each <= none; ++each) {
      for (row_t at = 0; at < none; ++at) {
        const row_column& column = (*matrix.columns)[wanted[at]];
        block.values.push_back(
            from_word<float>(each == at ? matrix.hot(column) : matrix.cold(column)));
      }
    }
    return gather_classes({&block, 1}, none);
  }

  part one_hot(const class_table& block, row_t width) {
    const row_source& source = analysis->sources[block.source];
    const node& old = *source.one_hot;
    std::vector<row_t> category_rows(width, no_row);
    bool merges = false;
    for (row_t code = 0; code < source.unknown(); ++code) {
      const row_t column = block.classes[code];
      if (column < width) merges = std::exchange(category_rows[column], code) != no_row || merges;
    }
    const bool is_whole =
        !merges && width == source.unknown() && std::ranges::is_sorted(category_rows);
    if (is_whole && (source.encoder != nullptr || source.keys == &old.in()))
      return plan->existing(old.out());
    onnx::NodeProto proto = operation(opcode::one_hot);
    if (source.refuses) set_int(proto, "zeros", 0);
    checked.insert(block.source);
    const raw_column categories =
        items_of(*old.proto, source.table.keys().is_text() ? "cats_strings" : "cats_int64s");
    // A category that is listed twice would change columns.
    const bool keeps_keys =
        !merges && source.encoder == nullptr && categories.size() == source.table.size();
    write_list(proto, "cats", keeps_keys ? categories.pick(category_rows) : count_from(0, width));
    const part input = keeps_keys
                           ? plan->existing(*source.keys)
                           : look_up(block.source, data_type::int64, [&](row_t code) {
                               return block.classes[code] < width ? word{block.classes[code]} : -1;
                             });
    dims row = input.row;
    row.push_back(width);
    return plan->add(proto, {input}, data_type::float32, row);
  }

  std::vector<part> from_maker(value& tensor, const row_matrix& matrix,
                               const std::vector<row_t>& wanted) {
    const node& maker = *tensor.producer;
    if (matrix.depth == 0 || (maker.op == opcode::reduce_sum && matrix.origins.empty()))
      return {plan->pick(plan->existing(tensor), wanted)};
    if (matrix.origins.empty()) return narrow_step(maker, wanted);
    const std::span<value* const> inputs = data_inputs(maker);
    std::vector<row_t>& ends = input_ends_[&maker];
    for (const value* input : inputs.subspan(ends.size()))
      ends.push_back((ends.empty() ? 0 : ends.back()) + static_cast<row_t>(row_width(*input)));
    std::vector<part> parts;
    for (auto next = wanted.begin(); next != wanted.end();) {
      const auto slot = static_cast<std::size_t>(
          std::ranges::upper_bound(ends, matrix.origins[*next]) - ends.begin());
      const row_t begin = slot == 0 ? 0 : ends[slot - 1];
      std::vector<row_t> inner;
      for (; next != wanted.end() && matrix.origins[*next] >= begin &&
             matrix.origins[*next] < ends[slot];
           ++next)
        inner.push_back(matrix.origins[*next] - begin);
      std::ranges::move(build(*inputs[slot], inner), std::back_inserter(parts));
    }
    return parts;
  }

  // A copy of an element-wise step, with the constants of these columns.
  std::vector<part> narrow_step(const node& step, const std::vector<row_t>& wanted) {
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
    if (changes_nothing(step, proto)) return build(step.in(), wanted);
    std::vector<part> inputs;
    for (value* input : step.inputs) {
      if (analysis->matrix_of(input) != nullptr) {
        inputs.push_back(plan->join(build(*input, wanted)));
        continue;
      }
      const raw_column items = narrow(*constant_of(input));
      inputs.push_back(plan->constant(
          items, items.size() > 1 ? dims{static_cast<std::int64_t>(items.size())} : dims{}));
    }
    return {plan->add(proto, inputs, step.out().known.type,
                      {static_cast<std::int64_t>(wanted.size())})};
  }

  static bool changes_nothing(const node& step, const onnx::NodeProto& narrowed) {
    return step.in().known.type == step.out().known.type &&
           (step.op == opcode::cast || (step.op == opcode::scaler && only_casts(narrowed)));
  }

  std::size_t most_block_items_;
  std::map<std::pair<const value*, std::vector<row_t>>, std::vector<part>> built_;
  std::unordered_map<row_t, std::vector<std::pair<raw_column, part>>> lookups_;
  std::unordered_map<row_t, std::size_t> blocks_;
  std::unordered_map<const node*, std::vector<row_t>> input_ends_;
};

// Gives each source that refuses unknown keys a table, even if nothing depends on it, and puts
// those tables last.
inline std::vector<class_table> with_refusals(const row_analysis& rows,
                                              std::map<row_t, class_table> tables,
                                              const std::set<row_t>& sources, std::size_t width) {
  for (const row_t id : sources) {
    if (!rows.sources[id].refuses || tables.contains(id)) continue;
    tables[id] = {.source = id,
                  .classes = std::vector<row_t>(rows.sources[id].code_count),
                  .values = std::vector<float>(width)};
  }
  std::vector<class_table> ordered;
  for (const bool refuses : {false, true}) {
    for (auto& [id, table] : tables) {
      if (rows.sources[id].refuses == refuses) ordered.push_back(std::move(table));
    }
  }
  return ordered;
}

// The sources that a tensor is computed from, whether or not any of their columns is left in it.
inline std::set<row_t> sources_before(const row_analysis& rows, const value& tensor) {
  std::set<row_t> found;
  std::unordered_set<const value*> seen{&tensor};
  for (std::vector<const value*> pending{&tensor}; !pending.empty();) {
    const value& next = *pending.back();
    pending.pop_back();
    const row_matrix& matrix = *rows.matrix_of(&next);
    if (matrix.depth == 0) found.insert(matrix.columns->front().source);
    for (const value* input : next.producer->inputs) {
      if (matrix.depth > 0 && rows.matrix_of(input) != nullptr && seen.insert(input).second)
        pending.push_back(input);
    }
  }
  return found;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
