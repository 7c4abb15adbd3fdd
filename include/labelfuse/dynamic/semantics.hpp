#pragma once

#include <cstdint>

namespace labelfuse {

/// Whom to follow where ONNX's specification and ONNX Runtime disagree: on repeated keys in
/// LabelEncoder 4, and on NaN and signed zero in LabelEncoder 2.
enum class semantics : std::uint8_t {
  both,     ///< decline any rewrite whose result depends on it
  runtime,  ///< as ONNX Runtime does
  spec,     ///< as the specification says
};

}  // namespace labelfuse
