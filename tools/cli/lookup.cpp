#include "cells.hpp"
#include "column_text.hpp"
#include "command.hpp"
#include "json.hpp"
#include "missing_option.hpp"
#include "terminal.hpp"

namespace labelfuse::cli {
namespace {

class looking_up : public command {
 public:
  explicit looking_up(CLI::App& program) : command(program, "lookup", "Show what keys map to") {
    takes_input();
    options->add_option("KEY", keys_, "The keys; after --, they may start with -");
    options->add_flag("--null", with_null_, "Look up a missing value too");
    add_missing_option(*options, missing_);
    takes_node();
    offers_json();
  }

 private:
  int run() override {
    if (keys_.empty() && !with_null_) throw CLI::RequiredError("KEY");
    record_missing(load(), missing_);
    const column_info column = find_column(file(), node);
    std::vector<any_value> keys;
    keys.reserve(keys_.size());
    for (const std::string& key : keys_)
      keys.push_back(parse_item(column.table.key_type(), key, "the key"));
    if (with_null_) {
      keys.push_back(null_in(column));
      keys_.emplace_back("(missing)");
    }
    status.finish();
    json_value results = json_value::array();
    bool all_known = true;
    for (std::size_t at = 0; at < keys.size(); ++at) {
      results.push_back(look_up(column, keys[at], keys_[at]));
      all_known = all_known && known_key(column, keys[at]);
    }
    if (with_null_) results.back()["key"] = nullptr;
    if (const bool lacks = column.note.keys_dropped && !all_known;
        lacks || column.note.values_changed) {
      notice({column.note.text, ", so ",
              lacks ? "a key that looks unknown may have been trained on"
                    : "its values are not those that were exported",
              "; use the model as it was exported, before optimize"});
    }
    if (json) print_json({{"results", results}, {"unknown", unknown_name(column.unknown)}});
    return 0;
  }

  static any_value null_in(const column_info& column) {
    if (column.missing.value) return *column.missing.value;
    if (column.missing.kind == on_missing::error)
      fail(errc::invalid_argument,
           {"the model refuses a null in ", quote(column.name), ": ", column.missing.reason});
    fail(errc::invalid_argument,
         {"a null has a meaning only in an input's column, and ", quote(column.name), " is none"});
  }

  // The value is the first table's, which `export` and `splice` deal in.
  [[nodiscard]] json_value look_up(const column_info& column, const any_value& raw,
                                   const std::string& typed) const {
    const std::optional<any_value> known = known_key(column, raw);
    const any_value value = column.first_table(known.value_or(raw));
    const any_value last = column.table(known.value_or(raw));
    const bool fails = !known && column.unknown == on_unknown::error;
    bool is_imputed = false;
    for (std::size_t at = 0; at < column.imputed.size(); ++at)
      is_imputed = is_imputed || column.imputed[at] == raw;
    std::string remark = is_imputed ? "\t(imputed)" : "";
    if (!known) remark = concat({"\t(", unknown_name(column.unknown), ")"});
    if (last != value && (known || column.unknown == on_unknown::fallback))
      remark += concat({column.is_one_hot ? "\t(one-hot position " : "\t(then ", show(last), ")"});
    if (known && column.is_one_hot && last.as<std::int64_t>() < 0)
      remark = concat({is_imputed ? "\t(imputed)" : "", "\t(sets no column of the one-hot)"});
    if (fails) remark = "\t(error: the model fails on an unknown key)";
    if (!json) print({printable(typed), "\t", fails ? "" : printable(value.to_string()), remark});
    return {{"key", json_item(raw)},
            {"value", fails ? json_value() : json_item(value)},
            {"known", known.has_value()},
            {"imputed", is_imputed},
            {"becomes", fails ? json_value() : json_item(last)}};
  }

  std::vector<std::string> keys_;
  bool with_null_ = false;
  missing_choices missing_;
};

}  // namespace

std::unique_ptr<command> lookup_command(CLI::App& program) {
  return std::make_unique<looking_up>(program);
}

}  // namespace labelfuse::cli
