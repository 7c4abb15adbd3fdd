#include "command.hpp"
#include "labelfuse/proto/node.hpp"
#include "table_options.hpp"
#include "table_summary.hpp"
#include "text_file.hpp"

namespace labelfuse::cli {
namespace {

class building : public command {
 public:
  explicit building(CLI::App& program)
      : command(program, "build", "Make a model from a CSV file or a word list") {
    takes_input("TABLE", "A CSV file, or a .txt file with one key a line");
    takes_output("Where to write the model");
    table_.add_to(*options, "By default string", "By default string, or int64 for row numbers",
                  "by default row numbers");
    options->add_option("--input-name", names_.input, "The model's input")->capture_default_str();
    options->add_option("--output-name", names_.output, "The model's output")
        ->capture_default_str();
    options
        ->add_option("--opset", names_.ml_opset,
                     "The ai.onnx.ml opset; by default the lowest from 2 that runs the table")
        ->check(CLI::Range(1, 5));
    offers_json();
  }

 private:
  int run() override {
    table_format format = table_.format_for(input);
    if (options->count("--value-type") == 0)
      format.value_type = format.value_column.empty() ? data_type::int64 : data_type::string;
    refuse_to_overwrite_input();

    // The types are tried on an empty table, because reading the file may take a while.
    const any_encoder empty(any_column::builder(format.key_type).finish(),
                            any_column::builder(format.value_type).finish(),
                            usual_fallback(format.value_type));
    make_node(empty, "key", "value", names_.ml_opset != 0 ? names_.ml_opset : 4);
    status.stage("reading");
    const table_file read = read_table_file(read_text(input, table_.encoding), format);
    status.stage("writing");
    model_ = make_model(read.table, names_);
    save(model_, output);
    for (const std::string& each : read.notices) notice({shown_path(input), ": ", each});
    print_table_summary(read.table, json);
    return 0;
  }

  table_options table_;
  model_options names_;
  onnx::ModelProto model_;
};

}  // namespace

std::unique_ptr<command> build_command(CLI::App& program) {
  return std::make_unique<building>(program);
}

}  // namespace labelfuse::cli
