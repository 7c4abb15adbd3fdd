#pragma once

// The arrays of a compiled tree ensemble, owned, and as C++ source.

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "labelfuse/codegen.hpp"
#include "labelfuse/predict/forest.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// See `forest` for what these mean.
struct forest_data {
  // Precondition: T is double just if there are `doubles`.
  template <class T>
  [[nodiscard]] forest<T> view() const noexcept {
    const T* numbers = std::get<const T*>(std::pair(floats.data(), doubles.data()));
    return {shape,          nodes.data(),       sweeps.data(),  keys.data(), cuts.data(),
            classes.data(), leaf_starts.data(), targets.data(), numbers};
  }

  forest_shape shape;
  std::vector<std::uint64_t> nodes;
  std::vector<std::uint32_t> sweeps;
  std::vector<std::uint32_t> keys;
  std::vector<std::int64_t> cuts;
  std::vector<std::uint32_t> classes;
  std::vector<std::uint32_t> leaf_starts;
  std::vector<std::uint32_t> targets;
  std::vector<float> floats;  // one of these two has the numbers
  std::vector<double> doubles;
};

// Defines the constant `name`, a `forest<float>` or `forest<double>`, after its arrays, whose names
// start with `name` and an underscore. Precondition: `name` is an identifier.
inline std::string forest_source(const forest_data& data, std::string_view name) {
  std::string source;
  std::string pointers;
  const auto add = [&]<class T>(const char* part, const std::vector<T>& items) {
    const std::string array = concat({name, "_", part});
    if (!items.empty()) write_array<T>(source, array, items);
    pointers += ",\n    " + (items.empty() ? "nullptr" : array);
  };
  add("nodes", data.nodes);
  add("sweeps", data.sweeps);
  add("keys", data.keys);
  add("cuts", data.cuts);
  add("classes", data.classes);
  add("leaf_starts", data.leaf_starts);
  add("targets", data.targets);
  data.doubles.empty() ? add("numbers", data.floats) : add("numbers", data.doubles);
  const forest_shape& shape = data.shape;
  const auto choice = [](std::string_view type, auto chosen) {
    return concat(
        {",\n     ::labelfuse::detail::forest_", type, "{", static_cast<int>(chosen), "}"});
  };
  source += concat({"inline constexpr ::labelfuse::detail::forest<",
                    data.doubles.empty() ? "float" : "double", "> ", name, "{\n    {"});
  for (const std::uint32_t count :
       {shape.trees, shape.first_steps, shape.keys, shape.columns, shape.scores, shape.bases})
    source += concat({count, ", "});
  return source + concat({cpp_number(shape.is_one_sum), choice("aggregate", shape.aggregate),
                          choice("transform", shape.transform), choice("labels", shape.labels), "}",
                          pointers, "};\n"});
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
