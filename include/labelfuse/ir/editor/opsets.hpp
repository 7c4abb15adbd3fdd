#pragma once

// The one place that decides whether a node can be written in a graph, and under which opset.
//
// ONNX's checker reads a function's nodes under the function's own imports, and ONNX Runtime under
// the model's. A domain that the model does not import runs at the runtime's newest version.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string_view>
#include <vector>

#include "labelfuse/dynamic/detail/kernels.hpp"
#include "labelfuse/ir/editor/messages.hpp"
#include "labelfuse/ir/model_index.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

class opsets {
 public:
  // Stands for the runtime's newest version, where a model uses a domain without importing it.
  static constexpr std::int64_t newest = 1000;

  explicit opsets(model_index& index)
      : index_(&index),
        model_(&index.model()),
        standard_(version_to_write("", 13)),
        ml_(version_to_write(ml_domain, 2)) {
    find_functions_in_branches();
  }

  // The default opset whose forms a new node has in this graph; 0 if there is none.
  [[nodiscard]] std::int64_t version(const scope& home) const {
    if (home.root().function == nullptr) return standard_;
    return opset_of(model_->opset_import(), "") == 0 ? 0 : std::min(home.opset, standard_);
  }

  [[nodiscard]] bool can_write(const scope& home, opcode code) const {
    if (facts_of(code).domain == ml_domain) return ml_version(home) != 0;
    // These moved their axes from an attribute to an input, so both readings must be of one opset.
    const bool has_several_forms =
        is_any_of(code, {opcode::split, opcode::squeeze, opcode::unsqueeze, opcode::reduce_sum});
    if (has_several_forms && home.root().function != nullptr && home.opset != standard_)
      return false;
    // Until opset 9, a Constant holds only floats.
    return version(home) >=
           (code == opcode::constant ? 9 : std::max<std::int64_t>(facts_of(code).since, 1));
  }

  // Before IR version 4, an initializer must be an input too.
  [[nodiscard]] bool has_initializers(const scope& home) const {
    return home.graph != nullptr && model_->ir_version() >= 4;
  }
  [[nodiscard]] bool can_add_constant(const scope& home, std::size_t items) const {
    if (must_leave_branch(home, items)) return can_add_constant(*home.parent, items);
    // Nothing is around a function, which the runtime inlines where it is called.
    if (items >= large_constant && called_in_branches_.contains(&home.root())) return false;
    return has_initializers(home) || can_write(home, opcode::constant);
  }

  // ONNX Runtime 1.24 and 1.26 cannot load a large constant in a branch of an If whose condition
  // they can work out. The branch can read it from outside.
  [[nodiscard]] static bool must_leave_branch(const scope& home, std::size_t items) {
    return items >= large_constant && is_in_branch(home);
  }

  [[nodiscard]] bool can_store(const scope& home, data_type key, data_type outcome) const {
    return ml_version(home) != 0 && has_kernel(key, outcome, reachable_ml_version(home));
  }

  // The ML opset that a table written here can count on: 1 can be raised to 2.
  [[nodiscard]] std::int64_t reachable_ml_version(const scope& home) const {
    return ml_version(home) == 1 && can_raise_ml ? 2 : ml_version(home);
  }

  // Throws unless can_write.
  void require(const scope& home, opcode code) const {
    if (can_write(home, code)) return;
    fail(errc::unsupported,
         {"the edit needs a ", facts_of(code).name, " node, which the model's opsets do not allow"},
         {"convert the model to a newer opset, and import each domain that it uses"});
  }

  // Imports the domain of a new node, if the model lacks that and it is safe.
  void import_for(const onnx::NodeProto& added, undo_log& undo) {
    const bool is_ml = added.domain() == ml_domain;
    const std::int64_t wanted = is_ml ? ml_ : standard_;
    if ((!is_ml && !same_domain(added.domain(), "")) || wanted == 0 || wanted == newest ||
        opset_of(model_->opset_import(), added.domain()) != 0)
      return;
    set_opset(undo.change(model_->opset_import()), added.domain(), wanted);
    for (scope& level : index_->scopes()) {
      if (level.root().function == nullptr) (is_ml ? level.ml_opset : level.opset) = wanted;
    }
  }

