#pragma once

#include <string_view>

#include "labelfuse/graph/optimize.hpp"
#include "labelfuse/graph/splice_options.hpp"

namespace labelfuse {

// In all of these, numbers are converted to the type of the place where they go. They throw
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
