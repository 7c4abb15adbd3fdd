#pragma once

// Gives a table in a model other entries, or another answer to unknown keys.

#include <algorithm>
#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "labelfuse/dynamic/detail/wording.hpp"
#include "labelfuse/edit/tables/attaching.hpp"
#include "labelfuse/edit/tables/value_checks.hpp"
#include "labelfuse/graph/columns.hpp"
#include "labelfuse/graph/edit_options.hpp"
#include "labelfuse/inspect/columns/key_changes.hpp"
#include "labelfuse/optimize/rules/registry.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline replace_report compare_tables(const lookup_table& before, const lookup_table& after) {
  return key_changes(before, after, [&](entry_t old_entry, entry_t entry) {
    return same_item(before.outcomes(), old_entry, after.outcomes(), entry);
  });
}

// The entries of both, in the order of `base`; `patch` wins. The default is that of `base`.
inline lookup_table with_entries_of(const lookup_table& base, const lookup_table& patch) {
  return lookup_table(join(base.keys(), patch.keys()),
                      join(join(base.values(), patch.values()), base.fallback()), patch.rules())
      .without_repeats(on_repeat::keep_last);
}

// An imputer's marker never reaches the table. For such a key, this gives the one that replaces it.
inline any_value after_imputer(const column_info& column, const any_value& key) {
  std::set<std::string> markers;
  for (std::size_t at = 0; at < column.imputed.size(); ++at)
    markers.insert(column.imputed[at].to_string());
  if (!markers.contains(key.to_string())) return key;
  const any_encoder& first = column.first_table;
  const any_value code = first(key);
  for (std::size_t at = 0; at < first.size(); ++at) {
    if (first.values()[at] == code && !markers.contains(first.keys()[at].to_string()))
      return first.keys()[at];
  }
  return key;
}

// A one-hot counts as a table from category to position, with the default -1. If it cannot hold the
// new table by itself, an encoder goes before it.
class table_replacement {
 public:
  table_replacement(model_ref model, std::string_view name)
      : run_(model, semantics::runtime, {}),
        holder_(&table_list(run_.graph.index).find(name)),
        old_(table_of(read_any_table(*holder_))),
        place_(describe(*holder_->proto)),
        note_(read_note(holder_->proto->doc_string())),
        fused_(describe_note(place_, note_)) {
    run_.rules = builtin_rules();
    if (holder_->op != opcode::one_hot && !holder_->table)
      fail(errc::unsupported, {place_, " cannot be changed: ", holder_->table.why().reason});
  }

  replace_report apply(const replace_options& options) {
    if (options.unknown ? options.fallback || options.unknown_as
                        : options.fallback && options.unknown_as)
      fail(errc::invalid_argument, {"unknown keys can do only one thing"},
           {"give a default, or zeros or error, or a key to treat them as"});
    if (options.unknown == on_unknown::fallback)
      fail(errc::invalid_argument, {"unknown keys need a value"}, {"give the fallback itself"});
    if (options.add && !options.entries) fail(errc::invalid_argument, {"there is no table to add"});
    if (options.aliases && !options.add)
      fail(errc::invalid_argument, {"aliases can only be added"}, {"give add too"});
    if (!fused_.empty() && !suits_fused_table(options))
      fail(errc::unsupported, {fused_, ", so this edit would not do what it does in the original"},
           {way_out});
    lookup_table table = new_entries(options);
    table = table.with_outcomes(join(table.values(), new_fallback(table, options)));
    if (holder_->op == opcode::one_hot) {
      change_one_hot(table, options);
    } else {
      change_encoder(table, options.unknown);
    }
    replace_report report = compare_tables(old_, table);
    report.fallback = to_any_column(table.fallback())[0];
    report.unknown = unknown_;
    run_.graph.commit();
    return report;
  }

 private:
  static constexpr std::string_view way_out =
      "edit the model as it was exported, and optimize it again";

  // `fail`, which also says if the table is fused, since that may be the real cause.
  [[noreturn]] void refuse_edit(errc code, const std::string& cause,
                                const std::string& mend) const {
    fail(code, {cause}, {mend, fused_.empty() ? "" : concat({"; but ", fused_, "; ", way_out})});
  }

  [[nodiscard]] raw_column values_of_keys(const lookup_table& table, const raw_column& keys) const {
    const buffer<entry_t> entries = table.finder().locate(keys);
    const auto lost =
        static_cast<std::size_t>(std::ranges::find(entries, no_entry) - entries.begin());
    if (lost == entries.size()) return table.outcomes().pick(entries);
    refuse_edit(errc::not_found, concat({place_, " has no key ", keys.show(lost)}),
                "choose from " + show_all(to_any_column(table.keys()), 40));
  }

  [[nodiscard]] bool names_keys(const replace_options& options) const {
    return options.add && options.entries &&
           options.aliases.value_or(options.entries->value_type() == data_type::string &&
                                    old_.keys().is_text() && !old_.outcomes().is_text());
  }

