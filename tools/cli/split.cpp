#include "labelfuse/graph/tables.hpp"

#include "command.hpp"
#include "json.hpp"
#include "terminal.hpp"

namespace labelfuse::cli {
namespace {

class splitting : public command {
 public:
  explicit splitting(CLI::App& program)
      : command(program, "split", "Give each column of a matrix input an input of its own") {
    takes_input();
    takes_output();
    options->add_option("--input", matrix_, "The matrix")->required();
    options->add_option("--names", names_, "The new inputs, one for each column, in their order")
        ->required();
    offers_json();
  }

 private:
  int run() override {
    split_input(load(), matrix_, names_);
    save();
    if (!json) {
      print({quote(matrix_), " is now ", counted(names_.size(), "input"), ": ", quote_all(names_)});
      return 0;
    }
    json_value list = json_value::array();
    for (const std::string& name : names_) list.push_back(json_text(name));
    print_json({{"inputs", list}});
    return 0;
  }

  std::string matrix_;
  std::vector<std::string> names_;
};

}  // namespace

std::unique_ptr<command> split_command(CLI::App& program) {
  return std::make_unique<splitting>(program);
}

}  // namespace labelfuse::cli
