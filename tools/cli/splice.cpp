#include "command.hpp"
#include "labelfuse/graph/tables.hpp"
#include "labelfuse/graph/text.hpp"
#include "table_options.hpp"
#include "table_summary.hpp"

namespace labelfuse::cli {
namespace {

class splicing : public command {
 public:
  explicit splicing(CLI::App& program)
      : command(program, "splice",
                "Put a table before an input or after an output, or replace one") {
    takes_input();
    options->add_option("TABLE", path_,
                        "A CSV file, a .txt word list, or an .onnx model of one encoder");
    takes_output();
    CLI::Option* before = options->add_option(
        "--before", place_, "This input takes the table's keys in place of its values");
    CLI::Option* after =
        options
            ->add_option("--after", place_,
                         "This output gives the table's values in place of its keys")
            ->excludes(before);
    options
        ->add_option("--replace", place_, "This table, by its name or its column, gets the entries")
        ->excludes(before)
        ->excludes(after);
    table_.add_to(*options, "With --before; by default string", "With --after; by default string",
                  "by default the one headed value, or the other of two");
    options->get_option("--default")
        ->description("What unknown keys give; --replace keeps the old default");
    CLI::Option* replaced = options->get_option("--replace");
    options->add_flag("--add", add_, "Keep the other entries; a value may name a key to act as")
        ->needs(replaced);
    CLI::Option* unknown =
        options->add_option("--unknown", unknown_, "What a one-hot does with an unknown key")
            ->check(CLI::IsMember({"error", "zeros"}))
            ->needs(replaced)
            ->excludes("--default");
    options->add_option("--unknown-as", unknown_as_, "Treat unknown keys as this key")
        ->needs(replaced)
        ->excludes(unknown)
        ->excludes("--default");
    options
        ->add_flag("--aliases,!--no-aliases", aliases_,
                   "Whether the added values name old keys, where they could be either")
        ->needs("--add");
    options->add_flag("--every-column", every_column_, "The table is for every column of a matrix")
        ->needs(before);
    offers_json();
  }

 private:
  [[nodiscard]] bool has(const char* option) const { return options->count(option) > 0; }

  int run() override {
    if (!has("--before") && !has("--after") && !has("--replace"))
      throw CLI::RequiredError("--before, --after or --replace");
    if (path_.empty() && (add_ || !has("--replace"))) throw CLI::RequiredError("TABLE");
    if (path_.empty() && !has("--default") && !has("--unknown") && !has("--unknown-as"))
      throw CLI::RequiredError("TABLE, --default, --unknown or --unknown-as");
    if (path_ == "-" && input == "-")
      throw CLI::ValidationError("TABLE", "only one file can be standard input");
    if ((has("--key-type") && !has("--before")) ||
        (has("--value-type") && !has("--after") && !add_))
      throw CLI::ValidationError(
          "the model gives that type; --key-type goes with --before, and --value-type with "
          "--after or --add");
    std::error_code absent;
    if (std::filesystem::equivalent(path_, output, absent))
      throw CLI::ValidationError("-o", "the output would replace the table");
    table_format format = table_.format_for(path_);
    format.finds_values = true;
    has("--replace") ? replace(load(), format) : attach(load(), format);
    return 0;
  }

  // A list of words gets its row numbers on the side where the model has numbers.
  void attach(model_file& model, table_format format) {
    const bool before = has("--before");
    const data_type own = before ? input_type(model, place_) : output_type(model, place_);
    (before ? format.value_type : format.key_type) = own;
    if (!before && !has("--value-type")) format.value_type = data_type::string;
    format.lists_values = before == (own == data_type::string);
    if (own == data_type::string && !has("--key-type") && !has("--value-type"))
      format.row_number_type = data_type::int64;
    any_encoder table = read(format);
    if (before) {
      const splice_report report = splice_before(
          model, place_, table,
          {.fallback = format.fallback ? std::optional(table.fallback()) : std::nullopt,
           .every_column = every_column_});
      warnings_ = report.warnings;
      if (table.value_type() == own && report.fallback != table.fallback())
        table = any_encoder(table.keys(), table.values(), report.fallback);
    } else {
      splice_after(model, place_, table);
    }
    finish();
    print_table_summary(table, json);
  }

