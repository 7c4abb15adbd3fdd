#pragma once

// New names for outputs and inputs, which annotations follow.

#include <map>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "labelfuse/edit/outputs/selecting.hpp"
#include "labelfuse/graph/edit_options.hpp"
#include "labelfuse/ir/missing_record.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Decides every new name before anything changes_.
class renaming {
 public:
  renaming(model_ref model, const rename_options& options)
      : model_(model), graph_(model), columns_(graph_.index) {
    // Full names first, so that a column name which is left over can mean the input.
    for (const bool full_names : {true, false}) {
      for (const auto& [from, to] : options.map) {
        const value* tensor = graph_.main().find(from);
        if ((tensor != nullptr && tensor->output_count > 0) == full_names) add_mapping(from, to);
      }
    }
    for (const output_column& output : columns_.outputs) {
      const bool echo = is_echo(*output.tensor) && !output_names_.contains(output.tensor);
      if (echo) report_.echoes.push_back(output.tensor->name);
      if (!echo || !options.drop_echoes) kept_.push_back(&output);
    }
    if (kept_.empty() && options.drop_echoes) {
      fail(errc::invalid_argument, {"every output only copies an input, so none would be left"});
    }
    claim_names();
    if (options.restore) restore();
    check_carriers();
    for (const output_column* output : kept_) {
      const value& tensor = *output->tensor;
      if (tensor.is_input && name_of(output_names_, tensor) != name_of(input_names_, tensor))
        graph_.opsets.require(graph_.main(), opcode::identity);
    }
  }

  rename_report apply() {
    if (kept_.size() < columns_.outputs.size()) keep_outputs(graph_, kept_);
    for (value* input : graph_.main().inputs) change(*input, name_of(input_names_, *input));
    for (const output_column* output : kept_) {
      const std::string name = name_of(output_names_, *output->tensor);
      value& tensor = *output->tensor;
      if (name != tensor.name) move_carriers(*output, name);
      if (!tensor.is_input) {
        change(tensor, name);
      } else if (name != name_of(input_names_, tensor)) {
        report_.renamed.push_back({.from = tensor.name, .to = name});
        changes_.emplace_back(&copy_of_input(tensor), name);
      }
    }
    std::map<std::string, std::string> new_inputs;
    for (const auto& [input, name] : input_names_) new_inputs[input->name] = name;
    graph_.rename(changes_);
    graph_.commit();
    rename_in_record(message_of(model_), new_inputs);
    return std::move(report_);
  }

 private:
  using name_map = std::unordered_map<const value*, std::string>;

  static std::string name_of(const name_map& names, const value& tensor) {
    const auto found = names.find(&tensor);
    return found != names.end() ? found->second : tensor.name;
  }

  static bool is_echo(value& output) { return before_identities(output, output.home).is_input; }

  void add_mapping(const std::string& from, const std::string& to) {
    if (to.empty()) fail(errc::invalid_argument, {"the new name of ", quote(from), " is empty"});
    const std::vector<const output_column*> outputs = columns_.matches(from);
    const value* tensor = graph_.main().find(from);
    const bool taken = outputs.size() == 1 && output_names_.contains(outputs[0]->tensor);
    const bool is_input = tensor != nullptr && tensor->is_input && (outputs.empty() || taken);
    if (!(is_input ? input_names_.emplace(tensor, to)
                   : output_names_.emplace(columns_.find(from).tensor, to))
             .second) {
      fail(errc::invalid_argument, {quote(from), " is given two new names"}, {"keep one"});
    }
  }

  void claim_names() {
    const auto claim = [&](const value& tensor, const std::string& name) {
      const value* holder = holders_.emplace(name, &tensor).first->second;
      if (holder == &tensor) return;
      fail(errc::invalid_argument,
           {quote(holder->name), " and ", quote(tensor.name), " would both be named ", quote(name)},
           {"choose another name, or rename both"});
    };
    for (const value* input : graph_.main().inputs) claim(*input, name_of(input_names_, *input));
    for (const output_column* output : kept_)
      claim(*output->tensor, name_of(output_names_, *output->tensor));
  }

