#include "command.hpp"
#include "labelfuse/graph/tables.hpp"
#include "table_summary.hpp"

namespace labelfuse::cli {
namespace {

class generating : public command {
 public:
  explicit generating(CLI::App& program)
      : command(program, "codegen", "Write an encoder, after fusion, as a constexpr C++ object") {
    takes_input();
    takes_output("The header to write");
    options->add_option("--name", name_, "The object's identifier")->required();
    takes_node();
    offers_json();
  }

 private:
  int run() override {
    refuse_to_overwrite_input();
    const any_encoder fused = find_fused_encoder(load(), node);
    const std::string header = generate_header(fused, name_);
    save(header, output);
    print_table_summary(fused, json);
    return 0;
  }

  std::string name_;
};

}  // namespace

std::unique_ptr<command> codegen_command(CLI::App& program) {
  return std::make_unique<generating>(program);
}

}  // namespace labelfuse::cli
