#pragma once

// Finds what a null means in each input column, by the order in graph/missing.hpp.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "labelfuse/inspect/columns/survey.hpp"
#include "labelfuse/ir/missing_record.hpp"
#include "labelfuse/predict/ports.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline std::string recorded_text(const std::optional<any_value>& choice) {
  return choice ? concat({type_name(choice->type()), " ", choice->to_string()})
                : std::string(missing_record::unknown);
}

class missing_finder {
 public:
  // `stated` is the text of each value that `may_know` will be asked about.
  missing_finder(model_index& index, column_survey& survey, std::set<std::string> stated = {})
      : survey_(&survey), record_(index.model()), stated_(std::move(stated)) {
    follow_raw_values(index.main());
    for (const auto& each : survey.reads) places_.insert(each.first);
    for (const auto& [id, position] : places_)
      note_key_nan({.input = &index.values()[id], .position = position});
  }

  // Precondition: the survey still has its reads.
  [[nodiscard]] missing_rule rule_of(const input_column& column) const {
    const data_type type = column.input->known.type;
    if (type == data_type::unknown) return {};
    if (record_.is_newer) return refusing("a later release of labelfuse recorded what that means");
    const std::string* recorded = entry_for(column);
    const bool is_unknown = recorded != nullptr && *recorded == missing_record::unknown;
    if (const std::string opening = concat({type_name(type), " "});
        recorded != nullptr && recorded->starts_with(opening)) {
      if (const auto stated = any_value::parse(type, recorded->substr(opening.size())))
        return counting_as(*stated);
    }
    const column_reads* reads = at_place(survey_->reads, column);
    if (is_float(type))
      return for_float(type, is_unknown ? keys_of(reads) : std::unordered_set<word>());
    if (const any_value* marker = at_place(markers_, column); marker != nullptr && !is_unknown)
      return counting_as(*marker);
    if (type != data_type::string) return for_integer(column, reads);
    if (is_unknown) return unlisted_text(column);
    if (has_key(column, "nan")) return counting_as("nan");
    for (const char* key : {"None", "<NA>"}) {
      if (has_key(column, key)) return ambiguous(column.name(), key);
    }
    if (reads == nullptr || reads->problem.empty()) return unlisted_text(column);
    return refusing("its keys cannot be read; say what a null counts as with the option missing");
  }

  // For each of its columns, or once if they are all alike.
  [[nodiscard]] std::vector<missing_rule> rules_of(const value& input) const {
    const std::int64_t width = row_width(input);
    const auto part = places_.upper_bound({input.id, std::nullopt});
    const auto entry = record_.entries.lower_bound(input.name + '[');
    const bool may_differ =
        (part != places_.end() && part->first == input.id) ||
        (entry != record_.entries.end() && entry->first.starts_with(input.name + '['));
    if (!may_differ || width <= 1 || width > column_survey::most_columns_traced)
      return {rule_of({.input = &input, .position = {}})};
    std::vector<missing_rule> all;
    all.reserve(static_cast<std::size_t>(width));
    for (std::int64_t at = 0; at < width; ++at)
      all.push_back(rule_of({.input = &input, .position = at}));
    if (std::ranges::count(all, all[0]) == width) all.resize(1);
    return all;
  }

  // False if the value is sure to act as any unknown key does, in each column that is meant.
  [[nodiscard]] bool may_know(const input_column& column, const any_value& item) const {
    const auto lacks_keys = [](const auto& table) { return table.way.note.lacks_keys(); };
    bool has_keys = false;
    for (auto at = places_.lower_bound({column.input->id, std::nullopt});
         at != places_.end() && at->first == column.input->id; ++at) {
      if (column.position && at->second && at->second != column.position) continue;
      const input_column part{.input = column.input, .position = at->second};
      const any_value* marker = at_place(markers_, part);
      const column_reads* reads = at_place(survey_->reads, part);
      if (has_key(part, item) || (marker != nullptr && *marker == item) ||
          (reads != nullptr &&
           (!reads->problem.empty() || std::ranges::any_of(reads->tables, lacks_keys))))
        return true;
      has_keys = true;
    }
    return !has_keys || is_used(column);
  }

  // The columns whose rule rests on something that `optimize` may remove.
  missing_choices fragile;

 private:
  using place = std::pair<std::size_t, row_position>;

  static place place_of(const input_column& column) { return {column.input->id, column.position}; }

