#pragma once

// Lowers a tree ensemble: one step combines the weights of its leaves, and ordinary steps make
// scores and labels of those totals.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "labelfuse/compile/estimators.hpp"
#include "labelfuse/compile/forest_crowns.hpp"
#include "labelfuse/compile/forest_keys.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

inline forest_feature feature_of(source_columns& columns, const features& x, std::size_t at) {
  using form = forest_feature::form;
  const auto real = [&](word bits) { return to_double(x.plain.type, bits); };
  const element& item = x.plain.items[at];
  if (!item.is_constant()) return {.kind = form::opaque, .slot = item.slot};
  if (!x.matrix || !x.is_looked_up(at)) return {.kind = form::constant, .cold = real(item.bits)};
  const matrix_column& column = (*x.matrix)[at];
  const row_source& source = columns.rows->source(column.source);
  forest_feature made{.kind = source.is_one_hot ? form::one_hot : form::by_outcome,
                      .slot = columns.outcome_of(column.source),
                      .outcome_count = narrow(source.outcome_count)};
  if (source.is_one_hot) {
    made.hot = real(x.matrix->hot(column));
    made.cold = real(x.matrix->cold(column));
    columns.rows->for_each_hot_outcome(column,
                                       [&](outcome_t hot) { made.hot_outcomes.push_back(hot); });
  } else {
    for (std::size_t at_outcome = 0; at_outcome < source.outcome_count; ++at_outcome)
      made.values.push_back(real(x.matrix->values.words[column.first_value + at_outcome]));
  }
  return made;
}

// Keeps an array of tables as items of T, with room for a vector after the last.
template <class T, class Item>
std::span<const T> keep_tables(array_store& arrays, const std::vector<Item>& items) {
  std::vector<T> padded(items.empty() ? 0 : items.size() + table_padding);
  std::ranges::transform(items, padded.begin(), [](Item each) { return static_cast<T>(each); });
  return arrays.keep(std::move(padded));
}

template <class T>
void write_keys(builder& build, const keyed_trees& trees, const forest_layout& layout,
                const crown_writer& crowns, forest_step<T>& step) {
  std::vector<forest_key> keys;
  std::vector<std::uint32_t> numbers;
  std::vector<std::uint32_t> outcomes;
  std::vector<bits_t<T>> cuts;
  std::vector<std::uint32_t> classes;
  for (const key_plan& plan : trees.keys) {
    std::vector<std::uint32_t>& sources = plan.is_of_number ? numbers : outcomes;
    keys.push_back(
        {.source = narrow(sources.size()),
         .cuts = plan.is_of_number ? add_cut_tree(plan.cuts, cuts) : cut_tree(),
         .of_nan = plan.of_nan,
         .first_class = plan.classes.empty() ? forest_key::no_classes : narrow(classes.size()),
         .first_word = layout.first_words[keys.size()],
         .has_switch = layout.has_switch[keys.size()],
         .columns = crowns.columns_of_key[keys.size()]});
    sources.push_back(plan.slot);
    classes.insert(classes.end(), plan.classes.begin(), plan.classes.end());
    limited(1, (std::max)(classes.size(), cuts.size()));
  }
  step.numbers = build.list(std::move(numbers));
  step.outcomes = build.list(std::move(outcomes));
  step.keys = build.made.arrays.keep(std::move(keys));
  step.cuts = keep_tables<bits_t<T>>(build.made.arrays, cuts);
  step.classes = build.made.arrays.keep(std::move(classes));
}

// Adds the step that predict/forest.hpp describes, and returns the sums of `leaves`.
template <class T>
elements add_forest(builder& build, const ensemble& read, const leaf_table& leaves,
                    keyed_trees trees) {
  constexpr std::size_t most_keys = forest_node::test_mask / 4;
  if (trees.keys.size() > most_keys) decline({"it tests more than ", most_keys, " columns"});
  const bool adds = read.aggregate < tree_aggregate::min;
  forest_layout layout(trees);
  crown_writer crowns(trees, layout, leaves, adds);
  std::vector<std::uint64_t> nodes = layout.nodes();
  std::size_t largest = (std::max)(nodes.size(), leaves.lines.size());
  for (const key_plan& key : trees.keys) largest = std::max<std::size_t>(largest, key.size);
  if (largest >= forest_node::field_mask) decline({"it is too large: it would pass 2^24 nodes"});
  std::vector<T> weights;
  std::vector<std::uint32_t> targets;
  for (const leaf_table::line& each : leaves.lines) {
    for (const auto& [sum, weight] : each) {
      weights.push_back(static_cast<T>(from_word<double>(weight)));
      if (leaves.sums > 1 || leaves.width > 1 || !adds) targets.push_back(sum);
    }
  }
  array_store& arrays = build.made.arrays;
  const std::uint32_t words = layout.first_words.back() + 1;
  forest_step<T> step{.results = build.new_slots(pool_of<T>(), leaves.sums),
                      .words = words,
                      .trees = narrow(read.roots.size()),
                      .first_steps = layout.first_steps(),
                      .nodes = arrays.keep(std::move(nodes)),
                      .leaf_width = narrow(leaves.width),
                      .weights = arrays.keep(std::move(weights)),
                      .targets = arrays.keep(std::move(targets)),
                      .columns = arrays.keep(std::move(crowns.columns)),
                      .column_cuts = keep_tables<std::int32_t>(arrays, crowns.column_cuts),
                      .crowns = arrays.keep(std::move(crowns.crowns)),
                      .tests = arrays.keep(std::move(crowns.tests)),
                      .exits = arrays.keep(std::move(crowns.exits)),
                      .exit_weights = keep_tables<T>(arrays, crowns.exit_weights),
                      .block_words = crowns.walks ? words : 0};
  if (!adds) {
    step.combine = read.aggregate == tree_aggregate::min ? op::least : op::greatest;
    step.start = static_cast<T>(from_word<double>(word{0x7FF} << 52U) *
                                (step.combine == op::least ? 1 : -1));
  }
  write_keys(build, trees, layout, crowns, step);
  build.add(step);
  return elements_in(step.results);
}

