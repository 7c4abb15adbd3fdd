#pragma once

// A Gather or GatherND from a constant vector is a step of its indices.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "labelfuse/analysis/step.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline attempt<raw_column> gather_step(step& gather) {
  if (gather.arity() != 2 || gather.table(0) != nullptr) return {};
  const node& at = gather.at();

  const raw_column& indices = *gather.table(1);
  const auto& extents = at.in().tensor->dims();
  const auto count = static_cast<std::int64_t>(constant_size(at.inputs[0]).value_or(0));
  if (extents.empty() || extents[0] != count || !is_integer(indices.type)) return {};
  if (at.op == opcode::gather) {
    if (extents.size() != 1 || !to_axis(int_attribute(*at.proto, "axis", 0), 1)) return {};
  } else {
    // Each index is a list of one position, and is replaced by the data at that position.
    if (extents.size() > 2 || int_attribute(*at.proto, "batch_dims", 0) != 0) return {};
    if (gather.shape().empty() || gather.shape().back() != 1) {
      return refuse({"its indices are not known to have a last axis of 1"});
    }
  }
  std::vector<entry_t> entries;
  for (const word index : indices.words.span()) {
    if (index == failing_index && index >= count) return {};  // the Gather is there to fail
    if (index < -count || index >= count) {
      return refuse({"the index ", index, " is out of range, and fails at run time"});
    }
    entries.push_back(static_cast<entry_t>(index < 0 ? index + count : index));
  }
  if (at.in().known.type == data_type::string)
    return gather.growth.pick(*constant_of(at.inputs[0]), entries);
  // Only these, because the constant may be far longer than the table.
  return read_numbers(*at.in().tensor, at.home->lists, entries.size(),
                      [&](std::size_t entry) { return entries[entry]; });
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
