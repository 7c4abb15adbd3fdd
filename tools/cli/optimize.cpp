#include "labelfuse/graph/optimize.hpp"

#include <iostream>

#include "command.hpp"
#include "json.hpp"
#include "labelfuse/graph/text.hpp"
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
      std::cout << to_text(report, {.in_full = explain_, .truncation_hint = "--explain lists all"});
    }
    return 0;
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
