#pragma once

// Finds the sources whose columns a rewrite can compute anew.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "labelfuse/analysis/row_analysis.hpp"
#include "labelfuse/ir/categories.hpp"
#include "labelfuse/ir/table_note.hpp"
#include "labelfuse/optimize/chain.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// The source finds its outcomes by this encoder's keys, so that one lookup does the work of both.
inline void take_keys_from(row_source& source, const chain& before) {
  source.keys = &before.head->in();
  source.table = before.table;
  source.encoder = before.head;
}

// Whether it is what readers/one_hot_trees.hpp has left of several one-hots, which is no news.
inline bool is_packed(const node& one_hot) {
  const node* joined = look_back(one_hot.in(), one_hot.home, only_moves).producer;
  return joined != nullptr && joined->op == opcode::concat &&
         std::ranges::all_of(joined->inputs, [&](value* codes) {
           const node* table = look_back(*codes, one_hot.home, only_moves).producer;
           return table != nullptr && table->is(family::lookup) &&
                  read_note(table->proto->doc_string()).steps.contains("OneHotEncoder");
         });
}

// Each category is an outcome, and one more stands for all other keys.
inline found_source find_one_hot(node& one_hot) {
  if (one_hot.op != opcode::one_hot || is_packed(one_hot)) return {};
  const attempt<lookup_table> categories = categories_of(one_hot);
  if (!categories) return refuse({"it ", categories.why().reason});
  if (row_width(one_hot.in()) != 1) return refuse({"its input is not known to be one column"});
  const data_type input = one_hot.in().known.type;
  if (input != categories->keys().type && (!is_float(input) || categories->keys().is_text()))
    return refuse({"its input is not known to have the type of its categories"});
  row_source source;
  source.keys = &look_back(one_hot.in(), one_hot.home, keeps_columns);
  source.table = *categories;
  const attempt<chain> before = column_encoder_ending_in(*source.keys, one_hot.home);
  const attempt<raw_column> codes =
      before ? cast_column(before->table.outcomes(), categories->keys().type) : refusal{};
  if (codes) take_keys_from(source, *before);
  source.make_one_hot(
      category_count(one_hot),
      codes ? *categories->look_up(*codes, semantics::runtime) : categories->outcomes());
  source.refuses =
      refuses_unknown(one_hot) && std::ranges::count(source.outcome_of_entry, source.unknown()) > 0;
  return source;
}

// Each entry is an outcome.
inline found_source encoder_source(const attempt<chain>& found) {
  if (!found || found->table.outcomes().is_text()) return {};
  row_source source;
  take_keys_from(source, *found);
  source.values = found->table.outcomes();
  source.outcome_count = source.values.size();
  source.outcome_of_entry = numbers_below(source.outcome_count);
  return source;
}

// An encoder of one column is a source once it joins a matrix.
inline found_source find_joined_encoder(node& last) {
  const node* join = last.outputs.size() == 1 ? last.out().sole_reader() : nullptr;
  if (join == nullptr || !joins_columns(*join)) return {};
  return encoder_source(column_encoder_ending_in(last.out(), last.home));
}

// For `compile`, which leaves the graph as it is, and so need not mind other readers.
inline found_source find_any_encoder(node& encoder) {
  if (!encoder.is(family::lookup) || row_width(encoder.in()) != 1) return {};
  return encoder_source(chain_ending_in(encoder.out(), encoder.home, /*past_moves=*/false));
}

// Whether it takes one vector of a constant matrix of floats for each row.
inline bool picks_vectors(const node& gather) {
  return gather.op == opcode::gather && gather.input(1) != nullptr &&
         row_width(*gather.inputs[1]) == 1 && gather.in().known.type == data_type::float32 &&
         constant_size(&gather.in()).value_or(0) > 0 && gather.in().tensor->dims_size() == 2 &&
         to_axis(int_attribute(*gather.proto, "axis", 0), 2) == std::size_t{0};
}

// Each vector that some key leads to is an outcome, and one more stands for the indices on which
// the Gather fails.
inline found_source find_embedding(node& gather) {
  // The analysis holds a copy of the numbers for each step that follows.
  constexpr std::size_t most_numbers = std::size_t{1} << 22U;
  if (!picks_vectors(gather)) return {};
  value& indices = look_back(*gather.inputs[1], gather.home, keeps_columns);
  const attempt<chain> before = chain_ending_in(indices, gather.home, /*past_moves=*/false);
  if (!before || !is_integer(before->table.outcomes().type)) return {};
  if (constant_size(&gather.in()) > most_numbers)
    return refuse({"its embedding has more than ", most_numbers, " numbers"});
  const std::int64_t count = gather.in().tensor->dims(0);
  const auto is_outside = [&](word index) { return index < -count || index >= count; };
  const raw_column& given = before->table.outcomes();
  std::vector<word> used(given.words.begin(), given.words.end());
  std::erase_if(used, is_outside);
  std::ranges::sort(used);
  used.erase(std::ranges::unique(used).begin(), used.end());
  if (used.empty()) return refuse({"each of its indices is out of range"});
  row_source source;
  const std::size_t outcomes = source.outcome_count = used.size() + 1;
  source.refuses = std::ranges::any_of(given.words, is_outside);
  if (before->exclusive) {
    take_keys_from(source, *before);
    for (const word index : given.words) {
      const auto place =
          static_cast<outcome_t>(std::ranges::lower_bound(used, index) - used.begin());
      source.outcome_of_entry.push_back(is_outside(index) ? source.unknown() : place);
    }
  } else if (indices.known.type == data_type::int64) {
    // The encoder stays for its other readers, so new lookups start from its result.
    source.keys = &indices;
    source.table = {column_of(used), count_from(0, outcomes), key_rules::version2};
    source.outcome_of_entry = numbers_below(outcomes);
  } else {
    return refuse({"its indices have other readers, and are not int64"});
  }
  const auto length = static_cast<std::size_t>(gather.in().tensor->dims(1));
  // No row gets the last outcome's values. They repeat the first's, which suit any later step.
  source.values =
      read_numbers(*gather.in().tensor, gather.home->lists, length * outcomes, [&](std::size_t at) {
        const word index = used[at % outcomes % used.size()];
        return (static_cast<std::size_t>(index < 0 ? index + count : index) * length) +
               (at / outcomes);
      });
  return source;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
