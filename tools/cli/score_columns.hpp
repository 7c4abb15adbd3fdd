#pragma once

// Which outputs `predict` writes, and the names of their columns.

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "cells.hpp"
#include "labelfuse/graph/columns.hpp"
#include "labelfuse/graph/compile.hpp"
#include "labelfuse/graph/outputs.hpp"

namespace labelfuse::cli {

// All but the constants, and the inputs that ML.NET hands on under their own names, since a file of
// new rows has no Label.
inline std::vector<std::size_t> usual_outputs(const predictor& model) {
  std::vector<std::size_t> all;
  std::vector<std::size_t> answers;
  for (const port& each : model.outputs()) {
    const std::vector<std::size_t>& needed = each.needed_inputs;
    if (!needed.empty() && (needed.size() > 1 || model.inputs()[needed[0]].name != each.column))
      answers.push_back(all.size());
    all.push_back(all.size());
  }
  return answers.empty() ? all : answers;
}

inline std::size_t output_named(const predictor& model, const std::string& name) {
  const std::vector<port>& ports = model.outputs();
  auto found = std::ranges::find(ports, name, &port::name);
  if (found == ports.end() && std::ranges::count(ports, name, &port::column) == 1)
    found = std::ranges::find(ports, name, &port::column);
  if (found != ports.end()) return static_cast<std::size_t>(found - ports.begin());
  std::vector<std::string> names(ports.size());
  std::ranges::transform(ports, names.begin(), &port::name);
  fail(errc::not_found, {"there is no output ", quote(name)}, {"choose from ", quote_all(names)});
}

// A ZipMap's labels; or slot names; or the classes, if no other output could be their scores.
inline std::optional<any_column> item_labels(model_view file, const predictor& model,
                                             const port& own) {
  if (own.labels) return own.labels;
  try {
    return read_annotation_items(file, own.name);
  } catch (const error& problem) {
    if (problem.code() != errc::not_found) throw;
  }
  const auto is_like = [&](const port& each) {
    return is_real(each.type) && each.width == own.width;
  };
  const std::vector<any_column> classes = class_labels(file);
  if (classes.size() == 1 && is_like(own) && std::ranges::count_if(model.outputs(), is_like) == 1)
    return classes[0];
  return {};
}

// Like "probabilities_yes", or without labels "features_0".
inline std::vector<std::string> column_names(model_view file, const predictor& model,
                                             const port& own) {
  if (own.width == 1) return {own.name};
  const std::optional<any_column> labels = item_labels(file, model, own);
  const bool has_labels = labels && labels->size() == own.width;
  std::vector<std::string> names;
  names.reserve(own.width);
  for (std::size_t at = 0; at < own.width; ++at)
    names.push_back(own.name + '_' + (has_labels ? (*labels)[at].to_string() : std::to_string(at)));
  return names;
}

}  // namespace labelfuse::cli
