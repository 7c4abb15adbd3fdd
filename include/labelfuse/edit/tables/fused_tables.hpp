#pragma once

#include <string>
#include <vector>

#include "labelfuse/inspect/table_list.hpp"
#include "labelfuse/ir/table_note.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// A warning for each table that `detach` may take out, and whose note says that it is fused.
inline std::vector<std::string> describe_fused_tables(model_view model) {
  std::vector<std::string> warnings;
  const indexed_tables found(model);
  for (const listed_table& each : found.list.tables) {
    if (!each.column || each.column->input->known.type != data_type::string) continue;
    const std::string fused = describe_note("the table of " + quote(each.column->name()),
                                            read_note(each.holder->proto->doc_string()));
    if (!fused.empty())
      warnings.push_back(fused +
                         ", so it may not tell which keys the model was trained on; for that, "
                         "detach the model as it was exported");
  }
  return warnings;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
