#pragma once

// Compares a predictor's answers with ONNX Runtime's.

#include <cmath>
#include <numeric>
#include <set>
#include <string>
#include <vector>

#include "labelfuse/compile/entry.hpp"
#include "labelfuse/graph/compile.hpp"
#include "labelfuse/graph/inspect.hpp"
#include "support/expect.hpp"

namespace support {

// Whether `check` warns that the runtime departs from the trained model, so that it is no oracle.
inline bool misleads_runtime(const onnx::ModelProto& model) {
  return std::ranges::any_of(labelfuse::check(model), [](const labelfuse::finding& each) {
    return each.problem.find("answers wrongly") != std::string::npos;
  });
}

inline std::vector<labelfuse::any_column> answers(const labelfuse::predictor& compiled,
                                                  const tensors& inputs) {
  std::vector<labelfuse::any_column> columns;
  for (const labelfuse::port& each : compiled.inputs())
    columns.push_back(labelfuse::detail::to_any_column(inputs.at(each.name).items));
  return compiled.run(columns);
}

// The runtime gives each map of a ZipMap as its keys and then its values, in the keys' order.
inline raw_column unzipped(const tensor& maps, const labelfuse::port& output) {
  std::vector<float> values;
  for (const std::string_view map : maps.items.strings) {
    std::istringstream words{std::string(map)};
    names all;
    for (std::string word; words >> word;) all.push_back(word);
    for (std::size_t at = all.size() - output.width; at < all.size(); ++at) {
      std::erase(all[at], '"');
      values.push_back(std::strtof(all[at].c_str(), nullptr));
    }
  }
  return floats(values);
}

inline void expect_close(const raw_column& expected, const raw_column& actual, double tolerance) {
  REQUIRE(expected.type == actual.type);
  for (std::size_t at = 0; at < expected.size(); ++at) {
    if (labelfuse::detail::same_item(expected, at, actual, at)) continue;
    if (tolerance > 0 && labelfuse::detail::is_float(actual.type)) {
      const double want = labelfuse::detail::to_double(actual.type, expected.words[at]);
      const double error =
          std::abs(want - labelfuse::detail::to_double(actual.type, actual.words[at]));
      if (error / std::max(1.0, std::abs(want)) <= tolerance) continue;
    }
    FAIL_CHECK("item " << at << " is " << actual.show(at) << ", not " << expected.show(at));
    return;
  }
}

// A row of a batch must have the bits that it has alone.
inline void expect_same_alone(const labelfuse::predictor& compiled, tensors inputs,
                              const std::vector<labelfuse::any_column>& together) {
  const std::size_t rows =
      together[0].size() / std::max<std::size_t>(compiled.outputs()[0].width, 1);
  if (rows < 2) return;
  const std::size_t row = rows * 2 / 3;
  const auto row_of = [&](const raw_column& items) {
    std::vector<labelfuse::detail::entry_t> places(items.size() / rows);
    std::iota(places.begin(), places.end(),
              static_cast<labelfuse::detail::entry_t>(row * places.size()));
    return items.pick(places);
  };
  for (auto& [name, given] : inputs) given.items = row_of(given.items);
  for (std::size_t at = 0; const labelfuse::any_column& alone : answers(compiled, inputs))
    expect_close(labelfuse::detail::raw_of(alone),
                 row_of(labelfuse::detail::raw_of(together[at++])), 0);
}

inline std::vector<labelfuse::predictor> for_each_instruction_set(
    const labelfuse::predictor& compiled) {
  return labelfuse::detail::shared::predictor_access::for_each_instruction_set(compiled);
}

inline void expect_outputs_of(const labelfuse::predictor& compiled, const tensors& expected,
                              const std::vector<labelfuse::any_column>& actual, double tolerance,
                              const std::set<std::string>& exact) {
  for (std::size_t at = 0; const labelfuse::port& output : compiled.outputs()) {
    CAPTURE(output.name);
    const tensor& want = expected.at(output.name);
    const raw_column& got = labelfuse::detail::raw_of(actual[at++]);
    const raw_column items = output.labels ? unzipped(want, output) : want.items;
    shape dims = output.shape;
    const bool grows = std::ranges::any_of(dims, [](std::int64_t dim) { return dim < 0; });
    for (std::int64_t& dim : dims)
      dim *= dim < 0 ? -static_cast<std::int64_t>(got.size() / output.width) : 1;
    CHECK((output.labels || dims == want.dims));
    REQUIRE(items.size() == (grows ? got.size() : output.width));
    expect_close(items, got, exact.contains(output.name) ? 0 : tolerance);
  }
}

// Returns whether they answered. Either both do, or neither, with every instruction set that this
// processor has. The `exact` outputs get no tolerance.
inline bool expect_agreement(const session& runtime, const labelfuse::predictor& compiled,
                             const tensors& inputs, double tolerance,
                             const std::set<std::string>& exact = {}) {
  const auto expected = unless_it_fails([&] { return runtime.run(inputs); });
  for (int instruction_set = 0;
       const labelfuse::predictor& each : for_each_instruction_set(compiled)) {
    ++instruction_set;
    CAPTURE(instruction_set);
    const auto actual = unless_it_fails([&] { return answers(each, inputs); });
    CHECK(actual.has_value() == expected.has_value());
    if (!actual || !expected) continue;
    expect_outputs_of(each, *expected, *actual, tolerance, exact);
    expect_same_alone(each, inputs, *actual);
  }
  return expected.has_value();
}

}  // namespace support
