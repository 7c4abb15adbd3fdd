#pragma once

// What nodes cost in ONNX Runtime, in nanoseconds, as measured with version 1.24 on one x86-64
// core. Only the proportions matter: they choose between ways to compute the same matrix.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "labelfuse/ir/shapes.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

struct run_cost {
  run_cost& operator+=(const run_cost& other) {
    each_call += other.each_call;
    each_row += other.each_row;
    batch_only += other.batch_only;
    return *this;
  }
  [[nodiscard]] double one_row() const { return each_call + each_row - batch_only; }

  double each_call = 0;
  double each_row = 0;
  double batch_only = 0;  // the part of `each_row` that a single row is spared
};

// Adds a pass that fills, copies or scans a row. In a batch, most of that time is spent waiting for
// memory. A single row stays in the cache, so its width costs far less than another node does.
inline run_cost with_pass(run_cost fixed, double in_a_batch) {
  return fixed += {.each_call = 0, .each_row = in_a_batch, .batch_only = 0.85 * in_a_batch};
}

// What a rewrite would add to a model, and what it would take away.
struct cost_estimate {
  // Why the rewrite does not pay. It must be faster for a batch or for one row, no slower for the
  // other, and not much larger.
  [[nodiscard]] refusal objection() const {
    constexpr std::size_t spare_bytes = 16384;
    if (added_bytes > (2 * freed_bytes) + spare_bytes)
      return refuse({"it would add about ", added_bytes, " bytes, and free only ", freed_bytes});
    const bool helps_batches = spent.each_row < 0.97 * saved.each_row;
    if ((helps_batches && spent.one_row() <= 1.03 * saved.one_row()) ||
        (spent.each_row <= saved.each_row && spent.one_row() < saved.one_row() - 100))
      return {};
    return refuse({helps_batches ? "it would slow a single row" : "it would not be faster",
                   ": by estimate, ", std::lround(spent.one_row()), " ns in place of ",
                   std::lround(saved.one_row()), " for a single row, and ",
                   std::lround(spent.each_row), " in place of ", std::lround(saved.each_row),
                   " for each row of a batch"});
  }

  // For each row of a batch of twenty, so that both sizes count.
  [[nodiscard]] double gain() const {
    return saved.each_row - spent.each_row + ((saved.each_call - spent.each_call) / 20);
  }

  run_cost spent{};
  run_cost saved{};
  std::size_t added_bytes = 0;
  std::size_t freed_bytes = 0;
};

// What a node's cost depends on. Widths are elements in a row.
struct workload {
  opcode op = opcode::other;
  std::int64_t ml_opset = 0;  // that the node would be written under
  std::size_t inputs = 1;
  std::int64_t width_in = 1;  // of its first input that is no constant
  std::int64_t width_out = 1;
  bool reads_strings = false;
  bool reads_constant = false;  // as its first input, as a Gather of weights does
};

inline run_cost cost_of(const workload& work) {
  const auto inputs = static_cast<double>(work.inputs);
  const auto in = static_cast<double>(std::max<std::int64_t>(work.width_in, 1));
  const auto out = static_cast<double>(std::max<std::int64_t>(work.width_out, 1));
  const double written = 0.35 * out;
  // Version 1 of LabelEncoder is as slow as CategoryMapper, and may be written as one.
  const bool is_mapper = work.op == opcode::label_encoder && work.ml_opset == 1;
  switch (is_mapper ? opcode::category_mapper : work.op) {
    case opcode::label_encoder:
      return {300, work.reads_strings ? 13.0 : 5.0};
    case opcode::category_mapper:
      return {300, work.reads_strings ? 24.0 : 5.0};
    case opcode::one_hot:
      return with_pass({330, (work.reads_strings ? 24 : 5) * in}, written);
    case opcode::gather:
      return work.reads_constant ? with_pass({380, 8.5 * in}, written) : run_cost{380, 8 * out};
    case opcode::extractor:
      return {320, 2 + (0.55 * out)};
    case opcode::slice:
      return with_pass({600, 8}, written);
    case opcode::split:
      return with_pass({600, 16}, 0.5 * in);
    case opcode::concat:
      return with_pass({330 + (75 * inputs), (out > inputs ? 3 : 1) * inputs}, 0.55 * out);
    case opcode::vectorizer:
      return {330 + (80 * inputs), (1.3 * out) + (8 * inputs)};
    case opcode::reduce_sum:
      return with_pass({600, out > 1 ? 35.0 : 3.0}, 0.4 * in);
    case opcode::scaler:
      return {280, 3.5 * out};
    case opcode::imputer:
      return {280, 1.5 * out};
    case opcode::where:
      return {700, 3 * out};
    case opcode::identity:
      return {0, 0};  // the runtime removes it
    default:
      return facts_of(work.op).family == family::move ? run_cost{380, 0}
                                                      : with_pass({300, 0}, 0.6 * out);
  }
}

