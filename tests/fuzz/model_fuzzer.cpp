// Any bytes as a model: check, optimise, save, and edit its outputs. Only labelfuse::error may come
// of it, and what was written must be a model that a second run leaves alone.

#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "labelfuse/graph.hpp"

namespace {

template <class Edit>
void try_edit(onnx::ModelProto model, const Edit& edit) {
  try {
    edit(model);
  } catch (const labelfuse::error&) {
    return;
  }
  static_cast<void>(labelfuse::encoder_names(model));  // throws if the graph is now malformed
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace labelfuse;
  onnx::ModelProto model;
  if (!model.ParseFromArray(data, static_cast<int>(size))) return 0;
  try {
    static_cast<void>(check(model));
    optimize(model, {.semantics = static_cast<semantics>(size % 3)});
  } catch (const error&) {
    return 0;
  }
  save_model(model, "/dev/null");
  if (!optimize(model, {.semantics = static_cast<semantics>(size % 3)}).applied.empty())
    std::abort();
  if (model.graph().output().empty()) return 0;
  const std::string column = model.graph().output(0).name();
  try_edit(model, [&](auto& copy) { select_outputs(copy, {column}); });
  try_edit(model, [&](auto& copy) {
    rename_outputs(copy, {.restore = true, .map = {{column, "x"}}, .drop_echoes = true});
  });
  try_edit(model, [&](auto& copy) {
    recode_output(copy, column, {.add = 1, .map = {{0, 5}}, .type = data_type::int32});
  });
  try_edit(model, [&](auto& copy) { write_annotation(copy, {column, "KeyValues", {"a"}}); });
  return 0;
}
