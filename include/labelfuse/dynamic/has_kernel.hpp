#pragma once

#include <cstdint>

#include "labelfuse/dynamic/data_type.hpp"

namespace labelfuse {

namespace detail::inline LABELFUSE_BUILD {

// The types that LabelEncoder 2 has lists and scalar defaults for.
constexpr bool has_list_form(data_type type) {
  return type == data_type::string || type == data_type::int64 || type == data_type::float32;
}

}  // namespace detail::inline LABELFUSE_BUILD

/// Whether ONNX Runtime runs a LabelEncoder from `key` to `value` under this ML opset. It does not
/// throw.
///
///     static_assert(has_kernel(data_type::string, data_type::int64, 2));
constexpr bool has_kernel(data_type key, data_type value, std::int64_t ml_opset) {
  using enum data_type;
  if (ml_opset < 2) return (key == string && value == int64) || (key == int64 && value == string);
  if (detail::has_list_form(key) && detail::has_list_form(value)) return true;
  if (ml_opset < 4) return false;
  if (key == float64) return value == string || value == int64 || value == float64;
  if (value == float64) return key == string || key == int64;
  return key == string && value == int16;
}

}  // namespace labelfuse
