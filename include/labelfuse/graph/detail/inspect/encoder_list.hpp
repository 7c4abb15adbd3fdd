#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "labelfuse/dynamic/any_encoder.hpp"
#include "labelfuse/graph/detail/ir/inference.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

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
    fail(errc::not_found,
         {name.empty() ? "the model has " + counted(nodes.size(), "encoder")
                       : "there is no encoder " + quote(name)},
         {"choose a node from ", quote_all(names)});
  }

  static any_encoder read(const node& encoder) {
    const attempt<lookup_table> entries = read_node_table(encoder);
    if (!entries)
      fail(errc::unsupported, {describe(*encoder.proto), " cannot be read: ", entries.why().reason},
           {entries.why().mend});
    return to_any_encoder(*entries);
  }

  model_index index;
  const scope* main = &index.main();
  std::vector<const node*> nodes;
  std::vector<std::string> names;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
