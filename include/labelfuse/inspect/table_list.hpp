#pragma once

// The tables of a model, and the names that choose them.

#include <algorithm>
#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "labelfuse/dynamic/any_encoder.hpp"
#include "labelfuse/ir/categories.hpp"
#include "labelfuse/ir/inference.hpp"
#include "labelfuse/ir/input_columns.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// The index of a model that is only read.
struct inferred_index : model_index {
  explicit inferred_index(model_view model) : model_index(model) { infer_facts(*this); }
};

struct listed_table {
  node* holder = nullptr;
  std::string name;
  std::optional<input_column> column;
};

// Encoders come first, and then one-hots, so that no encoder's name or number depends on those.
class table_list {
 public:
  // Precondition: the index's facts are derived.
  explicit table_list(model_index& index) : main_(&index.main()) {
    std::unordered_map<std::string, int> label_count;
    for (const bool one_hots : {false, true}) {
      encoder_count = tables.size();
      for (node* each : index.all_nodes()) {
        if (one_hots ? each->op != opcode::one_hot
                     : !is_lookup(*each->proto) || is_carrier_name(each->proto->name()))
          continue;
        tables.push_back(
            {.holder = each,
             .name = {},
             .column = each->input(0) != nullptr ? column_in(each->in()) : std::nullopt});
        ++label_count[each->label];
      }
      for (std::size_t at = encoder_count; at < tables.size(); ++at) {
        const std::string& label = tables[at].holder->label;
        tables[at].name =
            label_count[label] == 1 && !label.starts_with('#') ? label : concat({"#", at + 1});
      }
    }
  }

  // By its name, its number, its output, or the column that it reads.
  [[nodiscard]] node& find(std::string_view name) const {
    if (tables.empty()) fail(errc::not_found, {"the model has no encoder, and no one-hot encoder"});
    if (name.empty() && (encoder_count == 1 || tables.size() == 1)) return *tables[0].holder;
    const value* output = main_->find(std::string(name));
    for (const auto& [begin, end] :
         {std::pair(std::size_t{0}, encoder_count), std::pair(encoder_count, tables.size())}) {
      for (std::size_t at = begin; at < end; ++at) {
        if (name == tables[at].name || name == concat({"#", at + 1})) return *tables[at].holder;
      }
      if (output != nullptr && output->producer != nullptr &&
          (begin == 0 ? is_lookup(*output->producer->proto)
                      : output->producer->op == opcode::one_hot))
        return *output->producer;
    }
    const std::vector<const listed_table*> readers = readers_of(name);
    if (readers.size() == 1) return *readers[0]->holder;
    fail_to_find(name, readers);
  }

  std::vector<listed_table> tables;
  std::size_t encoder_count = 0;

 private:
  // A table of a whole matrix reads each of its columns.
  [[nodiscard]] std::vector<const listed_table*> readers_of(std::string_view name) const {
    std::vector<const listed_table*> readers;
    for (const bool whole : {false, true}) {
      for (const listed_table& each : tables) {
        if (!each.column) continue;
        const std::string own = each.column->name();
        const auto position =
            whole && name.starts_with(own + '[') && name.ends_with(']')
                ? parse_canonical(data_type::uint32,
                                  name.substr(own.size() + 1, name.size() - own.size() - 2))
                : std::nullopt;
        if (whole ? position && *position < row_width(*each.column->input) : own == name)
          readers.push_back(&each);
      }
      if (!readers.empty()) break;
    }
    // An imputer's test for missing values reads the column too, but is not the table that is
    // meant.
    if (readers.size() > 1)
      std::erase_if(readers, [](const listed_table* each) {
        const std::vector<value*>& outputs = each->holder->outputs;
        return !outputs.empty() && outputs[0] != nullptr && is_condition(*outputs[0]);
      });
    return readers;
  }

  [[noreturn]] void fail_to_find(std::string_view name,
                                 const std::vector<const listed_table*>& readers) const {
    std::vector<std::string> names;
    std::set<std::string> columns;
    names.reserve(tables.size());
    for (const listed_table* each : readers) names.push_back(each->name);
    if (!names.empty())
      fail(errc::not_found, {"several tables read the column ", quote(name)},
           {"choose a node from ", quote_all(names)});
    for (const listed_table& each : tables) {
      names.push_back(each.name);
      if (each.column) columns.insert(each.column->name());
    }
    fail(errc::not_found,
         {name.empty() ? "the model has " + counted(tables.size(), "table")
                       : "there is no table " + quote(name)},
         {"choose a node from ", quote_all(names),
          columns.empty() ? "" : ", or a column from " + quote_all(columns)});
  }

  const scope* main_;
};

// An encoder's table, or a one-hot's from category to position. Throws if it cannot be read.
inline any_encoder read_any_table(const node& holder) {
  const attempt<lookup_table> entries =
      holder.op == opcode::one_hot ? categories_of(holder) : read_node_table(holder);
  if (!entries)
    fail(errc::unsupported, {describe(*holder.proto), " cannot be read: ", entries.why().reason},
         {entries.why().mend});
  return to_any_encoder(*entries);
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
