#include "labelfuse/graph/inspect.hpp"

#include <algorithm>
#include <iostream>
#include <string_view>

#include "command.hpp"
#include "json.hpp"
#include "labelfuse/graph/text.hpp"
#include "terminal.hpp"

namespace labelfuse::cli {
namespace {

constexpr std::string_view what_check_reads =
    "the graph's names, tables, one-hots, trees' splits, annotations, declared types and shapes, "
    "and the sizes of data files";

class checking : public command {
 public:
  explicit checking(CLI::App& program)
      : command(program, "check", "Find defects, with their mends; errors give exit status 1") {
    takes_input();
    options->add_flag("--strict", strict_, "Give exit status 1 for warnings too");
    offers_json();
  }

 private:
  int run() override {
    const std::vector<finding> findings = check(load());
    status.finish();
    const auto errors =
        static_cast<std::size_t>(std::ranges::count(findings, severity::error, &finding::severity));
    json_value list = json_value::array();
    for (const finding& each : findings) {
      const char* level = each.severity == severity::error ? "error" : "warning";
      list.push_back({{"severity", level},
                      {"node", json_text(each.node)},
                      {"problem", each.problem},
                      {"mend", each.mend}});
    }
    if (json) {
      print_json({{"errors", errors},
                  {"warnings", findings.size() - errors},
                  {"findings", list},
                  {"looked_at", what_check_reads}});
    } else {
      std::cout << to_text(findings, shown_path(input) + ": ");
      if (errors == 0) print({"looked at ", what_check_reads, "; no runtime was tried"});
    }
    return (strict_ ? findings.size() : errors) > 0 ? 1 : 0;
  }

  bool strict_ = false;
};

}  // namespace

std::unique_ptr<command> check_command(CLI::App& program) {
  return std::make_unique<checking>(program);
}

}  // namespace labelfuse::cli
