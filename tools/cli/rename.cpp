#include "labelfuse/graph/outputs.hpp"

#include "command.hpp"
#include "json.hpp"
#include "terminal.hpp"

namespace labelfuse::cli {
namespace {

class renaming : public command {
 public:
  explicit renaming(CLI::App& program)
      : command(program, "rename", "Rename outputs, or restore their column names") {
    takes_input();
    takes_output();
    options->add_flag("--restore", chosen_.restore,
                      "Score0, Score.onnx and Score.output become Score");
    options->add_option("--map", pairs_, "OLD=NEW; may be repeated, and may swap names")
        ->allow_extra_args(false);
    options->add_flag("--drop-echoes", chosen_.drop_echoes, "Drop outputs that only copy an input");
    offers_json();
  }

 private:
  int run() override {
    if (!chosen_.restore && !chosen_.drop_echoes && pairs_.empty())
      throw CLI::RequiredError("--restore, --map or --drop-echoes");
    for (const std::string& pair : pairs_) chosen_.map.push_back(split_pair(pair));
    const rename_report report = rename_outputs(load(), chosen_);
    save();
    if (json) {
      print_json(to_json(report));
      return 0;
    }
    for (const auto& [from, to] : report.renamed)
      print({"renamed ", quote(from), " to ", quote(to)});
    for (const auto& [name, reason] : report.kept) print({"kept ", quote(name), ": ", reason});
    if (!report.echoes.empty()) {
      print({chosen_.drop_echoes ? "dropped " : "--drop-echoes would drop ",
             quote_all(report.echoes), ", which only ",
             report.echoes.size() == 1 ? "copies" : "copy", " an input"});
    } else if (report.renamed.empty() && report.kept.empty()) {
      print({"nothing to rename"});
    }
    return 0;
  }

  static json_value to_json(const rename_report& report) {
    json_value result{{"renamed", json_value::array()},
                      {"kept", json_value::array()},
                      {"echoes", json_texts(report.echoes)}};
    for (const auto& [from, to] : report.renamed)
      result["renamed"].push_back({{"from", json_text(from)}, {"to", json_text(to)}});
    for (const auto& [name, reason] : report.kept)
      result["kept"].push_back({{"name", json_text(name)}, {"reason", reason}});
    return result;
  }

  rename_options chosen_;
  std::vector<std::string> pairs_;
};

}  // namespace

std::unique_ptr<command> rename_command(CLI::App& program) {
  return std::make_unique<renaming>(program);
}

}  // namespace labelfuse::cli
