#pragma once

// The options that say how to read a CSV file of rows.

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cells.hpp"
#include "log_reader.hpp"
#include "missing_option.hpp"
#include "table_options.hpp"

namespace labelfuse::cli {

// It takes a share like 0.01 or 1%.
inline void add_share_option(CLI::App& options, const std::string& name, double& share,
                             const std::string& help) {
  const auto read = [&share, name](const std::string& given) {
    const bool is_percent = given.ends_with('%');
    const std::optional<any_value> number =
        parse_cell(data_type::float64, given.substr(0, given.size() - (is_percent ? 1 : 0)));
    share = number ? number->as<double>() / (is_percent ? 100 : 1) : -1;
    if (share >= 0 && share <= 1) return;
    throw CLI::ValidationError(name,
                               quote(given) + " is not a share from 0 to 1, or from 0% to 100%");
  };
  options.add_option_function<std::string>(name, read, help)->type_name("SHARE");
}

class log_options {
 public:
  void add_to(CLI::App& options) {
    const auto add_names = [this](const std::vector<std::string>& pairs) {
      for (const std::string& each : pairs) names_.insert(split_pair(each));
    };
    options
        .add_option_function<std::vector<std::string>>(
            "--map", add_names, "COLUMN=NAME, if the file has another name for a column")
        ->allow_extra_args(false);
    options
        .add_flag("--in-order", in_order,
                  "The file's columns are those of the model's matrix input, in order")
        ->excludes("--map");
    CLI::Option* no_header = options.add_flag(
        "--no-header", no_header_, "The first row is data; columns go by number, from 1");
    options.add_flag("--header", has_header_, "The first row is the header, whatever it holds")
        ->excludes(no_header);
    add_missing_option(options, missing);
    options.add_option("--separator", separator_, separator_help);
    options.add_option("--encoding", encoding, encoding_help)->capture_default_str();
  }

  // Throws a usage error.
  void check(const std::string& model_path) const {
    static_cast<void>(separators());
    if (model_path == "-" && path == "-")
      throw CLI::ValidationError("IN", "only one file can come from standard input");
  }

  [[nodiscard]] std::string separators() const { return separators_for(separator_); }

  // The header is the row that has these names.
  [[nodiscard]] std::unique_ptr<log_reader> open(const std::vector<std::string>& names) const {
    const first_row otherwise = has_header_ ? first_row::header : first_row::unstated;
    return std::make_unique<log_reader>(path, encoding, separators(), names,
                                        no_header_ ? first_row::data : otherwise);
  }

  // The file's name for a column of the model.
  [[nodiscard]] std::string name_of(const std::string& column) const {
    const auto found = names_.find(column);
    return found != names_.end() ? found->second : column;
  }

  // `cause` comes before a name that is not among these.
  void expect_mapped_among(const std::vector<std::string>& columns, const char* cause) const {
    for (const auto& each : names_) {
      if (std::ranges::find(columns, each.first) != columns.end()) continue;
      fail(errc::not_found, {cause, quote(each.first)}, {"choose from ", quote_all(columns)});
    }
  }

  // Its errors name the file, and not the model.
  template <class Action>
  void reading(const Action& action) const {
    try {
      action();
    } catch (const error& problem) {
      fail(errc::io_error, {shown_path(path), ": ", problem.cause()}, {problem.mend()});
    }
  }

  std::string path;
  std::string encoding = "UTF-8";
  bool in_order = false;
  missing_choices missing;

 private:
  std::string separator_;
  bool no_header_ = false;
  bool has_header_ = false;
  std::map<std::string, std::string> names_;
};

}  // namespace labelfuse::cli
