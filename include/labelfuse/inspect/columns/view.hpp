#pragma once

// From what the survey found to one `column_info` for each column.

#include <algorithm>
#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "labelfuse/inspect/columns/missing.hpp"
#include "labelfuse/inspect/columns/unread.hpp"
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

// A marker of missing values never reaches the table. This gives a key that does, and acts the
// same.
inline any_value after_imputer(const column_info& column, const any_value& key) {
  std::set<std::string> markers;
  for (std::size_t at = 0; at < column.imputed.size(); ++at)
    markers.insert(column.imputed[at].to_string());
  if (!markers.contains(key.to_string())) return key;
  const any_encoder& first = column.first_table;
  const any_value code = first(key);
  for (std::size_t at = 0; at < first.size(); ++at) {
    if (first.values()[at] == code && !markers.contains(first.keys()[at].to_string()))
      return first.keys()[at];
  }
  return key;
}

class column_view {
 public:
  explicit column_view(model_view model) : tables_(model) {
    for (const listed_table& each : tables_.list.tables) names_[each.holder] = each.name;
    column_survey survey(tables_.index);
    const missing_finder nulls(tables_.index, survey);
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
    if (tables_.list.tables.empty() && !all.empty()) {
      std::vector<std::string> choices;
      choices.reserve(all.size());
      for (const column_info& each : all) choices.push_back(each.name);
      fail(errc::not_found,
           {name.empty() ? "the model has " + counted(all.size(), "table")
                         : "there is no table " + quote(name)},
           {"choose a column from ", quote_all(choices)});
    }
    return table_alone(tables_.list.find(name));
  }

  [[nodiscard]] std::vector<column_info> unread() {
    std::set<std::string> shown;
    std::set<std::string> refused;
    for (const column_info& each : all) {
      shown.insert(each.internal.nodes.begin(), each.internal.nodes.end());
      if (!each.problem.empty()) refused.insert(each.name);
    }
    std::vector<column_info> found;
    for (const auto& [name, reader] :
         unread_by_name(tables_, [&](const node& each) { return shown.contains(name_of(each)); })) {
      if (refused.contains(name)) continue;
      found.push_back(column_with_problem(
          name, describe(*reader->proto) + " reads it, but not as a table of its whole values"));
    }
    return found;
  }

  [[nodiscard]] const scope& main() { return tables_.index.main(); }

  std::vector<column_info> all;

 private:
  [[nodiscard]] std::string name_of(const node& holder) const {
    return names_.contains(&holder) ? names_.at(&holder) : holder.label;
  }

  void add(column_reads found) {
    const input_column column = found.column;
    std::set<std::string> holders;
    for (const node* each : found.passed) holders.insert(name_of(*each));
    for (const column_reads::table& each : found.tables) holders.insert(name_of(*each.holder));
    if (!found.problem.empty()) {
      all.push_back(column_with_problem(column.name(), found.problem));
    } else {
      const auto key_count = [](const column_reads::table& each) { return each.way.keys().size(); };
      std::iter_swap(found.tables.begin(), std::ranges::max_element(found.tables, {}, key_count));
      const node* first = found.tables[0].way.first;
      all.push_back(merged_column(std::move(found)));
      all.back().node = name_of(*first);
    }
    all.back().internal.nodes.assign(holders.begin(), holders.end());
    all.back().input = column.input->name;
    if (column.position) all.back().position = static_cast<std::size_t>(*column.position);
  }

  // A node's name comes before a column's, as in `find_encoder`.
  [[nodiscard]] bool names_another_node(const column_info& column) const {
    return std::ranges::any_of(tables_.list.tables, [&](const listed_table& each) {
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

  indexed_tables tables_;
  std::unordered_map<const node*, std::string> names_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
