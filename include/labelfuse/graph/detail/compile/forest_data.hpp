#pragma once

// The arrays of a compiled tree ensemble, owned, and as C++ source.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "labelfuse/detail/cpp_source.hpp"
#include "labelfuse/detail/message.hpp"
#include "labelfuse/predict/forest.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// `shape` is trivially copyable, and the rest are vectors of numbers. See `forest` for their use.
struct forest_data {
  // Calls visit(name, vector) for each array, in a fixed order. `Self` may be const.
  template <class Self, class Visit>
  static void for_each_array(Self& self, const Visit& visit) {
    visit("nodes", self.nodes);
    visit("tables", self.tables);
    visit("keys", self.keys);
    visit("cuts", self.cuts);
    visit("classes", self.classes);
    visit("leaf_starts", self.leaf_starts);
    visit("targets", self.targets);
    visit("sweeps", self.sweeps);
    visit("floats", self.floats);
    visit("doubles", self.doubles);
  }

  [[nodiscard]] bool is_double() const { return !doubles.empty(); }

  // Precondition: T is double just if `is_double()`.
  template <class T>
  [[nodiscard]] forest<T> view() const noexcept {
    const T* numbers = nullptr;
    if constexpr (std::is_same_v<T, double>) {
      numbers = doubles.data();
    } else {
      numbers = floats.data();
    }
    return {
        shape,          nodes.data(),       tables.data(),  keys.data(),   cuts.data(),
        classes.data(), leaf_starts.data(), targets.data(), sweeps.data(), numbers + shape.bases,
        numbers};
  }

  forest_shape shape;
  std::vector<std::uint32_t> nodes;
  std::vector<std::uint8_t> tables;
  std::vector<std::uint32_t> keys;
  std::vector<std::int64_t> cuts;
  std::vector<std::uint32_t> classes;
  std::vector<std::uint32_t> leaf_starts;
  std::vector<std::uint32_t> targets;
  std::vector<std::uint32_t> sweeps;
  // One of the two has the base values, and then the weights.
  std::vector<float> floats;
  std::vector<double> doubles;
};

// Defines the constant `name`, a `forest<float>` or `forest<double>`, after its arrays, whose names
// start with `name` and an underscore. Precondition: `name` is an identifier.
inline std::string forest_source(const forest_data& data, std::string_view name) {
  std::string source;
  std::string pointers;
  forest_data::for_each_array(data, [&]<class T>(std::string_view part, const std::vector<T>& all) {
    const std::string array = concat({name, "_", part});
    if constexpr (std::is_floating_point_v<T>) {
      if (!all.empty())
        pointers += concat({",\n    ", array, " + ", data.shape.bases, ", ", array});
    } else {
      pointers += all.empty() ? ",\n    nullptr" : ",\n    " + array;
    }
    if (all.empty()) return;
    source += concat({"inline constexpr ", cpp_type<T>(), " ", array, "[] = {\n"});
    std::size_t line_start = source.size();
    for (const T item : all) {
      source += cpp_number(item) + ',';
      if (source.size() - line_start < 90) continue;
      source += '\n';
      line_start = source.size();
    }
    source += "};\n";
  });
  const forest_shape& shape = data.shape;
  const auto choice = [](std::string_view type, auto chosen) {
    return concat(
        {",\n     ::labelfuse::detail::forest_", type, "{", static_cast<int>(chosen), "}"});
  };
  return source + concat({"inline constexpr ::labelfuse::detail::forest<",
                          data.is_double() ? "double" : "float",
                          "> ",
                          name,
                          "{\n    {",
                          shape.trees,
                          ", ",
                          shape.keys,
                          ", ",
                          shape.scores,
                          ", ",
                          shape.bases,
                          choice("aggregate", shape.aggregate),
                          choice("transform", shape.transform),
                          choice("labels", shape.labels),
                          ", ",
                          cpp_number(shape.is_one_sum),
                          ", ",
                          cpp_number(shape.has_sweeps),
                          "}",
                          pointers,
                          "};\n"});
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
