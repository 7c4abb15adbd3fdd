#pragma once

// An editor that also knows the model's tables, and which ones its opsets let it write.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "labelfuse/graph/detail/editor.hpp"
#include "labelfuse/graph/detail/runtime_faults.hpp"
#include "labelfuse/options.hpp"
#include "labelfuse/proto/detail/cast.hpp"
#include "labelfuse/proto/semantics.hpp"

namespace labelfuse::detail {

class table_editor : public editor {
 public:
  // Throws if an encoder is defective.
  explicit table_editor(onnx::ModelProto& edited, semantics chosen = semantics::both,
                        threads use = {})
      : editor(edited), follow(chosen), workers(use) {
    for (node* each : all_nodes()) {
      if (!is_lookup(*each->proto)) continue;
      if (!is_carrier_name(each->proto->name())) read(*each);
      if (each->proto->op_type() == "LabelEncoder" && each->home->ml_opset == 1) {
        version1_.push_back(each);
        can_raise_ = can_raise_ && each->table;
      }
    }
    index_large_tables();
  }

  void read(node& encoder) const {
    encoder.table = read_node_table(encoder, workers);
    if (!encoder.table) return;
    const data_type by_spec = key_type_by_spec(*encoder.proto);
    if (is_two_way(*encoder.proto, encoder.home->ml_opset) && follow != semantics::runtime &&
        by_spec != data_type::unknown && by_spec != encoder.table->keys().type) {
      encoder.table =
          refuse({"by the spec its default makes its keys ", type_name(by_spec),
                  ", but ONNX Runtime goes by its input; choose the semantics runtime"});
    } else if (version_of(encoder.home->ml_opset) != version_of(main_ml_opset_)) {
      encoder.table = refuse({"its function and the model import different versions of it"});
    }
  }

  // `outcomes` in the type that a node would hold them in: their own, or one that a Cast turns into
  // `result`.
  [[nodiscard]] attempt<any_column> storable(data_type key, const any_column& outcomes,
                                             const value& result) const {
    const scope& home = *result.home;
    attempt<any_column> stored = storable_values(key, outcomes, reachable_opset(home));
    if (!stored || stored->type == outcomes.type) return stored;
    if (home.opset == 0)
      return refuse({"it would need a Cast, and the default domain is not imported"});
    if (feeds_cast(result))
      return refuse({"it would need a Cast, which ONNX Runtime may skip for the next one"});
    return stored;
  }

  [[nodiscard]] bool can_store(const scope& home, data_type key, data_type outcome) const {
    return has_kernel(key, outcome, reachable_opset(home));
  }

  // Precondition: can_store its types.
  void store(node& encoder, lookup_table table) {
    // Otherwise repeats stay, so that every runtime goes on reading them its own way.
    if (follow == semantics::spec && table.has_version4_repeats()) {
      table = table.without_repeats(on_repeat::keep_last);
    }
    set_table(encoder, std::move(table));
  }

  // Precondition: can_store its types; under ML opset 1, no key repeats.
  node& add_lookup(scope& home, node* next, value& input, lookup_table table, value& output) {
    import_ml_opset();
    node& added = add_node(home, next, operation("LabelEncoder", ml_domain), {&input}, output);
    store(added, std::move(table));
    return added;
  }

  // A model with no ML operators gets opset 2, which more runtimes load. With some, the version
  // that they were read under is written down.
  void import_ml_opset() {
    if (opset_of(model().opset_import(), ml_domain) != 0) return;
    const bool used = std::ranges::any_of(
        all_nodes(), [](const node* each) { return each->proto->domain() == ml_domain; });
    if (!used) main().ml_opset = main_ml_opset_ = 2;
    set_opset(*model().mutable_opset_import(), ml_domain, main().ml_opset);
  }

  // From 1 to 2, where only LabelEncoder differs.
  void raise_ml_opset() {
    if (!can_raise_) {
      fail(errc::unsupported, {"ML opset 1 cannot be raised, because the direction of a "
                               "LabelEncoder is not certain; declare the type of its input"});
    }
    const auto raise = [](opset_list& imports) {
      if (opset_of(imports, ml_domain) == 1) set_opset(imports, ml_domain, 2);
    };
    raise(*model().mutable_opset_import());
    for (auto& function : *model().mutable_functions()) raise(*function.mutable_opset_import());
    for (scope& level : scopes()) level.ml_opset = std::max<std::int64_t>(level.ml_opset, 2);
    main_ml_opset_ = main().ml_opset;
    for (node* old : std::exchange(version1_, {})) {
      if (!old->erased) set_table(*old, *old->table);
    }
  }

  [[nodiscard]] attempt<any_column> look_up(const lookup_table& table,
                                            const any_column& queries) const {
    return table.look_up(queries, follow, workers);
  }

  // Only now is it known whether a table needs ML opset 2.
  void commit() {
    settle();
    spread_edits(values());
    for (node* each : all_nodes()) {
      if (each->table_changed && !has_kernel(each->table->keys().type, each->table->outcomes().type,
                                             each->home->ml_opset)) {
        raise_ml_opset();
      }
      if (each->table && each->out().near_edit) shield(*each);
    }
    editor::commit();
  }

  semantics follow;
  threads workers;

 private:
  // One index is built by one thread, so those that the rules may ask for are built side by side.
  void index_large_tables() {
    std::vector<const lookup_table*> tables;
    for (const node* each : all_nodes()) {
      if (each->table && each->table->size() >= rows_per_thread) tables.push_back(&*each->table);
    }
    if (tables.size() < 2 || thread_count(workers) < 2) return;
    run_parts(tables.size(), workers, [&](std::size_t at) { std::ignore = tables[at]->finder(); });
  }

  static std::int64_t version_of(std::int64_t ml_opset) {
    return std::min<std::int64_t>(ml_opset / 2, 2);
  }

  [[nodiscard]] std::int64_t reachable_opset(const scope& home) const {
    return home.ml_opset == 1 && can_raise_ ? 2 : home.ml_opset;
  }

  std::int64_t main_ml_opset_ = main().ml_opset;
  std::vector<node*> version1_;
  bool can_raise_ = true;
};

}  // namespace labelfuse::detail
