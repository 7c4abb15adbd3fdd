#include "labelfuse/graph/outputs.hpp"

#include "command.hpp"
#include "json.hpp"
#include "terminal.hpp"

namespace labelfuse::cli {
namespace {

class listing_annotations : public command {
 public:
  explicit listing_annotations(CLI::App& program)
      : command(program, "annotations", "List annotations, or print one column's names") {
    takes_input();
    options->add_option("--column", column_, "Print this column's names, one a line");
    options->add_option("--kind", kind_, "Only this kind; with --column, SlotNames unless given");
    offers_json();
  }

 private:
  int run() override {
    const model_file& model = load();
    if (options->count("--column") > 0) {
      print_names(read_annotation_items(model, column_, kind_.empty() ? slot_names : kind_));
      return 0;
    }
    std::vector<annotation_info> all = list_annotations(model);
    std::erase_if(
        all, [&](const annotation_info& each) { return !kind_.empty() && each.kind != kind_; });
    status.finish();
    json_value list = json_value::array();
    for (const annotation_info& each : all) {
      list.push_back({{"column", json_text(each.column)},
                      {"kind", json_text(each.kind)},
                      {"type", type_name(each.item_type)},
                      {"size", each.size}});
      if (!json) print({printable(each.column), "\t", printable(each.kind), "\t", each.size});
    }
    if (json) print_json({{"annotations", list}});
    if (all.empty() && !json) notice({"no annotations"});
    return 0;
  }

  void print_names(const any_column& names) {
    status.finish();
    if (json) {
      print_json({{"names", json_items(names)}});
      return;
    }
    std::size_t broken = 0;
    for (std::size_t row = 0; row < names.size(); ++row) {
      const std::string name = names[row].to_string();
      const bool has_break = name.find_first_of("\r\n") != std::string::npos;
      broken += has_break ? 1 : 0;
      print({has_break ? printable(name) : as_data(name)});
    }
    if (broken > 0)
      notice({"escaped the line breaks in ", counted(broken, "name"), "; --json keeps them"});
  }

  std::string column_;
  std::string kind_;
};

}  // namespace

std::unique_ptr<command> annotations_command(CLI::App& program) {
  return std::make_unique<listing_annotations>(program);
}

}  // namespace labelfuse::cli
