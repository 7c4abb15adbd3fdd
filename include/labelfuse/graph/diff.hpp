#pragma once

#include <optional>
#include <string>
#include <vector>

#include "labelfuse/graph/columns.hpp"

namespace labelfuse {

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
  /// Why some vocabulary of the column was not compared, if it is among the `unread_columns`.
  std::string unread{};
};

/// Compares two models' vocabularies, whatever their widths. It lists every column of either, those
/// of `before` first, and then the inputs and class labels that differ. Throws `error` if a graph
/// is malformed, or a column cannot be read, or its `note` says that `optimize` has changed its
/// table.
///
///     bool same = std::ranges::none_of(diff(last_week, today), &column_diff::differs);
LABELFUSE_FUNCTION std::vector<column_diff> diff(model_view before, model_view after);

}  // namespace labelfuse

#ifndef LABELFUSE_COMPILED
#include "labelfuse/graph/detail/api/diff.hpp"
#endif
