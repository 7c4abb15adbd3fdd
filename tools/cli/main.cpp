#include <csignal>
#include <exception>
#include <iostream>
#include <memory>
#include <string>
#include <vector>

#include "command.hpp"
#include "terminal.hpp"

namespace labelfuse::cli {
namespace {

// CLI11 reads "[a,b]" as a list, but "[CLS]" is a fine key. A NUL, which no argument can hold,
// hides the bracket until the option has taken the argument.
std::vector<std::string> shield_brackets(CLI::App& program, int argc, char** argv) {
  for (CLI::App* each : program.get_subcommands({})) {
    for (CLI::Option* option : each->get_options()) {
      option->transform([](const std::string& given) { return given.substr(0, given.find('\0')); });
    }
  }
  std::vector<std::string> reversed;
  for (int at = argc - 1; at > 0; --at) {
    if (reversed.emplace_back(argv[at]).ends_with(']')) reversed.back() += '\0';
  }
  return reversed;
}

int run_program(int argc, char** argv) {
  CLI::App program("Fuses, builds and edits the LabelEncoders of ONNX models.", "labelfuse");
  program.set_version_flag("--version", "labelfuse " LABELFUSE_VERSION);
  program.require_subcommand(0, 1);
  // Never freed: taking a large model apart string by string would add a tenth to the run.
  static auto& commands = *new std::vector<std::unique_ptr<command>>;
  for (command_maker* make : {optimize_command, select_command, rename_command, recode_command,
                              annotate_command, annotations_command, build_command, export_command,
                              lookup_command, inspect_command, check_command, codegen_command}) {
    commands.push_back(make(program));
  }
  try {
    program.parse(shield_brackets(program, argc, argv));
    for (const auto& each : commands) {
      if (each->chosen()) return each->execute();
    }
    std::cerr << program.help();
  } catch (const CLI::Success& request) {
    return program.exit(request);
  } catch (const CLI::Error& misuse) {
    notice({printable(misuse.what()), "; see --help"});
  }
  return 2;
}

}  // namespace
}  // namespace labelfuse::cli

int main(int argc, char** argv) {
  // Past a limit on file size, a write should fail and be cleaned up, not end the program.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    const int status = labelfuse::cli::run_program(argc, argv);
    if (std::cout.flush()) return status;
    labelfuse::cli::notice({"standard output cannot be written"});
  } catch (const std::exception& problem) {
    std::cerr << "labelfuse: " << problem.what() << '\n';
  }
  return 1;
}
