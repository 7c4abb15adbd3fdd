#pragma once

#include <CLI/CLI.hpp>
#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "labelfuse/proto/model_file.hpp"
#include "progress.hpp"

namespace labelfuse::cli {

using stream_writer = std::function<void(std::ostream&)>;

// A file that a command writes: the model that it loaded, another model, text, or a stream of it.
struct result_file {
  std::string path;
  std::variant<model_file*, const onnx::ModelProto*, std::string_view, stream_writer> content;
};

// One command: its options, and what it does with them. The common options are declared here.
class command {
 public:
  command(CLI::App& program, const std::string& name, const std::string& summary);
  command(const command&) = delete;
  command& operator=(const command&) = delete;
  virtual ~command() = default;

  [[nodiscard]] bool chosen() const { return options->parsed(); }

  // The exit status. Every message of a failure names a file.
  int execute();

 protected:
  virtual int run() = 0;

  void takes_input(const std::string& name = "IN",
                   const std::string& help = "The ONNX model, or - for standard input");
  void takes_output(
      const std::string& help = "Where to write the model; may be IN, or - for standard output");
  void takes_node();
  void offers_json();

  // For commands whose output is another kind of file.
  void refuse_to_overwrite_input() const;
  model_file& load(threads use = {});
  [[nodiscard]] const model_file& file() const { return *file_; }
  // A path of "-" is standard output, after which results go to standard error.
  void save();
  void save(const onnx::ModelProto& model, const std::string& path);
  void save(std::string_view text, const std::string& path);
  // Each only once. Saving the edited model gives its `edit_warnings`.
  void warn(const std::vector<std::string>& warnings);
  // All of them or none. A command that has several files saves them in one call.
  void save(const std::vector<result_file>& results);
  // Names a file that the command reads besides IN, so that no result replaces it.
  void protect(const std::string& path);

  CLI::App* options;
  std::string input;
  std::string output;
  std::string node;
  bool json = false;
  progress status;

 private:
  file_set files_;
  std::unique_ptr<model_file> file_;
  std::set<std::string> warned_;
};

// Splits the argument of --map, or ends with a usage error.
std::pair<std::string, std::string> split_pair(const std::string& argument);

// The option takes a type's name: one that an encoder can have, or with `any_number` a number's.
void add_type_option(CLI::App& options, const std::string& name, data_type& type,
                     const std::string& help, bool any_number = false);

// Decimal and in range, where CLI11 would read 010 as eight.
void add_integer_option(CLI::App& options, const std::string& name, std::int64_t& number,
                        const std::string& help);

using command_maker = std::unique_ptr<command>(CLI::App&);
command_maker optimize_command, select_command, rename_command, recode_command, annotate_command,
    annotations_command, build_command, export_command, lookup_command, inspect_command,
    check_command, codegen_command, compile_command, unzip_command, splice_command, split_command,
    detach_command, diff_command, coverage_command, predict_command;

}  // namespace labelfuse::cli
