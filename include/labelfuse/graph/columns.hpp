#pragma once

// A model as its user sees it: by input column.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "labelfuse/graph/missing.hpp"
#include "labelfuse/graph/report.hpp"
#include "labelfuse/proto/model_ref.hpp"

namespace labelfuse {

namespace detail::shared {

// What only labelfuse's own functions need of a column.
struct column_internals {
  // The same keys in each further table that reads the column beside the main one.
  std::vector<any_encoder> other_tables{};
  // The names of all tables that its values go through, an imputer's test among them.
  std::vector<std::string> nodes{};
  // A DictVectorizer reads it, so the keys are those of a map, such as "city=Oslo" and "age".
  bool is_map = false;
};

}  // namespace detail::shared

/// What `optimize` has done to a column's table.
struct fusion_note {
  /// A sentence for the user; empty if neither of the others holds.
  std::string text{};
  bool values_changed = false;  ///< they hold later steps, so are not those that were exported
  bool keys_dropped = false;    ///< values that the model was trained on may look unknown
};

/// One input column that a model looks up.
struct column_info {
  /// "colour", "X[3]" for one column of a matrix, or "X" for a matrix that one table reads whole.
  std::string name;
  /// From each raw value that the model knows, in the input's type, to what the last table on its
  /// way makes of it. Its fallback is what an unknown value becomes, unless that is an error.
  any_encoder table;
  /// The same keys with their values in the first table, which is the one that `replace_table`
  /// edits. It differs from `table` where, say, an ordinal encoder feeds a one-hot.
  any_encoder first_table;
  /// The keys that an imputer replaces by another value.
  any_column imputed;
  /// What a value does that is not among the keys.
  on_unknown unknown = on_unknown::fallback;
  /// The values of `table` are positions in a one-hot, and -1 sets none.
  bool is_one_hot = false;
  /// The name of the first table's node.
  std::string node{};
  /// The input that it is part of, and its place there if that is a matrix.
  std::string input{};
  std::optional<std::size_t> position{};
  /// The type of a Cast on the way that merges raw values, as int64 does 2.0 and 2.5. `known_key`
  /// allows for it.
  std::optional<data_type> cast_to{};
  fusion_note note{};
  /// Why the vocabulary cannot be known, if it cannot. The tables are then empty.
  std::string problem{};
  /// What a null means in it.
  missing_rule missing{};

  detail::shared::column_internals internal{};  // not public
};

/// Each input column that the main graph looks up, in the order of the inputs. It follows a column
/// through picks from a matrix, casts and imputers, to encoders, one-hots and DictVectorizers.
/// Throws `error` if the graph is malformed.
///
///     for (const column_info& each : columns(model)) std::cout << each.name << each.table.size();
LABELFUSE_FUNCTION std::vector<column_info> columns(model_view model);

/// The input columns that reach a vocabulary which `columns` does not show, as text does that is
/// hashed, split into words or looked up in a subgraph. Each has only a `name` and a `problem`.
/// Throws as `columns`.
///
///     for (const column_info& each : unread_columns(model)) std::cout << to_text(each);
LABELFUSE_FUNCTION std::vector<column_info> unread_columns(model_view model);

/// The labels of each classifier's classes, in the order of its scores, as far as the model's
/// outputs show them. Throws as `columns`.
///
///     any_value first = class_labels(model).at(0)[0];
LABELFUSE_FUNCTION std::vector<any_column> class_labels(model_view model);

/// The column of this name; with only one, `name` may be empty. Any other name that `find_encoder`
/// takes gives that one table, without the steps before it.
/// Throws `error`, with the valid choices, if there is none or it cannot be read.
///
///     bool refuses = find_column(model, "colour").unknown == on_unknown::error;
LABELFUSE_FUNCTION column_info find_column(model_view model, std::string_view name = {});

/// The key of `column.table` that a raw value counts as, or nothing if the value is unknown.
/// Throws `error` for a string among numbers, or the reverse.
///
///     if (const auto key = known_key(column, "teal")) std::cout << key->to_string();
LABELFUSE_FUNCTION std::optional<any_value> known_key(const column_info& column,
                                                      const any_value& raw);

}  // namespace labelfuse

#ifndef LABELFUSE_COMPILED
#include "labelfuse/graph/detail/api/columns.hpp"
#endif
