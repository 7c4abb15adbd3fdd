#pragma once

// From what the survey found to one `column_info` for each column.

#include <algorithm>
#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "labelfuse/inspect/classes.hpp"
#include "labelfuse/inspect/columns/missing.hpp"
#include "labelfuse/inspect/table_list.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline column_info column_with(std::string name, const any_encoder& table) {
  return {.name = std::move(name),
          .table = table,
          .first_table = table,
          .imputed = to_any_column(table_of(table).keys().first(0))};
}

inline column_info column_with_problem(std::string name, std::string problem) {
  const raw_column none = one_item(std::string_view());
  column_info info =
      column_with(std::move(name), to_any_encoder({none.first(0), none, key_rules::version4}));
  info.problem = std::move(problem);
  return info;
}

inline void set_note(column_info& info, const table_note& note) {
  info.note = {.text = describe_note("the table of " + quote(info.name), note),
               .values_changed = note.holds_steps(),
               .keys_dropped = note.lacks_keys()};
}

// The Cast that merges raw values on their way to the first table, if any does.
inline data_type rounding_of(const key_function& way) {
  const data_type raw = way.keys().type;
  const auto merges = [&](data_type type) {
    if (type == data_type::string || type == raw) return false;
    if (raw == data_type::string || (is_float(raw) && !is_float(type))) return true;
    if (is_float(type) && is_integer(raw)) return width_of(type) <= width_of(raw);
    return width_of(type) < width_of(raw);
  };
  data_type rounding = data_type::unknown;
  for (const data_type type : way.casts) {
    if (merges(type) && !(is_integer(rounding) && is_float(type))) rounding = type;
  }
  return rounding;
}

// A value is known if some table lists it, and no node fails on it.
inline void add_marks(std::vector<key_marks>& all, const key_function& way) {
  for (std::size_t at = 0; at < all.size(); ++at) {
    all[at] = {.known = all[at].known || way.marks[at].known,
               .imputed = all[at].imputed || way.marks[at].imputed,
               .fails = all[at].fails || way.marks[at].fails};
  }
}

// Preconditions: there is a table, and the first is the main one.
inline column_info merged_column(column_reads found) {
  raw_column keys = found.tables[0].way.keys();
  if (found.tables.size() + found.checks.size() > 1) {
    for (const column_reads::table& each : found.tables)
      keys = key_union(as_run, keys, each.way.table);
    for (column_reads::table& each : found.tables) each.way = *listed_for(as_run, each.way, keys);
    for (key_function& each : found.checks) each = *listed_for(as_run, each, keys);
  }
  std::vector<key_marks> marks(keys.size() + 1);
  table_note note;
  for (const key_function& each : found.checks) add_marks(marks, each);
  for (const column_reads::table& each : found.tables) {
    add_marks(marks, each.way);
    add_note(note, each.way.note);
  }
  std::vector<entry_t> known;
  std::vector<entry_t> imputed;
  for (entry_t at = 0; at < keys.size(); ++at) {
    if (!marks[at].known || marks[at].fails) continue;
    known.push_back(at);
    if (marks[at].imputed) imputed.push_back(at);
  }
  // The tables share one index.
  const key_function& main = found.tables[0].way;
  column_info info = column_with(
      found.column.name(),
      to_any_encoder(lookup_table(keys, main.outcomes(), key_rules::version4).only(known)));
  known.push_back(no_entry);
  const auto with_values = [&](const raw_column& outcomes) {
    return to_any_encoder(table_of(info.table).with_outcomes(outcomes.pick(known)));
  };
  info.first_table = with_values(main.codes);
  for (std::size_t at = 1; at < found.tables.size(); ++at)
    info.internal.other_tables.push_back(with_values(found.tables[at].way.outcomes()));
  info.imputed = to_any_column(keys.pick(imputed));
  info.is_one_hot = !found.tables[0].holder->is(family::lookup);
  info.internal.is_map = is_dict_vectorizer(*found.tables[0].holder);
  if (info.is_one_hot && main.outcomes().words[keys.size()] < 0) info.unknown = on_unknown::zeros;
  if (marks.back().fails) info.unknown = on_unknown::error;
  if (const data_type type = rounding_of(main); type != data_type::unknown) info.cast_to = type;
  set_note(info, note);
  return info;
}

