#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "labelfuse/graph/detail/inference.hpp"
#include "labelfuse/graph/optimize.hpp"
#include "labelfuse/proto/any_encoder.hpp"

namespace labelfuse {
namespace detail {

// The encoders of a model, each with a name that chooses it.
struct encoder_list {
  explicit encoder_list(const onnx::ModelProto& model) : index(model) {
    infer_facts(index);
    std::unordered_map<std::string, int> label_count;
    for (node* each : index.all_nodes()) {
      if (!is_lookup(*each->proto) || is_carrier_name(each->proto->name())) continue;
      nodes.push_back(each);
      ++label_count[each->label];
    }
    for (const node* each : nodes) {
      const bool plain = label_count[each->label] == 1 && !each->label.starts_with('#');
      names.push_back(plain ? each->label : concat({"#", names.size() + 1}));
    }
  }

  [[nodiscard]] const node& find(std::string_view name) const {
    if (nodes.empty()) fail(errc::not_found, {"the model has no encoder"});
    if (name.empty() && nodes.size() == 1) return *nodes[0];
    for (std::size_t at = 0; at < nodes.size(); ++at) {
      if (name == names[at] || name == concat({"#", at + 1})) return *nodes[at];
    }
    const value* output = main->find(std::string(name));
    if (output != nullptr && output->producer != nullptr && is_lookup(*output->producer->proto))
      return *output->producer;
    fail(errc::not_found, {name.empty() ? "the model has " + counted(nodes.size(), "encoder")
                                        : "there is no encoder " + quote(name),
                           "; choose a node from ", quote_all(names)});
  }

  static any_encoder read(const node& encoder) {
    const attempt<lookup_table> entries = read_node_table(encoder);
    if (!entries)
      fail(errc::unsupported,
           {describe(*encoder.proto), " cannot be read: ", entries.why().reason});
    return to_any_encoder(*entries);
  }

  model_index index;
  const scope* main = &index.main();
  std::vector<const node*> nodes;
  std::vector<std::string> names;
};

}  // namespace detail

/// A name for each encoder of the model, in subgraphs and functions too, annotations aside: the
/// node's name, or else its output's, or where that is not unique its number, as in `#2`.
inline std::vector<std::string> encoder_names(const onnx::ModelProto& model) {
  return detail::encoder_list(model).names;
}

/// What ONNX Runtime computes for one encoder of the model. With only one, `name` may be empty.
/// Throws `error` if there is no such encoder or it is defective.
inline any_encoder find_encoder(const onnx::ModelProto& model, std::string_view name = {}) {
  return detail::encoder_list::read(detail::encoder_list(model).find(name));
}

/// The same after fusion: the table that this encoder becomes part of, with no entry dropped. With
/// only one encoder left then, `name` may be empty. The model is optimised in place.
inline any_encoder find_fused_encoder(onnx::ModelProto& model, std::string_view name = {}) {
  const onnx::NodeProto* wanted =
      name.empty() ? nullptr : detail::encoder_list(model).find(name).proto;
  detail::driver fusing(model,
                        {.disabled_rules = {"eliminate_dead_entries", "fuse_column_encoders"}});
  const std::vector<detail::node*> nodes = fusing.graph().all_nodes();
  fusing.run();
  fusing.graph().commit();
  if (wanted == nullptr) return find_encoder(model);
  const detail::node* holder = *std::ranges::find(nodes, wanted, &detail::node::proto);
  while (holder->fused_into != nullptr) holder = holder->fused_into;
  if (holder->erased) {
    detail::fail(errc::not_found,
                 {"fusion removes the encoder ", detail::quote(name), "; choose the one after it"});
  }
  return detail::encoder_list::read(*holder);
}

}  // namespace labelfuse
