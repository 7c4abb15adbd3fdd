#pragma once

// Gives an output other codes: in its encoder if it has one, and otherwise by nodes after it.

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "labelfuse/edit/outputs/recoding.hpp"
#include "labelfuse/edit/outputs/selecting.hpp"
#include "labelfuse/graph/edit_options.hpp"
#include "labelfuse/optimize/chain.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Appends nodes to the main graph, each reading the one before. The column's other readers keep
// the old nodes, which go if there are none.
class recoder {
 public:
  recoder(editor& graph, value& start)
      : graph_(&graph), current_(&start), type_(start.known.type) {}

  void look_up(const chain& source, const raw_column& stored) {
    value& found = fresh();
    encoder = &add_lookup(*graph_, graph_->main(), nullptr, source.head->in(),
                          source.table.with_outcomes(stored), found);
    noting(*graph_, *encoder).has_keys_of(*source.head);
    current_ = &found;
    type_ = stored.type;
    for (const node* move : source.moves) {
      onnx::NodeProto copy = *move->proto;
      copy.clear_name();
      std::vector<value*> inputs = move->inputs;
      inputs[0] = current_;
      current_ = &add(std::move(copy), inputs);
    }
  }

  // In the widest types, which are the ones that every operator has kernels for.
  void compute(const recoding& change, std::int64_t shift) {
    const bool real = is_float(type_);
    value& start = *current_;
    const bool past_int64 = type_ == data_type::uint64 && is_float(change.replacements.type);
    const std::int64_t needed = real ? 11 : 9;
    if (change.listed.size() > 0 && graph_->opsets.version(graph_->main()) < needed) {
      fail(errc::unsupported, {"mapping codes that no encoder makes needs opset ", needed},
           {"convert the model"});
    }
    if (shift != 0 || change.listed.size() > 0) cast(real ? data_type::float64 : data_type::int64);
    value& original = *current_;
    const raw_column listed = *cast_column(change.listed, type_);
    if (past_int64 && current_ != &start) {
      current_ = &start;
      cast(data_type::float64);
    }
    if (shift != 0)
      current_ = &add(opcode::add, {current_, &constant(*cast_column(one_item(shift), type_))});
    if (listed.size() > 0 && is_float(change.replacements.type)) cast(data_type::float64);
    const raw_column replacements = *cast_column(change.replacements, type_);
    for (std::size_t item = 0; item < listed.size(); ++item) {
      // NaN is what does not equal itself.
      const bool nan = is_nan(listed.type, listed.words[item]);
      value& equal = add(opcode::equal, {&original, nan ? &original : &constant(listed.at(item))});
      value& replacement = constant(replacements.at(item));
      current_ = &add(opcode::where,
                      {&equal, nan ? current_ : &replacement, nan ? &replacement : current_});
    }
  }

  value& cast(data_type to) {
    if (std::exchange(type_, to) == to) return *current_;
    value& result = fresh();
    add_cast(*graph_, graph_->main(), nullptr, *current_, to, result);
    return *(current_ = &result);
  }

  node* encoder = nullptr;

 private:
  value& fresh() { return graph_->add_value(graph_->main(), "recoded"); }
  value& constant(const raw_column& number) {
    return add_constant(*graph_, graph_->main(), nullptr, "code", number, {});
  }
  value& add(onnx::NodeProto proto, const std::vector<value*>& inputs) {
    return add_operation(*graph_, graph_->main(), nullptr, std::move(proto), inputs, fresh()).out();
  }
  value& add(opcode op, const std::vector<value*>& inputs) { return add(operation(op), inputs); }

  editor* graph_;
  value* current_;
  data_type type_;
};

inline recode_report recode_column(model_ref model, std::string_view column,
                                   const recode_options& options) {
  editor graph(model);
  graph.read_tables();
  value& old = *column_map(graph.index).find(column).tensor;
  const data_type from = old.known.type;
  const data_type to = options.type != data_type::unknown ? options.type : from;
  for (const data_type type : {from, to}) {
    if (is_integer(type) || is_float(type) || (type == data_type::boolean && type != to)) continue;
    fail(errc::invalid_argument,
         {"the column ", quote(column), " cannot be recoded ", type == from ? "from" : "to",
          " this type"},
         {"use an integer type, float or double"});
  }
  check_own_output(old, column);
  const recoding change(from, to, options);
  const attempt<chain> source = chain_ending_in(old, &graph.main(), /*past_moves=*/true);
  const attempt<raw_column> codes = source ? source->table.outcomes() : possible_codes(old);
  const raw_column recoded = codes ? change.apply(*codes) : raw_column();
  if (options.add == 0 && options.map.empty() && from == to)
    return {.folded = false, .checked = true};
  const bool checked = codes || change.fits_all_of(from);
  if (!checked && !options.unchecked)
    fail(errc::invalid_argument,
         {"the codes of ", quote(column), " are not known before a run, and may not fit ",
          type_name(to)},
         {"choose a wider type, or give --unchecked if you know that they fit"});

  for (const opcode needed : {opcode::cast, opcode::add, opcode::identity})
    graph.opsets.require(graph.main(), needed);
  const attempt<raw_column> stored = source ? storable(graph, source->table.keys().type, recoded,
                                                       graph.add_value(graph.main(), "recoded"))
                                            : refusal{};
  recoder nodes(graph, old);
  if (stored) {
    nodes.look_up(*source, *stored);
  } else {
    nodes.compute(change, options.add);
  }
  swap_output(graph, old, nodes.cast(to), to);
  if (stored && source->head->erased) graph.set_name(*nodes.encoder, source->head->proto->name());

  graph.commit();
  return {.folded = static_cast<bool>(stored), .checked = checked};
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
