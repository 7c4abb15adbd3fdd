#pragma once

// Before: Gather(OneHotEncoder(x), some columns), or Scaler(OneHotEncoder(x))
// After:  a OneHotEncoder of those categories alone, or Gather(the scaled rows, E(x))
//
// Each category is an outcome, and one more stands for all other keys.

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "labelfuse/ir/categories.hpp"
#include "labelfuse/ir/table_note.hpp"
#include "labelfuse/optimize/chain.hpp"
#include "labelfuse/optimize/rows/builder.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

class one_hot_source final : public planned_source {
 public:
  static found_source find(node& one_hot) {
    if (one_hot.op != opcode::one_hot || is_packed(one_hot)) return {};
    const attempt<lookup_table> categories = categories_of(one_hot);
    if (!categories) return refuse({"it ", categories.why().reason});
    if (row_width(one_hot.in()) != 1) return refuse({"its input is not known to be one column"});
    const data_type input = one_hot.in().known.type;
    if (input != categories->keys().type && (!is_float(input) || categories->keys().is_text()))
      return refuse({"its input is not known to have the type of its categories"});
    return {std::make_unique<one_hot_source>(one_hot, *categories)};
  }

  one_hot_source(node& one_hot, const lookup_table& categories) : one_hot_(&one_hot) {
    keys = &look_back(one_hot.in(), one_hot.home, keeps_columns);
    table = categories;
    raw_column positions = categories.outcomes();
    // An encoder before the one-hot is composed with its categories, so that one lookup does both.
    if (const attempt<chain> before = column_encoder_ending_in(*keys, one_hot.home)) {
      if (const auto cast = cast_column(before->table.outcomes(), categories.keys().type)) {
        positions = *categories.look_up(*cast, semantics::runtime);
        keys = &before->head->in();
        table = before->table;
        encoder = before->head;
      }
    }
    make_one_hot(category_count(one_hot), positions);
    refuses = refuses_unknown(one_hot) && std::ranges::count(outcome_of_entry, unknown()) > 0;
  }

  std::optional<draft::part> plan_columns(matrix_builder& build, const row_matrix& matrix,
                                          std::span<const column_t> wanted) const override {
    // An outcome's class is the wanted column that it makes hot, or `width` if there is none.
    const auto width = static_cast<column_t>(wanted.size());
    class_table block{.source = matrix[wanted[0]].source,
                      .classes = std::vector<class_t>(outcome_count, width)};
    bool overlaps = false;
    bool are_indicators = true;
    for (column_t at = 0; at < width; ++at) {
      build.rows->for_each_hot_outcome(matrix[wanted[at]], [&](outcome_t outcome) {
        overlaps = std::exchange(block.classes[outcome], at) != width || overlaps;
      });
      are_indicators = are_indicators && matrix.is_indicator(matrix[wanted[at]]);
    }
    if (overlaps) return {};
    // A OneHotEncoder cannot tell a category that it leaves out from a key that it must refuse.
    const bool leaves_out = std::ranges::count(block.classes, width) > 1;
    if (are_indicators && !(refuses && leaves_out)) return plan_one_hot(build, block, width);
    if (!build.allows_block(std::size_t{width + 1} * width)) return {};
    for (class_t each = 0; each <= width; ++each) {
      for (column_t at = 0; at < width; ++at) {
        const matrix_column& column = matrix[wanted[at]];
        block.values.push_back(
            from_word<float>(each == at ? matrix.hot(column) : matrix.cold(column)));
      }
    }
    return build.gather_classes({&block, 1}, width);
  }

 private:
  // Whether it is what readers/one_hot_trees.hpp has left of several one-hots, which is no news.
  static bool is_packed(const node& one_hot) {
    const node* joined = look_back(one_hot.in(), one_hot.home, only_moves).producer;
    return joined != nullptr && joined->op == opcode::concat &&
           std::ranges::all_of(joined->inputs, [&](value* codes) {
             const node* table = look_back(*codes, one_hot.home, only_moves).producer;
             return table != nullptr && table->is(family::lookup) &&
                    read_note(table->proto->doc_string()).steps.contains("OneHotEncoder");
           });
  }

  draft::part plan_one_hot(matrix_builder& build, const class_table& block, column_t width) const {
    draft& plan = *build.plan;
    std::vector<outcome_t> outcome_of_column(width, unknown());
    bool merges = false;  // several categories make one column hot
    for (outcome_t outcome = 0; outcome < unknown(); ++outcome) {
      if (const column_t column = block.classes[outcome]; column < width)
        merges = std::exchange(outcome_of_column[column], outcome) != unknown() || merges;
    }
    const bool is_whole =
        !merges && width == unknown() && std::ranges::is_sorted(outcome_of_column);
    if (is_whole && (encoder != nullptr || keys == &one_hot_->in()))
      return plan.existing(one_hot_->out());
    build.still_refusing.insert(block.source);
    const raw_column listed =
        items_of(*one_hot_->proto, table.keys().is_text() ? "cats_strings" : "cats_int64s");
    // Of a category that is listed twice the last counts, so a shorter list could move it.
    if (!merges && encoder == nullptr && listed.size() == table.size())
      return plan.one_hot(plan.existing(*keys), listed.pick(outcome_of_column), refuses);
    const draft::part codes = build.look_up(block.source, data_type::int64, [&](outcome_t outcome) {
      return block.classes[outcome] < width ? word{block.classes[outcome]} : -1;
    });
    return plan.one_hot(codes, count_from(0, width), refuses);
  }

  const node* one_hot_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