// By a column's name, a node with a vocabulary that it reaches, other than the `shown` tables.
inline std::map<std::string, const node*> unshown_readers(model_index& index,
                                                          const table_list& list,
                                                          const std::set<const node*>& shown) {
  const scope& main = index.main();
  const bool has_inner_tables = std::ranges::any_of(
      list.tables, [&](const listed_table& each) { return each.holder->home != &main; });
  std::map<std::string, const node*> found;
  std::unordered_set<const value*> seen;
  for (const node* reader : main.nodes) {
    const bool is_call = !reader->bodies.empty() || index.callee_of(*reader) != nullptr;
    const bool has_vocabulary = reader->is(family::lookup) || (is_call && has_inner_tables) ||
                                is_any_of(reader->op, {opcode::one_hot, opcode::tf_idf,
                                                       opcode::murmur_hash, opcode::opaque});
    if (!has_vocabulary || shown.contains(reader)) continue;
    std::vector<const value*> pending(reader->inputs.begin(), reader->inputs.end());
    pending.insert(pending.end(), reader->captures.begin(), reader->captures.end());
    if (reader->op == opcode::opaque && !is_call) {
      std::erase_if(pending, [](const value* each) {
        return each != nullptr && each->known.type != data_type::string;
      });
    }
    while (!pending.empty()) {
      const value* tensor = pending.back();
      pending.pop_back();
      if (tensor == nullptr || !seen.insert(tensor).second) continue;
      const node* maker = tensor->producer;
      if (const std::optional<input_column> column = column_in(*tensor)) {
        found.emplace(column->name(), reader);
      } else if (maker != nullptr && !shown.contains(maker) && !chooses_class(*maker) &&
                 !is_any_of(maker->op, {opcode::tree_regressor, opcode::tree_ensemble})) {
        pending.insert(pending.end(), maker->inputs.begin(), maker->inputs.end());
      }
    }
  }
  return found;
}

class column_view {
 public:
  explicit column_view(model_view model) : index(model) {
    for (const listed_table& each : list_.tables) names_[each.holder] = each.name;
    column_survey survey(index);
    const missing_finder nulls(index, survey);
    for (auto& [place, found] : survey.reads) {
      if (found.tables.empty() && found.problem.empty()) continue;
      missing_rule rule = nulls.rule_of(found.column);
      add(std::move(found));
      all.back().missing = std::move(rule);
    }
  }

  [[nodiscard]] column_info find(std::string_view name) const {
    const auto named = std::ranges::find(all, name, &column_info::name);
    if (named != all.end() && named->problem.empty() && !names_another_node(*named)) return *named;
    if (name.empty() && all.size() == 1 && all[0].problem.empty()) return all[0];
    if (list_.tables.empty() && !all.empty()) {
      std::vector<std::string> choices;
      choices.reserve(all.size());
      for (const column_info& each : all) choices.push_back(each.name);
      fail(errc::not_found,
           {name.empty() ? "the model has " + counted(all.size(), "table")
                         : "there is no table " + quote(name)},
           {"choose a column from ", quote_all(choices)});
    }
    return table_alone(list_.find(name));
  }

  [[nodiscard]] std::vector<column_info> unread() {
    std::map<std::string, const node*> readers = unshown_readers(index, list_, shown_);
    for (const column_info& each : all) {
      if (!each.problem.empty()) readers.erase(each.name);
    }
    std::vector<column_info> found;
    found.reserve(readers.size());
    for (const auto& [name, reader] : readers) {
      found.push_back(column_with_problem(
          name, describe(*reader->proto) + " reads it, but not as a table of its whole values"));
    }
    return found;
  }

  inferred_index index;
  std::vector<column_info> all;

 private:
  [[nodiscard]] std::string name_of(const node& holder) const {
    return names_.contains(&holder) ? names_.at(&holder) : holder.label;
  }

  void add(column_reads found) {
    const input_column column = found.column;
    std::set<const node*> holders = found.passed;
    for (const column_reads::table& each : found.tables) holders.insert(each.holder);
    if (!found.problem.empty()) {
      all.push_back(column_with_problem(column.name(), found.problem));
    } else {
      const auto key_count = [](const column_reads::table& each) { return each.way.keys().size(); };
      std::iter_swap(found.tables.begin(), std::ranges::max_element(found.tables, {}, key_count));
      const node* first = found.tables[0].way.first;
      all.push_back(merged_column(std::move(found)));
      all.back().node = name_of(*first);
    }
    for (const node* each : holders) all.back().internal.nodes.insert(name_of(*each));
    shown_.merge(holders);
    all.back().input = column.input->name;
    if (column.position) all.back().position = static_cast<std::size_t>(*column.position);
  }

  // A node's name comes before a column's, as in `find_encoder`.
  [[nodiscard]] bool names_another_node(const column_info& column) const {
    return std::ranges::any_of(list_.tables, [&](const listed_table& each) {
      return each.name == column.name && (!each.column || each.column->name() != column.name);
    });
  }

  [[nodiscard]] column_info table_alone(const node& holder) const {
    const std::string name = name_of(holder);
    column_info info = column_with(name, read_any_table(holder));
    info.node = name;
    info.is_one_hot = holder.op == opcode::one_hot;
    if (info.is_one_hot) info.unknown = on_unknown::zeros;
    const auto fails_later = [&](const column_info& each) {
      return each.node == name && each.unknown == on_unknown::error;
    };
    if (refuses_unknown(holder) || std::ranges::any_of(all, fails_later))
      info.unknown = on_unknown::error;
    set_note(info, read_note(holder.proto->doc_string()));
    return info;
  }

  table_list list_{index};
  std::set<const node*> shown_;
  std::unordered_map<const node*, std::string> names_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
