#pragma once

// How the commands that optimise show their rewrites.

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "json.hpp"
#include "labelfuse/graph/report.hpp"
#include "terminal.hpp"

namespace labelfuse::cli {

inline json_value rewrites_json(const std::vector<rewrite_record>& records) {
  json_value list = json_value::array();
  for (const rewrite_record& each : records) {
    list.push_back({{"rule", each.rule}, {"nodes", json_texts(each.nodes)}});
    if (each.rounds) list.back()["rounds"] = true;
    if (!each.reason.empty()) list.back()["reason"] = each.reason;
  }
  return list;
}

// One line for each reason, with how often it was met and where.
inline void print_declined(const std::vector<rewrite_record>& declined, bool in_full,
                           std::string_view how_to_see_all) {
  std::map<std::pair<std::string, std::string>, std::size_t> places;
  std::vector<std::pair<rewrite_record, std::size_t>> groups;
  for (const rewrite_record& each : declined) {
    const auto [place, is_new] = places.try_emplace({each.rule, each.reason}, groups.size());
    if (is_new) groups.push_back({{.rule = each.rule, .nodes = {}, .reason = each.reason}, 0});
    auto& [group, count] = groups[place->second];
    group.nodes.insert(group.nodes.end(), each.nodes.begin(), each.nodes.end());
    ++count;
  }
  if (!groups.empty()) print({"declined:"});
  print_some(groups, in_full ? groups.size() : 10, how_to_see_all, [&](const auto& counted_group) {
    const auto& [group, count] = counted_group;
    print({"  ", group.rule, count > 1 ? concat({" x ", count}) : "", ": ",
           quote_all(group.nodes, in_full ? group.nodes.size() : 4), ": ", group.reason});
  });
}

}  // namespace labelfuse::cli
