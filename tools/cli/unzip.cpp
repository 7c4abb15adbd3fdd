#include "labelfuse/graph/outputs.hpp"

#include "command.hpp"
#include "json.hpp"
#include "terminal.hpp"

namespace labelfuse::cli {
namespace {

class unzipping : public command {
 public:
  explicit unzipping(CLI::App& program)
      : command(program, "unzip", "Turn each ZipMap output into a plain tensor") {
    takes_input();
    takes_output();
    options->add_flag("--slot-names", chosen_.slot_names,
                      "Store the class labels as the output's slot names");
    offers_json();
  }

 private:
  int run() override {
    const std::vector<unzipped_output> outputs = unzip_outputs(load(), chosen_);
    save();
    json_value list = json_value::array();
    for (const unzipped_output& each : outputs) {
      list.push_back({{"name", json_text(each.name)}, {"labels", json_items(each.labels)}});
      if (!json)
        print({quote(each.name), " is a tensor, whose columns are the classes ",
               show_all(each.labels, each.labels.size())});
    }
    if (json) print_json({{"outputs", list}});
    if (!json && outputs.empty()) print({"no output comes from a ZipMap"});
    return 0;
  }

  unzip_options chosen_;
};

}  // namespace

std::unique_ptr<command> unzip_command(CLI::App& program) {
  return std::make_unique<unzipping>(program);
}

}  // namespace labelfuse::cli
