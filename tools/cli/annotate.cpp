#include "command.hpp"
#include "json.hpp"
#include "labelfuse/graph/outputs.hpp"
#include "terminal.hpp"
#include "text_file.hpp"

namespace labelfuse::cli {
namespace {

class annotating : public command {
 public:
  explicit annotating(CLI::App& program)
      : command(program, "annotate", "Store or remove a column's slot names or other annotation") {
    takes_input();
    takes_output();
    options->add_option("--column", column_, "The output, by column name or in full")->required();
    CLI::Option* names = options->add_option("--names", names_, "A text file with one name a line");
    options->add_flag("--remove", remove_, "Remove the annotation instead")->excludes(names);
    options->add_option("--kind", kind_, "SlotNames, KeyValues, or a word of your own")
        ->capture_default_str();
    options->add_option("--encoding", encoding_, encoding_help)->capture_default_str();
    offers_json();
  }

 private:
  int run() override {
    if (!remove_ && names_.empty()) throw CLI::RequiredError("--names or --remove");
    std::size_t count = 0;
    std::string odd;
    if (names_ == "-" && input == "-")
      throw CLI::ValidationError("--names", "only one file can be standard input");
    if (remove_) {
      if (!remove_annotation(load(), column_, kind_)) {
        fail(errc::not_found, {"the column ", quote(column_), " has no ", quote(kind_)});
      }
    } else {
      const std::string text = read_text(names_, encoding_);
      const annotation<std::string_view> note{
          .column = column_, .kind = kind_, .items = split_lines(text)};
      count = note.items.size();
      write_annotation(load(), note);
      for (std::size_t at = 0; at < count && odd.empty(); ++at)
        odd = odd_text_notice(note.items[at], at + 1);
    }
    protect(names_);
    save();
    if (!odd.empty()) notice({shown_path(names_), ": ", odd});
    if (json) {
      print_json({{"column", json_text(column_)}, {"kind", json_text(kind_)}, {"size", count}});
    } else {
      print({remove_ ? "removed" : "stored " + counted(count, "name") + " as", " the ",
             printable(kind_), " of ", quote(column_)});
    }
    return 0;
  }

  std::string column_;
  std::string names_;
  std::string kind_{slot_names};
  std::string encoding_ = "UTF-8";
  bool remove_ = false;
};

}  // namespace

std::unique_ptr<command> annotate_command(CLI::App& program) {
  return std::make_unique<annotating>(program);
}

}  // namespace labelfuse::cli
