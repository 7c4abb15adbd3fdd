// The compiler and the predictor. They need only the optimiser's declarations, and their kernels
// are worth more optimisation than the rest.

#include "labelfuse/graph/detail/api/compile.hpp"
