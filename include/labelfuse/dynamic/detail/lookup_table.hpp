#pragma once

// A table as a node holds it, with any repeated keys, and what a lookup in it gives in ONNX Runtime
// and by the specification.

#include <cassert>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "labelfuse/detail/access.hpp"
#include "labelfuse/detail/key_index.hpp"
#include "labelfuse/dynamic/detail/attempt.hpp"
#include "labelfuse/dynamic/detail/raw_column.hpp"
#include "labelfuse/dynamic/semantics.hpp"

namespace labelfuse::detail {

// Finds the first entry of a key. Floats match as in the core, unless `by_bits`.
class key_finder {
 public:
  LABELFUSE_API explicit key_finder(const raw_column& keys, bool by_bits = false)
      : by_bits_(by_bits), keys_(comparable(keys)) {
    if (keys_.is_text()) {
      strings_ = key_index<std::string>(keys_.strings.span());
    } else {
      words_ = key_index<word>(keys_.words.span());
    }
  }

  [[nodiscard]] const std::vector<repeat>& repeats() const {
    return keys_.is_text() ? strings_.repeats() : words_.repeats();
  }

  [[nodiscard]] entry_t find(std::string_view key) const { return strings_.find(key); }
  [[nodiscard]] entry_t find(data_type type, word key) const {
    return words_.find(by_bits_ || !is_float(type) ? key
                                                   : to_word(canonical_bits(to_double(type, key))));
  }

  LABELFUSE_API [[nodiscard]] buffer<entry_t> locate(const raw_column& queries,
                                                     threads use = {}) const {
    if (keys_.is_text()) return strings_.locate_all(queries.strings.span(), use);
    return words_.locate_all(comparable(queries).words.span(), use);
  }

 private:
  LABELFUSE_API [[nodiscard]] raw_column comparable(const raw_column& items) const {
    if (by_bits_ || !is_float(items.type)) return items;
    return make_words(data_type::int64, items.size(), [&](std::size_t entry) {
      return canonical_bits(to_double(items.type, items.words[entry]));
    });
  }

  bool by_bits_;
  raw_column keys_;
  key_index<word> words_;
  key_index<std::string> strings_;
};

// Which version of LabelEncoder says how keys match. Version 1 and CategoryMapper count as 2.
enum class key_rules : std::uint8_t { version2, version4 };

class lookup_table {
 public:
  lookup_table() = default;

  // `outcomes` is each key's value and then the fallback. They are one column, because an operator
  // that is fused into the table changes all of them in the same way.
  lookup_table(const raw_column& keys, const raw_column& outcomes, key_rules rules)
      : keys_(keys), outcomes_(outcomes), rules_(rules) {}

  [[nodiscard]] std::size_t size() const { return keys_.size(); }
  [[nodiscard]] const raw_column& keys() const { return keys_; }
  [[nodiscard]] const raw_column& outcomes() const { return outcomes_; }
  [[nodiscard]] raw_column values() const { return outcomes_.first(size()); }
  LABELFUSE_API [[nodiscard]] raw_column fallback() const { return outcomes_.at(size()); }
  [[nodiscard]] key_rules rules() const { return rules_; }

  // The index is built on first use, because most tables in a graph are only ever composed from.
  // That first call is not thread-safe. An any_encoder makes it in its constructor.
  LABELFUSE_API [[nodiscard]] const key_finder& finder() const {
    if (!finder_) finder_ = std::make_shared<const key_finder>(key_finder(keys_));
    return *finder_;
  }

  [[nodiscard]] lookup_table with_outcomes(const raw_column& outcomes) const {
    lookup_table changed = *this;
    changed.outcomes_ = outcomes;
    return changed;
  }

  LABELFUSE_API [[nodiscard]] lookup_table only(std::vector<entry_t> entries,
                                                threads use = {}) const {
    const raw_column keys = keys_.pick(entries, use);
    entries.push_back(no_entry);
    return {keys, outcomes_.pick(entries, use), rules_};
  }

  // The first key that is listed again with another value, or null.
  LABELFUSE_API [[nodiscard]] const repeat* conflicting_repeat() const {
    for (const repeat& each : finder().repeats()) {
      const auto [entry, first_entry] = each;
      if (!same_item(outcomes_, entry, outcomes_, first_entry)) return &each;
    }
    return nullptr;
  }

  LABELFUSE_API [[nodiscard]] lookup_table without_repeats(on_repeat policy) const {
    if (finder().repeats().empty()) return *this;
    distinct_entries kept(size(), finder().repeats(), policy);
    kept.values.push_back(no_entry);
    return {keys_.pick(kept.keys), outcomes_.pick(kept.values), rules_};
  }

