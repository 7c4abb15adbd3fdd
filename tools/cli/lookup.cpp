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
    const any_encoder table = find_encoder(load(), node);
    std::vector<any_value> keys;
    keys.reserve(keys_.size());
    for (const std::string& key : keys_)
      keys.push_back(parse_item(table.key_type(), key, "the key"));
    status.finish();
    json_value results = json_value::array();
    for (std::size_t at = 0; at < keys.size(); ++at) {
      const bool known = table.contains(keys[at]);
      const any_value value = table(keys[at]);
      results.push_back(
          {{"key", json_item(keys[at])}, {"value", json_item(value)}, {"known", known}});
      if (!json)
        print(
            {printable(keys_[at]), "\t", printable(value.to_string()), known ? "" : "\t(default)"});
    }
    if (!std::ranges::all_of(keys, [&](const any_value& key) { return table.contains(key); }))
      notice(
          {"a key that gets the default may still have been trained on: fusion drops keys that act "
           "like the default"});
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
