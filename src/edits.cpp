// The compiled form of the edits and checks that need no rule.

#include "labelfuse/graph/detail/api/outputs.hpp"
#include "labelfuse/graph/detail/api/reading.hpp"
