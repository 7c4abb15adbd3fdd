#pragma once

// The public functions that find, swap, attach, detach and draw tables.

#include "labelfuse/edit/tables/detaching.hpp"
#include "labelfuse/edit/tables/fused_tables.hpp"
#include "labelfuse/edit/tables/replacing.hpp"
#include "labelfuse/edit/tables/splitting.hpp"
#include "labelfuse/graph/columns.hpp"
#include "labelfuse/graph/detail/api/optimize.hpp"
#include "labelfuse/graph/detail/api/warned.hpp"
#include "labelfuse/graph/tables.hpp"
#include "labelfuse/inspect/columns/view.hpp"
#include "labelfuse/inspect/drawing.hpp"
#include "labelfuse/optimize/driver.hpp"
#include "labelfuse/optimize/rules/registry.hpp"

namespace labelfuse {

LABELFUSE_FUNCTION std::vector<std::string> encoder_names(model_view model) {
  const detail::indexed_tables found(model);
  std::vector<std::string> names(found.list.encoder_count);
  for (std::size_t at = 0; at < names.size(); ++at) names[at] = found.list.tables[at].name;
  return names;
}

LABELFUSE_FUNCTION any_encoder find_encoder(model_view model, std::string_view name) {
  return detail::read_any_table(detail::indexed_tables(model).list.find(name));
}

LABELFUSE_FUNCTION any_encoder find_fused_encoder(model_ref model, std::string_view name) {
  const onnx::NodeProto* wanted =
      name.empty() ? nullptr : detail::indexed_tables(model).list.find(name).proto;
  detail::driver fusing(
      model, detail::builtin_rules(), {},
      {&detail::rule_traits::changes_keys, &detail::rule_traits::changes_readers});
  const std::vector<detail::node*> nodes = fusing.graph().index.all_nodes();
  const auto chosen = std::ranges::find(nodes, wanted, &detail::node::proto);
  fusing.run();
  fusing.graph().commit();
  if (wanted == nullptr) return find_encoder(model);
  const detail::node& holder = fusing.holder_of(**chosen);
  if (holder.erased) {
    detail::fail(errc::not_found, {"fusion removes the encoder ", detail::quote(name)},
                 {"choose the one after it"});
  }
  return detail::read_any_table(holder);
}

LABELFUSE_FUNCTION splice_report splice_before(model_ref model, std::string_view input,
                                               const any_encoder& table,
                                               const splice_options& options) {
  splice_report report = detail::attach_before(model, detail::table_of(table), input, options,
                                               detail::builtin_rules());
  // A value that was recorded for nulls is one of the old keys, which the input no longer takes.
  detail::missing_record record(detail::message_of(model));
  for (const auto& [place, meaning] : record.take(std::string(input))) {
    if (meaning == detail::missing_record::unknown)
      record.entries[detail::concat({input, place})] = meaning;
  }
  record.write(detail::message_of(model));
  return detail::warned(std::move(report), model);
}

LABELFUSE_FUNCTION void split_input(model_ref model, std::string_view input,
                                    const std::vector<std::string>& names) {
  detail::split_matrix(model, input, names);
}

LABELFUSE_FUNCTION void splice_after(model_ref model, std::string_view output,
                                     const any_encoder& table) {
  detail::attach_after(model, detail::table_of(table), output, detail::builtin_rules());
}

LABELFUSE_FUNCTION replace_report replace_table(model_ref model, std::string_view name,
                                                const replace_options& options) {
  replace_options change = options;
  if (options.unknown_as) {
    change.unknown_as =
        detail::after_imputer(detail::column_view(model).find(name), *options.unknown_as);
  }
  replace_report report =
      detail::table_replacement(model, name, detail::builtin_rules()).apply(change);
  report.unknown_as = options.unknown_as;
  return detail::warned(std::move(report), model);
}

LABELFUSE_FUNCTION data_type input_type(model_view model, std::string_view input) {
  detail::model_index index(model);
  detail::infer_facts(index);
  return detail::element_type_of(detail::find_input(index, input));
}

LABELFUSE_FUNCTION data_type output_type(model_view model, std::string_view output) {
  detail::model_index index(model);
  detail::infer_facts(index);
  return detail::element_type_of(*detail::column_map(index).find(output).tensor);
}

LABELFUSE_FUNCTION detach_report detach_tables(model_ref model, const optimize_options& options) {
  std::vector<std::string> fusion_warnings = detail::describe_fused_tables(model);
  // Each column keeps a table of its own, with all of its keys.
  optimize_report fused =
      detail::optimize_keeping_nulls(model, options, {&detail::rule_traits::changes_keys});
  detail::detaching done(model);
  return detail::warned(detach_report{.tables = std::move(done.tables),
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

LABELFUSE_FUNCTION std::string to_dot(model_view model) {
  return detail::dot_writer(model, detail::builtin_rules()).text;
}

}  // namespace labelfuse
