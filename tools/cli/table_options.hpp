#pragma once

#include <string>

#include "command.hpp"
#include "table_reader.hpp"
#include "text_file.hpp"

namespace labelfuse::cli {

inline constexpr const char* separator_help =
    "One character, or tab; by default , ; | or tab as the header shows";

// The candidates that the argument of --separator leaves. Throws a usage error on a bad one.
inline std::string separators_for(const std::string& given) {
  if (given == "tab" || given == "\\t") return "\t";
  if (given.size() > 1 || given.find_first_of("\"\r\n") != std::string::npos)
    throw CLI::ValidationError("--separator", "takes one ASCII character, or tab");
  return given.empty() ? table_format().separators : given;
}

// The options that say how to read a CSV file or a word list.
class table_options {
 public:
  void add_to(CLI::App& options, const std::string& key_type_help,
              const std::string& value_type_help, const std::string& value_help) {
    options_ = &options;
    options.add_option("--key", format_.key_column,
                       "The column of keys, by name or number; by default the first");
    CLI::Option* value =
        options.add_option("--value", format_.value_column, "The column of values; " + value_help);
    add_type_option(options, "--key-type", format_.key_type, key_type_help);
    add_type_option(options, "--value-type", format_.value_type, value_type_help);
    options.add_option("--default", fallback_,
                       "What unknown keys give; by default _Unused, -1 or -0");
    add_integer_option(options, "--base", format_.base,
                       "The number of the first row; by default 0");
    value->excludes("--base");
    options.add_option("--on-repeat", repeats_, "What a repeated key with another value does")
        ->check(CLI::IsMember({"reject", "first", "last"}))
        ->capture_default_str();
    options.add_option("--separator", separator_, separator_help);
    options
        .add_option("--decimal-mark", format_.decimal_mark,
                    "For numbers such as 1,234 that could be either")
        ->check(CLI::IsMember({"point", "comma"}));
    CLI::Option* no_header = options.add_flag(
        "--no-header", format_.no_header, "The first row is data; columns go by number, from 1");
    options
        .add_flag("--header", format_.has_header, "The first row is the header, whatever it holds")
        ->excludes(no_header);
    options.add_flag(
        "--exact", format_.exact,
        "Keep the apostrophes that export puts before formulas, and a last row of totals");
    options.add_option("--encoding", encoding, encoding_help)->capture_default_str();
  }

  // Throws a usage error if they do not suit this file.
  table_format format_for(const std::string& path) {
    table_format format = format_;
    if (options_->count("--default") > 0) format.fallback = fallback_;
    format.word_list = CLI::detail::to_lower(path).ends_with(".txt");
    for (const char* option : {"--key", "--value", "--separator"}) {
      if (format.word_list && options_->count(option) > 0) {
        throw CLI::ValidationError(
            option, "a .txt file is a word list, which has no columns; name a table .csv");
      }
    }
    format.separators = separators_for(separator_);
    if (repeats_ != "reject")
      format.repeats = repeats_ == "first" ? on_repeat::keep_first : on_repeat::keep_last;
    return format;
  }

  std::string encoding = "UTF-8";

 private:
  const CLI::App* options_ = nullptr;
  table_format format_;
  std::string fallback_;
  std::string repeats_ = "reject";
  std::string separator_;
};

}  // namespace labelfuse::cli
