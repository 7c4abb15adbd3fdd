#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "labelfuse/annotation.hpp"
#include "labelfuse/graph/detail/columns.hpp"
#include "labelfuse/graph/detail/table_editor.hpp"

namespace labelfuse {

/// What an annotation in a model can list.
template <class Item>
concept annotation_item =
    detail::text<Item> || std::same_as<Item, std::int64_t> || detail::ieee_float<Item>;

struct annotation_info {
  std::string column;
  std::string kind;
  data_type item_type = data_type::string;
  std::size_t size = 0;
};

namespace detail {

inline any_column carried_items(const carrier& found) {
  return read_list(*found.holder->proto, only_list(*found.holder->proto, "keys_"));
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

inline any_column read_items(const onnx::ModelProto& model, std::string_view column,
                             std::string_view kind) {
  model_index index(model);
  const column_map columns(index);
  if (const carrier* found = find_carrier(columns, column, kind)) return carried_items(*found);
  if (columns.matches(column).size() != 1) columns.fail_to_find(column);
  std::vector<std::string> held;
  held.reserve(columns.carriers.size());
  for (const carrier& each : columns.carriers) held.push_back(each.column + ' ' + each.kind);
  fail(errc::not_found, {"the column ", quote(column), " has no ", quote(kind), "; the model has ",
                         quote_all(held)});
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
  if (width != open_dim && std::cmp_not_equal(width, count)) {
    fail(errc::invalid_argument,
         {"the column ", quote(output.name), " has ",
          counted(static_cast<std::size_t>(width), "slot"), " but ", "the list has ",
          counted(count, "name"), "; give one for each slot"});
  }
}

inline void write_items(onnx::ModelProto& model, std::string_view column, std::string_view kind,
                        const any_column& items) {
  if (kind.empty() || kind.find('.') != std::string_view::npos) {
    fail(errc::invalid_argument,
         {"the kind ", quote(kind), " is empty or has a dot; use a word such as KeyValues"});
  }
  for (const std::string_view known : {slot_names, key_values}) {
    const auto same_letter = [](char a, char b) { return (a | ' ') == (b | ' '); };
    if (kind != known && std::ranges::equal(kind, known, same_letter)) {
      fail(errc::invalid_argument,
           {"the kind ", quote(kind), " would not be read as ", known, "; write it so"});
    }
  }
  if (items.size() == 0) fail(errc::invalid_argument, {"an annotation needs at least one item"});
  table_editor graph(model, semantics::runtime);
  scope& main = graph.main();
  const column_map columns(graph);
  const output_column& output = columns.find(column);
  if (kind == slot_names) check_slot_count(output, items.size());
  if (kind == slot_names && !items.is_text())
    fail(errc::invalid_argument, {"slot names must be strings"});
  if (items.type == data_type::float64 && opset_of(model.opset_import(), ml_domain) < 4) {
    fail(errc::unsupported, {"an annotation of doubles needs ML opset 4; use floats or strings"});
  }
  const carrier_names names(reader_name(output.tensor->name), kind);
  if (const carrier* old = find_carrier(columns, output.tensor->name, kind))
    erase_carrier(graph, *old->holder);
  const bool node_exists = std::ranges::any_of(
      main.nodes, [&](const node* each) { return each->proto->name() == names.node; });
  if (node_exists || graph.definitions(names.output) > 0) {
    fail(errc::invalid_argument, {"the name ", quote(node_exists ? names.node : names.output),
                                  " is taken; rename the column"});
  }
  if (main.ml_opset == 1) graph.raise_ml_opset();
  graph.import_ml_opset();

  onnx::NodeProto proto = editor::operation("LabelEncoder", ml_domain);
  proto.set_name(names.node);
  write_list(proto, "keys", items);
  write_list(proto, "values", count_from(0, items.size()));
  const any_column any_key = items.is_text() ? one_item(std::string_view("one")) : items.at(0);
  value& input = graph.add_constant(main, nullptr, names.input, any_key, {1, 1});
  value& unused = graph.add_value(main, names.output);
  graph.add_node(main, nullptr, std::move(proto), {&input}, unused);
  graph.add_graph_output(unused, data_type::int64, {1, 1});
  graph.commit();
}

}  // namespace detail

// In all of these a column is an output's full name or its column name, and `error` is thrown,
// with the model unchanged, if the graph is malformed.

/// The annotations of the model, in the order of its outputs; those of no output come last.
inline std::vector<annotation_info> list_annotations(const onnx::ModelProto& model) {
  detail::model_index index(model);
  const detail::column_map columns(index);
  std::vector<annotation_info> all;
  const auto add = [&](const std::string& column, const detail::carrier& each) {
    const detail::any_column items = detail::carried_items(each);
    all.push_back(
        {.column = column, .kind = each.kind, .item_type = items.type, .size = items.size()});
  };
  for (const detail::output_column& output : columns.outputs) {
    for (const detail::carrier& each : output.carriers) {
      const auto named = columns.matches(output.name);
      add(named.size() == 1 && named[0] == &output ? output.name : output.tensor->name, each);
    }
  }
  for (const detail::carrier& each : columns.orphans) add(each.column, each);
  return all;
}

/// Throws `error` if there is no such annotation, or its items are of another type.
template <annotation_item Item = std::string>
  requires(!std::same_as<Item, std::string_view>)
annotation<Item> read_annotation(const onnx::ModelProto& model, std::string_view column,
                                 std::string_view kind = slot_names) {
  const detail::any_column items = detail::read_items(model, column, kind);
  if (items.type != detail::type_of<Item>()) {
    detail::fail(errc::invalid_argument, {"the annotation holds ", type_name(items.type),
                                          " items, not ", type_name(detail::type_of<Item>())});
  }
  const auto typed = detail::typed_column<Item>(items);
  return {std::string(column), std::string(kind), {typed.span().begin(), typed.span().end()}};
}

/// Stores an annotation of an output, in place of any of the same kind. Throws `error` if there is
/// no such output, the list is empty, or slot names do not match the output's declared width.
template <annotation_item Item = std::string, std::size_t N = std::dynamic_extent>
void write_annotation(onnx::ModelProto& model, const annotation<Item, N>& note) {
  detail::write_items(model, note.column, note.kind, detail::column_of(note.items));
}

/// Returns whether there was such an annotation.
inline bool remove_annotation(onnx::ModelProto& model, std::string_view column,
                              std::string_view kind = slot_names) {
  detail::editor graph(model);
  const detail::column_map columns(graph);
  const detail::carrier* found = detail::find_carrier(columns, column, kind);
  if (found == nullptr) return false;
  detail::erase_carrier(graph, *found->holder);
  graph.commit();
  return true;
}

}  // namespace labelfuse
