#pragma once

// The options of the edits of a model's outputs and tables.

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "labelfuse/graph/report.hpp"

namespace labelfuse {

struct rename_options {
  /// Give each output its column name, where ML.NET added `.output`, `.onnx` or a counter.
  bool restore = false;
  /// Old and new names, which may be swapped. An old name is an output's full name or its column
  /// name; if that output is already listed or there is none, it is an input's.
  std::vector<std::pair<std::string, std::string>> map{};
  /// Drop the outputs that only copy an input, unless `map` names them. The inputs stay.
  bool drop_echoes = false;
};

struct recode_options {
  using code = std::variant<std::int64_t, double>;

  /// Added to every code that `map` does not list.
  std::int64_t add = 0;
  /// Original codes and what replaces them. NaN matches any NaN.
  std::vector<std::pair<code, code>> map{};
  /// A number type; by default the column's own.
  data_type type = data_type::unknown;
  /// Go on where the model does not show that every code fits. One that does not gets ONNX's Cast.
  bool unchecked = false;
};

struct unzip_options {
  /// Store the class labels as the output's slot names.
  bool slot_names = false;
};

struct splice_options {
  /// What unknown keys give, in place of the table's own fallback. Without it, a fallback of -1, -0
  /// or "_Unused" counts as one that nobody chose. If that would index an embedding, the embedding
  /// gets a last row of zeros for it. If it could act as a known key, the splice is refused.
  std::optional<any_value> fallback{};
  /// The table is meant for every column of a matrix. Without this, a matrix is refused.
  bool every_column = false;
};

/// At most one of `fallback`, `unknown` and `unknown_as` may be set.
struct replace_options {
  /// The new keys and values; its own fallback is not used. Without it, the entries stay.
  std::optional<any_encoder> entries{};
  /// The new default. Without it, the default stays.
  std::optional<any_value> fallback{};
  /// The entries that `entries` does not have stay.
  bool add = false;
  /// For a one-hot, or an encoder that leads to one.
  std::optional<on_unknown> unknown{};
  /// Unknown keys act as this key does.
  std::optional<any_value> unknown_as{};
  /// With `add`: whether each value of `entries` names an old key, which the new key then acts as.
  /// Without it, strings name keys in a table from strings to numbers, and any other value that
  /// could be an old key is refused.
  std::optional<bool> aliases{};
};

}  // namespace labelfuse
