#pragma once

// The names that the examples in the headers' comments take as given. They are never linked.

#include <fstream>
#include <iostream>
#include <labelfuse/column_names.hpp>
#include <labelfuse/graph.hpp>

namespace labelfuse::given {

extern encoder<std::string, int> codes;
extern encoder<std::string, float> weights, standard_rates, exceptions;
extern any_encoder sizes;
extern onnx::ModelProto model, last_week, today;
extern model_file file, rest;
extern file_set files;
extern decltype(detach_tables(model)) detached;
extern rewriter& at;
extern predictor churn;
extern port own;
extern column_info column;
extern coverage_counter counter;
extern std::vector<coverage_counter> counters;
extern std::vector<std::string> words, input_names, headings;
extern std::vector<std::string_view> cities;
extern std::vector<float> ages, risks;
extern std::string header, bytes;
extern float* buffer;
extern std::size_t rows;
extern std::uint64_t seed;

struct cell {
  int row;
  int column;
};
extern cell key;

// An example that declares a constant needs constants.
namespace constants {
inline constexpr auto codes = make_static_encoder<std::string_view, int>({{"a", 0}}, -1);
inline constexpr auto weights = make_static_encoder<std::string_view, float>({{"a", 2.0F}}, 0.0F);
inline constexpr auto standard_rates = weights;
inline constexpr auto exceptions = weights;
}  // namespace constants

}  // namespace labelfuse::given
