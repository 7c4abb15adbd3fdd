#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "labelfuse/proto/model_ref.hpp"

namespace labelfuse {

/// Puts one input of shape [N,1] for each name in the place of a matrix input, in the order of its
/// columns. `splice_before` can then give each its own table. Throws `error`, with the model
/// unchanged, if there is no such matrix, it has another width, or a name is empty, repeated or
/// that of another input or an output.
///
///     split_input(model, "input", {"colour", "weight"});
LABELFUSE_FUNCTION void split_input(model_ref model, std::string_view input,
                                    const std::vector<std::string>& names);

}  // namespace labelfuse

#ifndef LABELFUSE_COMPILED
#include "labelfuse/graph/detail/api/tables.hpp"
#endif
