#pragma once

// Reads and records what nulls mean.

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "labelfuse/column_names.hpp"
#include "labelfuse/dynamic/detail/wording.hpp"
#include "labelfuse/graph/missing.hpp"
#include "labelfuse/inspect/columns/missing.hpp"
#include "labelfuse/ir/inference.hpp"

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

// The input that is named, or of which a name like "X[3]" means a column.
inline const value& input_of_column(const scope& main, const std::string& name) {
  const auto is_input = [](const value* each) { return each != nullptr && each->is_input; };
  if (const value* whole = main.find(name); is_input(whole)) return *whole;
  if (const std::size_t open = name.rfind('['); open != std::string::npos && name.ends_with(']')) {
    const value* matrix = main.find(name.substr(0, open));
    const auto position =
        parse_canonical(data_type::uint32, name.substr(open + 1, name.size() - open - 2));
    if (is_input(matrix) && position && *position < row_width(*matrix) && row_width(*matrix) > 1)
      return *matrix;
  }
  fail(errc::not_found, {"there is no column ", quote(name), " to be missing"},
       {"choose from ", quote_all(input_names(main))});
}

}  // namespace detail::inline LABELFUSE_BUILD

LABELFUSE_FUNCTION std::map<std::string, std::vector<missing_rule>> missing_rules(
    model_view model) {
  detail::model_index index(model);
  detail::infer_facts(index);
  const auto has_nan = [](const detail::value* each) { return detail::is_float(each->known.type); };
  const bool needs_no_keys = std::ranges::all_of(index.main().inputs, has_nan) &&
                             detail::missing_record(index.model()).entries.empty();
  detail::column_survey survey =
      needs_no_keys ? detail::column_survey() : detail::column_survey(index);
  const detail::missing_finder finder(index, survey);
  std::map<std::string, std::vector<missing_rule>> all;
  for (const detail::value* input : index.main().inputs) {
    if (input->known.type != data_type::unknown) all[input->name] = finder.rules_of(*input);
  }
  return all;
}

LABELFUSE_FUNCTION void record_missing(model_ref model, const missing_choices& choices) {
  if (choices.empty()) return;
  detail::model_index index(model);
  detail::infer_facts(index);
  detail::missing_record record(index.model());
  // "X" comes before "X[3]", so a choice for one column stands beside that for its matrix.
  for (const auto& [column, choice] : detail::with_own_names(index.main(), choices)) {
    const detail::value& input = detail::input_of_column(index.main(), column);
    const data_type type = input.known.type;
    std::optional<any_value> typed = choice;
    if (choice && choice->type() != type) typed = any_value::parse(type, choice->to_string());
    if (choice && !typed) {
      detail::fail(errc::invalid_argument,
                   {"a null in ", detail::quote(column), " cannot count as ", detail::show(*choice),
                    ", which is no ", type_name(type)});
    }
    if (column == input.name && detail::row_width(input) > 1) record.take(column);
    record.entries[column] = detail::recorded_text(typed);
  }
  record.write(detail::message_of(model));
}

}  // namespace labelfuse
