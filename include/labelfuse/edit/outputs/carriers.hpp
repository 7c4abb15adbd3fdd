#pragma once

// Annotations in a model. As in ML.NET's exports, each is carried by a spare LabelEncoder node.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "labelfuse/graph/report.hpp"
#include "labelfuse/ir/editor/editor.hpp"
#include "labelfuse/ir/mlnet_names.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline raw_column carried_items(const carrier& found) {
  const node& holder = *found.holder;
  const held_lists* lists = holder.home->lists;
  return read_list(*holder.proto, only_list(*holder.proto, lists, "keys_", holder.home->ml_opset),
                   lists);
}

inline annotation_info describe_carrier(const std::string& column, const carrier& each) {
  const raw_column items = carried_items(each);
  return {.column = column, .kind = each.kind, .item_type = items.type, .size = items.size()};
}

// By the output that it belongs to, or else by the name that it is stored under.
inline const carrier* find_carrier(const column_map& columns, std::string_view column,
                                   std::string_view kind) {
  const std::vector<const output_column*> outputs = columns.matches(column);
  for (const carrier& each : outputs.size() == 1 ? outputs[0]->carriers : columns.carriers) {
    if (each.kind == kind && (outputs.size() == 1 || each.column == column)) return &each;
  }
  return nullptr;
}

inline void erase_carrier(editor& graph, node& holder) {
  for (value* output : holder.outputs) {
    if (output == nullptr) continue;
    if (!output->uses.empty()) {
      fail(errc::unsupported,
           {describe(*holder.proto), " is read by another node, so it is no mere annotation"});
    }
    graph.replace_graph_output(*output, nullptr);
  }
  graph.erase(holder);
  graph.settle();
}

inline void check_slot_count(const output_column& output, std::size_t count) {
  const maybe_dims shape = declared_shape(*output.declared);
  if (!shape || shape->empty() || *shape == dims{1}) return;
  // The first of several axes counts rows.
  const std::int64_t width = product(std::span(*shape).subspan(shape->size() > 1 ? 1 : 0));
  // ML.NET takes a fixed shape for one row, and counts all its elements.
  if (std::cmp_equal(product(*shape), count)) return;
  if (width != open_dim && std::cmp_not_equal(width, count)) {
    fail(errc::invalid_argument,
         {"the column ", quote(output.name), " has ",
          counted(static_cast<std::size_t>(width), "slot"), " but the list has ",
          counted(count, "name")},
         {"give one for each slot"});
  }
}

inline void check_annotation(std::string_view kind, const raw_column& items) {
  if (kind.empty() || kind.find('.') != std::string_view::npos) {
    fail(errc::invalid_argument, {"the kind ", quote(kind), " is empty or has a dot"},
         {"use a word such as KeyValues"});
  }
  for (const std::string_view known : {slot_names, key_values}) {
    const auto same_letter = [](char a, char b) { return (a | ' ') == (b | ' '); };
    if (kind != known && std::ranges::equal(kind, known, same_letter)) {
      fail(errc::invalid_argument, {"the kind ", quote(kind), " would not be read as ", known},
           {"write it so"});
    }
  }
  if (items.size() == 0) fail(errc::invalid_argument, {"an annotation needs at least one item"});
}

// Takes the place of any carrier of the same kind.
inline void add_carrier(editor& graph, std::string_view column, std::string_view kind,
                        const raw_column& items) {
  scope& main = graph.main();
  const column_map columns(graph.index);
  const output_column& output = columns.find(column);
  if (kind == slot_names) check_slot_count(output, items.size());
  if (kind == slot_names && !items.is_text())
    fail(errc::invalid_argument, {"slot names must be strings"});
  if (items.type == data_type::float64 &&
      opset_of(graph.index.model().opset_import(), ml_domain) < 4) {
    fail(errc::unsupported, {"an annotation of doubles needs ML opset 4"},
         {"use floats or strings"});
  }
  graph.opsets.require(main, opcode::label_encoder);
  const carrier_names names(reader_name(output.tensor->name), kind);
  if (const carrier* old = find_carrier(columns, output.tensor->name, kind))
    erase_carrier(graph, *old->holder);
  const bool node_exists = std::ranges::any_of(
      main.nodes, [&](const node* each) { return each->proto->name() == names.node; });
  if (node_exists || graph.index.definitions(names.output) > 0) {
    fail(errc::invalid_argument,
         {"the name ", quote(node_exists ? names.node : names.output), " is taken"},
         {"rename the column"});
  }
  if (main.ml_opset == 1) graph.raise_ml_opset();

  onnx::NodeProto proto = operation(opcode::label_encoder);
  proto.set_name(names.node);
  write_list(proto, "keys", items);
  write_list(proto, "values", count_from(0, items.size()));
  const raw_column any_key = items.is_text() ? one_item(std::string_view("one")) : items.at(0);
  value& input = main.opset < 9 ? graph.add_initializer(main, names.input, any_key, {1, 1})
                                : add_constant(graph, main, nullptr, names.input, any_key, {1, 1});
  value& unused = graph.add_value(main, names.output);
  graph.add_node(main, nullptr, std::move(proto), {&input}, {&unused});
  graph.add_graph_output(unused, data_type::int64, {1, 1});
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