inline term base_values(const ensemble& read, data_type type) {
  return terms::constant(make_reals(type, read.scores, [&](std::size_t at) {
    return at < read.bases.size() ? read.bases[at] : 0;
  }));
}

// ONNX does not define two classes of which one has weights, so this follows ONNX Runtime.
inline tensors two_classes(const site& at, const ensemble& read, const tensor& totals) {
  using namespace terms;
  term score = at.term_of(slice(totals, 1, read.lone_class, 1));
  if (read.bases.size() > read.lone_class) score = add(score, read.bases[read.lone_class]);
  const bool is_share = read.lone == lone_score::share;
  const tensor label = labels_at(at, less(literal(score, is_share ? 0.5 : 0), score), 2);
  const tensor zero = scalar(totals.type, 0).with(totals.type, {1, 1}, elements(1));
  if (read.lone_class == 1)
    return {label, transformed(at, join({&zero, &calculate(at, score)}, 1), read.transform)};
  if (read.bases.size() == 2)
    return {label, transformed(at, join({&calculate(at, score), &zero}, 1), read.transform)};
  const tensor both = join(
      {&calculate(at, is_share ? subtract(literal(score, 1), score) : compute(op::negate, score)),
       &calculate(at, score)},
      1);
  return {label, read.transform == score_transform::logistic ? transformed(at, both, read.transform)
                                                             : both};
}

// A score that no leaf has touched is 0 and cannot win, unless it is a class with a base value.
inline tensors scores_of(const site& at, const ensemble& read, const tensor& totals,
                         tensor touches) {
  using namespace terms;
  term scores = at.term_of(totals);
  const bool classifies = read.labels.size() > 0;
  if (read.aggregate == tree_aggregate::average)
    scores = divide(scores, literal(scores, static_cast<double>(read.roots.size())));
  if (std::ranges::any_of(read.bases, [](double base) { return base != 0; }))
    scores = add(scores, base_values(read, totals.type));
  if (classifies)
    std::fill_n(touches.items.begin(), read.bases.size(),
                calculate(at, literal(scores, 1)).items[0]);
  const term count = at.term_of(touches);
  const term is_touched =
      read.aggregate >= tree_aggregate::min ? equal(count, literal(count, 1)) : is_positive(count);
  const tensor result =
      transformed(at, calculate(at, where(is_touched, scores, literal(scores, 0))), read.transform);
  if (!classifies) return {result};
  return {best_label(
              at, calculate(at, where(is_touched, scores, compute(op::negate, infinite(scores))))),
          result};
}

inline tensors lower_trees(const site& at) {
  const data_type type =
      at.rows().plain.type == data_type::float64 ? data_type::float64 : data_type::float32;
  const features given = features_of(at, type);
  const tensor& x = given.plain;
  if (x.shape[0] != 1) decline({"it reads several lines of each row"});
  const attempt<ensemble> read = read_ensemble(*at.origin, x.shape[1], type == data_type::float64);
  if (!read) decline({read.why().text()});
  const leaf_table leaves(*read);
  const auto find = [&](std::size_t feature) { return feature_of(*at.columns, given, feature); };
  const elements sums =
      (read->is_double ? add_forest<double>
                       : add_forest<float>)(*at.build, *read, leaves,
                                            key_chooser(*read, find).choose(leaves.numbers));
  tensor totals = x.with(type, {1, read->scores}, elements(read->scores));
  tensor touches = totals;
  const element one = calculate(at, terms::literal(at.term_of(totals), 1)).items[0];
  for (std::size_t score = 0; score < read->scores; ++score) {
    if (leaves.sum_of[score] == none) continue;
    totals.items[score] = sums[leaves.sum_of[score]];
    touches.items[score] = leaves.count_of[score] == none ? one : sums[leaves.count_of[score]];
  }
  if (leaves.is_mirrored) {
    const term first = at.term_of(slice(totals, 1, 0, 1));
    totals.items[1] = calculate(at, terms::subtract(terms::literal(first, 0), first)).items[0];
  }
  tensors results = read->lone != lone_score::no ? two_classes(at, *read, totals)
                                                 : scores_of(at, *read, totals, touches);
  if (!at.is("TreeEnsemble")) results.back() = cast(at, results.back(), data_type::float32);
  return results;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
