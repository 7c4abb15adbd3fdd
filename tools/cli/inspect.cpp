#include "command.hpp"
#include "labelfuse/graph/text.hpp"

#include <iostream>

#include "column_text.hpp"
#include "labelfuse/graph/inspect.hpp"
#include "labelfuse/graph/tables.hpp"

namespace labelfuse::cli {
namespace {

json_value tensor_json(const tensor_info& info) {
  json_value shape = info.shape ? json_value::array() : json_value();
  for (const std::int64_t dim : info.shape.value_or(std::vector<std::int64_t>()))
    shape.push_back(dim >= 0 ? json_value(dim) : json_value());
  return {{"name", json_text(info.name)}, {"type", info.type}, {"shape", shape}};
}

json_value output_json(const tensor_info& info) {
  json_value item = tensor_json(info);
  json_value& notes = item["annotations"] = json_value::array();
  for (const annotation_info& each : info.annotations)
    notes.push_back({{"kind", json_text(each.kind)}, {"size", each.size}});
  return item;
}

json_value first_entries_json(const any_encoder& table) {
  json_value entries = json_value::array();
  for (std::size_t at = 0; at < std::min<std::size_t>(table.size(), 3); ++at)
    entries.push_back(
        {{"key", json_item(table.keys()[at])}, {"value", json_item(table.values()[at])}});
  return entries;
}

json_value listed_table_json(const table_info& info) {
  json_value item{{"name", json_text(info.name)},
                  {"column", info.column.empty() ? json_value() : json_text(info.column)}};
  if (!info.table) {
    item["problem"] = info.problem;
    return item;
  }
  item.update(table_json(*info.table));
  if (info.is_one_hot) item["unknown"] = info.refuses_unknown ? "error" : "zeros";
  item["first_entries"] = first_entries_json(*info.table);
  return item;
}

json_value summary_json(const model_summary& summary, const std::vector<column_info>& all) {
  json_value found;
  for (const char* part : {"columns", "inputs", "outputs", "encoders", "one_hots"})
    found[part] = json_value::array();
  for (const column_info& each : all) {
    json_value item = column_json(each);
    if (each.problem.empty()) item["first_entries"] = first_entries_json(each.table);
    found["columns"].push_back(item);
  }
  for (const tensor_info& each : summary.inputs) found["inputs"].push_back(tensor_json(each));
  for (const tensor_info& each : summary.outputs) found["outputs"].push_back(output_json(each));
  for (const table_info& each : summary.tables)
    found[each.is_one_hot ? "one_hots" : "encoders"].push_back(listed_table_json(each));
  return found;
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
    // Before `optimize` changes the model.
    const model_summary summary = inspect(model);
    const std::vector<column_info> all = columns(model);
    json_value found = json ? summary_json(summary, all) : json_value();
    const std::string text = to_text(summary, all, {.truncation_hint = "--json lists all"});
    json_value gain;
    std::string gain_text;
    try {
      const optimize_report report = optimize(model);
      gain = {{"before", json_size(report.before)}, {"after", json_size(report.after)}};
      gain_text = concat({report.before.nodes, " -> ", counted(report.after.nodes, "node"), ", ",
                          report.before.encoders, " -> ", counted(report.after.encoders, "encoder"),
                          ", ", report.before.entries, " -> ",
                          counted(report.after.entries, "entry", "entries")});
      if (report.before.one_hots > 0) {
        gain_text += concat({", ", report.before.one_hots, " -> ",
                             counted(report.after.one_hots, "one-hot"), ", widest matrix ",
                             report.before.widest_matrix, " -> ", report.after.widest_matrix});
      }
    } catch (const error& problem) {
      gain_text = problem.what();
    }
    status.finish();
    if (json) {
      found["optimize"] = gain;
      print_json(found);
      return 0;
    }
    std::cout << text;
    print({"optimize: ", gain_text});
    if (std::ranges::any_of(summary.outputs, &tensor_info::is_zipped))
      print(
          {"unzip: a plain tensor in place of the ZipMap would be faster, above all from Python"});
    return 0;
  }

  bool dot_ = false;
};

}  // namespace

std::unique_ptr<command> inspect_command(CLI::App& program) {
  return std::make_unique<inspecting>(program);
}

}  // namespace labelfuse::cli
