#pragma once

// Seeded numbers, columns and encoders.

#include <cstddef>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include "labelfuse/ir/cast.hpp"
#include "support/graph_builder.hpp"

namespace support {

// Few values, so that keys repeat and lookups hit.
class random_values {
 public:
  explicit random_values(unsigned seed) : random_(seed) {}

  std::size_t below(std::size_t count) { return random_() % count; }
  std::int64_t between(std::int64_t least, std::int64_t most) {
    return least + static_cast<std::int64_t>(below(static_cast<std::size_t>(most - least + 1)));
  }
  bool one_in(std::size_t count) { return below(count) == 0; }
  template <class T>
  T one_of(const std::vector<T>& choices) {
    return choices[below(choices.size())];
  }

  raw_column items(data_type type, std::size_t count) {
    namespace detail = labelfuse::detail;
    constexpr double infinity = std::numeric_limits<double>::infinity();
    const bool tame = !one_in(3);
    detail::raw_builder made(type);
    for (std::size_t at = 0; at < count; ++at) {
      if (type == data_type::string) {
        made.push_text(tame ? one_of<std::string>({"0", "1", "2", "-1", "3"})
                            : one_of<std::string>({"a", "?", "", "007", "1", "12abc", "2"}));
      } else if (detail::is_float(type) && !tame) {
        const auto odd = one_of<double>({0.0, -0.0, 0.1, 1.0, -2.5, 1e20, 1e-42, infinity,
                                         std::numeric_limits<double>::quiet_NaN()});
        made.push_word(
            detail::cast_word(data_type::float64, detail::to_word(odd), type).value_or(0));
      } else {
        const std::int64_t number =
            tame || one_in(2) ? between(-1, 3)
                              : one_of<std::int64_t>({255, 65536, -70000, 16777217, 1LL << 40});
        made.push_word(detail::cast_word(data_type::int64, number, type).value_or(0));
      }
    }
    return made.finish();
  }

  // An encoder in any of the forms that its opset has.
  std::string encoder(graph_builder& graph, const std::string& input, data_type key,
                      data_type value) {
    const std::size_t size = 1 + below(5);
    const raw_column keys = items(key, size);
    const raw_column values = items(value, size);
    const raw_column fallback = items(value, 1);
    const bool two_way = labelfuse::has_kernel(key, value, 1) && (graph.ml_opset == 1 || one_in(6));
    const bool classes = two_way && graph.ml_opset == 1 && one_in(2);
    std::string output =
        graph.op(two_way && !classes ? "ml.CategoryMapper" : "ml.LabelEncoder", {input});
    const auto tensor = [&] { return graph.ml_opset >= 4 && !two_way && one_in(3); };
    using labelfuse::detail::write_list;
    if (classes) {
      write_list(graph.last(), "classes", keys.is_text() ? keys : values);
    } else {
      write_list(graph.last(), two_way ? "cats" : "keys", keys, {.as_tensor = tensor()});
      write_list(graph.last(), two_way ? "cats" : "values", values, {.as_tensor = tensor()});
    }
    if (tensor()) write_list(graph.last(), "default", fallback, {.as_tensor = true});
    if (!one_in(4)) labelfuse::detail::write_fallback(graph.last(), items(value, 1));
    return output;
  }

  // A type that a kernel maps `key` to, or unknown.
  data_type value_type_for(data_type key, std::int64_t ml_opset) {
    using enum data_type;
    std::vector<data_type> types;
    for (const data_type type : {string, int64, int64, float32, float64, int16}) {
      if (labelfuse::has_kernel(key, type, ml_opset)) types.push_back(type);
    }
    return types.empty() ? unknown : one_of(types);
  }

 private:
  std::mt19937 random_;
};

}  // namespace support
