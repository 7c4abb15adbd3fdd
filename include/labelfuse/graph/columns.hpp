#pragma once

// A model as its user sees it: by input column. `diff` compares that view of two models, and
// `coverage` says how much of some data it knows.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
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
  std::set<std::string> nodes{};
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
///     for (const column_info& each : unreadable_columns(model)) std::cout << to_text(each);
LABELFUSE_FUNCTION std::vector<column_info> unreadable_columns(model_view model);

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

/// How one column or input, or the classes of an output, differ between two models.
struct column_diff {
  /// False if the column is the same in both.
  [[nodiscard]] bool differs() const {
    return added.size() + removed.size() + changed.size() > 0 || unknown_changed || type_changed ||
           missing_changed || input_before != input_after;
  }

  std::string column;
  /// Nothing in a model that does not look the column up; all of its keys are then added or
  /// removed.
  std::optional<column_info> before;
  std::optional<column_info> after;
  any_column added;
  any_column removed;
  /// Keys of both that become something else. In a one-hot, that is another position.
  any_column changed;
  /// An unknown value does something else, or gets another fallback.
  bool unknown_changed = false;
  /// The input has another type. Keys are then matched by their text, so "7" is 7.
  bool type_changed = false;
  /// A null means something else.
  bool missing_changed = false;
  /// If an input of this name came, went, or has another type or shape: each like "float[?,3]", or
  /// empty in a model without it.
  std::string input_before{};
  std::string input_after{};
  /// `column` names an output, and the keys are its class labels, with their positions.
  bool is_classes = false;
  /// Why some vocabulary of the column was not compared, if it is among the `unreadable_columns`.
  std::string unread{};
};

/// Compares two models' vocabularies, whatever their widths. It lists every column of either, those
/// of `before` first, and then the inputs and class labels that differ. Throws `error` if a graph
/// is malformed, or a column cannot be read, or its `note` says that `optimize` has changed its
/// table.
///
///     bool same = std::ranges::none_of(diff(last_week, today), &column_diff::differs);
LABELFUSE_FUNCTION std::vector<column_diff> diff(model_view before, model_view after);

/// An unknown value, and how many rows have it.
struct value_count {
  /// Of the column's type, or a string if it is missing or is no such number.
  any_value value;
  std::uint64_t count = 0;
  bool is_missing = false;  ///< these rows are nulls
};

/// How much of some data one column does not know.
struct column_coverage {
  /// The share of the rows that are unknown, from 0 to 1.
  [[nodiscard]] double share() const {
    return rows > 0 ? static_cast<double>(unknown) / static_cast<double>(rows) : 0;
  }

  std::string column;
  std::uint64_t rows = 0;
  std::uint64_t unknown = 0;         ///< rows whose value the model does not know
  std::size_t distinct_unknown = 0;  ///< how many different values those have
  /// The unknown values, commonest first, and those that tie in the order of their text.
  std::vector<value_count> commonest{};
  bool refuses_unknown = false;  ///< the model fails on an unknown value
};

/// The `columns`, as a log has them: a DictVectorizer's keys "city=Oslo" and "city=Rome" make a
/// column `city`, and its numeric features make none. Throws as `columns`.
///
///     for (const column_info& each : coverage_columns(model)) counters.emplace_back(each);
LABELFUSE_FUNCTION std::vector<column_info> coverage_columns(model_view model);

/// Counts one column's unknown values, a batch at a time. It keeps one count for each different
/// unknown value, and nothing else.
///
///     coverage_counter counter(find_column(model, "colour"));
///     counter.add({"red", "teal"});
///     double share = counter.result().share();
class coverage_counter {
 public:
  /// Throws `error` if the column has a `problem`.
  LABELFUSE_FUNCTION explicit coverage_counter(column_info column);

  /// Each value is one row, or with `counts` that many, as a categorical's categories are. Numbers
  /// for a column of strings count as their text, and strings for one of numbers are parsed.
  /// NaN is a null. Throws `error` if there are counts, but not one for each value, on a number
  /// with thousands separators, and as `add_nulls` does.
  ///
  ///     counter.add({"red", "teal"}, std::vector<std::uint64_t>{900, 12});
  LABELFUSE_FUNCTION void add(const any_column& values, std::span<const std::uint64_t> counts = {});

  /// Rows without a value, which count as the column's `missing` says. Throws `error` if that is an
  /// error.
  ///
  ///     counter.add_nulls(3);
  LABELFUSE_FUNCTION void add_nulls(std::uint64_t count);

  /// The counts so far, with the `top` commonest unknown values. Throws `error` if some are unknown
  /// and `optimize` has dropped keys, since the model may have been trained on them.
  ///
  ///     std::vector<value_count> top_five = counter.result(5).commonest;
  [[nodiscard]] LABELFUSE_FUNCTION column_coverage result(std::size_t top = 10) const;

  /// The column that it counts for.
  [[nodiscard]] const column_info& column() const { return column_; }

 private:
  LABELFUSE_FUNCTION void add_one(const any_value& given, std::uint64_t count);

  column_info column_;
  std::uint64_t rows_ = 0;
  std::uint64_t unknown_nulls_ = 0;
  std::unordered_map<std::string, std::uint64_t> unknown_;  // by their text
};

/// Counts the unknown values in data that is in memory, for each of the `coverage_columns`.
/// Names go by `match_columns`. Throws `error` if the data lacks one of those, and then lists the
/// names that it has.
///
///     double share = coverage(model, {{"colour", {"red", "teal"}}})[0].share();
LABELFUSE_FUNCTION std::vector<column_coverage> coverage(
    model_view model, const std::vector<std::pair<std::string, any_column>>& data);

}  // namespace labelfuse

#ifndef LABELFUSE_COMPILED
#include "labelfuse/graph/detail/api/columns.hpp"
#include "labelfuse/graph/detail/api/coverage.hpp"
#endif
