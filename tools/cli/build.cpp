#include "command.hpp"
#include "labelfuse/proto/node.hpp"
#include "table_reader.hpp"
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
    options->add_option("--key", format_.key_column,
                        "The column of keys, by name or number; by default the first");
    CLI::Option* value = options->add_option("--value", format_.value_column,
                                             "The column of values; by default row numbers");
    add_type_option(*options, "--key-type", format_.key_type, "By default string");
    add_type_option(*options, "--value-type", format_.value_type,
                    "By default string, or int64 for row numbers");
    options->add_option("--default", fallback_,
                        "What unknown keys give; by default _Unused, -1 or -0");
    add_integer_option(*options, "--base", format_.base,
                       "The number of the first row; by default 0");
    value->excludes("--base");
    options->add_option("--on-repeat", repeats_, "What a repeated key with another value does")
        ->check(CLI::IsMember({"reject", "first", "last"}))
        ->capture_default_str();
    options->add_option("--separator", separator_,
                        "One character, or tab; by default , ; | or tab as the header shows");
    options
        ->add_option("--decimal-mark", format_.decimal_mark,
                     "For numbers such as 1,234 that could be either")
        ->check(CLI::IsMember({"point", "comma"}));
    options->add_flag("--no-header", format_.no_header,
                      "The first row is data; columns go by number, from 1");
    options->add_option("--encoding", encoding_, encoding_help)->capture_default_str();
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
    settle_format();
    refuse_to_overwrite_input();
    if (options->count("--default") > 0) format_.fallback = fallback_;
    // The types are tried on an empty table, because reading the file may take a while.
    const any_encoder empty(any_column::builder(format_.key_type).finish(),
                            any_column::builder(format_.value_type).finish(),
                            usual_fallback(format_.value_type));
    make_node(empty, "key", "value", names_.ml_opset != 0 ? names_.ml_opset : 4);
    status.stage("reading");
    const table_file read = read_table_file(read_text(input, encoding_), format_);
    status.stage("writing");
    model_ = make_model(read.table, names_);
    save(model_, output);
    for (const std::string& each : read.notices) notice({shown_path(input), ": ", each});
    print_table_summary(read.table, json);
    return 0;
  }

  void settle_format() {
    format_.word_list = CLI::detail::to_lower(input).ends_with(".txt");
    for (const char* option : {"--key", "--value", "--separator"}) {
      if (format_.word_list && options->count(option) > 0) {
        throw CLI::ValidationError(
            option, "a .txt file is a word list, which has no columns; name a table .csv");
      }
    }
    if (separator_ == "tab" || separator_ == "\\t") separator_ = "\t";
    if (separator_.size() > 1 || separator_.find_first_of("\"\r\n") != std::string::npos) {
      throw CLI::ValidationError("--separator", "takes one ASCII character, or tab");
    }
    if (!separator_.empty()) format_.separators = separator_;
    if (repeats_ != "reject")
      format_.repeats = repeats_ == "first" ? on_repeat::keep_first : on_repeat::keep_last;
    if (options->count("--value-type") == 0)
      format_.value_type = format_.value_column.empty() ? data_type::int64 : data_type::string;
  }

  table_format format_;
  model_options names_;
  std::string fallback_;
  std::string repeats_ = "reject";
  std::string separator_;
  std::string encoding_ = "UTF-8";
  onnx::ModelProto model_;
};

}  // namespace

std::unique_ptr<command> build_command(CLI::App& program) {
  return std::make_unique<building>(program);
}

}  // namespace labelfuse::cli