  // The entry of each query, or no_entry. Precondition: the queries have the key type.
  LABELFUSE_API [[nodiscard]] buffer<entry_t> locate(const raw_column& queries, semantics follow,
                                                     threads use = {}) const {
    assert(queries.type == keys_.type);
    if (follow == semantics::spec && has_version2_floats()) {
      return key_finder(keys_, /*by_bits=*/true).locate(queries, use);
    }
    buffer<entry_t> entries = finder().locate(queries, use);
    if (has_version2_floats()) {
      for (std::size_t i = 0; i < entries.size(); ++i) {
        if (is_nan(queries.type, queries.words[i])) entries[i] = no_entry;
      }
    } else if (follow == semantics::spec && has_version4_repeats()) {
      std::unordered_map<entry_t, entry_t> last_entry;
      for (const auto [entry, first_entry] : finder().repeats()) last_entry[first_entry] = entry;
      for (entry_t& entry : entries) {
        if (const auto last = last_entry.find(entry); last != last_entry.end())
          entry = last->second;
      }
    }
    return entries;
  }

  LABELFUSE_API [[nodiscard]] attempt<raw_column> look_up(const raw_column& queries,
                                                          semantics follow,
                                                          threads use = {}) const {
    if (queries.type != keys_.type) {
      return refuse(
          {"its keys are ", type_name(keys_.type), " but its input is ", type_name(queries.type)});
    }
    raw_column found = outcomes_.pick(locate(queries, follow, use), use);
    if (follow != semantics::both || !(has_version2_floats() || has_version4_repeats())) {
      return found;
    }
    const raw_column by_spec = outcomes_.pick(locate(queries, semantics::spec, use), use);
    const std::size_t at = first_difference(found, by_spec);
    if (at == found.size()) return found;
    return refuse(
        {"the ", has_version2_floats() ? "float" : "repeated", " key ", queries.show(at), " gives ",
         found.show(at), " in ONNX Runtime but ", by_spec.show(at), " by the spec"},
        {"choose one with --semantics runtime or --semantics spec"});
  }

  [[nodiscard]] bool has_version2_floats() const {
    return rules_ == key_rules::version2 && is_float(keys_.type);
  }
  LABELFUSE_API [[nodiscard]] bool has_version4_repeats() const {
    return rules_ == key_rules::version4 && !finder().repeats().empty();
  }

  [[nodiscard]] bool has_nan_key() const {
    for (std::size_t entry = 0; is_float(keys_.type) && entry < size(); ++entry) {
      if (is_nan(keys_.type, keys_.words[entry])) return true;
    }
    return false;
  }

  // What ONNX Runtime computes, as a table with distinct keys that match as in the core.
  LABELFUSE_API [[nodiscard]] lookup_table as_run() const {
    lookup_table run = without_repeats(on_repeat::keep_first);
    if (has_version2_floats()) {
      std::vector<entry_t> entries;
      for (entry_t entry = 0; entry < run.size(); ++entry) {
        if (!is_nan(keys_.type, run.keys_.words[entry])) entries.push_back(entry);
      }
      run = run.only(std::move(entries));
    }
    run.rules_ = key_rules::version4;
    return run;
  }

 private:
  raw_column keys_;
  raw_column outcomes_;
  key_rules rules_ = key_rules::version4;
  mutable std::shared_ptr<const key_finder> finder_;
};

inline key_rules rules_under(std::int64_t ml_opset) {
  return ml_opset >= 4 ? key_rules::version4 : key_rules::version2;
}

inline namespace LABELFUSE_BUILD {

inline void refuse_repeats(const raw_column& keys, const key_finder& finder) {
  for (const auto [entry, first_entry] : finder.repeats())
    fail_on_repeat(' ' + keys.show(entry), first_entry, entry);
}

// Whether both are the same memory, so that they need not be compared.
inline bool are_one_column(const raw_column& a, const raw_column& b) {
  return a.type == b.type && a.size() == b.size() &&
         a.words.span().data() == b.words.span().data() &&
         a.strings.span().begin() == b.strings.span().begin();
}

// The same function, with an entry that does nothing if it has none.
inline lookup_table with_an_entry(const lookup_table& table) {
  if (table.size() > 0) return table;
  const raw_column key = table.keys().is_text()
                             ? one_item(std::string_view())
                             : make_words(table.keys().type, 1, [](std::size_t) { return 0; });
  return {key, join(table.outcomes(), table.outcomes()), table.rules()};
}

}  // namespace LABELFUSE_BUILD
}  // namespace labelfuse::detail
