#pragma once

// What a model holds, and what is wrong with it.

#include <string>
#include <vector>

#include "labelfuse/graph/report.hpp"
#include "labelfuse/proto/model_ref.hpp"

namespace labelfuse {

/// The model's inputs, outputs and tables. Throws `error` if its graph is malformed.
///
///     for (const tensor_info& each : inspect(model).inputs) std::cout << each.name << '\n';
LABELFUSE_FUNCTION model_summary inspect(model_view model);

/// The defects of the model's tables, trees, annotations, declarations and graph, and for a
/// `model_file` its external data files that are missing or too short. It does not load the model
/// in a runtime. Throws `error` only past a limit.
///
///     for (const finding& each : check(model)) std::cerr << each.problem << '\n';
LABELFUSE_FUNCTION std::vector<finding> check(model_view model);

/// The nodes that read features that do not exist. `optimize` keeps such a model's answers, and the
/// other edits refuse it if a tree's feature is negative. Each report has these in `warnings`; call
/// this after an edit that has no report. Throws `error` if the model is not a graph.
///
///     for (const std::string& each : labelfuse::edit_warnings(model)) std::cerr << each << '\n';
LABELFUSE_FUNCTION std::vector<std::string> edit_warnings(model_view model);

}  // namespace labelfuse

#ifndef LABELFUSE_COMPILED
#include "labelfuse/graph/detail/api/reading.hpp"
#endif
