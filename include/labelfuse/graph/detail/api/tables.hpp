#pragma once

// The public functions that find, swap, attach, detach and draw tables.

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "labelfuse/edit/outputs/carriers.hpp"
#include "labelfuse/edit/tables/detaching.hpp"
#include "labelfuse/edit/tables/replacing.hpp"
#include "labelfuse/edit/tables/splitting.hpp"
#include "labelfuse/graph/columns.hpp"
#include "labelfuse/graph/detail/api/optimize.hpp"
#include "labelfuse/graph/tables.hpp"
#include "labelfuse/inspect/drawing.hpp"

namespace labelfuse {

LABELFUSE_FUNCTION std::vector<std::string> encoder_names(model_view model) {
  detail::inferred_index index(model);
  const detail::table_list list(index);
  std::vector<std::string> names(list.encoder_count);
  for (std::size_t at = 0; at < names.size(); ++at) names[at] = list.tables[at].name;
  return names;
}

LABELFUSE_FUNCTION any_encoder find_encoder(model_view model, std::string_view name) {
  detail::inferred_index index(model);
  return detail::read_any_table(detail::table_list(index).find(name));
}

LABELFUSE_FUNCTION any_encoder find_fused_encoder(model_ref model, std::string_view name) {
  using namespace detail;
  // The driver's own index hides the nodes that no rule may touch, so it is not asked for the name.
  const onnx::NodeProto* wanted = nullptr;
  if (!name.empty()) {
    inferred_index index(model);
    wanted = table_list(index).find(name).proto;
  }
  driver fusing(model, builtin_rules(), {},
                {&rule_traits::changes_keys, &rule_traits::changes_readers});
  const std::vector<node*> nodes = fusing.graph().index.all_nodes();
  const auto chosen = std::ranges::find(nodes, wanted, &node::proto);
  fusing.run();
  fusing.graph().commit();
  if (wanted == nullptr) return find_encoder(model);
  const node& holder = fusing.holder_of(**chosen);
  if (holder.erased)
    fail(errc::not_found, {"fusion removes the encoder ", quote(name)},
         {"choose the one after it"});
  return read_any_table(holder);
}

LABELFUSE_FUNCTION splice_report splice_before(model_ref model, std::string_view input,
                                               const any_encoder& table,
                                               const splice_options& options) {
  using namespace detail;
  const lookup_table& given = table_of(table);
  rule_context run(model, semantics::both, {});
  run.rules = builtin_rules();
  editor& graph = run.graph;
  value& old = find_input(graph.index, input);
  if (old.output_count > 0) check_own_output(old, input);
  const std::string place = "the input " + quote(input);
  const data_type type = element_type_of(old);
  if (!options.every_column && !is_one_column(old))
    fail(errc::invalid_argument,
         {place, old.known.shape ? " is" : " may be",
          " a matrix, and the table would map every column"},
         {"give each column an input of its own with split, or confirm with --every-column"});
  const bool is_implicit = !options.fallback && is_usual_fallback(given.fallback());
  const raw_column values = fit_side(given.values(), type, "values", place);
  raw_column fallback = fit_side(options.fallback ? raw_of(*options.fallback) : given.fallback(),
                                 type, "values", place);
  // A default that nobody chose may fail the run: the model then refuses unknown keys.
  const raw_column tried = is_implicit ? values : join(values, fallback);
  splice_report report;
  if (std::string lost = check_values(run, old, tried, fallback); !lost.empty())
    report.warnings.push_back(std::move(lost));
  if (is_implicit) fallback = settle_default(run, old, values, fallback, report.warnings);
  report.fallback = to_any_column(fallback)[0];
  value& keys = graph.replace_graph_input(old, given.keys().type);
  node* first = graph.main().nodes.empty() ? nullptr : graph.main().nodes.front();
  fuse_encoders_from(
      run, add_any_table(graph, first, keys, given.keys(), join(values, fallback), old, keys.name));
  graph.commit();
  // A value that was recorded for nulls is one of the old keys, which the input no longer takes.
  missing_record record(message_of(model));
  for (const auto& [part, stated] : record.take(std::string(input))) {
    if (stated == missing_record::unknown) record.entries[concat({input, part})] = stated;
  }
  record.write(message_of(model));
  return warned(std::move(report), model);
}

LABELFUSE_FUNCTION void splice_after(model_ref model, std::string_view output,
                                     const any_encoder& table) {
  using namespace detail;
  const lookup_table& given = table_of(table);
  rule_context run(model, semantics::both, {});
  run.rules = builtin_rules();
  editor& graph = run.graph;
  const column_map columns(graph.index);
  value& old = *columns.find(output).tensor;
  check_own_output(old, output);
  const raw_column keys =
      fit_side(given.keys(), element_type_of(old), "keys", "the output " + quote(output));
  // It listed what the old codes stood for.
  if (const carrier* stale = find_carrier(columns, old.name, key_values))
    erase_carrier(graph, *stale->holder);
  value& result = graph.add_value(graph.main(), "looked_up");
  const node& added =
      add_any_table(graph, nullptr, old, keys, given.outcomes(), result, columns.find(output).name);
  swap_output(graph, old, result, given.outcomes().type);
  const attempt<chain> before = chain_ending_in(added.in(), &graph.main(), /*past_moves=*/true);
  if (before) fuse_encoders_from(run, *before->head);
  graph.commit();
}

LABELFUSE_FUNCTION void split_input(model_ref model, std::string_view input,
                                    const std::vector<std::string>& names) {
  detail::split_matrix(model, input, names);
}

LABELFUSE_FUNCTION replace_report replace_table(model_ref model, std::string_view name,
                                                const replace_options& options) {
  using namespace detail;
  replace_options change = options;
  if (options.unknown_as)
    change.unknown_as = after_imputer(find_column(model, name), *options.unknown_as);
  replace_report report = table_replacement(model, name).apply(change);
  report.unknown_as = options.unknown_as;
  return warned(std::move(report), model);
}

LABELFUSE_FUNCTION data_type input_type(model_view model, std::string_view input) {
  detail::inferred_index index(model);
  return detail::element_type_of(detail::find_input(index, input));
}

LABELFUSE_FUNCTION data_type output_type(model_view model, std::string_view output) {
  detail::inferred_index index(model);
  return detail::element_type_of(*detail::column_map(index).find(output).tensor);
}

LABELFUSE_FUNCTION detach_report detach_tables(model_ref model, const optimize_options& options) {
  using namespace detail;
  std::vector<std::string> fusion_warnings = describe_fused_tables(model);
  // Each column keeps a table of its own, with all of its keys.
  optimize_report fused = optimize_keeping_nulls(model, options, {&rule_traits::changes_keys});
  detaching done(model);
  return warned(detach_report{.tables = std::move(done.tables),
                              .front = std::move(done.front),
                              .strings_left = std::move(done.strings_left),
                              .declined = std::move(fused.declined),
                              .fusion_warnings = std::move(fusion_warnings)},
                model);
}

LABELFUSE_FUNCTION std::string generate_header(const detach_report& detached,
                                               std::string_view name) {
  return detail::header_of(detached.tables, name);
}

LABELFUSE_FUNCTION std::string to_dot(model_view model) { return detail::dot_writer(model).text; }

}  // namespace labelfuse
