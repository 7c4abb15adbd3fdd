#pragma once

// Before: OneHotEncoder(LabelEncoder(one column of x)), for every column of the strings x
// After:  OneHotEncoder(one part of Split(LabelEncoder(x))), for every part
//
// One encoder numbers the whole tensor, and each one-hot lists its own numbers, so no string is
// copied. A OneHotEncoder of strings would save as many nodes, but ONNX Runtime's is slower.

#include <cstddef>
#include <optional>
#include <vector>

#include "labelfuse/optimize/one_hot.hpp"
#include "labelfuse/optimize/rule.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

struct one_hot_column {
  node* encoder = nullptr;
  node* one_hot = nullptr;
  raw_column keys;
  std::vector<entry_t> key_entries;  // of each category; no_entry if no key gives it
};

inline attempt<one_hot_column> one_hot_column_after(const rule_context& run, const node& pick) {
  node* encoder = pick.out().sole_reader();
  node* one_hot = encoder != nullptr && encoder->table ? encoder->out().sole_reader() : nullptr;
  if (one_hot == nullptr || one_hot->op != opcode::one_hot || !encoder->table->keys().is_text())
    return {};
  const attempt<lookup_table> categories = categories_of(*one_hot);
  const raw_column keys = encoder->table->without_repeats(on_repeat::keep_first).keys();
  const attempt<raw_column> codes = run.graph.look_up(*encoder->table, keys);
  if (!categories || !codes) return {};
  const attempt<raw_column> positions =
      run.graph.look_up(*categories, join(*codes, encoder->table->fallback()));
  // A category has one number, so two keys cannot share it.
  const auto entries =
      positions ? entries_by_position(*positions, category_count(*one_hot)) : refusal{};
  if (!entries) return {};
  return one_hot_column{
      .encoder = encoder, .one_hot = one_hot, .keys = keys, .key_entries = *entries};
}

inline bool fuse_column_encoders(rule_context& run, node& pick) {
  value& source = pick.in();
  const std::optional<selection> first = plain_selection_of(pick);
  // From the first column only, and only if every column is looked up once anyway.
  if (!first || first->runs[0].begin != 0 || source.uses.size() < 2 ||
      !run.graph.opsets.can_write(*pick.home, opcode::split) ||
      !run.graph.opsets.can_write(*pick.home, opcode::label_encoder) || !source.known.shape ||
      std::cmp_not_equal((*source.known.shape)[first->axis], source.uses.size())) {
    return false;
  }
  std::vector<one_hot_column> columns(source.uses.size());
  raw_builder all_keys(data_type::string);
  for (const use& read : source.uses) {
    const std::optional<selection> chosen = selection_of(*read.reader);
    if (!chosen || chosen->axis != first->axis || chosen->count() != 1 || chosen->drops_axis ||
        read.reader->home != pick.home) {
      return false;
    }
    one_hot_column& column = columns[static_cast<std::size_t>(chosen->runs[0].begin)];
    const attempt<one_hot_column> found = one_hot_column_after(run, *read.reader);
    if (!found || column.encoder != nullptr) return false;
    column = *found;
  }
  for (const one_hot_column& column : columns) all_keys.append(column.keys);
  const raw_column keys = all_keys.finish();
  const lookup_table numbers =
      lookup_table(keys, join(count_from(0, keys.size()), one_item(word{-1})),
                   rules_under(pick.home->ml_opset))
          .without_repeats(on_repeat::keep_first);

  // Before every pick, since the one-hot encoders stay where they are.
  scope& home = *pick.home;
  const node* maker = local_producer(source, &home);
  node& next = maker != nullptr ? **std::next(maker->position) : *home.nodes.front();
  value& numbered = run.graph.add_value(home, "numbered");
  noting note(run.graph, add_lookup(run.graph, home, &next, source, numbers, numbered));
  std::vector<value*> parts(columns.size());
  for (value*& part : parts) part = &run.graph.add_value(home, "column");
  add_split(run.graph, next, numbered, first->axis, parts);
  std::vector<const node*> nodes;
  for (std::size_t at = 0; at < columns.size(); ++at) {
    const one_hot_column& column = columns[at];
    const raw_column own = numbers.outcomes().pick(numbers.locate(column.keys, semantics::runtime));
    nodes.push_back(column.encoder);
    note.has_keys_of(*column.encoder).holds(*column.encoder);
    replace_categories(
        run.graph, *column.one_hot, *parts[at],
        make_words(data_type::int64, column.key_entries.size(), [&](std::size_t category) {
          const entry_t entry = column.key_entries[category];
          return entry != no_entry ? own.words[entry] : -2 - static_cast<word>(category);
        }));
  }
  return run.applied(nodes);
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