  void restore() {
    std::map<std::string, int> wanted;
    for (const output_column* output : kept_)
      wanted[output->name] += output_names_.contains(output->tensor) ? 0 : 1;
    for (const output_column* output : kept_) {
      const value& tensor = *output->tensor;
      if (output_names_.contains(&tensor) ||
          (output->name == tensor.name && output->guesses.empty()))
        continue;
      const auto holder = holders_.find(output->name);
      std::string reason;
      if (!output->guesses.empty()) {
        reason = "its counter is ambiguous: the column is one of " + quote_all(output->guesses);
      } else if (holder != holders_.end()) {
        reason = concat({holder->second->is_input ? "an input" : "another output", " is named ",
                         quote(output->name)});
      } else if (wanted[output->name] > 1) {
        reason = "another output is also the column " + quote(output->name);
      } else {
        output_names_.emplace(&tensor, output->name);
        continue;
      }
      report_.kept.push_back({.name = tensor.name, .reason = reason});
    }
  }

  // ML.NET's reader does not tell `A` from `A.output`.
  void check_carriers() const {
    std::unordered_map<std::string, const output_column*> readers;
    for (const output_column* output : kept_) {
      const output_column* twin =
          readers.emplace(reader_name(name_of(output_names_, *output->tensor)), output)
              .first->second;
      const bool renamed =
          output_names_.contains(output->tensor) || output_names_.contains(twin->tensor);
      if (twin == output || !renamed || (output->carriers.empty() && twin->carriers.empty()))
        continue;
      fail(errc::invalid_argument,
           {quote(twin->tensor->name), " and ", quote(output->tensor->name),
            " would be one column to ML.NET, and share its annotations"},
           {"choose another name"});
    }
    std::unordered_set<std::string> names;
    for (const carrier& each : columns_.orphans) names.insert(each.holder->proto->name());
    for (const output_column* output : kept_) {
      for (const carrier& each : output->carriers) {
        const auto renamed = output_names_.find(output->tensor);
        const carrier_names next(
            renamed != output_names_.end() ? reader_name(renamed->second) : each.column, each.kind);
        if (!names.insert(next.node).second) {
          fail(errc::invalid_argument, {"two annotations would both be named ", quote(next.node)},
               {"choose another name"});
        }
      }
    }
  }

  void change(value& tensor, const std::string& name) {
    if (name == tensor.name) return;
    report_.renamed.push_back({.from = tensor.name, .to = name});
    changes_.emplace_back(&tensor, name);
  }

  // An input that is an output too needs a node between them to have two names.
  value& copy_of_input(value& input) {
    value& copy = graph_.add_value(graph_.main(), input.name);
    add_operation(graph_, graph_.main(), nullptr, operation(opcode::identity), {&input}, copy);
    graph_.replace_graph_output(input, &copy);
    return copy;
  }

  void move_carriers(const output_column& output, const std::string& name) {
    for (const carrier& each : output.carriers) {
      if (each.column == reader_name(name)) continue;
      const carrier_names next(reader_name(name), each.kind);
      node& holder = *each.holder;
      graph_.set_name(holder, next.node);
      value* input = holder.input(0);
      if (input != nullptr && input->tensor != nullptr && input->uses.size() == 1)
        changes_.emplace_back(input, next.input);
      if (!holder.outputs.empty() && holder.outputs[0] != nullptr)
        changes_.emplace_back(holder.outputs[0], next.output);
    }
  }

  model_ref model_;
  editor graph_;
  column_map columns_;
  name_map input_names_;
  name_map output_names_;
  std::unordered_map<std::string, const value*> holders_;
  std::vector<const output_column*> kept_;
  std::vector<std::pair<value*, std::string>> changes_;
  rename_report report_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
