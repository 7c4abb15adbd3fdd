#pragma once

// Goes over a model, and collects its defects.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "labelfuse/graph/report.hpp"
#include "labelfuse/inspect/check/declaration_checks.hpp"
#include "labelfuse/inspect/check/export_checks.hpp"
#include "labelfuse/inspect/check/split_checks.hpp"
#include "labelfuse/inspect/check/table_checks.hpp"
#include "labelfuse/ir/mlnet_names.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// `compile` needs to know only where the model itself is wrong, and not what a runtime makes of it.
enum class checked_for : std::uint8_t { runtime, compile };

class checker {
 public:
  checker(model_view model, checked_for purpose) : purpose_(purpose) {
    unless_defective({}, [&] {
      inferred_index index(model);
      predict_facts(index);
      const std::vector<maybe_dims> in_batch = output_shapes_for(index, some_batch);
      const std::vector<node*> nodes = index.all_nodes();
      for (node* each : nodes) {
        if (is_lookup(*each->proto))
          unless_defective(each->label, [&] { each->table = read_node_table(*each); });
      }
      for (node* each : nodes) check_table(*each);
      row_analysis rows(as_run, checked_sources);
      if (std::ranges::any_of(nodes, is_tree_ensemble, &node::op)) {
        for (node* each : nodes) rows.add(*each);
      }
      for (const node* each : nodes) check_reader(*each, index.model(), rows);
      for (const value& each : index.values()) check_tensor(each);
      for (const scope& each : index.scopes()) check_containers(each);
      check_shapes(index.main(), in_batch);
      const column_map columns(index);
      for (const carrier& each : columns.orphans) {
        add(severity::warning, *each.holder,
            refuse({"annotates ", quote(each.column), ", which is not an output"},
                   {"remove the annotation, or rename an output"}));
      }
    });
  }

  std::vector<finding> findings;

 private:
  static constexpr std::int64_t some_batch = 1009;  // a prime that no model is likely to declare

  // A defect that the action meets becomes a finding. Any other error is passed on.
  template <class Action>
  void unless_defective(const std::string& label, const Action& action) {
    recover_from(action, [&](const error& problem) {
      if (problem.code() != errc::invalid_model)
        fail(problem.code(), {problem.cause()}, {problem.mend()});
      findings.push_back({severity::error, label, problem.cause(), problem.mend()});
    });
  }

  void add(severity level, const node& at, const refusal& fault) {
    if (!fault.reason.empty())
      findings.push_back({level, at.label, describe(*at.proto) + ' ' + fault.reason, fault.mend});
  }

  void add(severity level, const value& at, const refusal& fault) {
    if (fault.reason.empty()) return;
    findings.push_back({level, at.producer != nullptr ? at.producer->label : std::string(),
                        concat({"the tensor ", quote(at.name), " ", fault.reason}), fault.mend});
  }

  void check_reader(const node& reader, const onnx::ModelProto& model, const row_analysis& rows) {
    // A branch or a function may never run.
    for (const auto check : {missing_feature, missing_classes, wrong_length})
      add(reader.home->is_main() ? severity::error : severity::warning, reader, check(reader));
    bool is_sparse = false;
    const refusal blind = blind_splits(reader, rows, is_sparse);
    const bool compiles = purpose_ == checked_for::compile;
    add(is_sparse && compiles ? severity::error : severity::warning, reader, blind);
    for (const auto check : {wrong_one_versus_rest, flags_of_sparse_matrix, forest_dealt_in_turn})
      add(compiles ? severity::error : severity::warning, reader, check(reader));
    if (compiles) return;
    add(severity::warning, reader, runtime_fault_of(reader));
    add(severity::warning, reader, other_hash(reader, model));
  }

  void check_containers(const scope& home) {
    if (home.graph == nullptr || purpose_ == checked_for::compile) return;
    for (std::size_t at = 0; at < home.outputs.size(); ++at) {
      value& output = *home.outputs[at];
      if (output.producer == nullptr) continue;
      add(severity::error, output,
          wrong_container(home.graph->output(static_cast<int>(at)), output));
    }
  }

  // ONNX Runtime only logs a wrong shape. Those of inner tensors are too often wrong to be news.
  void check_shapes(const scope& main, const std::vector<maybe_dims>& in_batch) {
    for (std::size_t at = 0; at < main.outputs.size(); ++at) {
      const value& output = *main.outputs[at];
      add(severity::warning, output,
          wrong_shape(main.graph->output(static_cast<int>(at)), output, in_batch[at]));
    }
  }

  void check_table(node& table) {
    const bool is_table = table.op == opcode::one_hot || table.is(family::lookup);
    const refusal untaken = is_table ? untaken_input(table) : refusal();
    add(severity::error, table, untaken);
    if (untaken.reason.empty())
      table.op == opcode::one_hot ? check_one_hot(table) : check_encoder(table);
  }

  void check_one_hot(node& one_hot) {
    one_hot.table = categories_of(one_hot);
    if (!one_hot.table) {
      add(severity::error, one_hot, {one_hot.table.why().reason, "export the model again"});
      return;
    }
    const refusal no_kernel = one_hot_kernel(one_hot);
    if (!no_kernel.reason.empty()) {
      add(severity::error, one_hot, no_kernel);
      return;
    }
    for (const auto check :
         {one_hot_never_matches, repeated_category, keys_never_given, codes_miss})
      add(severity::warning, one_hot, check(one_hot));
  }

  void check_encoder(const node& encoder) {
    if (encoder.table.declined()) {
      add(severity::warning, encoder,
          refuse({"was not checked, because ", encoder.table.why().reason},
                 {"try it in a runtime"}));
    }
    if (!encoder.table) return;
    for (const auto check : {missing_kernel, wrong_input_type, empty_lists})
      add(severity::error, encoder, check(encoder));
    if (purpose_ == checked_for::runtime)
      add(severity::error, encoder, lone_string_tensor(encoder));
    if (is_carrier_name(encoder.proto->name())) return;
    for (const auto check : {disputed_key, dead_nan_key, ignored_default, uncastable_default,
                             wrongly_fused, keys_never_given, codes_miss}) {
      add(severity::warning, encoder, check(encoder));
    }
  }

  void check_tensor(const value& tensor) {
    const auto defect = [&](const std::string& cause) {
      add(severity::error, tensor, {cause, "export the model again"});
    };
    if (tensor.tensor != nullptr &&
        (tensor.producer == nullptr || tensor.producer->op == opcode::constant)) {
      if (const auto count = element_count(*tensor.tensor, tensor.home->lists); count.declined())
        defect(count.why().reason);
    }
    if (tensor.declared_type != data_type::unknown && tensor.known.type != data_type::unknown &&
        tensor.known.type != tensor.declared_type) {
      defect(concat({"is declared ", type_name(tensor.declared_type), " but is ",
                     type_name(tensor.known.type)}));
    }
  }

  checked_for purpose_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
