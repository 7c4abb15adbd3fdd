#include "command.hpp"

#include <set>

#include "column_text.hpp"
#include "labelfuse/graph/dot.hpp"
#include "labelfuse/graph/inspect.hpp"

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

// Its first entries, as a second line and in the item.
std::string show_entries(const any_encoder& table, json_value& item) {
  item["first_entries"] = json_value::array();
  std::string line = "\n   ";
  for (std::size_t row = 0; row < std::min<std::size_t>(table.size(), 3); ++row) {
    const any_value key = table.keys()[row];
    const any_value value = table.values()[row];
    item["first_entries"].push_back({{"key", json_item(key)}, {"value", json_item(value)}});
    line += concat({row == 0 ? " " : ", ", brief(key), " -> ", brief(value)});
  }
  return table.size() > 3 ? line + ", ..." : line;
}

void add_column(section& all, const column_info& column) {
  all.items.push_back(column_json(column));
  std::string& line = all.lines.emplace_back(printable(column.name, 24) + ": ");
  if (!column.problem.empty()) {
    line += "cannot be read: " + printable(column.problem, 120);
    return;
  }
  const any_encoder& table = column.table;
  line += concat({type_name(table.key_type()), " -> ",
                  column.is_one_hot ? "one-hot" : type_name(table.value_type()), ", ",
                  counted(table.size(), "key"), "; unknown: ", unknown_text(column)});
  if (column.imputed.size() > 0)
    line += "; imputes " + brief(column.imputed[0]) + (column.imputed.size() > 1 ? ", ..." : "");
  if (!column.note.empty()) line += "; fused";
  line += show_entries(table, all.items.back());
}

// Returns its text.
std::string add_table(json_value& tables, const table_info& info) {
  tables.push_back({{"name", json_text(info.name)},
                    {"column", info.column.empty() ? json_value() : json_text(info.column)}});
  json_value& item = tables.back();
  const std::string name = printable(info.name, 24) + ": ";
  if (!info.table) {
    item["problem"] = info.problem;
    return name + "cannot be read; labelfuse check says why";
  }
  item.update(table_json(*info.table));
  if (info.is_one_hot) item["unknown"] = info.refuses_unknown ? "error" : "zeros";
  const std::string head = info.is_one_hot
                               ? concat({type_name(info.table->key_type()), " -> one-hot, ",
                                         counted(info.table->size(), "key"),
                                         "; unknown: ", info.refuses_unknown ? "error" : "zeros"})
                               : table_text(*info.table);
  return name + head + show_entries(*info.table, item);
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
      print_json({{"columns", columns_.items},
                  {"inputs", inputs_.items},
                  {"outputs", outputs_.items},
                  {"encoders", encoders_},
                  {"one_hots", one_hots_},
                  {"optimize", gain}});
      return 0;
    }
    // Each column and table takes two lines, and all must fit a screen.
    const std::size_t others =
        std::min<std::size_t>(other_tables_.lines.size(), columns_.lines.empty() ? 8 : 2);
    if (!columns_.lines.empty() || others == 0) columns_.print_first("columns", 9 - others);
    inputs_.print_first("inputs", 5);
    outputs_.print_first("outputs", 5);
    if (others > 0) other_tables_.print_first("other tables", others);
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
    std::set<std::string> shown;
    for (const column_info& each : columns(model)) {
      add_column(columns_, each);
      shown.insert(each.nodes.begin(), each.nodes.end());
    }
    for (const table_info& each : summary.tables) {
      const std::string text = add_table(each.is_one_hot ? one_hots_ : encoders_, each);
      // An encoder of one entry that reads no column is an imputer's constant.
      const bool is_fill =
          !shown.empty() && each.column.empty() && each.table && each.table->size() == 1;
      if (!shown.contains(each.name) && !is_fill) other_tables_.lines.push_back(text);
    }
    has_zip_map_ = std::ranges::any_of(summary.outputs, &tensor_info::is_zipped);
  }

  bool dot_ = false;
  section inputs_;
  section outputs_;
  section columns_;
  section other_tables_;
  json_value encoders_ = json_value::array();
  json_value one_hots_ = json_value::array();
  bool has_zip_map_ = false;
};

}  // namespace

std::unique_ptr<command> inspect_command(CLI::App& program) {
  return std::make_unique<inspecting>(program);
}

}  // namespace labelfuse::cli
