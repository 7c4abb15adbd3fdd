#include "labelfuse/graph/columns.hpp"

#include "column_text.hpp"
#include "command.hpp"
#include "labelfuse/graph/text.hpp"

namespace labelfuse::cli {
namespace {

class diffing : public command {
 public:
  explicit diffing(CLI::App& program)
      : command(program, "diff", "Compare two models' vocabularies; exit status 1 if they differ") {
    takes_input("A", "The earlier model, or - for standard input");
    options->add_option("B", other_, "The later model")->required();
    offers_json();
  }

 private:
  int run() override {
    if (input == "-" && other_ == "-")
      throw CLI::ValidationError("B", "only one model can come from standard input");
    const model_file& before = load();
    const model_file after = load_other();
    const std::vector<column_diff> all = diff(before, after);
    status.finish();
    if (json) {
      json_value list = json_value::array();
      for (const column_diff& each : all) list.push_back(to_json(each));
      print_json({{"columns", list}});
    } else {
      std::cout << to_text(all);
    }
    return std::ranges::any_of(all, &column_diff::differs) ? 1 : 0;
  }

  // Its errors name it already, which the code of an I/O error tells `execute`.
  [[nodiscard]] model_file load_other() const {
    try {
      return other_ == "-" ? model_file(std::cin, shown_path(other_)) : model_file::mapped(other_);
    } catch (const error& problem) {
      fail(errc::io_error, {problem.cause()}, {problem.mend()});
    }
  }

  static json_value to_json(const column_diff& each) {
    const auto side = [](const std::optional<column_info>& column) {
      return column ? column_json(*column) : json_value();
    };
    const auto text = [](const std::string& own) {
      return own.empty() ? json_value() : json_text(own);
    };
    return {{"column", json_text(each.column)},
            {"added", json_items(each.added)},
            {"removed", json_items(each.removed)},
            {"changed", json_items(each.changed)},
            {"unknown_changed", each.unknown_changed},
            {"type_changed", each.type_changed},
            {"missing_changed", each.missing_changed},
            {"input_before", text(each.input_before)},
            {"input_after", text(each.input_after)},
            {"is_classes", each.is_classes},
            {"unread", text(each.unread)},
            {"before", side(each.before)},
            {"after", side(each.after)}};
  }

  std::string other_;
};

}  // namespace

std::unique_ptr<command> diff_command(CLI::App& program) {
  return std::make_unique<diffing>(program);
}

}  // namespace labelfuse::cli
