#pragma once

// Cuts a model in two, just after the lookups on its string inputs.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "labelfuse/graph/report.hpp"
#include "labelfuse/inspect/table_list.hpp"
#include "labelfuse/ir/missing_record.hpp"
#include "labelfuse/ir/mlnet_names.hpp"
#include "labelfuse/ir/table_note.hpp"
#include "labelfuse/optimize/one_hot.hpp"
#include "labelfuse/optimize/table_paths.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Letters, digits and single underscores, which every runtime and compiler takes.
inline std::string plain_name(std::string_view text) {
  std::string name;
  for (const char c : text) {
    const bool is_plain = (c >= '0' && c <= '9') || ((c | ' ') >= 'a' && (c | ' ') <= 'z');
    if (is_plain || (!name.empty() && name.back() != '_')) name += is_plain ? c : '_';
  }
  if (name.ends_with('_')) name.pop_back();
  return name;
}

// A warning for each table that may be taken out, and whose note says that it is fused.
inline std::vector<std::string> describe_fused_tables(model_view model) {
  std::vector<std::string> warnings;
  inferred_index index(model);
  const table_list list(index);
  for (const listed_table& each : list.tables) {
    if (!each.column || each.column->input->known.type != data_type::string) continue;
    const std::string fused = describe_note("the table of " + quote(each.column->name()),
                                            read_note(each.holder->proto->doc_string()));
    if (!fused.empty())
      warnings.push_back(fused +
                         ", so it may not tell which keys the model was trained on; for that, "
                         "detach the model as it was exported");
  }
  return warnings;
}

class detaching {
 public:
  explicit detaching(model_ref model) : graph_(model) {
    graph_.read_tables();

    for (node* each : std::vector(graph_.main().nodes.begin(), graph_.main().nodes.end())) {
      const std::optional<input_column> column =
          is_table(*each) ? column_in(each->in()) : std::nullopt;
      if (column && !column->is_changed && column->input->known.type == data_type::string)
        take(*each, *column);
    }
    graph_.settle();
    if (!cuts_.empty()) {
      copy_front();
      cut();
    }
    find_strings();
    graph_.commit();
  }

  std::vector<detached_table> tables;
  onnx::ModelProto front;
  std::vector<std::string> strings_left;

 private:
  void take(node& holder, const input_column& column) {
    const attempt<lookup_table> table =
        holder.op == opcode::one_hot ? categories_of(holder) : holder.table;
    scope& main = graph_.main();
    if (!table || !table->keys().is_text() || table->outcomes().is_text() ||
        !graph_.opsets.can_store(main, data_type::string, table->outcomes().type))
      return;
    const any_encoder entries = to_any_encoder(*table);
    node& encoder =
        holder.op == opcode::one_hot ? number_categories(graph_, holder, *table) : holder;
    move_to_known_rank(encoder);
    // If a graph's output or a subgraph needs the old tensor, it becomes a copy of the new input.
    value& old = encoder.out();
    const std::string stem =
        column.position ? concat({column.input->name, "_", *column.position}) : column.input->name;
    value& code = graph_.add_value(main, stem + "_code");
    if (old.pinned()) {
      add_operation(graph_, main, node_after(encoder), operation(opcode::identity), {&code}, old);
    } else {
      graph_.move_readers(old, code);
    }
    graph_.set_output(encoder, code);
    infer_node(encoder);
    cuts_.push_back(&code);
    tables.push_back({.column = column.name(), .input = code.name, .table = entries});
  }

  static node* node_after(const node& step) {
    const auto next = std::next(step.position);
    return next != step.home->nodes.end() ? *next : nullptr;
  }

  // What is certain, or else what the model declares for an input, such as that it is a scalar.
  maybe_dims shape_to_declare(const value& tensor) {
    if (tensor.known.shape || !tensor.is_input) return tensor.known.shape;
    const scope& main = graph_.main();
    const auto at = std::ranges::find(main.inputs, &tensor) - main.inputs.begin();
    return declared_shape(main.graph->input(static_cast<int>(at)));
  }

  // ONNX's checker wants a rank for each input and output, and a Squeeze without axes, say, has
  // none. So the lookup goes before such nodes, which then move its values in place of its keys.
  void move_to_known_rank(node& encoder) {
    scope& main = graph_.main();
    const auto hides_rank = [](const node& step) {
      return (only_moves(step) || step.op == opcode::cast) && !step.out().known.shape;
    };
    std::vector<node*> passed;
    value& keys = look_back(encoder.in(), &main, hides_rank, &passed);
    if (passed.empty() || !shape_to_declare(keys)) return;
    graph_.set_input(encoder, 0, &keys);
    node* const end = node_after(encoder);
    value* result = &encoder.out();
    for (const node* step : passed) {
      if (step->op == opcode::cast) continue;  // from text to text
      onnx::NodeProto copy = *step->proto;
      copy.clear_name();
      std::vector<value*> inputs = step->inputs;
      inputs[0] = &graph_.add_value(main, "codes");
      graph_.add_node(main, node_after(encoder), std::move(copy), inputs, {result});
      result = inputs[0];
    }
    graph_.set_output(encoder, *result);
    for (node* step : passed) {
      if (step->out().unused()) graph_.erase(*step);
    }
    for (node* step = &encoder; step != end; step = node_after(*step)) infer_node(*step);
  }

