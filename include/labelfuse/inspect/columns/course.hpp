#pragma once

// What one element of a tensor is, as a function of one input column.
//
// Until the first table, the element *follows* the column: it is the raw value after some Casts,
// but for the few keys that an imputer singles out. From the first table on, all values that are
// not listed have one outcome.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "labelfuse/ir/input_columns.hpp"
#include "labelfuse/ir/table_note.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

struct key_marks {
  bool known = false;    // a table lists it
  bool imputed = false;  // it was replaced before that
  bool fails = false;    // the run fails on it
};

struct course {
  [[nodiscard]] bool is_of_same_column(const course& other) const {
    return column.input == other.column.input && column.position == other.column.position;
  }

  input_column column;
  raw_column keys;  // distinct, and of the input's type
  // These have an item for each key, and one more for all other values. While the element follows
  // the column, that last outcome is only a stand-in of the right type.
  raw_column outcomes;
  raw_column codes;  // the outcomes in `first`
  std::vector<key_marks> marks;

  bool follows = true;
  std::vector<data_type> casts;  // those that the raw value has gone through
  const node* first = nullptr;   // the first table on the way
  bool is_shared = false;        // `first` reads other columns too
  // The nearest tables behind the element, whose values a later table takes the place of.
  std::vector<const node*> behind;
  table_note note;  // of all tables on the way
};

inline void add_note(table_note& all, const table_note& one) {
  all.steps.insert(one.steps.begin(), one.steps.end());
  all.dropped = std::max(all.dropped, one.dropped);
  all.is_newer = all.is_newer || one.is_newer;
}

inline course course_of_input(const input_column& column, data_type type) {
  course start;
  start.column = column;
  start.outcomes = *cast_column(count_from(0, 1), type);
  start.keys = start.outcomes.first(0);
  start.marks.resize(1);
  return start;
}

inline raw_column key_union(const raw_column& head, const raw_column& tail) {
  const raw_column all = join(head, tail);
  return all.pick(
      distinct_entries(all.size(), key_finder(all).repeats(), on_repeat::keep_first).keys);
}

// The raw values for which an element that follows its column is one of `items`.
inline raw_column raw_keys(const course& way, const raw_column& items) {
  const data_type type = way.keys.type;
  if (items.type == type) return items;
  raw_builder keys(type);
  for (std::size_t at = 0; at < items.size(); ++at) {
    if (type == data_type::string) {
      keys.push_text(items.text_at(at));
      continue;
    }
    const data_type wide = type == data_type::uint64 ? type : data_type::int64;
    const std::optional<word> number =
        items.is_text() ? parse_canonical(wide, items.strings[at]) : items.words[at];
    const std::optional<word> key =
        number ? fit_word(items.is_text() ? wide : items.type, *number, type) : std::nullopt;
    if (key) keys.push_word(*key);
  }
  return keys.finish();
}

// The same function on these entries. Precondition: the last is the one for all other values.
inline course picked(course way, const raw_column& keys, const std::vector<entry_t>& entries) {
  std::vector<key_marks> marks;
  marks.reserve(entries.size());
  for (const entry_t entry : entries)
    marks.push_back(way.marks[std::min<std::size_t>(entry, way.keys.size())]);
  way.marks = std::move(marks);
  way.outcomes = way.outcomes.pick(entries);
  if (way.first != nullptr) way.codes = way.codes.pick(entries);
  way.keys = keys;
  return way;
}

// The same function, listed for `keys`, which include its own.
inline attempt<course> listed_for(course way, const raw_column& keys) {
  const buffer<entry_t> found = key_finder(way.keys).locate(keys);
  std::vector<entry_t> entries(found.begin(), found.end());
  if (way.follows) {
    std::vector<entry_t> fresh;
    for (entry_t at = 0; at < entries.size(); ++at) {
      if (entries[at] != no_entry) continue;
      entries[at] = static_cast<entry_t>(way.outcomes.size() + fresh.size());
      fresh.push_back(at);
    }
    attempt<raw_column> plain = keys.pick(fresh);
    for (const data_type type : way.casts) plain = plain ? cast_column(*plain, type) : plain;
    if (!plain) return plain.why();
    way.outcomes = join(way.outcomes, *plain);
  }
  entries.push_back(static_cast<entry_t>(way.keys.size()));
  return picked(std::move(way), keys, entries);
}

inline attempt<course> cast_course(course way, data_type type) {
  if (type == way.outcomes.type) return way;
  if (way.follows && way.outcomes.is_text() && !is_integer(type))
    return refuse({"its strings are cast to ", type_name(type), ", so they cannot be listed"});
  const attempt<raw_column> outcomes = cast_column(way.outcomes, type);
  if (!outcomes) return outcomes.why();
  way.outcomes = *outcomes;
  if (way.follows) way.casts.push_back(type);
  return way;
}

// A table that numbers a whole matrix lists the keys of every column. Those of one column are the
// ones that its own next table finds.
inline course without_foreign_keys(const course& way, const buffer<entry_t>& found) {
  std::vector<entry_t> entries;
  for (entry_t at = 0; at < way.keys.size(); ++at) {
    if (found[at] != no_entry || found[way.keys.size()] != no_entry) entries.push_back(at);
  }
  const raw_column keys = way.keys.pick(entries);
  entries.push_back(no_entry);
  course own = picked(way, keys, entries);
  own.is_shared = false;
  return own;
}

// After `holder` has looked the element up in `table`.
inline attempt<course> looked_up(course way, const node& holder, const lookup_table& table) {
  if (way.outcomes.type != table.keys().type) {
    return refuse({describe(*holder.proto), " has ", type_name(table.keys().type),
                   " keys, but its input is ", type_name(way.outcomes.type)});
  }
  if (way.follows) {
    const attempt<course> listed =
        listed_for(way, key_union(raw_keys(way, table.keys()), way.keys));
    if (!listed) return listed.why();
    way = *listed;
  }
  buffer<entry_t> found = table.locate(way.outcomes, semantics::runtime);
  if (way.follows) found[way.keys.size()] = no_entry;
  way.outcomes = table.outcomes().pick(found);
  const bool refuses = refuses_unknown(holder);
  for (std::size_t at = 0; at < way.marks.size(); ++at) {
    key_marks& mark = way.marks[at];
    mark.known = mark.known || (way.follows && found[at] != no_entry);
    mark.fails = mark.fails || (refuses && found[at] == no_entry);
  }
  if (way.first == nullptr) {
    way.first = &holder;
    way.codes = way.outcomes;
    way.is_shared = way.column.position && row_width(holder.in()) > 1;
  } else if (way.is_shared) {
    way = without_foreign_keys(way, found);
  }
  way.follows = false;
  way.behind = {&holder};
  add_note(way.note, read_note(holder.proto->doc_string()));
  return way;
}

// The Cast that merges raw values on their way to the first table, if any does.
inline data_type rounding_of(const course& way) {
  const data_type raw = way.keys.type;
  const auto merges = [&](data_type type) {
    if (type == data_type::string || type == raw) return false;
    if (raw == data_type::string || (is_float(raw) && !is_float(type))) return true;
    if (is_float(type) && is_integer(raw)) return width_of(type) <= width_of(raw);
    return width_of(type) < width_of(raw);
  };
  data_type rounding = data_type::unknown;
  for (const data_type type : way.casts) {
    if (merges(type) && !(is_integer(rounding) && is_float(type))) rounding = type;
  }
  return rounding;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
