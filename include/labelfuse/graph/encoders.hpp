#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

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

}  // namespace labelfuse

#ifndef LABELFUSE_COMPILED
#include "labelfuse/graph/detail/api/tables.hpp"
#endif
