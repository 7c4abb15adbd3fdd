#include "labelfuse/graph/optimize.hpp"

#include <map>

#include "command.hpp"
#include "json.hpp"
#include "rewrites.hpp"
#include "terminal.hpp"

namespace labelfuse::cli {
namespace {

class optimizing : public command {
 public:
  explicit optimizing(CLI::App& program)
      : command(program, "optimize", "Fuse encoders with what follows them; no answer changes") {
    takes_input();
    takes_output();
    options
        ->add_option("--semantics", follow_,
                     "Whom to follow where the spec and ONNX Runtime disagree")
        ->check(CLI::IsMember({"runtime", "spec"}));
    options->add_option("--disable", chosen_.disabled_rules, "Leave a rule out; may be repeated")
        ->allow_extra_args(false)
        ->check(CLI::IsMember(rule_names()));
    options
        ->add_option("--threads", chosen_.threads.count,
                     "Threads for large tables; 0 for all cores")
        ->check(CLI::Range(0, 1024));
    options->add_flag("--allow-rounding", chosen_.allow_rounding,
                      "Also fold one-hots into linear weights, which can change the last bits");
    options->add_flag("--explain", explain_, "List every rewrite, made or declined");
    offers_json();
  }

 private:
  int run() override {
    if (!follow_.empty())
      chosen_.semantics = follow_ == "spec" ? semantics::spec : semantics::runtime;
    const optimize_report report = optimize(load(chosen_.threads), chosen_);
    save();
    if (json) {
      print_json({{"before", json_size(report.before)},
                  {"after", json_size(report.after)},
                  {"applied", rewrites_json(report.applied)},
                  {"declined", rewrites_json(report.declined)}});
    } else {
      print_report(report);
    }
    return 0;
  }

  static void print_size(const char* when, const model_size& size) {
    print({when, counted(size.nodes, "node"), ", ", counted(size.encoders, "encoder"), ", ",
           counted(size.entries, "entry", "entries"), ", ", counted(size.one_hots, "one-hot"),
           "; widest matrix: ", counted(size.widest_matrix, "column")});
  }

  void print_report(const optimize_report& report) const {
    print_size("before: ", report.before);
    print_size("after:  ", report.after);
    print({report.applied.empty() ? "applied: nothing" : "applied:"});
    std::map<std::string, std::vector<const rewrite_record*>> by_rule;
    for (const rewrite_record& each : report.applied) by_rule[each.rule].push_back(&each);
    for (const auto& [name, records] : by_rule) {
      const char* rounds = records[0]->rounds ? " (rounds differently)" : "";
      if (!explain_) print({"  ", name, " x ", records.size(), rounds});
      for (std::size_t at = 0; explain_ && at < records.size(); ++at) {
        print({"  ", name, ": ", quote_all(records[at]->nodes), rounds});
      }
    }
    print_declined(report.declined, explain_, "--explain");
  }

  optimize_options chosen_;
  std::string follow_;
  bool explain_ = false;
};

}  // namespace

std::unique_ptr<command> optimize_command(CLI::App& program) {
  return std::make_unique<optimizing>(program);
}

}  // namespace labelfuse::cli
