#include "command.hpp"

#include "labelfuse/graph/dot.hpp"
#include "labelfuse/graph/inspect.hpp"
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

void add_tensor(section& tensors, const tensor_info& info) {
  json_value shape = info.shape ? json_value::array() : json_value();
  std::string extents;
  for (const std::int64_t dim : info.shape.value_or(std::vector<std::int64_t>())) {
    shape.push_back(dim >= 0 ? json_value(dim) : json_value());
    extents += concat({extents.empty() ? "" : ",", dim >= 0 ? std::to_string(dim) : "?"});
  }
  tensors.items.push_back({{"name", json_text(info.name)}, {"type", info.type}, {"shape", shape}});
  tensors.lines.push_back(concat({printable(info.name, 30), ": ", info.type,
                                  info.shape ? "[" + printable(extents, 16) + "]" : ""}));
}

void add_output(section& outputs, const tensor_info& info) {
  add_tensor(outputs, info);
  json_value& notes = outputs.items.back()["annotations"] = json_value::array();
  for (const annotation_info& each : info.annotations) {
    notes.push_back({{"kind", json_text(each.kind)}, {"size", each.size}});
    if (notes.size() <= 2)
      outputs.lines.back() += concat({", ", each.size, " ", printable(each.kind, 10)});
  }
}

void add_table(section& tables, const table_info& info) {
  tables.items.push_back({{"name", json_text(info.name)},
                          {"column", info.column.empty() ? json_value() : json_text(info.column)}});
  json_value& item = tables.items.back();
  std::string& line = tables.lines.emplace_back(concat(
      {printable(info.name, 24),
       info.column.empty() || info.column == info.name ? "" : " of " + printable(info.column, 16),
       ": "}));
  if (!info.table) {
    item["problem"] = info.problem;
    line += "cannot be read; labelfuse check says why";
    return;
  }
  item.update(table_json(*info.table));
  item["first_entries"] = json_value::array();
  line += table_text(*info.table) + "\n   ";
  for (std::size_t row = 0; row < std::min<std::size_t>(info.table->size(), 3); ++row) {
    const any_value key = info.table->keys()[row];
    const any_value value = info.table->values()[row];
    item["first_entries"].push_back({{"key", json_item(key)}, {"value", json_item(value)}});
    line += concat({row == 0 ? " " : ", ", brief(key), " -> ", brief(value)});
  }
  if (info.table->size() > 3) line += ", ...";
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
    model_file& model = load();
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
                  {"one_hots", one_hots_.items},
                  {"optimize", gain}});
      return 0;
    }
    inputs_.print_first("inputs", 6);
    outputs_.print_first("outputs", 6);
    // Each table takes two lines, and all must fit a screen.
    const std::size_t share = encoders_.lines.empty() || one_hots_.lines.empty() ? 8 : 4;
    if (!encoders_.lines.empty() || one_hots_.lines.empty())
      encoders_.print_first("encoders", share);
    if (!one_hots_.lines.empty()) one_hots_.print_first("one-hots", share);
    print({"optimize: ", gain_text});
    if (has_zip_map_)
      print(
          {"unzip: a plain tensor in place of the ZipMap would be faster, above all from Python"});
    return 0;
  }

  void describe(const model_file& model) {
    const model_summary summary = inspect(model);
    for (const tensor_info& each : summary.inputs) add_tensor(inputs_, each);
    for (const tensor_info& each : summary.outputs) add_output(outputs_, each);
    for (const table_info& each : summary.tables)
      add_table(each.is_one_hot ? one_hots_ : encoders_, each);
    has_zip_map_ = std::ranges::any_of(summary.outputs, &tensor_info::is_zipped);
  }

  bool dot_ = false;
  section inputs_;
  section outputs_;
  section encoders_;
  section one_hots_;
  bool has_zip_map_ = false;
};

}  // namespace

std::unique_ptr<command> inspect_command(CLI::App& program) {
  return std::make_unique<inspecting>(program);
}

}  // namespace labelfuse::cli
