#pragma once

// The public functions that only read a model.

#include "labelfuse/edit/outputs/carriers.hpp"
#include "labelfuse/graph/inspect.hpp"
#include "labelfuse/inspect/check/checker.hpp"
#include "labelfuse/inspect/check/data_checks.hpp"
#include "labelfuse/inspect/check/declaration_checks.hpp"

namespace labelfuse {

LABELFUSE_FUNCTION std::vector<finding> check(model_view model) {
  std::vector<finding> all = detail::checker(model, detail::checked_for::runtime).findings;
  detail::check_data_files(model, all);
  return all;
}

LABELFUSE_FUNCTION std::vector<std::string> edit_warnings(model_view model) {
  return detail::missing_features(model);
}

LABELFUSE_FUNCTION model_summary inspect(model_view model) {
  using namespace detail;
  inferred_index index(model);
  model_summary summary;
  const scope& main = index.main();
  for (std::size_t at = 0; at < main.inputs.size(); ++at) {
    if (main.inputs[at]->tensor == nullptr)
      summary.inputs.push_back(describe_tensor(main.graph->input(static_cast<int>(at))));
  }
  const column_map columns(index);
  for (const output_column& column : columns.outputs) {
    tensor_info& output = summary.outputs.emplace_back(describe_tensor(*column.declared));
    output.is_zipped = zip_map_of(*column.tensor) != nullptr;
    for (const carrier& each : column.carriers)
      output.annotations.push_back(describe_carrier(column.name, each));
  }
  const table_list list(index);
  for (const listed_table& each : list.tables) {
    table_info& info = summary.tables.emplace_back();
    info.name = each.name;
    info.column = each.column ? each.column->name() : "";
    info.is_one_hot = each.holder->op == opcode::one_hot;
    info.refuses_unknown = refuses_unknown(*each.holder);
    recover_from([&] { info.table = read_any_table(*each.holder); },
                 [&](const error& problem) { info.problem = problem.what(); });
  }
  return summary;
}

}  // namespace labelfuse
