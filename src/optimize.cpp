// The compiled form of the optimiser, and of the edits that call it.

#include "labelfuse/graph/detail/api/optimize.hpp"

#include "labelfuse/graph/detail/api/rewriter.hpp"
#include "labelfuse/graph/detail/api/tables.hpp"
