#pragma once

// Puts a table before an input of a model, or after an output.

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "labelfuse/edit/outputs/carriers.hpp"
#include "labelfuse/edit/outputs/swapping.hpp"
#include "labelfuse/edit/tables/implicit_default.hpp"
#include "labelfuse/graph/edit_options.hpp"
#include "labelfuse/inspect/table_list.hpp"
#include "labelfuse/optimize/fusion.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline value& find_input(model_index& index, std::string_view name) {
  std::vector<std::string> names;
  const scope& main = index.main();
  const std::unordered_set<const value*> given(main.initializers.begin(), main.initializers.end());
  for (value* input : main.inputs) {
    if (given.contains(input)) continue;
    if (input->name == name) return *input;
    names.push_back(input->name);
  }
  fail(errc::not_found, {"there is no input ", quote(name)},
       {"choose from ", quote_all(names, 100)});
}

inline data_type element_type_of(const value& tensor) {
  if (tensor.known.type != data_type::unknown) return tensor.known.type;
  fail(errc::unsupported,
       {quote(tensor.name), " is not a tensor of strings, integers, floats or doubles"},
       {"for the output of a ZipMap, run labelfuse unzip first"});
}

// `side` is "keys" or "values".
inline raw_column fit_side(const raw_column& items, data_type type, std::string_view side,
                           std::string_view place) {
  const attempt<raw_column> fitted = convert_column(items, type);
  if (!fitted)
    fail(errc::invalid_argument,
         {"the table's ", side, " do not suit ", place, ": ", fitted.why().reason},
         {"give ", side, " of type ", type_name(type)});
  return *fitted;
}

// Keys that differed may be one key in a narrower type.
inline lookup_table distinct_table(const raw_column& keys, const raw_column& outcomes,
                                   std::int64_t ml_opset) {
  lookup_table table(keys, outcomes, rules_under(ml_opset));
  if (const repeat* clash = is_float(keys.type) ? table.conflicting_repeat() : nullptr)
    fail_on_repeat(' ' + keys.show(clash->entry), clash->first_entry, clash->entry);
  if (ml_opset < 4 && table.has_nan_key())
    fail(errc::unsupported, {"a NaN key never matches under this model's ML opset ", ml_opset},
         {"leave it out, and give its value as the default"});
  return table;
}

// The nodes that compute a table of any types: an encoder, with a Cast before it for narrow integer
// keys, and after it a Cast or a Gather for values that it cannot hold.
class attached_table {
 public:
  // Throws, before anything has changed, if the model cannot hold it.
  attached_table(editor& graph, const raw_column& keys, const raw_column& outcomes)
      : graph_(&graph), outcomes_(outcomes) {
    const scope& main = graph.main();
    graph.opsets.require(main, opcode::label_encoder);
    const std::int64_t ml_opset = graph.opsets.reachable_ml_version(main);
    const raw_column wide =
        keys.is_text() || is_float(keys.type) ? keys : raw_column(data_type::int64, keys.words);
    const attempt<raw_column> stored = storable_values(wide.type, outcomes, ml_opset);
    gathers_ = !stored;
    table_ = distinct_table(wide, stored ? *stored : count_from(0, outcomes.size()), ml_opset);
    if (!has_kernel(wide.type, table_.outcomes().type, ml_opset)) {
      fail(errc::unsupported,
           {"ONNX Runtime has no kernel from ", type_name(wide.type),
            " under this model's ML opset ", ml_opset},
           {"use keys of type string, int64 or float"});
    }
    if (wide.type != keys.type || table_.outcomes().type != outcomes.type)
      graph.opsets.require(main, opcode::cast);
  }

  node& add(node* next, value& input, value& output, const std::string& name) const {
    editor& graph = *graph_;
    scope& main = graph.main();
    value* keys = &input;
    if (input.known.type != table_.keys().type)
      keys = &add_cast(graph, main, next, input, data_type::int64, graph.add_value(main, "keys"))
                  .out();
    const bool is_direct = !gathers_ && table_.outcomes().type == outcomes_.type;
    node& encoder = add_lookup(graph, main, next, *keys, table_,
                               is_direct ? output : graph.add_value(main, "looked_up"));
    const auto is_named_so = [&](const node* each) { return each->proto->name() == name; };
    if (!is_carrier_name(name) && std::ranges::none_of(main.nodes, is_named_so))
      graph.set_name(encoder, name);
    if (gathers_) {
      value& values = add_constant(graph, main, next, "values", outcomes_,
                                   {static_cast<std::int64_t>(outcomes_.size())});
      add_operation(graph, main, next, operation(opcode::gather), {&values, &encoder.out()},
                    output);
    } else if (!is_direct) {
      add_cast(graph, main, next, encoder.out(), outcomes_.type, output);
    }
    return encoder;
  }

