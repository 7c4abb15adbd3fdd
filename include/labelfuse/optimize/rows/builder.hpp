#pragma once

// Plans the narrowest way to compute some columns of a matrix: straight from their sources where
// that is possible, and otherwise by the matrix's own steps, on those columns alone.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "labelfuse/optimize/rows/lookups.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline void append(std::vector<draft::part>& parts, const std::vector<draft::part>& more) {
  parts.insert(parts.end(), more.begin(), more.end());
}

struct row_reader;

class matrix_builder : public lookup_builder {
 public:
  // A one-hot's columns may be stored for each outcome, in a constant of `most_block_items`.
  matrix_builder(const row_analysis& analysis, draft& drafted, std::size_t most_block_items,
                 std::set<source_t> shared)
      : lookup_builder(analysis, drafted, std::move(shared)), most_block_items_(most_block_items) {}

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

  bool wants_larger_blocks = false;  // such a constant was too large
  // The new input that a reader has planned for all its nodes that read one tensor.
  struct shared_input {
    part matrix;
    std::vector<word> places{};  // for trees: the new column that stands for each old one
  };
  std::map<std::pair<const row_reader*, const value*>, shared_input> shared_inputs;

 private:
  // Nothing if the matrix's own steps must compute them. Precondition: they are all opaque, or all
  // of one source.
  std::optional<part> from_source(const row_matrix& matrix, std::span<const column_t> wanted) {
    const source_t id = matrix[wanted[0]].source;
    if (id == no_source) return {};
    // Each run of columns takes time in all the source's outcomes, so their number is bounded.
    if (++runs_[id] > 8 * most_nodes_looked_past)
      plan->decline({"one table's columns are scattered over too many places in the matrix"});
    if (matrix.values.type != data_type::float32 || plan->is_declined()) return {};
    if (rows->source(id).is_one_hot) return from_one_hot(id, matrix, wanted);
    if (rows->source(id).maker->op == opcode::gather) return from_embedding(id, matrix, wanted);
    // Scaler(Concat(E(x), numbers)) becomes Concat(E'(x), Scaler(numbers)).
    return look_up(id, data_type::float32, [&](outcome_t outcome) {
      return matrix.values.words[matrix[wanted[0]].first_value + outcome];
    });
  }

  // Mul(Gather(vectors, E(x)), c) becomes Gather(the scaled vectors, E(x)).
  part from_embedding(source_t id, const row_matrix& matrix, std::span<const column_t> wanted) {
    const row_source& source = rows->source(id);
    const std::size_t outcomes = source.outcome_count;
    const auto item = [&](std::size_t column, std::size_t outcome) {
      return matrix.values.words[matrix[wanted[column]].first_value + outcome];
    };
    bool is_unchanged = wanted.size() * outcomes == source.values.size();
    for (std::size_t at = 0; is_unchanged && at < source.values.size(); ++at)
      is_unchanged = item(at / outcomes, at % outcomes) == source.values.words[at];
    if (is_unchanged) return plan->existing(source.maker->out());
    class_table block{.source = id, .classes = numbers_below(outcomes)};
    block.classes.back() = 0;
    for (outcome_t outcome = 0; outcome < source.unknown(); ++outcome) {
      for (std::size_t column = 0; column < wanted.size(); ++column)
        block.values.push_back(from_word<float>(item(column, outcome)));
    }
    return gather_classes({&block, 1}, wanted.size());
  }

  // Some of its columns become a OneHotEncoder of those categories alone, and scaled ones become
  // Gather(the scaled rows, E(x)).
  std::optional<part> from_one_hot(source_t id, const row_matrix& matrix,
                                   std::span<const column_t> wanted) {
    const row_source& source = rows->source(id);
    // An outcome's class is the wanted column that it makes hot, or `width` if there is none.
    const auto width = static_cast<column_t>(wanted.size());
    class_table block{.source = id, .classes = std::vector<class_t>(source.outcome_count, width)};
    bool overlaps = false;
    bool are_indicators = true;
    for (column_t at = 0; at < width; ++at) {
      rows->for_each_hot_outcome(matrix[wanted[at]], [&](outcome_t outcome) {
        overlaps = std::exchange(block.classes[outcome], at) != width || overlaps;
      });
      are_indicators = are_indicators && matrix.is_indicator(matrix[wanted[at]]);
    }
    if (overlaps) return {};
    // A OneHotEncoder cannot tell a category that it leaves out from a key that it must refuse.
    const bool leaves_out = std::ranges::count(block.classes, width) > 1;
    if (are_indicators && !(source.refuses && leaves_out)) return narrow_one_hot(block, width);
    if (std::size_t{width + 1} * width > most_block_items_) {
      wants_larger_blocks = true;
      return {};
    }
    for (class_t each = 0; each <= width; ++each) {
      for (column_t at = 0; at < width; ++at) {
        const matrix_column& column = matrix[wanted[at]];
        block.values.push_back(
            from_word<float>(each == at ? matrix.hot(column) : matrix.cold(column)));
      }
    }
    return gather_classes({&block, 1}, width);
  }

  part narrow_one_hot(const class_table& block, column_t width) {
    const row_source& source = rows->source(block.source);
    std::vector<outcome_t> outcome_of_column(width, source.unknown());
    bool merges = false;  // several categories make one column hot
    for (outcome_t outcome = 0; outcome < source.unknown(); ++outcome) {
      if (const column_t column = block.classes[outcome]; column < width)
        merges = std::exchange(outcome_of_column[column], outcome) != source.unknown() || merges;
    }
    const bool is_whole =
        !merges && width == source.unknown() && std::ranges::is_sorted(outcome_of_column);
    if (is_whole && (source.encoder != nullptr || source.keys == &source.maker->in()))
      return plan->existing(source.maker->out());
    still_refusing.insert(block.source);
    const raw_column listed = items_of(
        *source.maker->proto, source.table.keys().is_text() ? "cats_strings" : "cats_int64s");
    // Of a category that is listed twice the last counts, so a shorter list could move it.
    if (!merges && source.encoder == nullptr && listed.size() == source.table.size())
      return plan->one_hot(plan->existing(*source.keys), listed.pick(outcome_of_column),
                           source.refuses);
    const part codes = look_up(block.source, data_type::int64, [&](outcome_t outcome) {
      return block.classes[outcome] < width ? word{block.classes[outcome]} : -1;
    });
    return plan->one_hot(codes, count_from(0, width), source.refuses);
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
  std::map<std::pair<const value*, std::vector<column_t>>, std::vector<part>> built_;
  std::unordered_map<source_t, std::size_t> runs_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
