#pragma once

// Reads and records what nulls mean.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "labelfuse/column_names.hpp"
#include "labelfuse/dynamic/detail/wording.hpp"
#include "labelfuse/graph/missing.hpp"
#include "labelfuse/inspect/columns/missing.hpp"
#include "labelfuse/inspect/table_list.hpp"

namespace labelfuse {

namespace detail::inline LABELFUSE_BUILD {

inline std::vector<std::string> input_names(const scope& main) {
  std::vector<std::string> names;
  names.reserve(main.inputs.size());
  for (const value* each : main.inputs) names.push_back(each->name);
  return names;
}

// The choices under the model's own names, where an exporter or the caller has spelt one otherwise.
inline missing_choices with_own_names(const scope& main, missing_choices choices) {
  std::vector<std::string> given;
  for (const auto& each : choices) given.push_back(each.first);
  const std::vector<std::string> names = input_names(main);
  const auto places = match_columns(names, given);
  for (std::size_t at = 0; at < names.size(); ++at) {
    if (places[at].size() != 1) continue;
    const std::string& name = given[places[at][0]];
    if (name.ends_with(']') && main.find(name.substr(0, name.rfind('['))) != nullptr) continue;
    if (auto choice = choices.extract(name)) {
      choice.key() = names[at];
      choices.insert(std::move(choice));
    }
  }
  return choices;
}

// A whole input, or with a name like "X[3]" one of its columns.
inline input_column column_named(const scope& main, const std::string& name) {
  const auto is_input = [](const value* each) { return each != nullptr && each->is_input; };
  if (const value* whole = main.find(name); is_input(whole))
    return {.input = whole, .position = {}};
  if (const std::size_t open = name.rfind('['); open != std::string::npos && name.ends_with(']')) {
    const value* matrix = main.find(name.substr(0, open));
    const auto position =
        parse_canonical(data_type::uint32, name.substr(open + 1, name.size() - open - 2));
    if (is_input(matrix) && position && *position < row_width(*matrix) && row_width(*matrix) > 1)
      return {.input = matrix, .position = position};
  }
  fail(errc::not_found, {"there is no column ", quote(name), " to be missing"},
       {"choose from ", quote_all(input_names(main))});
}

// A value that is no key is most likely mistyped, and would pass for an unknown key.
inline void check_keys(model_index& index, const missing_choices& typed) {
  std::map<std::string, any_value> values;
  std::set<std::string> texts;
  for (const auto& [name, item] : typed) {
    // NaN is what a null among floats is anyway.
    if (!item || (is_float(item->type()) && is_nan(item->type(), raw_of(*item).words[0]))) continue;
    values.emplace(name, *item);
    texts.insert(item->to_string());
  }
  if (values.empty()) return;
  column_survey survey(index);
  const missing_finder finder(index, survey, std::move(texts));
  for (const auto& [name, item] : values) {
    if (finder.may_know(column_named(index.main(), name), item)) continue;
    fail(
        errc::invalid_argument,
        {"a null in ", quote(name), " cannot count as ", show(item), ", which is none of its keys"},
        {"give one of them, or for an unknown key the column without a value (None in Python)"});
  }
}

}  // namespace detail::inline LABELFUSE_BUILD

LABELFUSE_FUNCTION std::map<std::string, std::vector<missing_rule>> missing_rules(
    model_view model) {
  using namespace detail;
  inferred_index index(model);
  const auto has_nan = [](const value* each) { return is_float(each->known.type); };
  const bool needs_no_keys = std::ranges::all_of(index.main().inputs, has_nan) &&
                             missing_record(index.model()).entries.empty();
  column_survey survey = needs_no_keys ? column_survey() : column_survey(index);
  const missing_finder finder(index, survey);
  std::map<std::string, std::vector<missing_rule>> all;
  for (const value* input : index.main().inputs) {
    if (input->known.type != data_type::unknown) all[input->name] = finder.rules_of(*input);
  }
  return all;
}

LABELFUSE_FUNCTION void record_missing(model_ref model, const missing_choices& choices) {
  using namespace detail;
  if (choices.empty()) return;
  inferred_index index(model);
  missing_record record(index.model());
  missing_choices own = with_own_names(index.main(), choices);
  // "X" comes before "X[3]", so a choice for one column stands beside that for its matrix.
  for (auto& [name, choice] : own) {
    const value& input = *column_named(index.main(), name).input;
    if (const data_type type = input.known.type; choice && choice->type() != type) {
      const any_value given = *choice;
      choice = any_value::parse(type, given.to_string());
      if (!choice)
        fail(errc::invalid_argument, {"a null in ", quote(name), " cannot count as ", show(given),
                                      ", which is no ", type_name(type)});
    }
    if (name == input.name && row_width(input) > 1) record.take(name);
    record.entries[name] = recorded_text(choice);
  }
  check_keys(index, own);
  record.write(message_of(model));
}

}  // namespace labelfuse
