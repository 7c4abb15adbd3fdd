#pragma once

// Counts the values that a model's columns do not know.

#include <algorithm>
#include <map>
#include <string_view>
#include <tuple>

#include "labelfuse/column_names.hpp"
#include "labelfuse/graph/columns.hpp"

namespace labelfuse {

namespace detail::inline LABELFUSE_BUILD {

// The values in the input's type, if they have it or are numbers that all keep their meaning in it.
inline attempt<raw_column> as_fed(const raw_column& values, data_type type) {
  if (values.type == type) return values;
  if (values.is_text() || type == data_type::string) return {};
  return is_float(type) ? cast_column(values, type) : convert_column(values, type);
}

// Like 1,234 or 1 234 567.5, in any country's way.
inline bool has_thousands_separators(std::string_view text) {
  std::string form;
  for (const char each : text) {
    const bool is_digit = each >= '0' && each <= '9';
    const bool is_mark = static_cast<unsigned char>(each) > '~' ||
                         std::string_view(" ,.'+-").find(each) != std::string_view::npos;
    if (!is_digit && !is_mark) return false;
    if (is_digit || !form.ends_with(',')) form += is_digit ? '0' : ',';
  }
  const std::size_t group = (form + ',').find("0,000,");
  return group != std::string::npos && form.substr(0, group + 1).find("0000") == std::string::npos;
}

// A column for each name among the keys "name=value".
inline std::vector<column_info> features_of(const column_info& dictionary) {
  std::map<std::string, std::pair<std::vector<std::string>, std::vector<std::int64_t>>> by_name;
  for (std::size_t at = 0; at < dictionary.table.size(); ++at) {
    const std::string key = dictionary.table.keys()[at].to_string();
    const std::size_t sign = key.find('=');
    if (sign == std::string::npos) continue;
    auto& [values, positions] = by_name[key.substr(0, sign)];
    values.push_back(key.substr(sign + 1));
    positions.push_back(dictionary.table.values()[at].as<std::int64_t>());
  }
  std::vector<column_info> features;
  for (const auto& [name, entries] : by_name) {
    const any_encoder table(entries.first, entries.second, std::int64_t{-1});
    features.push_back({.name = name,
                        .table = table,
                        .first_table = table,
                        .imputed = dictionary.imputed,
                        .unknown = dictionary.unknown,
                        .is_one_hot = true,
                        .node = dictionary.node,
                        .input = dictionary.input});
  }
  return features;
}

}  // namespace detail::inline LABELFUSE_BUILD

LABELFUSE_FUNCTION std::vector<column_info> coverage_columns(model_view model) {
  std::vector<column_info> all;
  for (const column_info& each : columns(model)) {
    const auto features =
        each.internal.is_map ? detail::features_of(each) : std::vector<column_info>();
    if (features.empty()) all.push_back(each);
    all.insert(all.end(), features.begin(), features.end());
  }
  return all;
}

LABELFUSE_FUNCTION coverage_counter::coverage_counter(column_info column)
    : column_(std::move(column)) {
  if (column_.problem.empty()) return;
  detail::fail(errc::unsupported,
               {"the column ", detail::quote(column_.name), " cannot be read: ", column_.problem});
}

LABELFUSE_FUNCTION void coverage_counter::add(const any_column& values,
                                              std::span<const std::uint64_t> counts) {
  if (!counts.empty() && counts.size() != values.size()) {
    detail::fail(errc::invalid_argument, {"there are ", detail::counted(values.size(), "value"),
                                          " but ", detail::counted(counts.size(), "count")});
  }
  const auto count_of = [&](std::size_t at) { return counts.empty() ? 1 : counts[at]; };
  const detail::attempt<detail::raw_column> keys =
      detail::as_fed(detail::raw_of(values), column_.table.key_type());
  if (!keys) {
    for (std::size_t at = 0; at < values.size(); ++at) add_one(values[at], count_of(at));
    return;
  }
  const auto entries = detail::table_of(column_.table).finder().locate(*keys);
  for (std::size_t at = 0; at < values.size(); ++at) {
    if (entries[at] != detail::no_entry &&
        (keys->is_text() || !detail::is_nan(keys->type, keys->words[at]))) {
      rows_ += count_of(at);
    } else {
      add_one(values[at], count_of(at));
    }
  }
}

LABELFUSE_FUNCTION void coverage_counter::add_nulls(std::uint64_t count) {
  if (count == 0) return;
  const missing_rule& rule = column_.missing;
  if (!rule.value && rule.kind == on_missing::error) {
    detail::fail(errc::invalid_argument,
                 {"a value of ", detail::quote(column_.name), " is missing: ", rule.reason});
  }
  rows_ += count;
  if (rule.kind != on_missing::value || !rule.value || !known_key(column_, *rule.value))
    unknown_nulls_ += count;
}

LABELFUSE_FUNCTION void coverage_counter::add_one(const any_value& given, std::uint64_t count) {
  if (count == 0) return;
  const data_type type = column_.table.key_type();
  std::string text = given.to_string();
  if (detail::is_float(given.type()) ? text.ends_with("nan")
                                     : text.empty() && type != given.type()) {
    add_nulls(count);
    return;
  }
  rows_ += count;
  std::optional<any_value> raw = given;
  if (given.type() != type) {
    // A frame holds integers with nulls as floats, and floats as doubles. The model gets its type.
    raw = any_value::parse(type, text);
    if (!raw && given.type() == data_type::string && detail::has_thousands_separators(text)) {
      detail::fail(errc::invalid_argument,
                   {"the value ", detail::quote(text), " of ", detail::quote(column_.name),
                    " may be a number with thousands separators"},
                   {"write the numbers without them, and fractions with a point"});
    }
    if (given.type() != data_type::string && type != data_type::string) {
      const auto number = detail::as_fed(detail::raw_of(given), type);
      if (number) raw = detail::to_any_column(*number)[0];
    }
    if (raw) text = raw->to_string();
  }
  if (!raw || !known_key(column_, *raw)) unknown_[text] += count;
}

LABELFUSE_FUNCTION column_coverage coverage_counter::result(std::size_t top) const {
  column_coverage found{.column = column_.name,
                        .rows = rows_,
                        .refuses_unknown = column_.unknown == on_unknown::error};
  using counted_text = std::pair<const std::string, std::uint64_t>;
  const data_type type = column_.table.key_type();
  const counted_text nulls{detail::is_float(type) ? "nan" : "", unknown_nulls_};
  std::vector<const counted_text*> ranked(unknown_nulls_ > 0 ? 1 : 0, &nulls);
  for (const counted_text& each : unknown_) ranked.push_back(&each);
  for (const counted_text* each : ranked) found.unknown += each->second;
  found.distinct_unknown = ranked.size();
  if (found.unknown > 0 && column_.note.keys_dropped) {
    detail::fail(errc::unsupported,
                 {column_.note.text, ", so values that it was trained on may count as unknown"},
                 {"use the model as it was exported, before optimize"});
  }
  const auto last = ranked.begin() + static_cast<std::ptrdiff_t>(std::min(top, ranked.size()));
  std::partial_sort(ranked.begin(), last, ranked.end(), [](const auto* a, const auto* b) {
    return std::tie(b->second, a->first) < std::tie(a->second, b->first);
  });
  for (auto each = ranked.begin(); each != last; ++each) {
    const std::string& text = (*each)->first;
    found.commonest.push_back({.value = any_value::parse(type, text).value_or(any_value(text)),
                               .count = (*each)->second,
                               .is_missing = *each == &nulls});
  }
  return found;
}

LABELFUSE_FUNCTION std::vector<column_coverage> coverage(
    model_view model, const std::vector<std::pair<std::string, any_column>>& data) {
  std::vector<std::string> names;
  names.reserve(data.size());
  for (const auto& each : data) names.push_back(each.first);
  const std::vector<column_info> wanted = coverage_columns(model);
  std::vector<std::string> own(wanted.size());
  std::ranges::transform(wanted, own.begin(), &column_info::name);
  std::vector<column_coverage> all;
  for (const std::vector<std::size_t>& places : match_columns(own, names)) {
    const column_info& column = wanted[all.size()];
    if (places.size() != 1) {
      detail::fail(errc::not_found,
                   {"the data has ", places.empty() ? "no column " : "several columns like ",
                    detail::quote(column.name)},
                   {names.empty() ? "it has none" : "it has " + detail::quote_all(names)});
    }
    coverage_counter counter(column);
    counter.add(data[places[0]].second);
    all.push_back(counter.result());
  }
  return all;
}

}  // namespace labelfuse
