#include "command.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <iostream>
#include <map>
#include <new>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "cells.hpp"
#include "labelfuse/graph/inspect.hpp"
#include "terminal.hpp"

namespace labelfuse::cli {

namespace {

// By "-", or by another name such as /dev/stdout.
bool is_standard_output(const std::string& path) {
  struct stat named{};
  struct stat open{};
  return path == "-" || (path != "/dev/null" && stat(path.c_str(), &named) == 0 &&
                         fstat(STDOUT_FILENO, &open) == 0 && named.st_dev == open.st_dev &&
                         named.st_ino == open.st_ino);
}

bool is_stream(const std::string& path) {
  std::error_code absent;
  return is_standard_output(path) || std::filesystem::is_other(path, absent);
}

void write_to_standard_output(const result_file& result) {
  if (const auto* text = std::get_if<std::string_view>(&result.content)) {
    std::cout << *text;
  } else if (const auto* write = std::get_if<stream_writer>(&result.content)) {
    (*write)(std::cout);
  } else if (const auto* file = std::get_if<model_file*>(&result.content)) {
    save_model(**file, std::cout);
  } else {
    save_model(*std::get<const onnx::ModelProto*>(result.content), std::cout);
  }
  if (!std::cout.flush()) fail(errc::io_error, {"standard output cannot be written"});
  // The report must not end up in what was written.
  std::cout.rdbuf(std::cerr.rdbuf());
}

void add_to(file_set& files, const result_file& result) {
  if (const auto* text = std::get_if<std::string_view>(&result.content)) {
    save_text(*text, result.path, files);
  } else if (const auto* write = std::get_if<stream_writer>(&result.content)) {
    files.add(result.path, *write);
  } else if (const auto* file = std::get_if<model_file*>(&result.content)) {
    (*file)->save(result.path, files);
  } else {
    save_model(*std::get<const onnx::ModelProto*>(result.content), result.path, files);
  }
}

}  // namespace

command::command(CLI::App& program, const std::string& name, const std::string& summary)
    : options(program.add_subcommand(name, summary)) {}

int command::execute() {
  const std::string place = shown_path(input) + ": ";
  std::string message;
  try {
    return run();
  } catch (const error& problem) {
    message = problem.what();
    if (problem.code() != errc::io_error && !message.starts_with(place)) message = place + message;
  } catch (const std::bad_alloc&) {
    file_.reset();
    message = place + "there is not enough memory; allow more, or split the table";
  } catch (const std::system_error& problem) {
    message = place + printable(problem.what());
  }
  status.finish();
  notice({message});
  return 1;
}

void command::takes_input(const std::string& name, const std::string& help) {
  options->add_option(name, input, help)->required();
}

void command::takes_output(const std::string& help) {
  options->add_option("-o,--output", output, help)->required();
}

void command::takes_node() {
  options->add_option("--node", node,
                      "Which table: its input column, its name, its output, or #1, #2, ...");
}

void command::offers_json() { options->add_flag("--json", json, "Write the result as JSON"); }

void command::refuse_to_overwrite_input() const {
  std::error_code absent;
  if (input != "-" && output != "-" && std::filesystem::equivalent(input, output, absent)) {
    fail(errc::invalid_argument, {"the output would replace the input"}, {"give -o another name"});
  }
}

model_file& command::load(threads use) {
#ifdef __GLIBC__
  // A second thread's heap otherwise grows by one page for each system call.
  if (use.count != 1) mallopt(M_TOP_PAD, 64 << 20);
#endif
  status.stage("reading");
  // A command that writes has its own copy of the bytes, so a file that shrinks loses no output.
  const auto open = [&] { return output.empty() ? model_file::mapped(input) : model_file(input); };
  file_ =
      std::make_unique<model_file>(input == "-" ? model_file(std::cin, shown_path(input)) : open());
  status.stage("working");
  return *file_;
}

void command::warn(const std::vector<std::string>& warnings) {
  for (const std::string& each : warnings) {
    if (warned_.insert(each).second) notice({"warning: ", each});
  }
}

void command::save() { save({{.path = output, .content = file_.get()}}); }

void command::save(const onnx::ModelProto& model, const std::string& path) {
  save({{.path = path, .content = &model}});
}

void command::save(std::string_view text, const std::string& path) {
  save({{.path = path, .content = text}});
}

void command::save(const std::vector<result_file>& results) {
  status.stage("writing");
  // Moved here, so that a failure removes the temporary files.
  file_set files = std::exchange(files_, {});
  if (file_) {
    for (const std::filesystem::path& data : file_->data_files()) files.protect(data);
  }
  // Streams go first: a pipe may block, and Ctrl-C has to wait once there is a file to clean up.
  for (const bool streams : {true, false}) {
    for (const result_file& each : results) {
      if (is_stream(each.path) != streams) continue;
      if (is_standard_output(each.path)) {
        write_to_standard_output(each);
      } else {
        add_to(files, each);
      }
    }
  }
  files.commit();
  status.finish();
  for (const result_file& each : results) {
    if (const auto* edited = std::get_if<model_file*>(&each.content)) warn(edit_warnings(**edited));
  }
}

void command::protect(const std::string& path) {
  // Standard input may be a file too. A pipe has no such path.
  std::error_code no_file;
  const std::filesystem::path file =
      path == "-" ? std::filesystem::canonical("/dev/stdin", no_file) : std::filesystem::path(path);
  if (!file.empty()) files_.protect(file);
}

std::pair<std::string, std::string> split_pair(const std::string& argument) {
  const std::size_t equals = argument.find('=');
  if (equals == std::string::npos) {
    throw CLI::ValidationError("--map", quote(argument) + " has no = between its two sides");
  }
  return {argument.substr(0, equals), argument.substr(equals + 1)};
}

void add_type_option(CLI::App& options, const std::string& name, data_type& type,
                     const std::string& help, bool any_number) {
  using enum data_type;
  std::map<std::string, data_type> types;
  const auto offer = [&](std::initializer_list<data_type> offered) {
    for (const data_type each : offered) types.emplace(type_name(each), each);
  };
  offer({int64, int32, int16, float32, float64});
  if (any_number) {
    offer({int8, uint8, uint16, uint32, uint64});
  } else {
    offer({string});
  }
  options
      .add_option_function<std::string>(
          name, [&type, types](const std::string& given) { type = types.at(given); }, help)
      ->check(CLI::IsMember(types));
}

void add_integer_option(CLI::App& options, const std::string& name, std::int64_t& number,
                        const std::string& help) {
  const auto read = [&number, name](const std::string& given) {
    const std::optional<any_value> parsed = parse_cell(data_type::int64, given);
    if (!parsed) throw CLI::ValidationError(name, quote(given) + " is not an int64");
    number = parsed->as<std::int64_t>();
  };
  options.add_option_function<std::string>(name, read, help)->type_name("INT");
}

}  // namespace labelfuse::cli
