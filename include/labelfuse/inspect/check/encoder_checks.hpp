#pragma once

// What can be wrong with an encoder whose table is readable. Each check gives a problem and its
// mend, or nothing.

#include <cstddef>
#include <string>
#include <vector>

#include "labelfuse/dynamic/detail/cast.hpp"
#include "labelfuse/inspect/check/key_checks.hpp"
#include "labelfuse/ir/editor/neighbours.hpp"
#include "labelfuse/proto/detail/read_table.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline refusal lone_string_tensor(const node& encoder) {
  for (const attribute& given : encoder.proto->attribute()) {
    if (given.t().data_type() != onnx::TensorProto::STRING || given.t().dims_size() != 1 ||
        given.t().dims(0) != 1)
      continue;
    return refuse({"has a ", printable(given.name()),
                   " of one string, which ONNX Runtime 1.26 cannot load at its default level"},
                  {"write it as a list, or as default_string"});
  }
  return {};
}

inline refusal missing_kernel(const node& encoder) {
  const data_type key = encoder.table->keys().type;
  const data_type outcome = encoder.table->outcomes().type;
  if (has_kernel(key, outcome, encoder.home->ml_opset)) return {};
  return refuse({"maps ", type_name(key), " to ", type_name(outcome),
                 ", for which ONNX Runtime has no kernel"},
                {"use string, int64 or float, with a Cast around it"});
}

// Of a lookup or a one-hot whose input has a type that no such table takes, such as float16.
inline refusal untaken_input(const node& table) {
  const value& input = table.in();
  auto type = static_cast<std::int64_t>(input.known.type);
  if (input.producer != nullptr && input.producer->op == opcode::cast)
    type = int_attribute(*input.producer->proto, "to", 0);
  for (int at = 0;
       input.is_input && input.home->graph != nullptr && at < input.home->graph->input_size();
       ++at) {
    if (input.known.type != data_type::unknown) break;
    const onnx::ValueInfoProto& declared = input.home->graph->input(at);
    if (declared.name() == input.name) type = declared.type().tensor_type().elem_type();
  }
  const data_type known = to_data_type(type);
  const bool takes_more =
      table.op == opcode::one_hot || !is_two_way(*table.proto, table.home->ml_opset);
  if (type == 0 || known == data_type::string || known == data_type::int64 ||
      (takes_more && known != data_type::unknown))
    return {};
  const std::string name =
      known != data_type::unknown ? std::string(type_name(known)) : concat({"ONNX's type ", type});
  return refuse({"has an input of ", name, ", for which ONNX Runtime has no kernel"},
                {"put a Cast to the type of its keys before it"});
}

inline refusal wrong_input_type(const node& encoder) {
  const data_type key = encoder.table->keys().type;
  const data_type input = encoder.in().known.type;
  if (input == data_type::unknown || input == key) return {};
  const bool cast_helps =
      encoder.table->size() == 0 || is_float(input) ||
      count_unreachable(encoder.table->keys(), input).count < encoder.table->size();
  return refuse({"has ", type_name(key), " keys but its input is ", type_name(input)},
                {cast_helps ? "put a Cast before it"
                            : "make its keys int64, with 0 and 1 for false and true, and put a "
                              "Cast to int64 before it"});
}

inline refusal empty_lists(const node& encoder) {
  if (encoder.table->size() > 0 || encoder.table->rules() != key_rules::version4 ||
      (find_attribute(*encoder.proto, "keys_tensor") != nullptr &&
       find_attribute(*encoder.proto, "values_tensor") != nullptr)) {
    return {};
  }
  return {"has empty lists, which ONNX Runtime refuses under this opset", "give it an entry"};
}

inline refusal disputed_key(const node& encoder) {
  const lookup_table& table = *encoder.table;
  if (!table.has_version2_floats() && !table.has_version4_repeats()) return {};
  const raw_column keys =
      table.has_nan_key() && table.has_version2_floats() ? table.as_run().keys() : table.keys();
  const attempt<raw_column> found = table.look_up(keys, semantics::both);
  if (found) return {};

  return refuse({"is ambiguous: ", found.why().reason}, {"keep one entry for that key"});
}

inline refusal dead_nan_key(const node& encoder) {
  if (!encoder.table->has_version2_floats() || !encoder.table->has_nan_key()) return {};
  return {"has a NaN key, which never matches in ONNX Runtime under this opset",
          "use ML opset 4, or an Imputer before it"};
}

// Exporters fill in all three scalar defaults, so only one that seems meant counts.
inline refusal ignored_default(const node& encoder) {
  const onnx::NodeProto& proto = *encoder.proto;
  const data_type type = encoder.table->outcomes().type;
  const raw_column effective = encoder.table->fallback();
  const bool has_own = find_attribute(proto, "default_tensor") != nullptr ||
                       find_attribute(proto, concat({"default_", type_name(type)})) != nullptr;
  for (const data_type other : {data_type::string, data_type::int64, data_type::float32}) {
    const std::string name = concat({"default_", type_name(other)});
    const attribute* given = find_attribute(proto, name);
    if (given == nullptr || (other != type && has_own)) continue;
    onnx::NodeProto alone;
    const raw_column standard = read_fallback(alone, nullptr, other);
    *alone.add_attribute() = *given;
    const raw_column meant = read_fallback(alone, nullptr, other);
    if (same_item(meant, 0, standard, 0) || meant.text_at(0) == effective.text_at(0)) continue;
    return refuse({"has ", name, " ", meant.show(0), ", which is ignored: unknown keys give ",
                   effective.show(0)},
                  {has_own ? "remove it, or change " : "set ",
                   has_own || !has_list_form(type) ? "default_tensor"
                                                   : concat({"default_", type_name(type)})});
  }
  return {};
}

inline refusal uncastable_default(const node& encoder) {
  const raw_column fallback = encoder.table->fallback();
  readers_past readers(copies_elements);
  readers.add(encoder.out());
  for (const node* cast : readers.nodes) {
    const data_type to = cast->op == opcode::cast ? cast_target(*cast) : data_type::unknown;
    if (to == data_type::unknown || to == data_type::string) continue;
    if (first_uncastable(fallback, to) == 1) continue;
    return refuse({"gives ", fallback.show(0), " for unknown keys, which ", describe(*cast->proto),
                   " cannot turn into ", type_name(to)},
                  {"set a default that it can"});
  }
  return {};
}

inline refusal wrongly_fused(const node& encoder) {
  const node* next = wrongly_fused_reader(encoder);
  if (next == nullptr) return {};
  const bool repeats = next->table->conflicting_repeat() != nullptr;
  return refuse({"feeds ", describe(*next->proto),
                 ", and ONNX Runtime's own fusion gets that pair wrong because of ",
                 repeats ? "a repeated key" : "default_tensor"},
                {"fuse them first with labelfuse optimize", repeats ? " --semantics runtime" : ""});
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
