#pragma once

// Edits of a model's outputs, and their annotations.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "labelfuse/annotation.hpp"
#include "labelfuse/dynamic/any_column.hpp"
#include "labelfuse/graph/edit_options.hpp"
#include "labelfuse/graph/report.hpp"
#include "labelfuse/proto/model_ref.hpp"

namespace labelfuse {

/// Keeps these outputs, their annotations, and the nodes, initializers and inputs that they need.
/// Each name is an output's full name or its column name; outputs keep their order.
/// Throws `error`, with the model unchanged, on an unknown name or an empty list.
///
///     select_report report = select_outputs(model, {"Score", "PredictedLabel"});
LABELFUSE_FUNCTION select_report select_outputs(model_ref model,
                                                const std::vector<std::string>& names);

/// Renames outputs, and inputs that `options.map` names. Inner tensors that hold a wanted name
/// move aside, in subgraphs too, and annotations follow their columns.
/// Throws `error`, with the model unchanged, on an unknown name or if two would be the same.
///
///     rename_outputs(model, {.restore = true, .map = {{"Score", "Risk"}}});
LABELFUSE_FUNCTION rename_report rename_outputs(model_ref model, const rename_options& options);

/// Changes how an output is coded, for that output alone. `column` is its full or its column name.
/// Throws `error`, with the model unchanged, on an unknown name, a column that is not of numbers,
/// or a code that does not or may not fit the type.
///
///     recode_output(model, "Label", {.add = -1, .type = data_type::int32});
LABELFUSE_FUNCTION recode_report recode_output(model_ref model, std::string_view column,
                                               const recode_options& options);

/// Turns each output that a ZipMap makes into the tensor of scores that it zips, under the same
/// name, and returns them. Throws `error`, with the model unchanged, if the graph is malformed.
///
///     for (const unzipped_output& each : unzip_outputs(model)) std::cout << each.name << '\n';
LABELFUSE_FUNCTION std::vector<unzipped_output> unzip_outputs(model_ref model,
                                                              const unzip_options& options = {});

/// What an annotation in a model can list.
template <class Item>
concept annotation_item =
    detail::text<Item> || std::same_as<Item, std::int64_t> || detail::ieee_float<Item>;

namespace detail::shared {

LABELFUSE_FUNCTION void write_annotation_items(model_ref model, std::string_view column,
                                               std::string_view kind, const any_column& items);

}  // namespace detail::shared

// In the rest, a column is an output's full name or its column name, and `error` is thrown,
// with the model unchanged, if the graph is malformed.

/// The annotations of the model, in the order of its outputs; those of no output come last.
///
///     for (const annotation_info& each : list_annotations(model)) std::cout << each.column;
LABELFUSE_FUNCTION std::vector<annotation_info> list_annotations(model_view model);

/// The items of an annotation, of whatever type. Throws `error` if there is no such annotation.
/// ML.NET stores no slot names for numeric classes, so its `Score` then gives what `PredictedLabel`
/// holds for each class.
///
///     any_column labels = read_annotation_items(model, "Label", key_values);
LABELFUSE_FUNCTION any_column read_annotation_items(model_view model, std::string_view column,
                                                    std::string_view kind = slot_names);

/// Throws `error` if there is no such annotation, or its items are of another type.
///
///     std::vector<std::string> classes = read_annotation(model, "Score").items;
template <annotation_item Item = std::string>
  requires(!std::same_as<Item, std::string_view>)
LABELFUSE_API annotation<Item> read_annotation(model_view model, std::string_view column,
                                               std::string_view kind = slot_names) {
  const detail::raw_column items = detail::raw_of(read_annotation_items(model, column, kind));
  if (items.type != detail::type_of<Item>()) {
    detail::fail(errc::invalid_argument, {"the annotation holds ", type_name(items.type),
                                          " items, not ", type_name(detail::type_of<Item>())});
  }
  const auto typed = detail::typed_column<Item>(items);
  return {std::string(column), std::string(kind), {typed.span().begin(), typed.span().end()}};
}

/// Stores an annotation of an output, in place of any of the same kind. Throws `error` if there is
/// no such output, the list is empty, or slot names do not match the output's declared width.
///
///     write_annotation(model, {"Score", "SlotNames", {"cat", "dog"}});
template <annotation_item Item = std::string, std::size_t N = std::dynamic_extent>
LABELFUSE_API void write_annotation(model_ref model, const annotation<Item, N>& note) {
  detail::shared::write_annotation_items(model, note.column, note.kind,
                                         detail::to_any_column(detail::column_of(note.items)));
}

/// Returns whether there was such an annotation.
///
///     bool was_there = remove_annotation(model, "Score");
LABELFUSE_FUNCTION bool remove_annotation(model_ref model, std::string_view column,
                                          std::string_view kind = slot_names);

}  // namespace labelfuse

#ifndef LABELFUSE_COMPILED
#include "labelfuse/graph/detail/api/outputs.hpp"
#endif
