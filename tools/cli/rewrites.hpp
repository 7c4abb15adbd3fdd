#pragma once

// How the commands that optimise show their rewrites.

#include <vector>

#include "json.hpp"
#include "labelfuse/graph/report.hpp"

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

}  // namespace labelfuse::cli