  void replace(model_file& model, table_format format) {
    const any_encoder old = find_encoder(model, place_);
    format.key_type = old.key_type();
    if (!has("--value-type")) format.value_type = old.value_type();
    format.lists_values =
        old.key_type() != data_type::string && old.value_type() == data_type::string;
    replace_options change;
    if (format.fallback) change.fallback = parse_fallback(old.value_type(), *format.fallback);
    // A stated type says which side the values are of, unless both sides have that type.
    if (add_ && has("--value-type") && old.key_type() != old.value_type())
      change.aliases = format.value_type == old.key_type();
    if (has("--aliases")) change.aliases = aliases_;
    if (!path_.empty())
      change.entries = add_ ? read_additions(format, old, change.aliases) : read(format);
    change.add = add_;
    if (has("--unknown"))
      change.unknown = unknown_ == "error" ? on_unknown::error : on_unknown::zeros;
    if (has("--unknown-as")) {
      change.unknown_as = any_value::parse(old.key_type(), unknown_as_);
      if (!change.unknown_as)
        fail(errc::invalid_argument,
             {"--unknown-as: ", quote(unknown_as_), " is no ", type_name(old.key_type())},
             {"choose from ", show_all(old.keys(), 40)});
    }
    const replace_report report = replace_table(model, place_, change);
    warnings_ = report.warnings;
    finish();
    const any_value fallback = report.fallback.value_or(old.fallback());
    const char* one_hot_action = report.unknown == on_unknown::error ? "error" : "zeros";
    if (json) {
      print_json({{"added", json_items(report.added)},
                  {"removed", json_items(report.removed)},
                  {"changed", json_items(report.changed)},
                  {"default", json_item(fallback)},
                  {"unknown", report.unknown ? one_hot_action : "default"},
                  {"warnings", report.warnings}});
      return;
    }
    std::cout << to_text(report);
  }

  // Unless told otherwise, values that are no numbers name the keys that the new ones act as.
  any_encoder read_additions(const table_format& format, const any_encoder& old,
                             std::optional<bool> aliases) {
    table_format of_aliases = format;
    of_aliases.value_type = old.key_type();
    of_aliases.fallback.reset();
    if (old.key_type() == data_type::string)
      of_aliases.is_value = [&](const std::string& cell) { return old.contains(cell); };
    std::optional<any_encoder> table;
    try {
      table = read(aliases == true ? of_aliases : format);
    } catch (const error&) {
      if (aliases || old.key_type() != data_type::string || old.value_type() == data_type::string)
        throw;
      table = read(of_aliases);
    }
    if (is_numbered_ && !has("--base"))
      fail(errc::invalid_argument,
           {shown_path(path_), " has no values, and its row numbers are those of other keys"},
           {"give a column of values, or with --base the first new number"});
    return *table;
  }

  any_encoder read(const table_format& format) {
    try {
      if (CLI::detail::to_lower(path_).ends_with(".onnx")) {
        const any_encoder found = find_encoder(model_file(path_));
        return format.fallback ? any_encoder(found.keys(), found.values(),
                                             parse_fallback(found.value_type(), *format.fallback))
                               : found;
      }
      const table_file file = read_table_file(read_text(path_, table_.encoding), format);
      notices_ = file.notices;
      is_numbered_ = file.is_numbered;
      return file.table;
    } catch (const error& problem) {
      // It is the table's fault, not the model's.
      const std::string place = shown_path(path_) + ": ";
      fail(errc::io_error, {problem.cause().starts_with(place) ? "" : place, problem.cause()},
           {problem.mend()});
    }
  }

  void finish() {
    save();
    for (const std::string& each : notices_) notice({shown_path(path_), ": ", each});
    warn(warnings_);
  }

  std::string path_;
  std::string place_;
  table_options table_;
  std::vector<std::string> notices_;
  std::vector<std::string> warnings_;
  std::string unknown_;
  std::string unknown_as_;
  bool add_ = false;
  bool is_numbered_ = false;
  bool aliases_ = false;
  bool every_column_ = false;
};

}  // namespace

std::unique_ptr<command> splice_command(CLI::App& program) {
  return std::make_unique<splicing>(program);
}

}  // namespace labelfuse::cli
