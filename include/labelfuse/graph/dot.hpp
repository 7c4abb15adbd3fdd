#pragma once

#include <string>

#include "labelfuse/graph/optimize.hpp"

namespace labelfuse {

/// The main graph in Graphviz's language. Nodes that `optimize` would fuse share a box, and those
/// that it would remove are dashed. Throws `error` as `optimize` does.
///
///     save_text(to_dot(model), "model.dot");
LABELFUSE_FUNCTION std::string to_dot(model_view model);

}  // namespace labelfuse

#ifndef LABELFUSE_COMPILED
#include "labelfuse/graph/detail/api/tables.hpp"
#endif
