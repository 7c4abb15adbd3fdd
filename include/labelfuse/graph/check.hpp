#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "labelfuse/graph/detail/columns.hpp"
#include "labelfuse/graph/detail/encoder_checks.hpp"
#include "labelfuse/graph/detail/inference.hpp"

namespace labelfuse {

enum class severity : std::uint8_t {
  error,    ///< ONNX Runtime refuses the model
  warning,  ///< it runs, but perhaps not as it was meant to
};

struct finding {
  labelfuse::severity severity = labelfuse::severity::error;
  /// The node's name, or without one its output's; empty if no one node is at fault.
  std::string node;
  std::string problem;
  std::string mend;
};

namespace detail {

class checker {
 public:
  explicit checker(const onnx::ModelProto& model) {
    try {
      model_index index(model);
      infer_facts(index);
      const std::vector<node*> nodes = index.all_nodes();
      for (node* each : nodes) read(*each);
      for (const node* each : nodes) check_encoder(*each);
      for (const value& each : index.values()) check_tensor(each);
      for (const carrier& each : column_map(index).orphans) {
        add(severity::warning, *each.holder,
            concat({"annotates ", quote(each.column),
                    ", which is not an output; remove the annotation, or rename an output"}));
      }
    } catch (const error& problem) {
      if (problem.code() != errc::invalid_model) throw;
      add(severity::error, std::string(), problem.what());
    }
  }

  std::vector<finding> findings;

 private:
  void add(severity level, const std::string& label, std::string_view message) {
    const std::size_t split = message.rfind("; ");
    findings.push_back({.severity = level,
                        .node = label,
                        .problem = std::string(message.substr(0, split)),
                        .mend = std::string(message.substr(split + 2))});
  }

  void add(severity level, const node& at, const std::string& message) {
    if (!message.empty()) add(level, at.label, describe(*at.proto) + ' ' + message);
  }

  void read(node& encoder) {
    if (!is_lookup(*encoder.proto)) return;
    try {
      encoder.table = read_node_table(encoder);
    } catch (const error& problem) {
      if (problem.code() != errc::invalid_model) throw;
      add(severity::error, encoder.label, problem.what());
    }
  }

  void check_encoder(const node& encoder) {
    if (encoder.table.declined()) {
      add(severity::warning, encoder,
          concat(
              {"was not checked, because ", encoder.table.why().reason, "; try it in a runtime"}));
    }
    if (!encoder.table) return;
    for (const auto check : {missing_kernel, wrong_input_type, empty_lists})
      add(severity::error, encoder, check(encoder));
    if (is_carrier_name(encoder.proto->name())) return;
    for (const auto check :
         {disputed_key, dead_nan_key, ignored_default, uncastable_default, wrongly_fused}) {
      add(severity::warning, encoder, check(encoder));
    }
  }

  void check_tensor(const value& tensor) {
    const std::string label = tensor.producer != nullptr ? tensor.producer->label : std::string();
    const auto defect = [&](const std::string& cause) {
      add(severity::error, label,
          concat({"the tensor ", quote(tensor.name), " ", cause, "; export the model again"}));
    };
    if (tensor.tensor != nullptr &&
        (tensor.producer == nullptr || tensor.producer->op == "Constant")) {
      if (const auto count = element_count(*tensor.tensor); count.declined())
        defect(count.why().reason);
    }
    if (tensor.declared_type != data_type::unknown && tensor.known.type != data_type::unknown &&
        tensor.known.type != tensor.declared_type) {
      defect(concat({"is declared ", type_name(tensor.declared_type), " but is ",
                     type_name(tensor.known.type)}));
    }
  }
};

}  // namespace detail

/// The defects of the model's encoders, annotations and graph. Throws `error` only past a limit.
inline std::vector<finding> check(const onnx::ModelProto& model) {
  return detail::checker(model).findings;
}

}  // namespace labelfuse
