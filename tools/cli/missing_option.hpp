#pragma once

#include <CLI/CLI.hpp>
#include <optional>
#include <string>
#include <vector>

#include "labelfuse/graph/missing.hpp"

namespace labelfuse::cli {

inline void add_missing_option(CLI::App& options, missing_choices& choices) {
  const auto take = [&choices](const std::vector<std::string>& arguments) {
    for (const std::string& each : arguments) {
      const std::size_t equals = each.find('=');
      auto& choice = choices[each.substr(0, equals)] = std::nullopt;
      if (equals != std::string::npos) choice = each.substr(equals + 1);
    }
  };
  options
      .add_option_function<std::vector<std::string>>(
          "--missing", take,
          "The value that a null counts as in a column; without one, an unknown key")
      ->type_name("COLUMN[=VALUE]")
      ->allow_extra_args(false);
}

}  // namespace labelfuse::cli
