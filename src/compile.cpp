// The predictor, whose kernels are worth more optimisation than the rest.

#include "labelfuse/graph/detail/api/compile.hpp"
