#include "labelfuse/graph/compile.hpp"

#include "command.hpp"
#include "json.hpp"
#include "missing_option.hpp"
#include "terminal.hpp"

namespace labelfuse::cli {
namespace {

class compiling : public command {
 public:
  explicit compiling(CLI::App& program)
      : command(program, "compile", "Write the whole model as a C++ header that needs no runtime") {
    takes_input();
    takes_output("The header to write");
    options->add_option("--name", name_, "The namespace of its row, result and predict")
        ->required();
    add_missing_option(*options, missing_);
    offers_json();
  }

 private:
  int run() override {
    refuse_to_overwrite_input();
    const predictor compiled = compile(load(), {.missing = missing_});
    const std::string header = compiled.to_header(name_);
    save(header, output);
    if (json) {
      print_json(
          {{"inputs", ports_json(compiled.inputs())}, {"outputs", ports_json(compiled.outputs())}});
    } else {
      print({name_, "::predict takes ", counted(compiled.inputs().size(), "input"), " and gives ",
             counted(compiled.outputs().size(), "output")});
    }
    return 0;
  }

  static json_value ports_json(const std::vector<port>& ports) {
    json_value list = json_value::array();
    for (const port& each : ports) {
      list.push_back(
          {{"name", json_text(each.name)}, {"type", type_name(each.type)}, {"width", each.width}});
    }
    return list;
  }

  std::string name_;
  missing_choices missing_;
};

}  // namespace

std::unique_ptr<command> compile_command(CLI::App& program) {
  return std::make_unique<compiling>(program);
}

}  // namespace labelfuse::cli
