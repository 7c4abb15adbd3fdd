#pragma once

// What a model has recorded about nulls, as one entry of its metadata_props for each column:
//
//   labelfuse missing 1: finish   string None
//   labelfuse missing 1: X[3]     unknown
//
// This is a stored format, which docs/columns.md describes.

#include <algorithm>
#include <map>
#include <string>
#include <string_view>

#include "labelfuse/ir/graph.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

struct missing_record {
  static constexpr std::string_view mark = "labelfuse missing ";
  static constexpr std::string_view start = "labelfuse missing 1: ";
  static constexpr std::string_view unknown = "unknown";

  explicit missing_record(const onnx::ModelProto& model) {
    for (const auto& each : model.metadata_props()) {
      const bool is_own = each.key().starts_with(start);
      if (is_own) entries[each.key().substr(start.size())] = each.value();
      is_newer = is_newer || (!is_own && each.key().starts_with(mark));
    }
  }

  void write(onnx::ModelProto& model) const {
    if (missing_record(model).entries == entries) return;
    auto& all = *model.mutable_metadata_props();
    const auto is_own = [](const auto& each) { return each.key().starts_with(start); };
    all.erase(std::remove_if(all.begin(), all.end(), is_own), all.end());
    for (const auto& [column, stated] : entries) {
      auto& added = *all.Add();
      added.set_key(concat({start, column}));
      added.set_value(stated);
    }
  }

  // Takes out the entries of an input, by what follows its name: nothing, or a place like "[3]".
  std::map<std::string, std::string> take(const std::string& input) {
    std::map<std::string, std::string> taken;
    if (auto whole = entries.extract(input)) taken[""] = whole.mapped();
    const std::string opening = input + '[';
    for (auto at = entries.lower_bound(opening);
         at != entries.end() && at->first.starts_with(opening); at = entries.erase(at))
      taken[at->first.substr(input.size())] = at->second;
    return taken;
  }

  // From a column's name to `unknown`, or to a type's name, a space and a value's text.
  std::map<std::string, std::string> entries;
  bool is_newer = false;  // the model has entries that this release cannot read
};

// Makes the record follow inputs to their new names, which may be each other's old ones.
inline void rename_in_record(onnx::ModelProto& model,
                             const std::map<std::string, std::string>& new_names) {
  missing_record record(model);
  std::map<std::string, std::string> moved;
  for (const auto& [from, to] : new_names) {
    for (const auto& [place, stated] : record.take(from)) moved[to + place] = stated;
  }
  moved.merge(record.entries);
  record.entries = std::move(moved);
  record.write(model);
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
