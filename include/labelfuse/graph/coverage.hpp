#pragma once

// How much of some data a model knows.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "labelfuse/graph/columns.hpp"

namespace labelfuse {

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
#include "labelfuse/graph/detail/api/coverage.hpp"
#endif