  static missing_rule counting_as(const any_value& item) {
    return {.kind = on_missing::value, .value = item};
  }

  static missing_rule refusing(std::string reason) {
    return {.kind = on_missing::error, .reason = std::move(reason)};
  }

  static missing_rule ambiguous(const std::string& name, std::string_view key) {
    return refusing(
        concat({"its key ", quote(key),
                " may stand for that, or be a real category; say which with missing={", quote(name),
                ": ", quote(key), "} or missing={", quote(name),
                ": None}, which in a command is --missing COLUMN=", key, " or --missing COLUMN"}));
  }

  // What holds for a whole matrix holds for each of its columns.
  template <class T>
  static const T* at_place(const std::map<place, T>& all, const input_column& column) {
    auto found = all.find(place_of(column));
    if (found == all.end()) found = all.find({column.input->id, std::nullopt});
    return found != all.end() ? &found->second : nullptr;
  }

  [[nodiscard]] const std::string* entry_for(const input_column& column) const {
    auto found = record_.entries.find(column.name());
    if (found == record_.entries.end()) found = record_.entries.find(column.input->name);
    return found != record_.entries.end() ? &found->second : nullptr;
  }

  // A string that the column is compared with is a key too.
  [[nodiscard]] bool has_key(const input_column& column, const any_value& key) const {
    if (compared_.contains({place_of(column), key.to_string()}) ||
        compared_.contains({{column.input->id, std::nullopt}, key.to_string()}))
      return true;
    const raw_column item = raw_of(key);
    const column_reads* reads = at_place(survey_->reads, column);
    return reads != nullptr && std::ranges::any_of(reads->tables, [&](const auto& each) {
             const raw_column& keys = each.way.keys();
             return item.is_text() ? std::ranges::count(keys.strings.span(), item.strings[0]) > 0
                                   : std::ranges::count(keys.words.span(), item.words[0]) > 0;
           });
  }

  [[nodiscard]] bool is_used(const input_column& column) const {
    const auto first = used_.lower_bound({column.input->id, std::nullopt});
    return first != used_.end() && first->first == column.input->id &&
           (!column.position || !first->second || used_.contains(place_of(column)));
  }

  [[nodiscard]] missing_rule unlisted_text(const input_column& column) const {
    std::string text;
    while (has_key(column, text)) text += '\x1f';
    return {.value = text};
  }

  static std::unordered_set<word> keys_of(const column_reads* reads) {
    std::unordered_set<word> keys;
    if (reads == nullptr) return keys;
    for (const auto& each : reads->tables)
      keys.insert(each.way.keys().words.begin(), each.way.keys().words.end());
    return keys;
  }

  // NaN, unless that is one of the keys that a null must not be.
  static missing_rule for_float(data_type type, const std::unordered_set<word>& shunned) {
    const auto typed = [&](double number) {
      return type == data_type::float32 ? any_value(static_cast<float>(number)) : any_value(number);
    };
    if (std::ranges::none_of(shunned, [&](word key) { return is_nan(type, key); }))
      return counting_as(typed(std::numeric_limits<double>::quiet_NaN()));
    for (int number = -1;; --number) {
      const any_value item = typed(number);
      if (!shunned.contains(raw_of(item).words[0])) return {.value = item};
    }
  }

  [[nodiscard]] missing_rule for_integer(const input_column& column,
                                         const column_reads* reads) const {
    const data_type type = column.input->known.type;
    if (reads == nullptr || reads->tables.empty() || is_used(column)) {
      return refusing(concat({"the model takes it as a number, and ", type_name(type),
                              " has no NaN; fill it in, or give the option missing a number"}));
    }
    const std::unordered_set<word> keys = keys_of(reads);
    // -1 first, and without a sign the largest number. Narrow types are run as int64, so the search
    // may go past their range.
    const word start = with_number_type(type, []<class T>(T /*type*/) {
      return std::is_signed_v<T> ? -1 : to_word((std::numeric_limits<T>::max)());
    });
    word unlisted = start;
    while (keys.contains(unlisted)) --unlisted;
    const bool fits = type == data_type::uint64 || fit_word(data_type::int64, unlisted, type);
    return {.value = fits ? to_any_column(make_words(
                                type, 1, [&](std::size_t /*at*/) { return unlisted; }))[0]
                          : any_value(unlisted)};
  }