  // New values would skip the fused steps, and a new default would reach the dropped keys. One key
  // can still act as another, if this table is all that reads its column.
  [[nodiscard]] bool suits_fused_table(const replace_options& options) const {
    if (options.fallback || options.unknown || (options.unknown_as && note_.lacks_keys()))
      return false;
    if (options.entries && !options.add && !options.unknown_as) {
      const replace_report change = compare_tables(old_, new_entries(options));
      return change.added.size() + change.removed.size() + change.changed.size() == 0;
    }
    const value* keys = &holder_->in();
    while (keys->sole_reader() != nullptr && keys->producer != nullptr &&
           !keys->producer->is(family::pick) && keys->producer->input(0) != nullptr)
      keys = &keys->producer->in();
    return (!options.entries || names_keys(options)) && !note_.is_newer && keys->uses.size() == 1 &&
           is_one_column(holder_->in());
  }

  [[nodiscard]] lookup_table new_entries(const replace_options& options) const {
    if (!options.entries) return old_;
    const lookup_table given = table_of(*options.entries);
    const raw_column values =
        names_keys(options)
            ? values_of_keys(old_, fit_side(given.values(), old_.keys().type, "aliases", place_))
            : fit_side(given.values(), old_.outcomes().type, "values", place_);
    if (options.add && !options.aliases && !names_keys(options)) refuse_old_keys_among(values);
    const lookup_table table =
        distinct_table(fit_side(given.keys(), old_.keys().type, "keys", place_),
                       join(values, old_.fallback()), holder_->home->ml_opset);
    return options.add ? with_entries_of(old_, table) : table;
  }

  // Throws if a value spells an old key that has another value, so that either could be meant.
  void refuse_old_keys_among(const raw_column& values) const {
    const key_finder finder(values);
    for (entry_t entry = 0; entry < old_.size(); ++entry) {
      const attempt<raw_column> spelt = read_as(values.type, old_.keys().text_at(entry));
      if (!spelt || finder.locate(*spelt)[0] == no_entry ||
          same_item(*spelt, 0, old_.outcomes(), entry))
        continue;
      fail(errc::invalid_argument,
           {spelt->show(0), " could be a ", holder_->op == opcode::one_hot ? "position" : "value",
            ", or the key ", old_.keys().show(entry), " of ", place_},
           {"give --aliases if the new keys act as old ones, or else --no-aliases"});
    }
  }

  // Also "+5" and "5.0" as the integer 5.
  static attempt<raw_column> read_as(data_type type, std::string_view text) {
    if (type != data_type::string && text.starts_with('+')) text.remove_prefix(1);
    if (const std::optional<any_value> item = any_value::parse(type, text)) return raw_of(*item);
    const std::optional<any_value> real = any_value::parse(data_type::float64, text);
    return real ? convert_column(raw_of(*real), type) : refusal{};
  }

  [[nodiscard]] raw_column new_fallback(const lookup_table& table,
                                        const replace_options& options) const {
    if (options.unknown_as)
      return values_of_keys(
          table, fit_side(raw_of(*options.unknown_as), old_.keys().type, "keys", place_));
    if (!options.fallback) return old_.fallback();
    const raw_column fallback =
        fit_side(raw_of(*options.fallback), old_.outcomes().type, "default", place_);
    if (holder_->op == opcode::one_hot && fallback.words[0] != -1)
      refuse_edit(errc::invalid_argument,
                  place_ + " has no default: an unknown key " +
                      (refuses_unknown(*holder_) ? "fails the run" : "sets no column"),
                  "use --unknown zeros, --unknown error or --unknown-as KEY");
    return fallback;
  }

  void change_one_hot(const lookup_table& positions, const replace_options& options) {
    const std::size_t width = category_count(*holder_);
    const bool fits = std::ranges::all_of(positions.values().words, [&](word position) {
      return position >= 0 && std::cmp_less(position, width);
    });
    const attempt<raw_column> categories =
        fits ? as_categories(positions.with_outcomes(join(positions.values(), old_.fallback())),
                             width)
             : refusal{};
    if (!fits || (!categories && options.entries && !options.add)) {
      const std::string cause =
          concat({place_, " has ", counted(width, "column"), ", and its width cannot change"});
      if (options.add)
        refuse_edit(errc::invalid_argument, cause,
                    concat({"give each key a category, or a position from 0 to ", width - 1}));
      refuse_edit(errc::invalid_argument,
                  concat({cause, ", but the table has ", counted(positions.size(), "key"),
                          positions.size() == width ? " at other positions" : ""}),
                  concat({"give one key for each position from 0 to ", width - 1,
                          ", or add aliases with --add"}));
    }
    node& one_hot = options.unknown ? with_unknown(*holder_, *options.unknown) : *holder_;
    if (!options.unknown_as)
      unknown_ = refuses_unknown(one_hot) ? on_unknown::error : on_unknown::zeros;
    if (options.unknown_as || (options.entries && !categories)) {
      put_encoder_before(one_hot, positions);
    } else if (options.entries) {
      run_.graph.set_list(one_hot, categories->is_text() ? "cats_strings" : "cats_int64s",
                          *categories);
    }
  }

