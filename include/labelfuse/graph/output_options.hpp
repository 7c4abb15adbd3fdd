#pragma once

// The options of `rename_outputs` and `recode_output`.

#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "labelfuse/dynamic/data_type.hpp"

namespace labelfuse {

struct rename_options {
  /// Give each output its column name, where ML.NET added `.output`, `.onnx` or a counter.
  bool restore = false;
  /// Old and new names, which may be swapped. An old name is an output's full name or its column
  /// name; if that output is already listed or there is none, it is an input's.
  std::vector<std::pair<std::string, std::string>> map{};
  /// Drop the outputs that only copy an input, unless `map` names them. The inputs stay.
  bool drop_echoes = false;
};

struct recode_options {
  using code = std::variant<std::int64_t, double>;

  /// Added to every code that `map` does not list.
  std::int64_t add = 0;
  /// Original codes and what replaces them. NaN matches any NaN.
  std::vector<std::pair<code, code>> map{};
  /// A number type; by default the column's own.
  data_type type = data_type::unknown;
  /// Go on where the model does not show that every code fits. One that does not gets ONNX's Cast.
  bool unchecked = false;
};

}  // namespace labelfuse
