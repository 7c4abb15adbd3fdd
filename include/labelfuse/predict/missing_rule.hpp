#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "labelfuse/dynamic/any_value.hpp"

namespace labelfuse {

enum class on_missing : std::uint8_t {
  value,    ///< a null counts as NaN, an imputer's marker or a key
  unknown,  ///< it counts as an unknown key
  error,    ///< the row is refused
};

/// What a null means in one column.
struct missing_rule {
  bool operator==(const missing_rule&) const = default;

  on_missing kind = on_missing::unknown;
  /// What to feed a runtime in its place: for `unknown`, a value that no table lists. It has the
  /// input's type, or int64 if every value of that type is a key. Nothing for `error`.
  std::optional<any_value> value{};
  /// For `error`: the cause, and how to lift it.
  std::string reason{};
};

/// For each column that is named, the value that a null counts as, or nothing for an unknown key.
/// A name is an input's, which covers all of its columns, or like "X[3]".
///
///     missing_choices stated{{"finish", "None"}, {"roof", std::nullopt}};
using missing_choices = std::map<std::string, std::optional<any_value>>;

}  // namespace labelfuse