  // Whether the node hands this input's values on, but for those that it imputes.
  static bool hands_on(const node& reader, std::size_t slot) {
    if (reader.op == opcode::where) return slot != 0;
    if (is_any_of(reader.op, {opcode::concat, opcode::vectorizer})) return true;
    return slot == 0 && (only_moves(reader) || reader.is(family::pick) ||
                         is_any_of(reader.op, {opcode::cast, opcode::imputer, opcode::split}) ||
                         (reader.op == opcode::scaler && only_casts(*reader.proto)));
  }

  // Follows the inputs to their imputers, and to whatever but a table uses them. Floats have NaN,
  // so they matter only for a stated value.
  void follow_raw_values(scope& main) {
    std::unordered_set<const value*> raw;
    for (const value* each : main.inputs) {
      if (!is_float(each->known.type) || !stated_.empty()) raw.insert(each);
    }
    for (const node* each : main.nodes) {
      if (!each->is(family::lookup) && each->op != opcode::one_hot &&
          !survey_->tokenizers.contains(each))
        follow_reader(*each, raw);
    }
    // ML.NET echoes every input, which is no use of it.
    for (value* each : main.outputs) {
      if (raw.contains(each) && !before_identities(*each, &main).is_input) note_use(*each);
    }
  }

  void follow_reader(const node& reader, std::unordered_set<const value*>& raw) {
    for (const value* each : reader.captures) {
      if (raw.contains(each) && !stated_.empty()) note_use(*each);
    }
    for (std::size_t slot = 0; slot < reader.inputs.size(); ++slot) {
      if (!raw.contains(reader.inputs[slot])) continue;
      if (!hands_on(reader, slot)) {
        if (!note_comparison(reader, slot)) note_use(*reader.inputs[slot]);
        continue;
      }
      for (const value* output : reader.outputs) {
        if (output != nullptr) raw.insert(output);
      }
      if (is_any_of(reader.op, {opcode::where, opcode::imputer})) note_markers(reader.out());
    }
  }

  place note_place(const key_function& way) { return *places_.insert(place_of(way.column)).first; }

  // Text can always stand for a null, so its uses too matter only for a stated value.
  void note_use(const value& tensor) {
    if (tensor.known.type == data_type::string && stated_.empty()) return;
    for (const key_function* way : survey_->raw_columns_in(tensor)) used_.insert(note_place(*way));
  }

  // Returns whether the node compares this input with constant strings.
  bool note_comparison(const node& reader, std::size_t slot) {
    const raw_column* others =
        reader.op == opcode::equal && slot < 2 ? constant_of(reader.input(1 - slot)) : nullptr;
    if (others == nullptr || !others->is_text()) return false;
    std::set<std::string> texts;
    for (const std::string_view text : others->strings.span()) {
      if (may_stand_for_null(text)) texts.emplace(text);
    }
    for (const key_function* way : survey_->raw_columns_in(*reader.inputs[slot])) {
      const place own = note_place(*way);
      for (const std::string& text : texts) compared_.emplace(own, text);
    }
    return true;
  }

  [[nodiscard]] bool may_stand_for_null(std::string_view text) const {
    return text == "nan" || text == "None" || text == "<NA>" ||
           text.find_first_not_of('\x1f') == std::string_view::npos ||
           stated_.contains(std::string(text));
  }

  void note_markers(const value& tensor) {
    for (const key_function* way : survey_->raw_columns_in(tensor)) {
      const auto mark = std::ranges::find(way->marks, true, &key_marks::imputed);
      if (mark == way->marks.end() || is_float(way->keys().type)) continue;
      const any_value marker =
          to_any_column(way->keys())[static_cast<std::size_t>(mark - way->marks.begin())];
      markers_.emplace(note_place(*way), marker);
      if (entry_for(way->column) == nullptr) fragile.emplace(way->column.name(), marker);
    }
  }

  // Without its key "nan", such a column would refuse a null.
  void note_key_nan(const input_column& column) {
    if (entry_for(column) == nullptr && at_place(markers_, column) == nullptr &&
        has_key(column, "nan") && (has_key(column, "None") || has_key(column, "<NA>")))
      fragile.emplace(column.name(), any_value("nan"));
  }

  column_survey* survey_;
  missing_record record_;
  std::set<std::string> stated_;
  std::map<place, any_value> markers_;
  std::set<place> used_;  // as numbers, or otherwise than as keys
  std::set<std::pair<place, std::string>> compared_;
  std::set<place> places_;  // all of which anything is known
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
