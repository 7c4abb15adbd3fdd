#include "labelfuse/graph/outputs.hpp"

#include "command.hpp"
#include "json.hpp"
#include "terminal.hpp"

namespace labelfuse::cli {
namespace {

class selecting : public command {
 public:
  explicit selecting(CLI::App& program)
      : command(program, "select", "Keep only some outputs, and what they need") {
    takes_input();
    takes_output();
    options
        ->add_option("--keep", keep_, "Outputs, by column name (Score) or in full (Score.output)")
        ->required();
    offers_json();
  }

 private:
  int run() override {
    const select_report report = select_outputs(load(), keep_);
    save();
    if (json) {
      print_json({{"outputs", json_texts(report.outputs)},
                  {"dropped_inputs", json_texts(report.dropped_inputs)},
                  {"dropped_nodes", report.dropped_nodes},
                  {"warnings", report.warnings}});
    } else {
      print({"kept outputs: ", quote_all(report.outputs)});
      print({"dropped inputs: ", quote_all(report.dropped_inputs)});
      print({"dropped nodes: ", report.dropped_nodes});
    }
    return 0;
  }

  std::vector<std::string> keep_;
};

}  // namespace

std::unique_ptr<command> select_command(CLI::App& program) {
  return std::make_unique<selecting>(program);
}

}  // namespace labelfuse::cli
