#pragma once

// What the headers that `labelfuse compile` writes are made of. They are stored data, so each
// format that was ever released stays readable here.

#include "labelfuse/predict/format1/steps.hpp"
#include "labelfuse/predict/format2.hpp"

#ifdef LABELFUSE_FAST_MATH
#error "labelfuse: -ffast-math would change a compiled model's answers; build this file without it"
#endif

namespace labelfuse {

/// One format of compiled headers. Only those headers may name it, or anything else in `predict/`;
/// a program calls the `predict` that its header defines.
template <int Format>
struct compiled_format {
  static_assert(Format == 1 || Format == 2,
                "labelfuse: this model was compiled in a format that this release cannot read; "
                "upgrade labelfuse, or run labelfuse compile again");
};

template <>
struct compiled_format<1> : detail::format1::format {};
template <>
struct compiled_format<2> : detail::flat::format2 {};

}  // namespace labelfuse
