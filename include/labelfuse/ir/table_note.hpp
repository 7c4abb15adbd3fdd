#pragma once

// What a fused table says about itself, in one line of its node's doc_string:
//
//   labelfuse note 1: holds Cast Scaler; dropped 12
//
// This is a stored format, which docs/tables.md describes. editor/operations.hpp writes it.

#include <algorithm>
#include <cstddef>
#include <set>
#include <string>
#include <string_view>

#include "labelfuse/dynamic/detail/word.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

struct table_note {
  // After a Cast alone the keys and values mean what they did, so it is no cause for a warning.
  [[nodiscard]] bool holds_steps() const { return is_newer || steps.size() > steps.count("Cast"); }
  [[nodiscard]] bool lacks_keys() const { return is_newer || dropped > 0; }

  std::set<std::string> steps{};  // the operators of the nodes that the table took in
  std::size_t dropped = 0;        // keys that it left out, because they acted as unknown ones do
  std::string other_text{};       // the rest of the doc_string
  bool is_newer = false;          // that text has a note which this release cannot read
};

inline constexpr std::string_view note_mark = "labelfuse note ";
inline constexpr std::string_view note_start = "labelfuse note 1: holds";
inline constexpr std::string_view note_middle = "; dropped ";

// Returns whether the line is a note that this release can read.
inline bool read_note_line(std::string_view line, table_note& note) {
  const std::size_t middle = line.find(note_middle);
  if (!line.starts_with(note_start) || middle == std::string_view::npos) return false;
  const auto dropped = parse_number(data_type::uint64, line.substr(middle + note_middle.size()));
  if (!dropped) return false;
  note.dropped = static_cast<std::size_t>(*dropped);
  note.steps.clear();
  std::string_view steps = line.substr(note_start.size(), middle - note_start.size());
  while (!steps.empty()) {
    const std::string_view step = steps.substr(0, steps.find(' '));
    if (!step.empty() && step != "nothing") note.steps.emplace(step);
    steps.remove_prefix(std::min(step.size() + 1, steps.size()));
  }
  return true;
}

// The note in a doc_string. Without one, it holds no step and lacks no key.
inline table_note read_note(std::string_view doc_string) {
  table_note note;
  for (std::size_t begin = 0; begin <= doc_string.size();) {
    const std::string_view line = doc_string.substr(begin, doc_string.find('\n', begin) - begin);
    begin += line.size() + 1;
    if (read_note_line(line, note)) continue;
    note.is_newer = note.is_newer || line.starts_with(note_mark);
    note.other_text.append(line) += '\n';
  }
  if (!note.other_text.empty()) note.other_text.pop_back();
  return note;
}

inline std::string to_doc_string(const table_note& note) {
  if (note.steps.empty() && note.dropped == 0) return note.other_text;
  std::string text = concat({note.other_text, note.other_text.empty() ? "" : "\n", note_start});
  for (const std::string& step : note.steps) text += ' ' + step;
  return concat({text, note.steps.empty() ? " nothing" : "", note_middle, note.dropped});
}

// The start of a warning, for a note that holds steps or lacks keys; otherwise empty. `table` names
// it, as in `the table of "colour"`. The caller adds what follows from it, and the way out.
inline std::string describe_note(std::string_view table, const table_note& note) {
  if (note.is_newer) return concat({table, " was fused by a later release of labelfuse"});
  if (!note.holds_steps() && !note.lacks_keys()) return {};
  std::string steps;
  for (const std::string& step : note.steps)
    steps += (steps.empty() ? "" : ", ") + printable(step, 40);
  return concat(
      {table, " is fused: it ", note.holds_steps() ? "also does the work of " + steps : "",
       note.holds_steps() && note.lacks_keys() ? ", and " : "",
       note.lacks_keys()
           ? "has dropped " + counted(note.dropped, "key") + " that acted as unknown ones do"
           : ""});
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
