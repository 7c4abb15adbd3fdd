#pragma once

// An integer that is cast to string for an encoder: the encoder takes integer keys instead.

#include <optional>
#include <vector>

#include "labelfuse/graph/detail/fuse/rule.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline bool fuse_string_cast(rule_context& run, node& encoder) {
  scope& home = *encoder.home;
  node* cast = local_producer(before_identities(encoder.in(), &home), &home);
  if (!encoder.table || !encoder.table->keys().is_text() || cast == nullptr ||
      cast->op != opcode::cast || cast_target(*cast) != data_type::string ||
      !is_integer(cast->in().known.type) || !run.graph.opsets.can_write(home, opcode::cast)) {
    return false;
  }
  const lookup_table table = *encoder.table;
  if (!run.graph.opsets.can_store(home, data_type::int64, table.outcomes().type)) {
    return run.declined({cast, &encoder}, refuse({"ONNX Runtime has no kernel from int64 to ",
                                                  type_name(table.outcomes().type)}));
  }
  // No integer is written as any other key, such as "007", so those entries go.
  value* source = &cast->in();
  raw_builder numbers(data_type::int64);
  std::vector<row_t> rows;
  for (row_t row = 0; row < table.size(); ++row) {
    const std::optional<word> number =
        parse_canonical(source->known.type, table.keys().strings[row]);
    if (!number) continue;
    numbers.push_word(*number);
    rows.push_back(row);
  }
  rows.push_back(no_row);
  if (source->known.type != data_type::int64) {
    value& wide = run.graph.add_value(home, "keys");
    add_cast(run.graph, home, &encoder, *source, data_type::int64, wide);
    source = &wide;
  }
  run.graph.set_table(encoder, {numbers.finish(), table.outcomes().pick(rows), table.rules()});
  run.graph.set_input(encoder, 0, source);
  return run.applied({cast, &encoder});
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
