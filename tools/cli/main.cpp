#include <algorithm>
#include <csignal>
#include <exception>
#include <iostream>
#include <memory>
#include <numeric>
#include <span>
#include <string>
#include <utility>
#include <vector>

#ifdef __GLIBC__
#include <malloc.h>
#endif
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include "command.hpp"
#include "terminal.hpp"

namespace labelfuse::cli {
namespace {

// CLI11 reads "[a,b]" as a list, and forgets `--` once a list has begun, but "[CLS]" and "-x" are
// fine keys. NULs, which no argument can hold, hide them until an option has taken them.
std::vector<std::string> shield_arguments(CLI::App& program, int argc, char** argv) {
  for (CLI::App* each : program.get_subcommands({})) {
    for (CLI::Option* option : each->get_options()) {
      option->transform([](std::string given) {
        std::erase(given, '\0');
        return given;
      });
    }
  }
  std::vector<std::string> arguments;
  bool literal = false;
  for (const std::string_view given : std::span(argv, static_cast<std::size_t>(argc)).subspan(1)) {
    if (given == "--" && !std::exchange(literal, true)) continue;
    arguments.push_back(concat({std::string(literal ? 1 : 0, '\0'), given,
                                std::string(given.ends_with(']') ? 1 : 0, '\0')}));
  }
  std::ranges::reverse(arguments);
  return arguments;
}

// How many letters must be added, removed or changed to turn one word into the other.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> costs(to.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = costs[0]++;
    for (std::size_t at = 1; at < costs.size(); ++at) {
      const std::size_t changed = diagonal + (letter == to[at - 1] ? 0 : 1);
      diagonal = std::exchange(costs[at], std::min({changed, costs[at] + 1, costs[at - 1] + 1}));
    }
  }
  return costs.back();
}

void refuse_unknown_command(CLI::App& program, const std::string& given) {
  const std::vector<CLI::App*> known = program.get_subcommands({});
  const std::string word = CLI::detail::to_lower(given);
  if (word == "verify") {
    throw CLI::ValidationError(
        "verify runs models in onnxruntime, so run it as python -m labelfuse verify A B; "
        "it needs the Python package labelfuse[verify]");
  }
  if (word == "columns") throw CLI::ValidationError("labelfuse inspect shows a model's columns");
  const std::string& nearest = std::ranges::min(known, {}, [&](const CLI::App* each) {
                                 return edit_distance(word, each->get_name());
                               })->get_name();
  if (given.starts_with('-') || given == nearest) return;
  throw CLI::ValidationError(
      concat({"there is no command ", quote(given), "; the nearest is ", nearest}));
}

int run_program(int argc, char** argv) {
  CLI::App program("Fuses, builds and edits the LabelEncoders of ONNX models.", "labelfuse");
  program.set_version_flag("--version", "labelfuse " LABELFUSE_VERSION_TEXT);
  program.require_subcommand(0, 1);
  // Never freed: taking a large model apart string by string would add a tenth to the run.
  static auto& commands = *new std::vector<std::unique_ptr<command>>;
  const auto offer = [&](const char* job, std::initializer_list<command_maker*> makers) {
    for (command_maker* make : makers) {
      commands.push_back(make(program));
      program.get_subcommands({}).back()->group(job);
    }
  };
  offer("Make a model faster", {optimize_command, unzip_command});
  offer("Look into a model", {inspect_command, check_command, lookup_command, export_command,
                              diff_command, coverage_command});
  offer("Make and change tables", {build_command, splice_command, split_command});
  offer("Run a model without a runtime", {predict_command, compile_command});
  offer("Take tables out of a model", {detach_command, codegen_command});
  offer("Tidy outputs, as ML.NET's exports need",
        {select_command, rename_command, recode_command, annotate_command, annotations_command});
  try {
    if (argc > 1) refuse_unknown_command(program, argv[1]);
    program.parse(shield_arguments(program, argc, argv));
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
#ifdef __linux__
  // Huge pages pay when they are used again and again. One run touches most of its memory once, and
  // in a virtual machine fresh ones can double its time.
  prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
#endif
#ifdef __GLIBC__
  // Fresh pages are a third of a large run, so a freed table's memory is kept for the next one.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
#endif
  try {
    const int status = labelfuse::cli::run_program(argc, argv);
    if (std::cout.flush()) return status;
    labelfuse::cli::notice({"standard output cannot be written"});
  } catch (const std::exception& problem) {
    std::cerr << "labelfuse: " << problem.what() << '\n';
  }
  return 1;
}
