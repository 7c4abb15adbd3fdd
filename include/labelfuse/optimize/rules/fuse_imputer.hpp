#pragma once

// Before: LabelEncoder(Where(is_missing(x), fill, x)); likewise a OneHotEncoder
// After:  LabelEncoder(x), in which the missing keys have the value of the fill

#include <utility>
#include <vector>

#include "labelfuse/analysis/key_analysis.hpp"
#include "labelfuse/optimize/one_hot.hpp"
#include "labelfuse/optimize/rule.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline attempt<lookup_table> with_imputation(const rule_context& run, const node& reader,
                                             const key_function& imputed) {
  if (!is_table(reader)) return refuse({describe(*reader.proto), " reads the filled tensor too"});
  if (reader.op == opcode::one_hot && is_float(imputed.keys().type))
    return refuse({describe(*reader.proto), " converts the filled tensor first"});
  const attempt<key_function> way = after_table(run, imputed, reader);
  if (!way) return way.why();
  if (!way->casts.empty() ||
      !run.graph.opsets.can_store(*reader.home, way->keys().type, way->outcomes().type))
    return refuse({"the table of ", describe(*reader.proto), " has no kernel"});
  return way->table;
}

inline bool fuse_imputer(rule_context& run, node& where) {
  if (where.input(1) == nullptr || where.input(2) == nullptr) return false;
  const bool fills_if_true = constant_size(where.inputs[1]).has_value();
  value& source = *where.inputs[fills_if_true ? 2 : 1];
  const value& key = before_identities(source, where.home);
  const value& fill = *where.inputs[fills_if_true ? 1 : 2];
  if (!constant_size(&fill) || fill.known.type == data_type::unknown) return false;
  key_analysis before(run);
  before.assume(key, key_function(run, {.input = &key, .position = {}}, fill.known.type));
  if (!before.of(where.in())) return false;
  attempt<key_function> imputed = before.of(where.out());
  if (!imputed || !imputed->follows)
    return run.declined({&where}, imputed ? refuse({"it fills every unknown key"}) : imputed.why());
  imputed->keep_entries(
      [&](entry_t at) { return !same_item(imputed->keys(), at, imputed->outcomes(), at); });
  const value* filled = &look_ahead(where.out(), only_moves);
  if (filled->pinned() || filled->uses.empty()) {
    return run.declined({&where},
                        refuse({"the filled tensor ", quote(filled->name), " is needed as it is"}));
  }
  std::vector<std::pair<node*, lookup_table>> readers;
  for (const use& read : filled->uses) {
    const attempt<lookup_table> table = with_imputation(run, *read.reader, *imputed);
    if (!table || read.slot != 0) return run.declined({&where}, table.why());
    readers.emplace_back(read.reader, *table);
  }
  std::vector<const node*> nodes{&where};
  for (const auto& [reader, table] : readers) {
    nodes.push_back(reader);
    noting(run.graph, *reader).holds(where);
    if (reader->is(family::lookup)) {
      run.graph.set_table(*reader, table);
    } else {
      run.fused_into[reader] = &number_categories(run.graph, *reader, table);
    }
  }
  run.graph.bypass(where, source);
  return run.applied(nodes);
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