// A node must cost here what it cost as a draft, or to rebuild it would always look like a gain.
inline run_cost cost_of(const node& each, std::int64_t ml_opset) {
  if (each.op == opcode::cast && cast_target(each) == each.in().known.type)
    return {};  // the runtime removes it
  const bool reads_constant = each.in().tensor != nullptr && each.input(1) != nullptr;
  const value& read = *each.inputs[reads_constant ? 1 : 0];
  return cost_of({.op = each.op,
                  .ml_opset = ml_opset,
                  .inputs = each.inputs.size(),
                  .width_in = row_width(read),
                  .width_out = row_width(each.out()),
                  .reads_strings = read.known.type == data_type::string,
                  .reads_constant = reads_constant});
}

// About what a node takes in a file. An encoder's lists may be missing from its message.
inline std::size_t stored_bytes(const onnx::NodeProto& proto, const attempt<lookup_table>& table) {
  std::size_t bytes = 64;
  if (is_lookup(proto))
    return bytes + (table ? table->keys().bytes() + table->outcomes().bytes() : 0);
  for (const attribute& list : proto.attribute()) bytes += items_of(list).bytes();
  return bytes;
}

// Trees are slower on a wide matrix, because fewer of its rows fit the cache.
inline run_cost cost_of_tree_input(std::size_t width) {
  return with_pass({}, 0.5 * static_cast<double>(width));
}
// More so where each column serves a split or two, so that nearly every split waits for memory.
inline run_cost cost_of_set_columns(std::size_t width) {
  const double waiting = 1.4 * static_cast<double>(width);
  return {.each_call = 0, .each_row = waiting, .batch_only = waiting};
}
// Trees whose splits are all of one kind run a loop that need not ask each split for its kind.
inline run_cost cost_of_mixed_splits(double splits_visited) { return {0, 1.8 * splits_visited}; }
// The same for whole trees, whose first few splits lose less.
inline run_cost cost_of_mixed_trees(double splits_visited, std::size_t trees) {
  const double early = std::min(splits_visited, 6 * static_cast<double>(trees));
  return cost_of_mixed_splits(splits_visited - (0.4 * early));
}
// What chains of EQ add to trees: their further tests, and the splits that the slower loop visits.
// Both cost more in a single row, because only a batch goes through one tree many times over.
inline run_cost cost_of_chains(double further_tests, double mixed_splits) {
  return {(10 * further_tests) + (3 * mixed_splits),
          (2 * further_tests) + cost_of_mixed_splits(mixed_splits).each_row};
}
inline run_cost cost_of_weights(std::size_t width, std::size_t outputs) {
  return {0, static_cast<double>(width) * (0.3 + (0.025 * static_cast<double>(outputs)))};
}
// In a MatMul or a Gemm, a single row takes longer for each column than a row of a batch does.
inline run_cost cost_of_product(std::size_t width, std::size_t outputs) {
  return cost_of_weights(width, outputs) += {0.5 * static_cast<double>(width), 0};
}
inline run_cost cost_of_support_vectors(std::size_t width, std::size_t count) {
  return cost_of_weights(width, count) += {0, static_cast<double>(count)};
}
inline run_cost cost_of_squares(std::size_t width) { return {0, 0.6 * static_cast<double>(width)}; }

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
