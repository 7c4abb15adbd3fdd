#pragma once

// What each element of a tensor is, as a function of a *key*: the element of one source tensor.
//
// The function is a table. Until the first lookup it *follows* the key: it is the key plus an
// offset, after some Casts, but for the few listed keys that an imputer singles out. A lookup, or a
// comparison with a constant, lists the keys that it tells apart. From then on all others have one
// outcome, the table's fallback.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "labelfuse/analysis/steps.hpp"
#include "labelfuse/ir/input_columns.hpp"
#include "labelfuse/ir/table_note.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

struct key_marks {
  bool known = false;    // a table lists it
  bool imputed = false;  // it was replaced before that
  bool fails = false;    // the run fails on it
};

struct key_function {
  key_function() = default;
  // The key itself.
  key_function(const step_rules& rules, const input_column& source, data_type type)
      : column(source), marks(rules.is_exact ? 0 : 1) {
    const raw_column zero = *cast_column(one_item(word{0}), type);
    table = {zero.first(0), zero, key_rules::version4};
  }

  [[nodiscard]] const raw_column& keys() const { return table.keys(); }
  [[nodiscard]] const raw_column& outcomes() const { return table.outcomes(); }
  [[nodiscard]] growth_limit growth() const {
    return growth_limit(first != nullptr ? table.with_outcomes(codes) : table);
  }

  // The same function with other keys, which get the outcomes of these entries. Precondition: one
  // more entry follows, for the fallback.
  void relist(const raw_column& listed, std::span<const entry_t> entries) {
    std::vector<key_marks> picked(marks.empty() ? 0 : entries.size());
    for (std::size_t at = 0; at < picked.size(); ++at)
      picked[at] = marks[std::min<std::size_t>(entries[at], table.size())];
    marks = std::move(picked);
    if (first != nullptr) codes = codes.pick(entries);
    table = {listed, outcomes().pick(entries), table.rules()};
  }

  template <class Keeps>
  void keep_entries(const Keeps& keeps) {
    std::vector<entry_t> entries;
    for (entry_t entry = 0; entry < table.size(); ++entry) {
      if (keeps(entry)) entries.push_back(entry);
    }
    const raw_column kept = keys().pick(entries);
    entries.push_back(no_entry);
    relist(kept, entries);
  }

  input_column column;  // the source
  lookup_table table;   // while it follows the key, the fallback is only a stand-in of its type

  bool follows = true;
  word offset = 0;  // added in int64, before the Casts
  std::vector<data_type> casts;
  int exact_bits = 64;  // those Casts may merge the integers from 2 to this power on; 0: any keys

  const node* first = nullptr;  // the first table on the way
  raw_column codes;             // the outcomes there

  // For reports alone, so an exact analysis leaves these empty.
  std::vector<key_marks> marks;     // for each outcome
  bool is_shared = false;           // `first` reads other columns too
  std::vector<const node*> behind;  // the nearest tables, whose values a later table replaces
  table_note note;                  // of all tables on the way
};

inline void add_note(table_note& all, const table_note& one) {
  all.steps.insert(one.steps.begin(), one.steps.end());
  all.dropped = std::max(all.dropped, one.dropped);
  all.is_newer = all.is_newer || one.is_newer;
}

// `head`, and then those keys of `tail` that it lacks.
inline raw_column key_union(const step_rules& rules, const raw_column& head,
                            const lookup_table& tail) {
  if (tail.size() == 0) return head;
  std::vector<entry_t> added(tail.size());
  std::iota(added.begin(), added.end(), entry_t{0});
  for (const entry_t entry : tail.locate(head, rules.follow)) {
    if (entry != no_entry) added[entry] = no_entry;
  }
  std::erase(added, no_entry);
  return added.empty() ? head : join(head, tail.keys().pick(added));
}

inline word wrapping_sum(word a, word b, bool subtracts = false) {
  const auto amount = static_cast<std::uint64_t>(b);
  return static_cast<word>(static_cast<std::uint64_t>(a) + (subtracts ? 0 - amount : amount));
}

// The keys for which a function that follows its key gives one of `items`.
inline attempt<raw_column> keys_giving(const step_rules& rules, const key_function& way,
                                       const raw_column& items) {
  if (way.casts.empty()) return items;
  const data_type type = way.keys().type;
  if (rules.is_exact && way.exact_bits == 0) return {};
  const data_type wide = type == data_type::uint64 ? type : data_type::int64;
  raw_builder keys(type);
  for (std::size_t at = 0; at < items.size(); ++at) {
    if (type == data_type::string) {
      keys.push_text(items.text_at(at));
      continue;
    }
    const data_type from = items.is_text() ? wide : items.type;
    std::optional<word> key =
        items.is_text() ? parse_canonical(wide, items.strings[at]) : items.words[at];
    if (key && rules.is_exact && way.exact_bits < 64 &&
        std::abs(is_float(from) ? to_double(from, *key) : static_cast<double>(*key)) >=
            std::ldexp(1.0, way.exact_bits))
      return refuse({"a float on the way merges the key ", items.show(at), " with its neighbours"});
    if (key) key = fit_word(from, *key, way.offset != 0 ? wide : type);
    if (key && way.offset != 0) key = fit_word(wide, wrapping_sum(*key, way.offset, true), type);
    if (key) keys.push_word(*key);
  }
  const raw_column all = keys.finish();
  return all.pick(
      distinct_entries(all.size(), key_finder(all).repeats(), on_repeat::keep_first).keys);
}

