#pragma once

// The public edits of a model's outputs.

#include "labelfuse/edit/outputs/carriers.hpp"
#include "labelfuse/edit/outputs/class_labels.hpp"
#include "labelfuse/edit/outputs/recoder.hpp"
#include "labelfuse/edit/outputs/renaming.hpp"
#include "labelfuse/edit/outputs/selecting.hpp"
#include "labelfuse/edit/outputs/unzipping.hpp"
#include "labelfuse/graph/detail/api/warned.hpp"
#include "labelfuse/graph/outputs.hpp"

namespace labelfuse {

LABELFUSE_FUNCTION select_report select_outputs(model_ref model,
                                                const std::vector<std::string>& names) {
  return detail::warned(detail::select_columns(model, names), model);
}

LABELFUSE_FUNCTION rename_report rename_outputs(model_ref model, const rename_options& options) {
  return detail::warned(detail::renaming(model, options).apply(), model);
}

LABELFUSE_FUNCTION recode_report recode_output(model_ref model, std::string_view column,
                                               const recode_options& options) {
  return detail::warned(detail::recode_column(model, column, options), model);
}

LABELFUSE_FUNCTION std::vector<unzipped_output> unzip_outputs(model_ref model,
                                                              const unzip_options& options) {
  return detail::unzip(model, options.slot_names);
}

LABELFUSE_FUNCTION std::vector<annotation_info> list_annotations(model_view model) {
  return detail::list_carriers(model);
}

LABELFUSE_FUNCTION any_column read_annotation_items(model_view model, std::string_view column,
                                                    std::string_view kind) {
  const auto labels =
      kind == slot_names ? detail::numeric_class_labels(model, column) : std::nullopt;
  return detail::to_any_column(labels ? *labels : detail::read_items(model, column, kind));
}

LABELFUSE_FUNCTION bool remove_annotation(model_ref model, std::string_view column,
                                          std::string_view kind) {
  return detail::remove_carrier(model, column, kind);
}

LABELFUSE_FUNCTION void detail::shared::write_annotation_items(model_ref model,
                                                               std::string_view column,
                                                               std::string_view kind,
                                                               const any_column& items) {
  write_items(model, column, kind, raw_of(items));
}

}  // namespace labelfuse
