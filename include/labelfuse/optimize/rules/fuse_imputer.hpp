#pragma once

// Before: LabelEncoder(Where(is_missing(x), fill, x)); likewise a OneHotEncoder
// After:  LabelEncoder(x), in which the missing keys have the value of the fill

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <vector>

#include "labelfuse/optimize/chain.hpp"
#include "labelfuse/optimize/key_mask.hpp"
#include "labelfuse/optimize/one_hot.hpp"
#include "labelfuse/optimize/rule.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

struct imputation {
  value* source = nullptr;
  raw_column missing;  // distinct
  raw_column fill;
};

// The condition as a table of `source`: an encoder of it, or a test for one value.
inline attempt<lookup_table> condition_table(const node& where, value& source) {
  const scope* home = where.home;
  const value* origin = &before_identities(source, home);
  if (const attempt<chain> test = chain_ending_in(where.in(), home, /*past_moves=*/false)) {
    if (&before_identities(test->head->in(), home) != origin) return {};
    return test->table;
  }
  const node* equal = local_producer(where.in(), home);
  const raw_column* key = equal != nullptr ? key_tested_by(*equal, source) : nullptr;
  if (key == nullptr) return {};
  return lookup_table(*key, column_of(std::array{true, false}), key_rules::version2);
}

inline attempt<imputation> imputation_of(const rule_context& run, const node& where) {
  if (where.inputs.size() != 3 || where.inputs[1] == nullptr || where.inputs[2] == nullptr)
    return {};
  const bool fills_if_true = constant_size(where.inputs[1]).has_value();
  value& source = *where.inputs[fills_if_true ? 2 : 1];
  value* fill = where.inputs[fills_if_true ? 1 : 2];
  const attempt<lookup_table> test =
      constant_size(fill).has_value() ? condition_table(where, source) : refusal{};
  if (!test || test->outcomes().type != data_type::boolean) return {};
  if (single_item(fill, source) == nullptr) return refuse({"its fill value could be broadcast"});
  if ((test->fallback().words[0] != 0) == fills_if_true)
    return refuse({"it fills every unknown key"});
  const raw_column keys = test->without_repeats(on_repeat::keep_first).keys();
  const attempt<raw_column> results = run.graph.look_up(*test, keys);
  if (!results || keys.type != constant_of(fill)->type) return results.why();
  std::vector<entry_t> entries;
  for (entry_t entry = 0; entry < keys.size(); ++entry) {
    if ((results->words[entry] != 0) != fills_if_true) continue;
    if (is_float(keys.type) && !(std::abs(to_double(keys.type, keys.words[entry])) > 0)) {
      return refuse({"operators differ in how they match the key ", keys.show(entry)});
    }
    entries.push_back(entry);
  }
  return imputation{.source = &source, .missing = keys.pick(entries), .fill = *constant_of(fill)};
}

inline attempt<lookup_table> with_imputation(const rule_context& run, const node& reader,
                                             const imputation& imputed) {
  const attempt<lookup_table> table =
      reader.op == opcode::one_hot ? categories_of(reader) : reader.table;
  if (!table) return refuse({describe(*reader.proto), " reads the filled tensor too"});
  if (table->keys().type != imputed.fill.type)
    return refuse({describe(*reader.proto), " converts the filled tensor first"});
  const attempt<raw_column> answer = run.graph.look_up(*table, imputed.fill);
  if (!answer) return answer.why();
  if (!run.graph.opsets.can_store(*reader.home, table->keys().type, answer->type)) {
    return refuse({"the table of ", describe(*reader.proto), " has no kernel"});
  }
  const buffer<entry_t> replaced = key_finder(imputed.missing).locate(table->keys());
  std::vector<entry_t> entries;
  for (entry_t entry = 0; entry < table->size(); ++entry) {
    if (replaced[entry] == no_entry) entries.push_back(entry);
  }
  const lookup_table kept = table->only(entries);
  const attempt<raw_column> answers =
      growth_limit({imputed.missing, table->outcomes(), table->rules()})
          .pick(*answer, std::vector<entry_t>(imputed.missing.size()));
  if (!answers) return answers.why();
  return lookup_table(join(imputed.missing, kept.keys()), join(*answers, kept.outcomes()),
                      table->rules());
}

inline bool fuse_imputer(rule_context& run, node& where) {
  const attempt<imputation> imputed = imputation_of(run, where);
  if (!imputed) return run.declined({&where}, imputed.why());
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
  run.graph.bypass(where, *imputed->source);
  return run.applied(nodes);
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
