#pragma once

// ML.NET's naming: which column an output is, and which nodes carry its annotations.

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "labelfuse/annotation.hpp"
#include "labelfuse/ir/model_index.hpp"
#include "labelfuse/ir/transparent.hpp"
#include "labelfuse/proto/detail/read_table.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// A top-level LabelEncoder named mlnet.<column>.<kind>.
struct carrier {
  node* holder;
  std::string column;
  std::string kind;
};

struct carrier_names {
  // ML.NET's reader hides names that start with mlnet. and end in .unusedInput or .unusedOutput.
  carrier_names(std::string_view column, std::string_view kind)
      : node(concat({"mlnet.", column, ".", kind})),
        input(kind == slot_names ? node : node + ".unusedInput"),
        output((kind == slot_names ? concat({"mlnet.", column}) : node) + ".unusedOutput") {}

  std::string node;
  std::string input;
  std::string output;
};

// The name under which ML.NET's reader looks for an output's annotations.
inline std::string reader_name(std::string name) {
  constexpr std::string_view suffix = ".output";
  if (!name.ends_with(suffix)) return name;
  for (auto at = name.find(suffix); at != std::string::npos; at = name.find(suffix, at)) {
    name.erase(at, suffix.size());
  }
  return name;
}

// The counter in `name` if it is `stem` and a number; -1 for the stem itself.
inline std::optional<word> counter_after(std::string_view stem, std::string_view name) {
  if (!name.starts_with(stem)) return {};
  if (name == stem) return -1;
  const std::optional<word> counter = parse_number(data_type::uint16, name.substr(stem.size()));
  return counter && concat({stem, *counter}) == name ? counter : std::nullopt;
}

// ML.NET gives a taken name the first free counter, and an output is an Identity of the column's
// last version. So the bare name exists, and so does each counter between those two.
inline std::vector<std::string> counter_stems(const value& output) {
  if (output.producer == nullptr || output.producer->op != opcode::identity) return {};
  const auto all_exist = [&](const std::string& stem, word from, word to) {
    while (from < to && output.home->find(concat({stem, from})) != nullptr) ++from;
    return from == to;
  };
  std::vector<std::string> stems;
  std::vector<std::string> complete;  // with the earlier counters too, which a rewrite may remove
  for (std::size_t digits = 1; digits <= 5 && digits < output.name.size(); ++digits) {
    const std::string stem = output.name.substr(0, output.name.size() - digits);
    const std::optional<word> own = counter_after(stem, output.name);
    const std::optional<word> source = counter_after(stem, output.producer->in().name);
    if (!own || !source || *source >= *own || output.home->find(stem) == nullptr ||
        !all_exist(stem, *source + 1, *own)) {
      continue;
    }
    stems.push_back(stem);
    if (all_exist(stem, 0, *own)) complete.push_back(stem);
  }
  return complete.size() == 1 ? complete : stems;
}

struct output_column {
  value* tensor = nullptr;
  const onnx::ValueInfoProto* declared = nullptr;
  std::string name;                  // the output's own name if that is all that is known
  std::vector<std::string> guesses;  // if its counter is ambiguous
  std::vector<carrier> carriers;
};

class column_map {
 public:
  explicit column_map(model_index& index) {
    scope& main = index.main();
    std::unordered_set<const value*> seen;
    for (node* each : main.nodes) {
      const std::string& name = each->proto->name();
      const std::size_t dot = name.rfind('.');
      constexpr std::size_t prefix = std::string_view("mlnet.").size();
      if (!is_lookup(*each->proto) || !is_carrier_name(name) || dot < prefix) continue;
      carriers.push_back({.holder = each,
                          .column = name.substr(prefix, dot - prefix),
                          .kind = name.substr(dot + 1)});
      seen.insert(each->outputs.begin(), each->outputs.end());
    }
    for (std::size_t at = 0; at < main.outputs.size(); ++at) {
      value* tensor = main.outputs[at];
      if (tensor != nullptr && seen.insert(tensor).second)
        add_output(*tensor, main.graph->output(static_cast<int>(at)));
    }
    assign_carriers();
    for (const output_column& output : outputs) by_name_[output.name].push_back(&output);
    for (const output_column& output : outputs) by_name_[output.tensor->name] = {&output};
  }

  column_map(const column_map&) = delete;
  column_map& operator=(const column_map&) = delete;
  ~column_map() = default;

  // The outputs that a full name, or else a column name, can mean.
  [[nodiscard]] std::vector<const output_column*> matches(std::string_view name) const {
    const auto named = by_name_.find(std::string(name));
    return named != by_name_.end() ? named->second : std::vector<const output_column*>();
  }

  [[nodiscard]] const output_column& find(std::string_view name) const {
    const std::vector<const output_column*> found = matches(name);
    if (found.size() != 1) fail_to_find(name);
    return *found[0];
  }

  [[noreturn]] void fail_to_find(std::string_view name) const {
    const std::vector<const output_column*> found = matches(name);
    std::vector<std::string> valid;
    for (const output_column& output : outputs) {
      if (found.empty())
        valid.push_back(matches(output.name).size() == 1 ? output.name : output.tensor->name);
      if (output.name == name) valid.push_back(output.tensor->name);
      if (valid.size() > 100) break;
    }
    fail(errc::not_found,
         {found.empty() ? "there is no output " : "several outputs are the column ", quote(name)},
         {"choose from ", quote_all(valid, 100)});
  }

  std::vector<output_column> outputs;  // without the carriers' own
  std::vector<carrier> carriers;
  std::vector<carrier> orphans;  // carriers of no output

 private:
  void add_output(value& tensor, const onnx::ValueInfoProto& declared) {
    output_column& output =
        outputs.emplace_back(output_column{&tensor, &declared, tensor.name, {}, {}});
    for (const std::string_view suffix : {".output", ".onnx"}) {
      if (tensor.name.size() <= suffix.size() || !tensor.name.ends_with(suffix)) continue;
      output.name.resize(tensor.name.size() - suffix.size());
      return;
    }
    output.guesses = counter_stems(tensor);
    if (output.guesses.size() == 1) output.name = std::exchange(output.guesses, {}).front();
  }

  // By the name that ML.NET's reader uses, or else by column name.
  void assign_carriers() {
    std::unordered_map<std::string, output_column*> owners;
    for (output_column& output : outputs) owners.emplace(reader_name(output.tensor->name), &output);
    for (output_column& output : outputs) owners.emplace(output.name, &output);
    for (const carrier& each : carriers) {
      const auto owner = owners.find(each.column);
      (owner != owners.end() ? owner->second->carriers : orphans).push_back(each);
    }
  }

  std::unordered_map<std::string, std::vector<const output_column*>> by_name_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
