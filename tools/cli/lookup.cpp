#include "cells.hpp"
#include "command.hpp"
#include "json.hpp"
#include "labelfuse/graph/encoders.hpp"
#include "terminal.hpp"

namespace labelfuse::cli {
namespace {

class looking_up : public command {
 public:
  explicit looking_up(CLI::App& program) : command(program, "lookup", "Show what keys map to") {
    takes_input();
    options->add_option("KEY", keys_, "The keys; after --, they may start with -")->required();
    takes_node();
    offers_json();
  }

 private:
  int run() override {
    const detail::lookup_table table = detail::table_of(find_encoder(load(), node));
    detail::any_builder parsed(table.keys().type);
    for (const std::string& key : keys_)
      parsed.append(parse_item(table.keys().type, key, "the key"));
    const detail::any_column keys = parsed.finish();
    const detail::buffer<detail::row_t> rows = table.locate(keys, semantics::runtime);
    const detail::any_column values = table.outcomes().pick(rows);
    status.finish();
    json_value results = json_value::array();
    for (std::size_t at = 0; at < keys.size(); ++at) {
      const bool known = rows[at] != detail::no_row;
      results.push_back(
          {{"key", json_item(keys, at)}, {"value", json_item(values, at)}, {"known", known}});
      if (!json)
        print({printable(keys_[at]), "\t", printable(values.text_at(at)),
               known ? "" : "\t(default)"});
    }
    if (json) print_json({{"results", results}});
    return 0;
  }

  std::vector<std::string> keys_;
};

}  // namespace

std::unique_ptr<command> lookup_command(CLI::App& program) {
  return std::make_unique<looking_up>(program);
}

}  // namespace labelfuse::cli