  // The encoder takes the one-hot's name, so that the next edit finds the keys by it.
  void put_encoder_before(node& one_hot, const lookup_table& positions) {
    editor& graph = run_.graph;
    scope& home = *one_hot.home;
    graph.opsets.require(home, opcode::label_encoder);
    if (!graph.opsets.can_store(home, positions.keys().type, data_type::int64))
      fail(errc::unsupported, {"the model's opsets allow no new table before ", place_});
    // A OneHotEncoder truncates floats by itself, and an encoder does not.
    if (!positions.keys().is_text() && one_hot.in().known.type != data_type::int64) {
      graph.opsets.require(home, opcode::cast);
      value& keys = graph.add_value(home, "keys");
      add_cast(graph, home, &one_hot, one_hot.in(), data_type::int64, keys);
      graph.set_input(one_hot, 0, &keys);
    }
    node& encoder = number_categories(graph, one_hot, positions);
    if (one_hot.proto->name().empty()) return;
    graph.set_name(*encoder.out().sole_reader(), "");
    graph.set_name(encoder, one_hot.proto->name());
  }

  node& with_unknown(node& one_hot, on_unknown action) {
    if (refuses_unknown(one_hot) == (action == on_unknown::error)) return one_hot;
    onnx::NodeProto changed = *one_hot.proto;
    set_int(changed, "zeros", action == on_unknown::zeros ? 1 : 0);
    node& added = add_operation(run_.graph, *one_hot.home, &one_hot, std::move(changed),
                                {&one_hot.in()}, one_hot.out());
    run_.graph.erase(one_hot);
    return added;
  }

  void change_encoder(lookup_table& table, std::optional<on_unknown> action) {
    // What the table gave before may fail on purpose, as the default of a strict one-hot does.
    const buffer<entry_t> known = key_finder(old_.outcomes()).locate(table.outcomes());
    std::vector<entry_t> fresh;
    for (entry_t entry = 0; entry < known.size(); ++entry) {
      const bool is_key = entry < table.size();
      if (known[entry] == no_entry ||
          (is_key && (known[entry] == old_.size() || action == on_unknown::error)))
        fresh.push_back(entry);
    }
    const raw_column tried = table.outcomes().pick(fresh);
    if (action) table = table.with_outcomes(join(table.values(), change_readers(*action)));
    const std::string lost = check_values(run_, holder_->out(), tried, table.fallback());
    if (!lost.empty())
      refuse_edit(errc::invalid_argument, lost + ", whose width cannot change",
                  "give a value that leads to one of its categories, or the table's default");
    run_.graph.set_table(*holder_, table);
    unknown_ = action_on(table.fallback());
  }

  // The one-hots that a value of the encoder reaches, with no other table on the way.
  [[nodiscard]] std::vector<reached_read> one_hots_after(const raw_column& item) const {
    std::vector<reached_read> reads = reads_of_values(run_, holder_->out(), item, /*joins=*/false);
    std::erase_if(reads, [](const reached_read& each) {
      return each.is_past_table || each.reader->op != opcode::one_hot;
    });
    return reads;
  }

  // What those do with the encoder's default, if that is none of their categories.
  [[nodiscard]] std::optional<on_unknown> action_on(const raw_column& fallback) const {
    std::optional<on_unknown> action;
    for (const reached_read& each : one_hots_after(fallback)) {
      if (unknown_categories(*each.reader, each.items) != std::vector{true}) return {};
      if (action != on_unknown::error)
        action = refuses_unknown(*each.reader) ? on_unknown::error : on_unknown::zeros;
    }
    return action;
  }

  // Only the one-hots after an encoder can give zeros or fail. Returns a default that is none of
  // their categories.
  raw_column change_readers(on_unknown action) {
    const std::vector<reached_read> one_hots = one_hots_after(old_.outcomes().first(1));
    if (one_hots.empty())
      refuse_edit(errc::invalid_argument,
                  place_ + " is no one-hot and leads to none, so unknown keys give its default",
                  "use --default VALUE or --unknown-as KEY");
    for (const reached_read& each : one_hots) with_unknown(*each.reader, action);
    for (const attempt<raw_column>& fallback :
         {attempt<raw_column>(old_.fallback()),
          cast_column(one_item(word{-1}), old_.outcomes().type)}) {
      if (fallback && action_on(*fallback)) return *fallback;
    }
    refuse_edit(errc::unsupported, "the default of " + place_ + " is a category of its one-hot",
                "first give it another with --default");
  }

  rule_context run_;
  node* holder_;
  lookup_table old_;
  std::string place_;
  table_note note_;
  std::string fused_;  // what the note says, if that matters
  std::optional<on_unknown> unknown_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
