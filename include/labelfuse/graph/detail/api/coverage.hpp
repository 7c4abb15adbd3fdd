#pragma once

// Counts the values that a model's columns do not know.

#include <algorithm>
#include <map>
#include <string_view>
#include <tuple>

#include "labelfuse/graph/coverage.hpp"

namespace labelfuse {

namespace detail::inline LABELFUSE_BUILD {

// The values in the input's type, if they have it or are numbers that all keep their meaning in it.
inline attempt<raw_column> as_fed(const raw_column& values, data_type type) {
  if (values.type == type) return values;
  if (values.is_text() || type == data_type::string) return {};
  return is_float(type) ? cast_column(values, type) : convert_column(values, type);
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
    if (entries[at] != detail::no_entry) {
      rows_ += count_of(at);
    } else {
      add_one(values[at], count_of(at));
    }
  }
}

LABELFUSE_FUNCTION void coverage_counter::add_nulls(std::uint64_t count) { add_one("", count); }

LABELFUSE_FUNCTION void coverage_counter::add_one(const any_value& given, std::uint64_t count) {
  if (count == 0) return;
  rows_ += count;
  const data_type type = column_.table.key_type();
  std::string text = given.to_string();
  std::optional<any_value> raw = given;
  if (given.type() != type) {
    // A frame holds integers with nulls as floats, and floats as doubles. The model gets its type.
    const bool is_null = text.empty() || (detail::is_float(given.type()) && text.ends_with("nan"));
    if (is_null) text = detail::is_float(type) ? "nan" : "";
    raw = any_value::parse(type, text);
    if (given.type() != data_type::string && type != data_type::string && !is_null) {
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
                        .distinct_unknown = unknown_.size(),
                        .refuses_unknown = column_.unknown == on_unknown::error};
  std::vector<const std::pair<const std::string, std::uint64_t>*> ranked;
  ranked.reserve(unknown_.size());
  for (const auto& each : unknown_) {
    found.unknown += each.second;
    ranked.push_back(&each);
  }
  const auto last = ranked.begin() + static_cast<std::ptrdiff_t>(std::min(top, ranked.size()));
  std::partial_sort(ranked.begin(), last, ranked.end(), [](const auto* a, const auto* b) {
    return std::tie(b->second, a->first) < std::tie(a->second, b->first);
  });
  for (auto each = ranked.begin(); each != last; ++each) {
    const std::string& text = (*each)->first;
    found.commonest.push_back(
        {.value = any_value::parse(column_.table.key_type(), text).value_or(any_value(text)),
         .count = (*each)->second});
  }
  return found;
}

LABELFUSE_FUNCTION std::vector<column_coverage> coverage(
    model_view model, const std::vector<std::pair<std::string, any_column>>& data) {
  std::vector<std::string> names;
  names.reserve(data.size());
  for (const auto& each : data) names.push_back(each.first);
  std::vector<column_coverage> all;
  for (const column_info& each : coverage_columns(model)) {
    const auto place =
        static_cast<std::size_t>(std::ranges::find(names, each.name) - names.begin());
    if (place == names.size()) {
      detail::fail(errc::not_found, {"the data has no column ", detail::quote(each.name)},
                   {names.empty() ? "it has none" : "it has " + detail::quote_all(names)});
    }
    coverage_counter counter(each);
    counter.add(data[place].second);
    all.push_back(counter.result());
  }
  return all;
}

}  // namespace labelfuse
