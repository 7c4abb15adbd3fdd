#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "labelfuse/graph/detail/inspect/encoder_list.hpp"
#include "labelfuse/graph/optimize.hpp"

namespace labelfuse {

/// A name for each encoder of the model, in subgraphs and functions too, annotations aside: the
/// node's name, or else its output's, or where that is not unique its number, as in `#2`.
LABELFUSE_API inline std::vector<std::string> encoder_names(const onnx::ModelProto& model) {
  return detail::encoder_list(model).names;
}

/// What ONNX Runtime computes for one encoder of the model. With only one, `name` may be empty.
/// Throws `error` if there is no such encoder or it is defective.
LABELFUSE_API inline any_encoder find_encoder(const onnx::ModelProto& model,
                                              std::string_view name = {}) {
  return detail::encoder_list::read(detail::encoder_list(model).find(name));
}

/// The same after fusion: the table that this encoder becomes part of, with no entry dropped. With
/// only one encoder left then, `name` may be empty. The model is optimised in place.
LABELFUSE_API inline any_encoder find_fused_encoder(onnx::ModelProto& model,
                                                    std::string_view name = {}) {
  const onnx::NodeProto* wanted =
      name.empty() ? nullptr : detail::encoder_list(model).find(name).proto;
  detail::driver fusing(model, detail::builtin_rules(),
                        {.disabled_rules = {"eliminate_dead_entries", "fuse_column_encoders", "fuse_into_trees", "fuse_into_weights", "narrow_matrix"}});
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
  return detail::encoder_list::read(holder);
}

}  // namespace labelfuse
