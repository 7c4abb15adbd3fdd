#pragma once

// What joins the two halves of `compile`, which labelfuse::compiled builds apart.

#include <string_view>
#include <vector>

#include "labelfuse/graph/compile.hpp"
#include "labelfuse/predict/program.hpp"

namespace labelfuse::detail::shared {

struct predictor_access {
  // The same predictor with the kernels of each instruction set that this processor has.
  LABELFUSE_FUNCTION static std::vector<predictor> for_each_instruction_set(const predictor& given);
};

}  // namespace labelfuse::detail::shared

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

// Checks, fuses and lowers the model in these bytes.
LABELFUSE_FUNCTION program lower(std::string_view bytes, bool is_stored = false);

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