  // The front is the lookups and all that leads to them.
  void copy_front() {
    const onnx::ModelProto& whole = graph_.index.model();
    const scope& main = graph_.main();
    front.set_ir_version(whole.ir_version());
    front.set_producer_name("labelfuse");
    onnx::GraphProto& made = *front.mutable_graph();
    made.set_name("labelfuse");
    // Its new tables may need ML opset 2, which the commit would raise the model to.
    const auto needs_version2 = [](const value* code) {
      return code->known.type != data_type::int64;
    };
    if (main.ml_opset == 1 && std::ranges::any_of(cuts_, needs_version2)) graph_.raise_ml_opset();
    for (const std::string_view domain : {std::string_view(), ml_domain}) {
      if (const std::int64_t version = opset_of(whole.opset_import(), domain))
        set_opset(*front.mutable_opset_import(), domain, version);
    }
    const std::unordered_set<const node*> needed = ancestors_of(cuts_);
    std::unordered_set<const value*> read;
    for (const node* each : main.nodes) {
      if (!needed.contains(each)) continue;
      copy_whole(graph_.current(*each), main.lists, *made.add_node());
      read.insert(each->inputs.begin(), each->inputs.end());
    }
    for (std::size_t at = 0; at < main.inputs.size(); ++at) {
      if (read.contains(main.inputs[at]))
        *made.add_input() = main.graph->input(static_cast<int>(at));
    }
    for (std::size_t at = 0; at < main.initializers.size(); ++at) {
      if (read.contains(main.initializers[at]))
        copy_whole(main.graph->initializer(static_cast<int>(at)), main.lists,
                   *made.add_initializer());
    }
    for (const value* code : cuts_) {
      onnx::ValueInfoProto& info = *made.add_output();
      const maybe_dims shape = shape_to_declare(code->producer->in());
      declare_tensor(info, code->name, code->known.type, shape.value_or(dims()));
      // The original then has an input without a rank too.
      if (!shape) info.mutable_type()->mutable_tensor_type()->clear_shape();
    }
    missing_record all(whole);
    missing_record own(front);
    for (const auto& input : made.input()) {
      for (const auto& [place, stated] : all.take(input.name()))
        own.entries[input.name() + place] = stated;
    }
    own.write(front);
    front_inputs_ = std::move(read);
  }

  void cut() {
    for (value* code : cuts_) {
      node& encoder = *std::exchange(code->producer, nullptr);
      const value& keys = encoder.in();
      graph_.erase(encoder);
      graph_.add_graph_input(*code, code->known.type, shape_to_declare(keys));
      // The values have the keys' shape, so the rest needs no strings for that.
      for (const use& read : std::vector(keys.uses)) {
        if (read.reader->op == opcode::shape && read.reader->home == &graph_.main())
          graph_.set_input(*read.reader, 0, code);
      }
    }
    graph_.settle();
    for (value* input : graph_.main().inputs) {
      if (front_inputs_.contains(input) && input->unused()) graph_.remove(*input);
    }
  }

  void find_strings() {
    const auto is_string = [](const value* tensor) {
      return tensor != nullptr && !tensor->removed && tensor->known.type == data_type::string;
    };
    for (const value* input : graph_.main().inputs) {
      if (is_string(input) && input->tensor == nullptr)
        strings_left.push_back("the input " + quote(input->name));
    }
    for (const node* each : graph_.index.all_nodes()) {
      if (std::ranges::any_of(each->inputs, is_string) ||
          std::ranges::any_of(each->outputs, is_string) ||
          item_count(attribute_of(*each->proto, "classlabels_strings")) > 0)
        strings_left.push_back(describe(*each->proto));
    }
  }

  editor graph_;
  std::vector<value*> cuts_;
  std::unordered_set<const value*> front_inputs_;
};

// Each table is named after its column, as nearly as C++ allows. The names themselves are data.
inline std::string header_of(std::span<const detached_table> tables, std::string_view space) {
  for (std::size_t begin = 0, end = 0; end != std::string_view::npos; begin = end + 2) {
    end = space.find("::", begin);
    check_identifier(space.substr(begin, end - begin));
  }
  std::set<std::string> taken{"for_each_table", "visit", "defined"};
  // Columns that are identifiers as they stand have the first claim to them.
  std::vector<std::string> names(tables.size());
  for (const bool as_it_stands : {true, false}) {
    for (std::size_t at = 0; at < tables.size(); ++at) {
      std::string stem = as_it_stands ? tables[at].column : plain_name(tables[at].column);
      if (!names[at].empty() ||
          (as_it_stands && (!is_identifier(stem, /*is_global=*/false) || taken.contains(stem))))
        continue;
      if (!is_identifier(stem, /*is_global=*/false))
        stem.insert(0, stem.empty() ? "column" : "column_");
      names[at] = stem;
      for (int count = 2; !taken.insert(names[at]).second; ++count)
        names[at] = concat({stem, "_", count});
    }
  }
  std::string hidden;
  std::string body;
  std::string visits;
  std::string restored;
  std::map<std::string, std::pair<std::string, std::string>> vocabularies;
  const auto text = [](const std::string& bytes) {
    return concat({"std::string_view(", cpp_string(bytes), ", ", bytes.size(), ")"});
  };
  for (std::size_t at = 0; at < tables.size(); ++at) {
    hidden += concat({"#pragma push_macro(\"", names[at], "\")\n#undef ", names[at], "\n"});
    body += write_any_table(table_of(tables[at].table), header_writer(names[at], space))
                .share_keys(vocabularies)
                .definition();
    visits += concat({"  visit(", text(tables[at].column), ", ", text(tables[at].input), ", ",
                      names[at], ");\n"});
    restored += concat({"#pragma pop_macro(\"", names[at], "\")\n"});
  }
  return header_writer::framed(concat({"// A column may have the name of a macro.\n", hidden, "\n",
                                       body, "namespace ", space,
                                       " {\n// Calls visit(column, input, table) for each table, "
                                       "with the column that it reads and the\n"
                                       "// input that takes its values.\nconstexpr void "
                                       "for_each_table([[maybe_unused]] auto&& visit) {\n",
                                       visits, "}\n}\n\n", restored}));
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
