#pragma once

// Lowers a Cast between text and a number. No step reads or writes digits, so the values that a row
// can have must be known, as a table's are, and the Cast becomes a table of those.

#include <set>
#include <string>
#include <vector>

#include "labelfuse/compile/lookups.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

// Every value that an element of the tensor can have, and perhaps others.
inline raw_column possible_values(const builder& build, const tensor& x, data_type to) {
  if (x.type == data_type::boolean) return {x.type, count_from(0, 2).words};
  raw_builder all(x.type);
  std::set<const raw_column*> seen;
  for (const element& each : x.items) {
    const raw_column* values = build.values_in(each.slot);
    if (each.is_constant()) {
      all.append(build.column_of(x.type, {&each, 1}));
    } else if (values == nullptr) {
      decline({"it casts ", type_name(x.type), " that no table gives to ", type_name(to)});
    } else if (seen.insert(values).second) {
      all.append(*values);
    }
  }
  return all.finish();
}

inline tensors lower_cast(const site& at) {
  const data_type to = at.is("Cast") ? to_data_type(at.integer("to", 0)) : at.in(1).type;
  const bool writes = to == data_type::string;
  if (to == data_type::unknown || writes == (at.rows().plain.type == data_type::string))
    return {calculate(at, terms::cast(terms::input(0, at.rows().plain.type), to))};
  const raw_column values = possible_values(*at.build, at.in(), to);
  std::vector<entry_t> castable;
  for (entry_t entry = 0; entry < values.size(); ++entry) {
    if (first_uncastable(values.at(entry), to) == 1) castable.push_back(entry);
  }
  const raw_column keys = values.pick(castable);
  const raw_column results =
      detail::join(run_cast(keys, to), run_cast(one_item(std::string()), to));
  const std::string reason =
      concat({describe(at.proto()), " gets text that is no ", type_name(to)});
  return {encode(*at.build, at.in(), lookup_table(keys, results, key_rules::version4),
                 castable.size() < values.size() ? reason : "")};
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
