#include "labelfuse/graph/tables.hpp"

#include "command.hpp"
#include "labelfuse/graph/text.hpp"
#include "rewrites.hpp"
#include "separate_files.hpp"
#include "table_summary.hpp"

namespace labelfuse::cli {
namespace {

class detaching : public command {
 public:
  explicit detaching(CLI::App& program)
      : command(program, "detach", "Move the lookups on string inputs out of a model") {
    takes_input();
    takes_output("Where to write the rest, which takes numbers; may be IN");
    options->add_option("--tables", front_, "Where to write the lookups as a model");
    CLI::Option* header =
        options->add_option("--header", header_, "Where to write them as static encoders");
    header->needs(options->add_option("--name", name_, "The header's namespace")->needs(header));
    options->add_flag("--allow-rounding", chosen_.allow_rounding,
                      "Fuse as optimize does with this flag");
    offers_json();
  }

 private:
  int run() override {
    expect_separate_files(input, {output, front_, header_});
    model_file& rest = load();
    const detach_report report = detach_tables(rest, chosen_);
    if (report.tables.empty())
      fail(errc::not_found,
           {"no lookup reads a string input as it is, so there is nothing to detach"},
           {"labelfuse inspect lists the tables and their columns"});
    const std::string header = header_.empty() ? "" : generate_header(report, name_);
    std::vector<result_file> results;
    if (!header_.empty()) results.push_back({.path = header_, .content = std::string_view(header)});
    if (!front_.empty()) results.push_back({.path = front_, .content = &report.front});
    results.push_back({.path = output, .content = &rest});
    save(results);
    if (front_.empty() && header_.empty())
      notice({"the tables were not written; --tables and --header write them"});
    if (!header_.empty()) warn(report.fusion_warnings);
    if (!report.strings_left.empty()) notice({"strings remain in ", list_of(report.strings_left)});
    json_value list = json_value::array();
    for (const detached_table& each : report.tables) {
      list.push_back({{"column", json_text(each.column)}, {"input", json_text(each.input)}});
      list.back().update(table_json(each.table));
    }
    if (json) {
      print_json({{"tables", list},
                  {"strings_left", report.strings_left},
                  {"declined", rewrites_json(report.declined)}});
    } else {
      std::cout << to_text(report, {.truncation_hint = "--json lists all"});
    }
    return 0;
  }

  static std::string list_of(const std::vector<std::string>& places) {
    constexpr std::size_t limit = 8;
    std::string list;
    for (std::size_t at = 0; at < std::min(places.size(), limit); ++at)
      list += (at == 0 ? "" : ", ") + places[at];
    return places.size() > limit
               ? concat({list, " and ", places.size() - limit, " more; --json lists all"})
               : list;
  }

  std::string front_;
  std::string header_;
  std::string name_;
  optimize_options chosen_;
};

}  // namespace

std::unique_ptr<command> detach_command(CLI::App& program) {
  return std::make_unique<detaching>(program);
}

}  // namespace labelfuse::cli
