#pragma once

// Finds, draws, attaches, swaps and detaches a model's tables.

#include <string>
#include <string_view>
#include <vector>

#include "labelfuse/graph/edit_options.hpp"
#include "labelfuse/graph/optimize.hpp"

namespace labelfuse {

/// A name for each encoder of the model, in subgraphs and functions too, annotations aside: the
/// node's name, or else its output's, or where that is not unique its number, as in `#2`. Throws
/// `error` if the graph is malformed.
///
///     for (const std::string& name : encoder_names(model)) std::cout << name << '\n';
LABELFUSE_FUNCTION std::vector<std::string> encoder_names(model_view model);

/// What ONNX Runtime computes for one table of the model: an encoder, or a OneHotEncoder as a table
/// from category to position. `name` is one that `inspect` gives, the node's output, or the input
/// column that it reads. With only one encoder, or only one table, it may be empty.
/// Throws `error` if there is no such encoder or it is defective.
///
///     auto colours = find_encoder(model, "colour").as<std::string, std::int64_t>();
LABELFUSE_FUNCTION any_encoder find_encoder(model_view model, std::string_view name = {});

/// The same after fusion: the table that this encoder becomes part of, with no entry dropped. With
/// only one encoder left then, `name` may be empty. The model is optimised in place. Throws as
/// `find_encoder` and `optimize` do.
///
///     any_value risk = find_fused_encoder(model, "colour")("white");
LABELFUSE_FUNCTION any_encoder find_fused_encoder(model_ref model, std::string_view name = {});

/// The main graph in Graphviz's language. Nodes that `optimize` would fuse share a box, and those
/// that it would remove are dashed. Throws `error` as `optimize` does.
///
///     save_text(to_dot(model), "model.dot");
LABELFUSE_FUNCTION std::string to_dot(model_view model);

/// Puts one input of shape [N,1] for each name in the place of a matrix input, in the order of its
/// columns. `splice_before` can then give each its own table. Throws `error`, with the model
/// unchanged, if there is no such matrix, it has another width, or a name is empty, repeated or
/// that of another input or an output.
///
///     split_input(model, "input", {"colour", "weight"});
LABELFUSE_FUNCTION void split_input(model_ref model, std::string_view input,
                                    const std::vector<std::string>& names);

struct detach_report {
  /// Empty if the model has no lookup on a string input.
  std::vector<detached_table> tables;
  /// The lookups as a model. It takes the original's string inputs, and its outputs are named as
  /// the new inputs of the rest.
  onnx::ModelProto front;
  /// The inputs and nodes of the rest that still hold strings.
  std::vector<std::string> strings_left;
  std::vector<std::string> warnings{};  ///< see `edit_warnings`
  /// What could not be fused, and why, as `optimize` reports it.
  std::vector<rewrite_record> declined{};
  /// A warning for each table on strings that was fused before, and is no vocabulary any more.
  std::vector<std::string> fusion_warnings{};
};

/// Optimises the model, and then moves the lookups on its string inputs out of it. The rest, which
/// stays in `model`, takes their values in new inputs, such as `colour_code`; a one-hot takes its
/// category's position. Front and rest together give the original's answers. Throws as `optimize`.
///
///     save_model(detach_tables(model).front, "front.onnx");
LABELFUSE_FUNCTION detach_report detach_tables(model_ref model,
                                               const optimize_options& options = {});

/// The text of a header with a static encoder for each table, in the namespace `name`. Each is
/// named after its column, and `for_each_table(visit)` calls `visit(column, input, encoder)` for
/// each. Throws `error` unless `name` is an identifier, or several joined by `::`.
///
///     save_text(generate_header(detach_tables(model), "tables"), "tables.hpp");
LABELFUSE_FUNCTION std::string generate_header(const detach_report& detached,
                                               std::string_view name);

// In the rest, numbers are converted to the type of the place where they go. They throw
// `error`, with the model unchanged, on an unknown name, strings in place of numbers or the
// reverse, a number that does not fit, or a table that the model's opsets cannot hold.

/// The input keeps its name and shape, and takes the table's keys in place of its values.
/// The table is fused with an encoder that it meets. It also throws if a later node would fail on a
/// value. `splice_options` says when a matrix, or a default that nobody chose, is refused.
///
///     splice_before(model, "size", any_encoder({"S", "M"}, {0, 1}, -1), {.fallback = 0});
LABELFUSE_FUNCTION splice_report splice_before(model_ref model, std::string_view input,
                                               const any_encoder& table,
                                               const splice_options& options = {});

/// The output, by its full or its column name, gives the table's values in place of its keys. Its
/// slot names stay, and its key values go. The table is fused with an encoder that it meets.
///
///     splice_after(model, "label", any_encoder({0, 1}, {"kept", "returned"}, "?"));
LABELFUSE_FUNCTION void splice_after(model_ref model, std::string_view output,
                                     const any_encoder& table);

/// Changes the table that `find_encoder` finds by this name. It also throws if a later node would
/// fail on a new value, or if a one-hot would not have one key for each of its columns; `add` and
/// `unknown_as` may give a column more. It throws too if a new value would set no column of a
/// later one-hot. A fused table takes no new values: only aliases, and `unknown_as` if it has
/// dropped no key.
///
///     replace_table(model, "colour", {.unknown = on_unknown::zeros});
LABELFUSE_FUNCTION replace_report replace_table(model_ref model, std::string_view name,
                                                const replace_options& options);

/// The element type of an input, which a table before it must give. Throws `error` if there is no
/// such input, or it is no tensor.
///
///     bool takes_text = input_type(model, "size") == data_type::string;
LABELFUSE_FUNCTION data_type input_type(model_view model, std::string_view input);

/// The element type of an output, which a table after it must take. Throws `error` if there is no
/// such output, or it is no tensor.
///
///     bool gives_codes = output_type(model, "label") == data_type::int64;
LABELFUSE_FUNCTION data_type output_type(model_view model, std::string_view output);

}  // namespace labelfuse

#ifndef LABELFUSE_COMPILED
#include "labelfuse/graph/detail/api/tables.hpp"
#endif
