#pragma once

// The wording of reports.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "labelfuse/dynamic/detail/wording.hpp"
#include "labelfuse/graph/text.hpp"

namespace labelfuse {

namespace detail::inline LABELFUSE_BUILD {

inline std::string left_out_line(std::size_t count, const text_options& options) {
  return concat({"  ... and ", count, " more", options.truncation_hint.empty() ? "" : "; ",
                 options.truncation_hint, "\n"});
}

// The first `limit` items, indented.
inline std::string some_lines(const std::vector<std::string>& items, std::size_t limit,
                              const text_options& options) {
  const std::size_t shown = options.in_full ? items.size() : std::min(limit, items.size());
  std::string text;
  for (std::size_t at = 0; at < shown; ++at) text += concat({"  ", items[at], "\n"});
  return shown < items.size() ? text + left_out_line(items.size() - shown, options) : text;
}

inline std::string titled_lines(std::string_view title, const std::vector<std::string>& items,
                                std::size_t limit, const text_options& options) {
  return concat({title, " (", items.size(), "):\n", some_lines(items, limit, options)});
}

inline std::string size_line(std::string_view when, const model_size& size) {
  const std::string widest =
      size.widest_matrix > 0 ? "; widest matrix: " + counted(size.widest_matrix, "column") : "";
  return concat({when, counted(size.nodes, "node"), ", ", counted(size.encoders, "encoder"), ", ",
                 counted(size.entries, "entry", "entries"), ", ", counted(size.one_hots, "one-hot"),
                 widest, "\n"});
}

inline std::string applied_lines(const std::vector<rewrite_record>& applied, bool in_full) {
  std::map<std::string, std::vector<const rewrite_record*>> by_rule;
  for (const rewrite_record& each : applied) by_rule[each.rule].push_back(&each);
  std::string text = applied.empty() ? "applied: nothing\n" : "applied:\n";
  for (const auto& [name, records] : by_rule) {
    const char* end = records[0]->rounds ? " (rounds differently)\n" : "\n";
    if (!in_full) text += concat({"  ", name, " x ", records.size(), end});
    for (std::size_t at = 0; in_full && at < records.size(); ++at)
      text += concat({"  ", name, ": ", quote_all(records[at]->nodes), end});
  }
  return text;
}

// One line for each reason, with how often it was met and where.
inline std::string declined_lines(const std::vector<rewrite_record>& declined,
                                  const text_options& options) {
  std::map<std::pair<std::string, std::string>, std::size_t> places;
  std::vector<std::pair<rewrite_record, std::size_t>> groups;
  for (const rewrite_record& each : declined) {
    const auto [place, is_new] = places.try_emplace({each.rule, each.reason}, groups.size());
    if (is_new) groups.push_back({{.rule = each.rule, .nodes = {}, .reason = each.reason}, 0});
    auto& [group, count] = groups[place->second];
    group.nodes.insert(group.nodes.end(), each.nodes.begin(), each.nodes.end());
    ++count;
  }
  std::vector<std::string> lines;
  lines.reserve(groups.size());
  for (const auto& [group, count] : groups) {
    lines.push_back(concat({group.rule, count > 1 ? concat({" x ", count}) : "", ": ",
                            quote_all(group.nodes, options.in_full ? group.nodes.size() : 4), ": ",
                            group.reason}));
  }
  return lines.empty() ? "" : "declined:\n" + some_lines(lines, 10, options);
}

// "error", "zeros" or "default -1".
inline std::string unknown_text(const column_info& column) {
  if (column.unknown == on_unknown::fallback) return "default " + brief(column.table.fallback());
  return column.unknown == on_unknown::error ? "error" : "zeros";
}

// "error", "unknown" or the value.
inline std::string missing_text(const missing_rule& rule) {
  if (rule.kind == on_missing::value && rule.value) return brief(*rule.value);
  return rule.kind == on_missing::error ? "error" : "unknown";
}

// As a second line.
inline std::string first_entries_text(const any_encoder& table) {
  std::string line = "\n   ";
  for (std::size_t at = 0; at < std::min<std::size_t>(table.size(), 3); ++at)
    line +=
        concat({at == 0 ? " " : ", ", brief(table.keys()[at]), " -> ", brief(table.values()[at])});
  return table.size() > 3 ? line + ", ..." : line;
}

inline std::string column_text(const column_info& column) {
  std::string line = printable(column.name, 24) + ": ";
  if (!column.problem.empty()) return line + "cannot be read: " + printable(column.problem, 120);
  const any_encoder& table = column.table;
  line += concat({type_name(table.key_type()), " -> ",
                  column.is_one_hot ? "one-hot" : type_name(table.value_type()), ", ",
                  counted(table.size(), "key"), "; unknown: ", unknown_text(column)});
  if (column.missing.kind != on_missing::unknown)
    line += "; missing: " + missing_text(column.missing);
  if (column.imputed.size() > 0)
    line += "; imputes " + brief(column.imputed[0]) + (column.imputed.size() > 1 ? ", ..." : "");
  return line + (column.note.text.empty() ? "" : "; fused") + first_entries_text(table);
}

inline std::string listed_table_text(const table_info& info) {
  const std::string name = printable(info.name, 24) + ": ";
  if (!info.table) return name + "cannot be read; labelfuse check says why";
  const std::string head = info.is_one_hot
                               ? concat({type_name(info.table->key_type()), " -> one-hot, ",
                                         counted(info.table->size(), "key"),
                                         "; unknown: ", info.refuses_unknown ? "error" : "zeros"})
                               : table_text(*info.table);
  return name + head + first_entries_text(*info.table);
}

inline std::vector<std::string> tensor_lines(const std::vector<tensor_info>& tensors) {
  std::vector<std::string> lines;
  for (const tensor_info& info : tensors) {
    lines.push_back(concat({printable(info.name, 30), ": ", info.type,
                            info.shape ? printable(shape_text(*info.shape), 18) : ""}));
    for (std::size_t at = 0; at < std::min<std::size_t>(info.annotations.size(), 2); ++at) {
      const annotation_info& each = info.annotations[at];
      lines.back() += concat({", ", each.size, " ", printable(each.kind, 10)});
    }
  }
  return lines;
}

inline std::string changed_keys_line(std::string_view what, const any_column& keys) {
  return keys.size() > 0 ? concat({"  ", keys.size(), " ", what, ": ", show_all(keys, 8), "\n"})
                         : "";
}

}  // namespace detail::inline LABELFUSE_BUILD

LABELFUSE_FUNCTION std::string to_text(const optimize_report& report, const text_options& options) {
  return detail::size_line("before: ", report.before) +
         detail::size_line("after:  ", report.after) +
         detail::applied_lines(report.applied, options.in_full) +
         detail::declined_lines(report.declined, options);
}

LABELFUSE_FUNCTION std::string to_text(const detach_report& report, const text_options& options) {
  std::string text;
  for (const detached_table& each : report.tables) {
    text +=
        detail::concat({detail::printable(each.column), " to the input ",
                        detail::printable(each.input), ": ", detail::table_text(each.table), "\n"});
  }
  return text + detail::declined_lines(report.declined, options);
}

LABELFUSE_FUNCTION std::string to_text(std::span<const finding> findings,
                                       const std::string& prefix) {
  std::string text;
  std::size_t errors = 0;
  for (const finding& each : findings) {
    const bool is_error = each.severity == severity::error;
    errors += is_error ? 1 : 0;
    text += detail::concat(
        {prefix, is_error ? "error: " : "warning: ", each.problem, "; ", each.mend, "\n"});
  }
  return text + detail::concat({detail::counted(errors, "error"), ", ",
                                detail::counted(findings.size() - errors, "warning"), "\n"});
}

LABELFUSE_FUNCTION std::string to_text(const replace_report& report) {
  std::string text;
  for (const auto& [verb, keys] : {std::pair{"added ", report.added},
                                   {"removed ", report.removed},
                                   {"changed ", report.changed}}) {
    text += detail::concat({verb, detail::counted(keys.size(), "key"), keys.size() > 0 ? ": " : "",
                            detail::show_all(keys, 10), "\n"});
  }
  if (report.unknown_as)
    return text + "unknown keys act as " + detail::show(*report.unknown_as) + '\n';
  if (report.unknown == on_unknown::error) return text + "unknown keys give an error\n";
  if (report.unknown == on_unknown::zeros) return text + "unknown keys give zeros\n";
  return report.fallback ? text + "unknown keys give " + detail::show(*report.fallback) + '\n'
                         : text;
}

LABELFUSE_FUNCTION std::string to_text(const column_info& column) {
  return detail::column_text(column) + '\n';
}

LABELFUSE_FUNCTION std::string to_text(const model_summary& summary,
                                       std::span<const column_info> columns,
                                       const text_options& options) {
  std::vector<std::string> column_lines;
  std::set<std::string> shown;
  for (const column_info& each : columns) {
    column_lines.push_back(detail::column_text(each));
    shown.insert(each.internal.nodes.begin(), each.internal.nodes.end());
  }
  std::vector<std::string> table_lines;
  for (const table_info& each : summary.tables) {
    // An encoder of one entry that reads no column is an imputer's constant.
    const bool is_fill =
        !shown.empty() && each.column.empty() && each.table && each.table->size() == 1;
    if (!shown.contains(each.name) && !is_fill)
      table_lines.push_back(detail::listed_table_text(each));
  }
  // Each column and table takes two lines, and all must fit a screen.
  const std::size_t others = std::min<std::size_t>(table_lines.size(), columns.empty() ? 8 : 2);
  std::string text;
  if (!columns.empty() || others == 0)
    text += detail::titled_lines("columns", column_lines, 9 - others, options);
  text += detail::titled_lines("inputs", detail::tensor_lines(summary.inputs), 5, options);
  text += detail::titled_lines("outputs", detail::tensor_lines(summary.outputs), 5, options);
  if (others > 0) text += detail::titled_lines("other tables", table_lines, others, options);
  return text;
}

LABELFUSE_FUNCTION std::string to_text(const column_diff& column) {
  std::string text =
      (column.is_classes ? "the classes of " : "") + detail::printable(column.column) + ':';
  const std::string unread = column.unread.empty() ? "" : " not compared: " + column.unread;
  if (!column.differs()) return text + (unread.empty() ? " the same" : unread) + '\n';
  if (column.before.has_value() != column.after.has_value()) {
    text += detail::concat({" only the ", column.before ? "first" : "second", " model ",
                            column.is_classes ? "has them" : "looks it up"});
  }
  if (!unread.empty()) text += "\n " + unread;
  if (column.input_before != column.input_after) {
    const auto shown = [](const std::string& input) { return input.empty() ? "none" : input; };
    text += "\n  input: " + shown(column.input_before) + " -> " + shown(column.input_after);
  }
  text += '\n' + detail::changed_keys_line("added", column.added) +
          detail::changed_keys_line("removed", column.removed);
  if (!column.before || !column.after) return text;
  const column_info& before = *column.before;
  const column_info& after = *column.after;
  const char* changed = before.is_one_hot && after.is_one_hot ? "moved in the one-hot" : "changed";
  text += detail::changed_keys_line(column.is_classes ? "moved" : changed, column.changed);
  if (column.type_changed) {
    text += detail::concat({"  type: ", type_name(before.table.key_type()), " -> ",
                            type_name(after.table.key_type()), "\n"});
  }
  if (column.unknown_changed)
    text +=
        "  unknown: " + detail::unknown_text(before) + " -> " + detail::unknown_text(after) + '\n';
  if (column.missing_changed)
    text += "  missing: " + detail::missing_text(before.missing) + " -> " +
            detail::missing_text(after.missing) + '\n';
  return text;
}

LABELFUSE_FUNCTION std::string to_text(std::span<const column_diff> columns) {
  std::string text;
  std::size_t differing = 0;
  for (const column_diff& each : columns) {
    if (each.differs() || !each.unread.empty()) text += to_text(each);
    if (each.differs()) ++differing;
  }
  return detail::concat({text, differing, " of ", detail::counted(columns.size(), "column"),
                         differing == 1 ? " differs\n" : " differ\n"});
}

LABELFUSE_FUNCTION std::string to_text(const column_coverage& column, const text_options& options) {
  std::string text = detail::concat(
      {detail::printable(column.column), ": ", column.unknown, " of ",
       detail::counted(column.rows, "row"), " unknown (", detail::percent(column.share()), ")",
       column.unknown > 0 && column.refuses_unknown ? "; the model fails on them\n" : "\n"});
  for (const value_count& each : column.commonest)
    text += detail::concat(
        {"  ", each.count, " x ", each.is_missing ? "missing" : detail::show(each.value), "\n"});
  if (!column.commonest.empty() && column.distinct_unknown > column.commonest.size())
    text += detail::left_out_line(column.distinct_unknown - column.commonest.size(), options);
  return text;
}

}  // namespace labelfuse
