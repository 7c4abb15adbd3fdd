#include "cells.hpp"
#include "column_text.hpp"
#include "command.hpp"
#include "csv.hpp"
#include "labelfuse/graph/tables.hpp"
#include "table_summary.hpp"
#include "terminal.hpp"

namespace labelfuse::cli {
namespace {

// In single quotes, so that a shell expands nothing; bash's $'...' where a byte has to be escaped.
std::string shell_word(std::string_view text) {
  const bool plain = printable(text) == text;
  std::string escaped;
  for (const char c : text) {
    if (c == '\'') escaped += plain ? "'\\'" : "\\";
    if (c == '\\' && !plain) escaped += c;
    escaped += c;
  }
  return concat({plain ? "'" : "$'", printable(escaped), "'"});
}

class exporting : public command {
 public:
  explicit exporting(CLI::App& program)
      : command(program, "export", "Write an encoder's table as CSV or JSON") {
    takes_input();
    takes_node();
    options->add_flag("--exact", exact_,
                      "Do not guard cells that a spreadsheet would run as formulas");
    offers_json();
  }

 private:
  int run() override {
    const column_info column = find_column(load(), node);
    const any_encoder table = stored_table(column);
    const any_column keys = table.keys();
    const any_column values = table.values();
    status.finish();
    if (json) {
      json_value result = table_json(table);
      result["keys"] = json_items(keys);
      result["values"] = json_items(values);
      result["unknown"] = unknown_name(column.unknown);
      result["imputed"] = json_items(column.imputed);
      print_json(result);
      return 0;
    }
    print({"key,value"});
    for (std::size_t row = 0; row < table.size(); ++row)
      print({cell(keys[row]), ",", cell(values[row])});
    if (guarded_ > 0) {
      notice({"put ' before ", counted(guarded_, "cell"),
              " that a spreadsheet would run as a formula; --exact does not"});
    }
    if (column.imputed.size() > 0)
      notice({"an imputer before this table also takes ", show_all(column.imputed, 5)});
    if (column.unknown == on_unknown::error)
      notice({"this model fails on an unknown key, where a table gives its default"});
    const any_value fallback = table.fallback();
    notice(
        {"CSV holds no types and no default; to build this table again, give --key key --value "
         "value --key-type ",
         type_name(table.key_type()), " --value-type ", type_name(fallback.type()),
         all_utf8_ ? "" : " --encoding bytes", looks_guarded_ ? " --exact" : "", " --default ",
         shell_word(fallback.type() == data_type::string ? fallback.to_string() : cell(fallback))});
    return 0;
  }

  // As its node holds it, so that `splice --replace` takes it back unchanged. A DictVectorizer and
  // AutoML's one-hot are no encoders, and have only their column's view.
  [[nodiscard]] any_encoder stored_table(const column_info& column) const {
    try {
      return find_encoder(file(), column.node);
    } catch (const error& problem) {
      if (problem.code() != errc::not_found) throw;
      return column.first_table;
    }
  }

  std::string cell(const any_value& item) {
    if (item.type() != data_type::string) return number_cell(item);
    const std::string text = item.to_string();
    all_utf8_ = all_utf8_ && is_utf8(text);
    const bool guard = !exact_ && needs_guard(text);
    looks_guarded_ = looks_guarded_ || (exact_ && text.starts_with('\'') && needs_guard(text));
    guarded_ += guard ? 1 : 0;
    return quoted_cell((guard ? "'" : "") + as_data(text));
  }

  bool exact_ = false;
  bool looks_guarded_ = false;  // a cell that was left alone would lose its own apostrophe
  bool all_utf8_ = true;
  std::size_t guarded_ = 0;
};

}  // namespace

std::unique_ptr<command> export_command(CLI::App& program) {
  return std::make_unique<exporting>(program);
}

}  // namespace labelfuse::cli
