#include "command.hpp"
#include "labelfuse/graph/annotations.hpp"
#include "labelfuse/graph/dot.hpp"
#include "labelfuse/graph/encoders.hpp"
#include "table_summary.hpp"

namespace labelfuse::cli {
namespace {

// Each thing that is shown, in both forms.
struct section {
  std::vector<std::string> lines;
  json_value items = json_value::array();

  void print_first(const char* title, std::size_t limit) const {
    print({title, " (", lines.size(), "):"});
    print_some(lines, limit, "--json", [](const std::string& line) { print({"  ", line}); });
  }
};

void add_tensor(section& tensors, const onnx::ValueInfoProto& info) {
  const auto& tensor = info.type().tensor_type();
  const std::string_view type =
      tensor.elem_type() != 0 ? type_name(detail::to_data_type(tensor.elem_type())) : "other";
  json_value shape = tensor.has_shape() ? json_value::array() : json_value();
  std::string extents;
  for (const auto& dim : tensor.shape().dim()) {
    const bool fixed = dim.has_dim_value() && dim.dim_value() >= 0;
    shape.push_back(fixed ? json_value(dim.dim_value()) : json_value());
    extents +=
        concat({extents.empty() ? "" : ",", fixed ? detail::number_text(dim.dim_value()) : "?"});
  }
  tensors.items.push_back({{"name", json_text(info.name())}, {"type", type}, {"shape", shape}});
  tensors.lines.push_back(concat({printable(info.name(), 30), ": ", type,
                                  tensor.has_shape() ? "[" + printable(extents, 16) + "]" : ""}));
}

section describe_outputs(detail::model_index& index) {
  section outputs;
  for (const detail::output_column& column : detail::column_map(index).outputs) {
    add_tensor(outputs, *column.declared);
    json_value& notes = outputs.items.back()["annotations"] = json_value::array();
    for (const detail::carrier& each : column.carriers) {
      const std::size_t size = detail::carried_items(each).size();
      notes.push_back({{"kind", json_text(each.kind)}, {"size", size}});
      if (notes.size() <= 2)
        outputs.lines.back() += concat({", ", size, " ", printable(each.kind, 10)});
    }
  }
  return outputs;
}

void add_encoder(section& encoders, const std::string& name, const detail::node& encoder) {
  json_value item{{"name", json_text(name)}};
  std::string line = printable(name, 30) + ": ";
  try {
    const any_encoder found = detail::encoder_list::read(encoder);
    const detail::lookup_table& table = detail::table_of(found);
    item.update(table_json(found));
    item["first_entries"] = json_value::array();
    line += table_text(found) + "\n   ";
    for (std::size_t row = 0; row < std::min<std::size_t>(table.size(), 3); ++row) {
      item["first_entries"].push_back(
          {{"key", json_item(table.keys(), row)}, {"value", json_item(table.outcomes(), row)}});
      line += concat(
          {row == 0 ? " " : ", ", brief(table.keys(), row), " -> ", brief(table.outcomes(), row)});
    }
    if (table.size() > 3) line += ", ...";
  } catch (const error& problem) {
    item["problem"] = problem.what();
    line += "cannot be read; labelfuse check says why";
  }
  encoders.items.push_back(item);
  encoders.lines.push_back(line);
}

class inspecting : public command {
 public:
  explicit inspecting(CLI::App& program)
      : command(program, "inspect", "Summarise a model on one screen, or draw it") {
    takes_input();
    offers_json();
    options
        ->add_flag("--dot", dot_,
                   "Write the graph for Graphviz, with the nodes that would fuse grouped")
        ->excludes("--json");
  }

 private:
  int run() override {
    onnx::ModelProto& model = load();
    if (dot_) {
      const std::string drawing = to_dot(model);
      status.finish();
      std::cout << drawing;
      return 0;
    }
    describe(model);
    json_value gain;
    std::string gain_text;
    try {
      const optimize_report report = optimize(model);
      gain = {{"before", json_size(report.before)}, {"after", json_size(report.after)}};
      gain_text = concat({report.before.nodes, " -> ", counted(report.after.nodes, "node"), ", ",
                          report.before.encoders, " -> ", counted(report.after.encoders, "encoder"),
                          ", ", report.before.entries, " -> ",
                          counted(report.after.entries, "entry", "entries")});
    } catch (const error& problem) {
      gain_text = problem.what();
    }
    status.finish();
    if (json) {
      print_json({{"inputs", inputs_.items},
                  {"outputs", outputs_.items},
                  {"encoders", encoders_.items},
                  {"optimize", gain}});
      return 0;
    }
    inputs_.print_first("inputs", 6);
    outputs_.print_first("outputs", 8);
    encoders_.print_first("encoders", 8);
    print({"optimize: ", gain_text});
    return 0;
  }

  void describe(const onnx::ModelProto& model) {
    detail::encoder_list encoders(model);
    const detail::scope& main = encoders.index.main();
    for (std::size_t at = 0; at < main.inputs.size(); ++at) {
      if (main.inputs[at]->tensor == nullptr)
        add_tensor(inputs_, model.graph().input(static_cast<int>(at)));
    }
    outputs_ = describe_outputs(encoders.index);
    for (std::size_t at = 0; at < encoders.nodes.size(); ++at)
      add_encoder(encoders_, encoders.names[at], *encoders.nodes[at]);
  }

  bool dot_ = false;
  section inputs_;
  section outputs_;
  section encoders_;
};

}  // namespace

std::unique_ptr<command> inspect_command(CLI::App& program) {
  return std::make_unique<inspecting>(program);
}

}  // namespace labelfuse::cli
