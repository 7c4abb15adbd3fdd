#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "labelfuse/graph/detail/inspect/table_list.hpp"
#include "labelfuse/graph/optimize.hpp"

namespace labelfuse {

/// A name for each encoder of the model, in subgraphs and functions too, annotations aside: the
/// node's name, or else its output's, or where that is not unique its number, as in `#2`.
LABELFUSE_API inline std::vector<std::string> encoder_names(const onnx::ModelProto& model) {
  const detail::indexed_tables found(model);
  std::vector<std::string> names(found.list.encoder_count);
  for (std::size_t at = 0; at < names.size(); ++at) names[at] = found.list.tables[at].name;
  return names;
}

/// What ONNX Runtime computes for one table of the model: an encoder, or a OneHotEncoder as a table
/// from category to position. `name` is one that `inspect` gives, the node's output, or the input
/// column that it reads. With only one encoder, or only one table, it may be empty.
/// Throws `error` if there is no such encoder or it is defective.
LABELFUSE_API inline any_encoder find_encoder(const onnx::ModelProto& model,
                                              std::string_view name = {}) {
  return detail::read_any_table(detail::indexed_tables(model).list.find(name));
}

/// The same after fusion: the table that this encoder becomes part of, with no entry dropped. With
/// only one encoder left then, `name` may be empty. The model is optimised in place.
LABELFUSE_API inline any_encoder find_fused_encoder(onnx::ModelProto& model,
                                                    std::string_view name = {}) {
  const onnx::NodeProto* wanted =
      name.empty() ? nullptr : detail::indexed_tables(model).list.find(name).proto;
  detail::driver fusing(
      model, detail::builtin_rules(),
      {.disabled_rules = {"eliminate_dead_entries", "fuse_column_encoders", "fuse_into_trees",
                          "fuse_into_weights", "narrow_matrix"}});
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

}  // namespace labelfuse
