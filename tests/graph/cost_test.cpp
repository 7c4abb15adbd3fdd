// The cost model, which decides whether a rewrite of a matrix pays.

#include "labelfuse/optimize/rows/cost.hpp"

#include "labelfuse/optimize/rows/draft.hpp"
#include "support/expect.hpp"

namespace cost_test {
namespace {

using namespace support;
using namespace labelfuse::detail;
using enum data_type;

bool pays(run_cost spent, run_cost saved) {
  return cost_estimate{.spent = spent, .saved = saved}.objection().reason.empty();
}

TEST_CASE("a rewrite must be faster for a batch or for one row, and no slower for the other") {
  const run_cost old{.each_call = 1000, .each_row = 100};
  CHECK(pays({1000, 90}, old));
  CHECK(pays({700, 100}, old));
  CHECK(!pays({1300, 10}, old));
  CHECK(!pays({100, 101}, old));
  // Gains within the noise of the measurements do not count, so no rewrite undoes another.
  CHECK(!pays(old, old));
  CHECK(!pays({950, 99}, old));
  CHECK(contains(cost_estimate{.spent = {1300, 10}, .saved = old}.objection().reason,
                 "1310 ns in place of 1100 for a single row, and 10 in place of 100"));
}

TEST_CASE("wide copies pay for further nodes in a batch, but not in a single row") {
  const run_cost copy = cost_of({.op = opcode::concat, .inputs = 2, .width_out = 2000});
  run_cost narrow = cost_of({.op = opcode::concat, .inputs = 2, .width_out = 20});
  CHECK(pays(narrow, copy));
  narrow += cost_of({.op = opcode::gather, .reads_constant = true});
  CHECK(narrow.each_row < copy.each_row / 10);
  CHECK(!pays(narrow, copy));
}

TEST_CASE("no speed pays for a much larger model") {
  cost_estimate estimate{.saved = {1e6, 1e6}, .added_bytes = 200'000, .freed_bytes = 100'000};
  CHECK(estimate.objection().reason.empty());
  estimate.added_bytes = 250'000;
  CHECK(contains(estimate.objection().reason, "add about 250000 bytes, and free only 100000"));
}

TEST_CASE("a gain weighs a call as twenty rows do") {
  CHECK(cost_estimate{.saved = {200, 0}}.gain() == cost_estimate{.saved = {0, 10}}.gain());
  CHECK(cost_estimate{.spent = {0, 10}}.gain() < 0);
}

TEST_CASE("no operator costs less than nothing, or less on a wider matrix") {
  for (const operator_facts& each : operator_table) {
    CAPTURE(each.name);
    const run_cost unknown =
        cost_of({.op = each.code, .width_in = open_dim, .width_out = open_dim});
    const run_cost narrow = cost_of({.op = each.code, .width_in = 2, .width_out = 2});
    const run_cost wide = cost_of({.op = each.code, .width_in = 500, .width_out = 500});
    CHECK(unknown.each_row >= 0);
    CHECK(unknown.each_row <= narrow.each_row);
    CHECK(narrow.each_row <= wide.each_row);
    CHECK((narrow.each_call > 0) == (each.code != opcode::identity));
  }
}

TEST_CASE("an encoder of strings costs as a CategoryMapper does, under ML opset 1 only") {
  const auto each_row = [](opcode op, std::int64_t ml_opset) {
    return cost_of({.op = op, .ml_opset = ml_opset, .reads_strings = true}).each_row;
  };
  CHECK(each_row(opcode::label_encoder, 1) == each_row(opcode::category_mapper, 1));
  CHECK(each_row(opcode::label_encoder, 2) < each_row(opcode::category_mapper, 2));
}

TEST_CASE("nodes cost in the graph what they cost in their draft") {
  graph_builder graph;
  graph.input("x", string);
  onnx::ModelProto model =
      graph.ending_in(graph.op("Neg", {graph.input("n", float32, shape{-1, 6})}), float32);
  editor edits(model);
  node& last = *edits.main().nodes.back();
  draft plan(edits, edits.main());
  plan.place_before(last);
  const lookup_table table(texts({"a", "b"}), ints({0, 1, 2}), key_rules::version2);
  const draft::part index = plan.look_up(plan.existing(*edits.main().inputs[0]), table, nullptr);
  const draft::part gathered =
      plan.add(operation(opcode::gather),
               {plan.constant(floats({1, 2, 3, 4, 5, 6}), {3, 2}), index}, float32, {1, 2});
  const draft::part numbers = plan.existing(last.in());
  plan.set_input(last, 0,
                 plan.join({plan.cast(index, float32), gathered, plan.pick(numbers, {1, 2}),
                            plan.pick(numbers, {5, 0}), plan.add_up_parts(numbers)}));
  REQUIRE(!plan.is_declined());
  plan.apply();

  run_cost applied;
  std::size_t bytes = 0;
  for (const node* each : edits.main().nodes) {
    if (each == &last) continue;
    applied += cost_of(*each, 2);
    bytes += stored_bytes(*each->proto, each->table);
  }
  for (value* constant : edits.main().initializers) bytes += constant_of(constant)->bytes();
  CHECK(edits.main().nodes.size() == 9);
  CHECK(applied.each_call == doctest::Approx(plan.estimate.spent.each_call));
  CHECK(applied.each_row == doctest::Approx(plan.estimate.spent.each_row));
  CHECK(bytes == plan.estimate.added_bytes);
}

TEST_CASE("a draft keeps its first reason to decline") {
  graph_builder graph(1);
  onnx::ModelProto model =
      graph.ending_in(graph.op("Identity", {graph.input("x", string)}), string);
  editor edits(model);
  draft plan(edits, edits.main());
  plan.look_up(plan.existing(*edits.main().inputs[0]),
               {texts({"a"}), doubles({1, 2}), key_rules::version2}, nullptr);
  plan.decline({"a later reason"});
  CHECK(contains(plan.objection().reason, "no table from string to double"));
}

}  // namespace
}  // namespace cost_test
