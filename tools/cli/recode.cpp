#include "labelfuse/graph/outputs.hpp"

#include "cells.hpp"
#include "command.hpp"
#include "json.hpp"
#include "terminal.hpp"

namespace labelfuse::cli {
namespace {

class recoding : public command {
 public:
  explicit recoding(CLI::App& program)
      : command(program, "recode", "Change how an output is coded") {
    takes_input();
    takes_output();
    options->add_option("--column", column_, "The output, by column name or in full")->required();
    add_integer_option(*options, "--add", chosen_.add,
                       "Added to every code that --map does not list");
    options->add_option("--map", pairs_, "FROM=TO, as in 65535=nan; may be repeated")
        ->allow_extra_args(false);
    add_type_option(*options, "--type", chosen_.type, "The new type", /*any_number=*/true);
    options->add_flag("--unchecked", chosen_.unchecked,
                      "Go on where the model does not show that every code fits");
    offers_json();
  }

 private:
  static recode_options::code parse_code(const std::string& text) {
    if (const auto whole = parse_cell(data_type::int64, text)) return whole->as<std::int64_t>();
    if (const auto real = parse_cell(data_type::float64, text)) return real->as<double>();
    throw CLI::ValidationError("--map", quote(text) + " is not a number");
  }

  int run() override {
    if (options->count("--add") + options->count("--map") + options->count("--type") == 0) {
      throw CLI::RequiredError("--add, --map or --type");
    }
    for (const std::string& pair : pairs_) {
      const auto [from, to] = split_pair(pair);
      chosen_.map.emplace_back(parse_code(from), parse_code(to));
    }
    const recode_report report = recode_output(load(), column_, chosen_);
    save();
    if (json) {
      print_json({{"folded", report.folded}, {"checked", report.checked}});
    } else {
      print({"recoded ", quote(column_), report.folded ? " in its encoder" : ""});
    }
    return 0;
  }

  std::string column_;
  recode_options chosen_;
  std::vector<std::string> pairs_;
};

}  // namespace

std::unique_ptr<command> recode_command(CLI::App& program) {
  return std::make_unique<recoding>(program);
}

}  // namespace labelfuse::cli