// The same function, listed for `keys`. Precondition: they include its own.
inline attempt<key_function> listed_for(const step_rules& rules, key_function way,
                                        const raw_column& keys) {
  if (are_one_column(keys, way.keys())) return way;
  attempt<buffer<entry_t>> entries = rules.locate(way.table, keys);
  if (!entries) return entries.why();
  if (way.follows) {
    std::vector<entry_t> fresh;
    for (entry_t at = 0; at < keys.size(); ++at) {
      if ((*entries)[at] != no_entry) continue;
      (*entries)[at] = static_cast<entry_t>(way.outcomes().size() + fresh.size());
      fresh.push_back(at);
    }
    attempt<raw_column> plain = keys.pick(fresh);
    if (way.offset != 0)
      plain = make_words(data_type::int64, fresh.size(), [&](std::size_t at) {
        return wrapping_sum(keys.words[fresh[at]], way.offset);
      });
    for (const data_type type : way.casts) plain = plain ? cast_column(*plain, type) : plain;
    if (!plain) return plain.why();
    way.table = way.table.with_outcomes(join(way.outcomes(), *plain));
  }
  entries->push_back(static_cast<entry_t>(way.table.size()));
  way.relist(keys, *entries);
  return way;
}

// The same, listed also for the keys that give `items`. Precondition: it follows its key.
inline attempt<key_function> singling_out(const step_rules& rules, const key_function& way,
                                          const raw_column& items) {
  const attempt<raw_column> keys = keys_giving(rules, way, items);
  return keys ? listed_for(rules, way, key_union(rules, *keys, way.table)) : keys.why();
}

// How many bits of an integer key stay apart in a Cast of a function that follows it.
inline int bits_kept(const key_function& way, data_type to) {
  const data_type key = way.keys().type;
  const data_type from = way.outcomes().type;
  if (!is_integer(key) || from == data_type::string) return 0;
  if (to == data_type::string) return is_integer(from) ? 64 : 0;
  if (key == data_type::uint64) return 0;
  if (is_float(to)) return to == data_type::float32 ? 24 : 53;
  const bool widens = to == data_type::int32 && from == key && width_of(from) < width_of(to);
  return to == data_type::int64 || widens ? 64 : 0;
}

inline attempt<key_function> after_cast(key_function way, data_type type) {
  if (type == way.outcomes().type) return way;
  if (way.follows && way.outcomes().is_text() && !is_integer(type))
    return refuse({"its strings are cast to ", type_name(type), ", so they cannot be listed"});
  const attempt<raw_column> outcomes = cast_column(way.outcomes(), type);
  if (!outcomes) return outcomes.why();
  if (way.follows) {
    way.exact_bits = std::min(way.exact_bits, bits_kept(way, type));
    way.casts.push_back(type);
  }
  way.table = way.table.with_outcomes(*outcomes);
  return way;
}

// After `holder` has looked the function's outcomes up in `given`.
inline attempt<key_function> after_lookup(const step_rules& rules, key_function way,
                                          const node& holder, const lookup_table& given) {
  if (way.outcomes().type != given.keys().type) {
    return refuse({describe(*holder.proto), " has ", type_name(given.keys().type),
                   " keys, but its input is ", type_name(way.outcomes().type)});
  }
  const lookup_table table = way.follows && !rules.is_exact ? given.as_run() : given;
  if (rules.is_exact && way.follows && way.casts.empty() && way.table.size() == 0) {
    // The table is the function, and needs no index.
    way.table = table;
  } else {
    attempt<key_function> listed = way.follows ? singling_out(rules, way, table.keys()) : way;
    attempt<buffer<entry_t>> found =
        listed ? rules.locate(table, listed->outcomes()) : listed.why();
    if (!found) return found.why();
    way = std::move(*listed);
    if (way.follows) (*found)[way.table.size()] = no_entry;
    way.table = {way.keys(), table.outcomes().pick(*found),
                 way.follows ? table.rules() : way.table.rules()};
    const bool refuses = refuses_unknown(holder);
    for (std::size_t at = 0; at < way.marks.size(); ++at) {
      key_marks& mark = way.marks[at];
      mark.known = mark.known || (way.follows && (*found)[at] != no_entry);
      mark.fails = mark.fails || (refuses && (*found)[at] == no_entry);
    }
    // A table that numbers a whole matrix lists the keys of every column. Those of one column are
    // the ones that its own next table finds.
    if (std::exchange(way.is_shared, false) && (*found)[way.table.size()] == no_entry)
      way.keep_entries([&](entry_t at) { return (*found)[at] != no_entry; });
  }
  way.follows = false;
  if (way.first == nullptr) {
    way.first = &holder;
    way.codes = way.outcomes();
    way.is_shared = way.column.position && row_width(holder.in()) > 1;
  }
  if (rules.is_exact) return way;
  way.behind = {&holder};
  add_note(way.note, read_note(holder.proto->doc_string()));
  return way;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