 private:
  editor* graph_;
  raw_column outcomes_;
  lookup_table table_;
  bool gathers_ = false;
};

// Fuses two encoders that have come to meet, across Casts and reshapes, and does nothing more.
inline void fuse_encoders_from(rule_context& run, std::vector<builtin_rule> rules, node& head) {
  std::erase_if(rules, [](const builtin_rule& each) { return !each.traits.joins_encoders; });
  run.rules = std::move(rules);
  run.graph.settle();
  while (!head.erased && fuse_from(run, head)) run.graph.settle();
}

// Trees and linear models take a vector of fixed length for one row.
inline bool is_one_column(const value& tensor) {
  const maybe_dims& shape = tensor.known.shape;
  if (!shape) return false;
  return shape->size() > 1 ? row_width(tensor) == 1 : shape->empty() || shape->front() <= 1;
}

inline splice_report attach_before(model_ref model, const lookup_table& table,
                                   std::string_view name, const splice_options& options,
                                   std::vector<builtin_rule> rules) {
  rule_context run(model, semantics::both, {});
  run.rules = rules;
  editor& graph = run.graph;
  value& old = find_input(graph.index, name);
  if (old.output_count > 0) check_own_output(old, name);
  const std::string place = "the input " + quote(name);
  const data_type type = element_type_of(old);
  if (!options.every_column && !is_one_column(old))
    fail(errc::invalid_argument,
         {place, old.known.shape ? " is" : " may be",
          " a matrix, and the table would map every column"},
         {"give each column an input of its own with split, or confirm with --every-column"});
  const bool is_implicit = !options.fallback && is_usual_fallback(table.fallback());
  const raw_column values = fit_side(table.values(), type, "values", place);
  raw_column fallback = fit_side(options.fallback ? raw_of(*options.fallback) : table.fallback(),
                                 type, "values", place);
  // A default that nobody chose may fail the run: the model then refuses unknown keys.
  const raw_column tried = is_implicit ? values : join(values, fallback);
  splice_report report;
  if (std::string lost = check_values(run, old, tried, fallback); !lost.empty())
    report.warnings.push_back(std::move(lost));
  if (is_implicit) fallback = settle_default(run, old, values, fallback, report.warnings);
  report.fallback = to_any_column(fallback)[0];
  const attached_table nodes(graph, table.keys(), join(values, fallback));
  value& input = graph.replace_graph_input(old, table.keys().type);
  node& encoder = nodes.add(graph.main().nodes.empty() ? nullptr : graph.main().nodes.front(),
                            input, old, input.name);
  fuse_encoders_from(run, std::move(rules), encoder);
  graph.commit();
  return report;
}

inline void attach_after(model_ref model, const lookup_table& table, std::string_view name,
                         std::vector<builtin_rule> rules) {
  rule_context run(model, semantics::both, {});
  editor& graph = run.graph;
  const column_map columns(graph.index);
  value& old = *columns.find(name).tensor;
  check_own_output(old, name);
  const attached_table nodes(
      graph, fit_side(table.keys(), element_type_of(old), "keys", "the output " + quote(name)),
      table.outcomes());
  // It listed what the old codes stood for.
  if (const carrier* stale = find_carrier(columns, old.name, key_values))
    erase_carrier(graph, *stale->holder);
  value& result = graph.add_value(graph.main(), "looked_up");
  node& encoder = nodes.add(nullptr, old, result, columns.find(name).name);
  swap_output(graph, old, result, table.outcomes().type);
  const attempt<chain> before = chain_ending_in(encoder.in(), &graph.main(), /*past_moves=*/true);
  if (before) fuse_encoders_from(run, std::move(rules), *before->head);
  graph.commit();
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
