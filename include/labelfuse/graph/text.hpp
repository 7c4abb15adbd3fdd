#pragma once

// Reports as a person reads them. The command and Python both print these.

#include <span>
#include <string>

#include "labelfuse/graph/columns.hpp"
#include "labelfuse/graph/report.hpp"
#include "labelfuse/graph/tables.hpp"

namespace labelfuse {

struct text_options {
  /// List every item, where otherwise the first few fit a screen.
  bool in_full = false;
  /// Follows "... and 3 more" where a list is cut short, to say how to see the rest. The command's
  /// is "--json lists all".
  std::string truncation_hint{};
};

/// A report's lines, each with its line break. Users' text in them is safe for a terminal. The
/// wording may change, so a program should read the report's fields. None of these throws `error`.
///
///     std::cout << to_text(optimize(model)) << to_text(diff(last_week, model));
LABELFUSE_FUNCTION std::string to_text(const optimize_report& report,
                                       const text_options& options = {});
LABELFUSE_FUNCTION std::string to_text(const detach_report& report,
                                       const text_options& options = {});
LABELFUSE_FUNCTION std::string to_text(const replace_report& report);
/// A line for each finding, which starts with `prefix`, and then one with their numbers.
LABELFUSE_FUNCTION std::string to_text(std::span<const finding> findings,
                                       const std::string& prefix = {});
LABELFUSE_FUNCTION std::string to_text(const column_info& column);
LABELFUSE_FUNCTION std::string to_text(const model_summary& summary,
                                       std::span<const column_info> columns,
                                       const text_options& options = {});
LABELFUSE_FUNCTION std::string to_text(const column_diff& column);
LABELFUSE_FUNCTION std::string to_text(std::span<const column_diff> columns);
LABELFUSE_FUNCTION std::string to_text(const column_coverage& column,
                                       const text_options& options = {});

}  // namespace labelfuse

#ifndef LABELFUSE_COMPILED
#include "labelfuse/graph/detail/api/text.hpp"
#endif
