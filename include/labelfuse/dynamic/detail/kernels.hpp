#pragma once

// Which tables ONNX Runtime can run, and how to hold those that it cannot.

#include <cstdint>

#include "labelfuse/dynamic/detail/cast.hpp"
#include "labelfuse/dynamic/detail/lookup_table.hpp"
#include "labelfuse/dynamic/has_kernel.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline constexpr std::int64_t newest_ml_opset = 5;

// Values in the nearest type that has a kernel for these keys. One Cast restores their own type.
inline attempt<raw_column> storable_values(data_type key, const raw_column& values,
                                           std::int64_t ml_opset) {
  using enum data_type;
  for (const data_type type :
       {values.type, is_float(values.type) ? float32 : int64, float64, int64}) {
    if (!has_kernel(key, type, ml_opset)) continue;
    if (attempt<raw_column> stored = recast_exactly(values, type)) return stored;
  }
  return refuse({"ONNX Runtime has no kernel from ", type_name(key), " to ", type_name(values.type),
                 " under ML opset ", ml_opset});
}

inline void check_writable(const lookup_table& entries, std::int64_t ml_opset) {
  const data_type key = entries.keys().type;
  const data_type value = entries.outcomes().type;
  if (ml_opset < 1 || ml_opset > newest_ml_opset) {
    fail(errc::unsupported, {"there is no ML opset ", ml_opset}, {"choose 1 to ", newest_ml_opset});
  }
  if (!has_kernel(key, value, ml_opset)) {
    fail(
        errc::unsupported,
        {"ONNX Runtime has no kernel from ", type_name(key), " to ", type_name(value),
         " under ML opset ", ml_opset},
        {has_kernel(key, value, 4) ? concat({"choose ML opset ", has_kernel(key, value, 2) ? 2 : 4})
                                   : "choose other types"});
  }
  if (ml_opset < 4 && entries.has_nan_key()) {
    fail(errc::unsupported, {"a NaN key never matches under ML opset ", ml_opset},
         {"choose ML opset 4"});
  }
}

// The lowest opset that holds the values as they are, since more runtimes load it.
inline std::int64_t lowest_ml_opset(const lookup_table& entries) {
  const data_type key = entries.keys().type;
  const data_type value = entries.outcomes().type;
  const bool needs_4 = key == data_type::float64 || value == data_type::float64 ||
                       (has_kernel(key, value, 4) && !has_kernel(key, value, 2));
  return needs_4 || entries.has_nan_key() ? 4 : 2;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
