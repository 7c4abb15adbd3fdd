#include "labelfuse/graph/compile.hpp"

#include "command.hpp"
#include "json.hpp"
#include "missing_option.hpp"
#include "separate_files.hpp"
#include "terminal.hpp"

namespace labelfuse::cli {
namespace {

class compiling : public command {
 public:
  explicit compiling(CLI::App& program)
      : command(program, "compile", "Write the whole model as a C++ header that needs no runtime") {
    takes_input();
    takes_output("The header to write, or with --c-header the source file");
    options->add_option("--name", name_, "The namespace of its row, result and predict")
        ->required();
    options->add_option("--c-header", c_header_, "Where to write a C99 header for the source file");
    add_missing_option(*options, missing_);
    offers_json();
  }

 private:
  int run() override {
    refuse_to_overwrite_input();
    const bool is_for_c = options->count("--c-header") > 0;
    if (is_for_c) expect_separate_files(input, {output, c_header_});
    const predictor compiled = compile(load(), {.missing = missing_});
    if (is_for_c) {
      const c_source files = compiled.to_c_source(name_);
      save({{.path = c_header_, .content = std::string_view(files.header)},
            {.path = output, .content = std::string_view(files.source)}});
    } else {
      save(compiled.to_header(name_), output);
    }
    if (json) {
      print_json(
          {{"inputs", ports_json(compiled.inputs())}, {"outputs", ports_json(compiled.outputs())}});
    } else {
      print({name_, is_for_c ? "_" : "::", "predict takes ",
             counted(compiled.inputs().size(), "input"), " and gives ",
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
  std::string c_header_;
  missing_choices missing_;
};

}  // namespace

std::unique_ptr<command> compile_command(CLI::App& program) {
  return std::make_unique<compiling>(program);
}

}  // namespace labelfuse::cli
