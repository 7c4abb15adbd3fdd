#pragma once

// Fits a table to its place in a model, and adds its nodes.

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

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

// Adds the nodes that compute a table of any types: an encoder, with a Cast before it for narrow
// integer keys, and after it a Cast or a Gather for values that it cannot hold. Returns the
// encoder.
inline node& add_any_table(editor& graph, node* next, value& input, const raw_column& keys,
                           const raw_column& outcomes, value& output, const std::string& name) {
  scope& main = graph.main();
  graph.opsets.require(main, opcode::label_encoder);
  const std::int64_t ml_opset = graph.opsets.reachable_ml_version(main);
  const raw_column wide =
      keys.is_text() || is_float(keys.type) ? keys : raw_column(data_type::int64, keys.words);
  const attempt<raw_column> stored = storable_values(wide.type, outcomes, ml_opset);
  const lookup_table table =
      distinct_table(wide, stored ? *stored : count_from(0, outcomes.size()), ml_opset);
  if (!has_kernel(wide.type, table.outcomes().type, ml_opset)) {
    fail(errc::unsupported,
         {"ONNX Runtime has no kernel from ", type_name(wide.type), " under this model's ML opset ",
          ml_opset},
         {"use keys of type string, int64 or float"});
  }
  const bool keeps_type = table.outcomes().type == outcomes.type;
  if (wide.type != keys.type || !keeps_type) graph.opsets.require(main, opcode::cast);

  value& wide_input = wide.type == keys.type ? input : graph.add_value(main, "keys");
  if (wide.type != keys.type) add_cast(graph, main, next, input, wide.type, wide_input);
  node& encoder = add_lookup(graph, main, next, wide_input, table,
                             stored && keeps_type ? output : graph.add_value(main, "looked_up"));
  const auto is_named_so = [&](const node* each) { return each->proto->name() == name; };
  if (!is_carrier_name(name) && std::ranges::none_of(main.nodes, is_named_so))
    graph.set_name(encoder, name);
  if (!stored) {
    value& values = add_constant(graph, main, next, "values", outcomes,
                                 {static_cast<std::int64_t>(outcomes.size())});
    add_operation(graph, main, next, operation(opcode::gather), {&values, &encoder.out()}, output);
  } else if (!keeps_type) {
    add_cast(graph, main, next, encoder.out(), outcomes.type, output);
  }
  return encoder;
}

// Fuses two encoders that have come to meet, across Casts and reshapes, and does nothing more.
inline void fuse_encoders_from(rule_context& run, node& head) {
  std::erase_if(run.rules, [](const builtin_rule& each) { return !each.traits.joins_encoders; });
  run.graph.settle();
  while (!head.erased && fuse_from(run, head)) run.graph.settle();
}

// Trees and linear models take a vector of fixed length for one row.
inline bool is_one_column(const value& tensor) {
  const maybe_dims& shape = tensor.known.shape;
  if (!shape) return false;
  return shape->size() > 1 ? row_width(tensor) == 1 : shape->empty() || shape->front() <= 1;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
