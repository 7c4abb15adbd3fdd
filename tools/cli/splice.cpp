#include "labelfuse/graph/splice.hpp"

#include "command.hpp"
#include "labelfuse/graph/encoders.hpp"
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
    options->add_flag("--exact", exact_, "Keep the apostrophes that export puts before formulas");
    offers_json();
  }

 private:
  [[nodiscard]] bool has(const char* option) const { return options->count(option) > 0; }

  int run() override {
    if (!has("--before") && !has("--after") && !has("--replace"))
      throw CLI::RequiredError("--before, --after or --replace");
    if (path_.empty() && !(has("--replace") && has("--default")))
      throw CLI::RequiredError(has("--replace") ? "TABLE or --default" : "TABLE");
    if (path_ == "-" && input == "-")
      throw CLI::ValidationError("TABLE", "only one file can be standard input");
    if ((has("--key-type") && !has("--before")) || (has("--value-type") && !has("--after")))
      throw CLI::ValidationError(
          "the model gives that type; --key-type goes with --before, and --value-type with "
          "--after");
    std::error_code absent;
    if (std::filesystem::equivalent(path_, output, absent))
      throw CLI::ValidationError("-o", "the output would replace the table");
    table_format format = table_.format_for(path_);
    format.finds_values = true;
    format.unguards = !exact_;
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
    const any_encoder table = read(format);
    before ? splice_before(model, place_, table) : splice_after(model, place_, table);
    finish();
    print_table_summary(table, json);
  }

  void replace(model_file& model, table_format format) {
    const any_encoder old = find_encoder(model, place_);
    format.key_type = old.key_type();
    format.value_type = old.value_type();
    format.lists_values =
        old.key_type() != data_type::string && old.value_type() == data_type::string;
    replace_options change;
    if (format.fallback) change.fallback = parse_fallback(old.value_type(), *format.fallback);
    if (!path_.empty()) change.entries = read(format);
    const replace_report report = replace_table(model, place_, change);
    finish();
    const any_value fallback = change.fallback.value_or(old.fallback());
    if (json) {
      print_json({{"added", json_items(report.added)},
                  {"removed", json_items(report.removed)},
                  {"changed", json_items(report.changed)},
                  {"default", json_item(fallback)}});
      return;
    }
    for (const auto& [verb, keys] : {std::pair{"added", report.added},
                                     {"removed", report.removed},
                                     {"changed", report.changed}})
      print({verb, " ", counted(keys.size(), "key"), keys.size() > 0 ? ": " : "",
             show_all(keys, 10)});
    print({"unknown keys give ", show(fallback)});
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
  }

  std::string path_;
  std::string place_;
  table_options table_;
  std::vector<std::string> notices_;
  bool exact_ = false;
};

}  // namespace

std::unique_ptr<command> splice_command(CLI::App& program) {
  return std::make_unique<splicing>(program);
}

}  // namespace labelfuse::cli
