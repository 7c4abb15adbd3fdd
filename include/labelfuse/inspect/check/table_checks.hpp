#pragma once

// What can be wrong with an encoder or a one-hot. Each check gives a problem and its mend, or
// nothing. All but `untaken_input` need the node's table to have been read.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "labelfuse/dynamic/detail/cast.hpp"
#include "labelfuse/ir/categories.hpp"
#include "labelfuse/ir/editor/neighbours.hpp"
#include "labelfuse/proto/detail/read_table.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline bool float_cast_gives(data_type from, std::string_view key) {
  if (key == "NaN" || key == "INF" || key == "-INF") return true;
  const std::optional<word> bits = parse_number(from, key);
  if (!bits) return false;
  const double nearest = to_double(from, *bits);
  if (cast_text(nearest) == key) return true;
  // Just below a power of ten the digits are finer, so there it may be the next float that fits.
  const auto single = static_cast<float>(from == data_type::float32 ? nearest : 0);
  return cast_text(std::nextafter(single, single * 2)) == key;
}

// The entries whose keys no Cast from a number or a bool gives. A bool is written "0" or "1".
inline std::vector<std::size_t> unreachable_keys(const raw_column& keys, data_type from) {
  const bool is_whole = is_integer(from) || from == data_type::boolean;
  if (!is_whole && !(is_float(from) && keys.is_text())) return {};
  const raw_column again = is_whole ? run_cast(run_cast(keys, from), keys.type) : raw_column();
  std::vector<std::size_t> found;
  for (std::size_t entry = 0; entry < keys.size(); ++entry) {
    const bool is_zero = is_float(keys.type) && to_double(keys.type, keys.words[entry]) == 0;
    const bool is_reached = is_whole ? is_zero || same_item(keys, entry, again, entry)
                                     : float_cast_gives(from, keys.strings[entry]);
    if (!is_reached) found.push_back(entry);
  }
  return found;
}

inline refusal keys_never_given(const node& table) {
  const node* cast = source_of(table.in()).producer;
  if (cast == nullptr || cast->op != opcode::cast || cast_target(*cast) != table.table->keys().type)
    return {};
  const data_type from = cast->in().known.type;
  const std::vector<std::size_t> dead = unreachable_keys(table.table->keys(), from);
  if (dead.empty()) return {};
  const char* mend = "write each key as the Cast would, or remove it";
  if (from == data_type::boolean) mend = "write false and true as 0 and 1";
  if (is_float(from)) mend = "write each key as the Cast would: 1.0 as 1, nan as NaN, and 8 digits";
  return refuse({"has ", counted(dead.size(), "key"), " that no Cast from ", type_name(from),
                 " gives, such as ", table.table->keys().show(dead[0])},
                {mend});
}

// Values that the next table lacks are common, and so are keys that nothing leads to. Both at once
// look like two ways of counting.
inline refusal codes_miss(const node& next) {
  std::vector<const node*> casts;
  const node* maker = walk_from(source_of(next.in()), [&](const value& at) -> const value* {
                        if (at.producer == nullptr || at.producer->op != opcode::cast)
                          return nullptr;
                        return &source_of(casts.emplace_back(at.producer)->in());
                      }).producer;
  if (maker == nullptr || !maker->table || !maker->is(family::lookup) ||
      maker->in().tensor != nullptr)
    return {};
  attempt<raw_column> codes = maker->table->outcomes();
  for (auto cast = casts.rbegin(); codes && cast != casts.rend(); ++cast)
    codes = cast_column(*codes, cast_target(**cast));
  if (!codes || codes->type != next.table->keys().type) return {};
  const buffer<entry_t> entries = next.table->locate(*codes, semantics::runtime);
  const buffer<entry_t> reached = key_finder(*codes).locate(next.table->keys());
  const auto idle =
      static_cast<std::size_t>(std::ranges::find(reached, no_entry) - reached.begin());
  for (std::size_t entry = 0; idle < reached.size() && entry < maker->table->size(); ++entry) {
    if (entries[entry] != no_entry || same_item(*codes, entry, *codes, maker->table->size()))
      continue;
    return refuse({"does not know the code ", codes->show(entry), " that ", describe(*maker->proto),
                   " gives for ", maker->table->keys().show(entry), ", and never gets its own key ",
                   next.table->keys().show(idle)},
                  {"make the two count from the same number"});
  }
  return {};
}

inline refusal one_hot_kernel(const node& one_hot) {
  const data_type input = one_hot.in().known.type;
  if (input == data_type::unknown || input == data_type::string || input == data_type::int64 ||
      is_float(input))
    return {};
  return refuse({"has an input of ", type_name(input), ", for which ONNX Runtime has no kernel"},
                {one_hot.table->keys().is_text()
                     ? "make its categories int64, and put a Cast to int64 before it"
                     : "put a Cast to int64 before it"});
}

inline refusal one_hot_never_matches(const node& one_hot) {
  const data_type input = one_hot.in().known.type;
  if (input == data_type::unknown ||
      (input == data_type::string) == one_hot.table->keys().is_text())
    return {};
  return refuse({"has ", type_name(one_hot.table->keys().type), " categories but its input is ",
                 type_name(input), ", so none ever matches"},
                {"give the categories the input's type"});
}

inline refusal repeated_category(const node& one_hot) {
  if (one_hot.table->size() == category_count(one_hot)) return {};
  return {"lists a category twice, so only the last of its columns is ever set", "list each once"};
}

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
      unreachable_keys(encoder.table->keys(), input).size() < encoder.table->size();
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