  [[nodiscard]] bool has_training() const { return !model_->training_info().empty(); }

  // From 1 to 2, where only LabelEncoder differs. The editor then rewrites those nodes.
  void raise_ml(undo_log& undo) {
    const auto raise = [&](const opset_list& imports) {
      if (opset_of(imports, ml_domain) == 1) set_opset(undo.change(imports), ml_domain, 2);
    };
    raise(model_->opset_import());
    for (const auto& function : model_->functions()) raise(function.opset_import());
    for (scope& level : index_->scopes())
      level.ml_opset = std::max<std::int64_t>(level.ml_opset, 2);
    ml_ = std::max<std::int64_t>(ml_, 2);
  }

  // The ML opset of a new node in this graph; 0 if none can be written.
  [[nodiscard]] std::int64_t ml_version(const scope& home) const {
    const onnx::FunctionProto* function = home.root().function;
    if (function == nullptr) return ml_ == newest ? home.ml_opset : ml_;
    return opset_of(function->opset_import(), ml_domain) != 0 && reads_tables_alike(home)
               ? home.ml_opset
               : 0;
  }

  // LabelEncoder changed in ML opsets 2 and 4.
  [[nodiscard]] bool reads_tables_alike(const scope& home) const {
    const auto encoder_version = [](std::int64_t ml_opset) {
      return std::min<std::int64_t>(ml_opset / 2, 2);
    };
    return encoder_version(home.ml_opset) == encoder_version(index_->main().ml_opset);
  }

  bool can_raise_ml = false;  // every version 1 encoder has been read, so it can be rewritten

 private:
  static constexpr std::size_t large_constant = 16;  // items, which may take 128 bytes

  static bool is_in_branch(const scope& home) {
    return home.owner != nullptr &&
           (home.owner->proto->op_type() == "If" || is_in_branch(*home.parent));
  }

  void find_functions_in_branches() {
    std::vector<const scope*> pending;
    for (const scope& level : index_->scopes()) {
      if (level.owner != nullptr && level.owner->proto->op_type() == "If")
        pending.push_back(&level);
    }
    const auto reach = [&](const std::vector<scope*>& bodies) {
      for (const scope* body : bodies) {
        if (called_in_branches_.insert(body).second) pending.push_back(body);
      }
    };
    while (!pending.empty()) {
      const scope& level = *pending.back();
      pending.pop_back();
      for (const node* each : level.nodes) {
        reach(each->bodies);
        if (const local_function* called = index_->callee_of(*each)) reach(called->bodies);
      }
    }
  }

  // The imported version. Without an import: `usual` if no node is of the domain; `newest` if the
  // main graph has one; or else the version of the functions, if they agree and it changes no
  // table.
  [[nodiscard]] std::int64_t version_to_write(std::string_view domain, std::int64_t usual) const {
    if (const std::int64_t imported = opset_of(model_->opset_import(), domain)) return imported;
    std::set<std::int64_t> in_functions;
    for (const node* each : index_->all_nodes()) {
      if (!same_domain(each->proto->domain(), domain)) continue;
      const onnx::FunctionProto* function = each->home->root().function;
      if (function == nullptr) return newest;
      const bool changes_table =
          each->proto->op_type() == "LabelEncoder" && !reads_tables_alike(*each->home);
      in_functions.insert(changes_table ? 0 : opset_of(function->opset_import(), domain));
    }
    if (in_functions.empty()) return usual;
    return in_functions.size() == 1 ? *in_functions.begin() : 0;
  }

  model_index* index_;
  const onnx::ModelProto* model_;
  std::int64_t standard_;
  std::int64_t ml_;
  std::set<const scope*> called_in_branches_;  // functions, and subgraphs on the way to them
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
