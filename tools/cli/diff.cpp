#include "labelfuse/graph/diff.hpp"

#include "column_text.hpp"
#include "command.hpp"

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
    for (const bool is_first : {true, false}) warn_of_fusion(all, is_first);
    const auto differing = std::ranges::count_if(all, &column_diff::differs);
    if (json) {
      json_value list = json_value::array();
      for (const column_diff& each : all) list.push_back(to_json(each));
      print_json({{"columns", list}});
    } else {
      for (const column_diff& each : all) print_column(each);
      print({differing, " of ", counted(all.size(), "column"),
             differing == 1 ? " differs" : " differ"});
    }
    return differing > 0 ? 1 : 0;
  }

  // Its errors name it already, which the code of an I/O error tells `execute`.
  [[nodiscard]] model_file load_other() const {
    try {
      return other_ == "-" ? model_file(std::cin, shown_path(other_)) : model_file::mapped(other_);
    } catch (const error& problem) {
      fail(errc::io_error, {problem.cause()}, {problem.mend()});
    }
  }

  void warn_of_fusion(const std::vector<column_diff>& all, bool is_first) const {
    fusion_warnings warnings("a difference may be the work of fusion, or hidden by it",
                             shown_path(is_first ? input : other_));
    for (const column_diff& each : all) {
      if (const auto& side = is_first ? each.before : each.after) warnings.add(*side);
    }
    warnings.finish();
  }

  static json_value to_json(const column_diff& each) {
    const auto side = [](const std::optional<column_info>& column) {
      return column ? column_json(*column) : json_value();
    };
    return {{"column", json_text(each.column)},
            {"added", json_items(each.added)},
            {"removed", json_items(each.removed)},
            {"changed", json_items(each.changed)},
            {"unknown_changed", each.unknown_changed},
            {"before", side(each.before)},
            {"after", side(each.after)}};
  }

  static void print_keys(const char* what, const any_column& keys) {
    if (keys.size() > 0) print({"  ", keys.size(), " ", what, ": ", show_all(keys, 8)});
  }

  static void print_column(const column_diff& each) {
    if (!each.differs()) return;
    print({printable(each.column), ":", each.before ? "" : " only the second model looks it up",
           each.after ? "" : " only the first model looks it up"});
    print_keys("added", each.added);
    print_keys("removed", each.removed);
    if (!each.before || !each.after) return;
    print_keys(
        each.before->is_one_hot && each.after->is_one_hot ? "moved in the one-hot" : "changed",
        each.changed);
    if (each.type_changed) {
      print({"  type: ", type_name(each.before->table.key_type()), " -> ",
             type_name(each.after->table.key_type())});
    }
    if (each.unknown_changed)
      print({"  unknown: ", unknown_text(*each.before), " -> ", unknown_text(*each.after)});
  }

  std::string other_;
};

}  // namespace

std::unique_ptr<command> diff_command(CLI::App& program) {
  return std::make_unique<diffing>(program);
}

}  // namespace labelfuse::cli
