#pragma once

// The node that is being lowered.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "labelfuse/compile/source_columns.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

struct lowered {
  const tensor& whole(source_columns& columns) {
    if (!given.matrix) return given.plain;
    if (!built) built = columns.build(given);
    return *built;
  }

  features given;
  std::optional<tensor> built{};  // once some operator has needed all its columns in slots
};

// A node with its inputs.
struct site {
  [[nodiscard]] const onnx::NodeProto& proto() const { return *origin->proto; }
  [[nodiscard]] bool is(std::string_view op_type) const { return proto().op_type() == op_type; }
  [[nodiscard]] bool has(std::size_t slot) const {
    return slot < inputs.size() && inputs[slot] != nullptr;
  }
  [[nodiscard]] const tensor& in(std::size_t slot = 0) const {
    if (!has(slot)) decline({"it lacks an input"});
    return is_followed ? inputs[slot]->given.plain : inputs[slot]->whole(*columns);
  }
  // The first input for a reader of whole rows, with no column built.
  [[nodiscard]] features rows() const {
    if (has(0) && !is_followed && inputs[0]->given.plain.rank() == 2) return inputs[0]->given;
    return {.plain = in()};
  }
  [[nodiscard]] const tensor& fixed(std::size_t slot) const {
    if (in(slot).row_axis || !are_constants(in(slot).items))
      decline({"its input ", quote(origin->inputs[slot]->name), " is not a constant"});
    return in(slot);
  }

  [[nodiscard]] std::int64_t integer(std::string_view name, std::int64_t otherwise) const {
    return int_attribute(proto(), name, otherwise);
  }
  [[nodiscard]] std::string text(std::string_view name, const char* otherwise) const {
    const attribute* given = find_attribute(proto(), name);
    return given != nullptr ? given->s() : otherwise;
  }
  [[nodiscard]] tensor list(std::string_view name) const {
    const raw_column items = items_of(proto(), name);
    return constant(*build, items, {items.size()});
  }
  // Of a constant input, or of the attribute that older opsets have in its place.
  [[nodiscard]] dims integers(std::size_t slot, std::string_view name) const {
    dims numbers;
    for (const element& each : (has(slot) ? fixed(slot) : list(name)).items)
      numbers.push_back(each.bits);
    return numbers;
  }

  // Lets a term read this tensor, as one more input after the node's own.
  [[nodiscard]] term term_of(tensor x) const {
    const data_type type = extras.emplace_back(std::move(x)).type;
    return terms::input(inputs.size() + extras.size() - 1, type);
  }

  [[nodiscard]] term meaning_by(meaning computes) const {
    operands given{.proto = &proto(),
                   .opset = origin->home->opset,
                   .types = {},
                   .constant = [&](std::size_t slot) {
                     const bool is_fixed =
                         has(slot) && !inputs[slot]->given.matrix && are_constants(in(slot).items);
                     return is_fixed ? build->column_of(in(slot).type, in(slot).items)
                                     : raw_column();
                   }};
    for (const lowered* each : inputs)
      given.types.push_back(each != nullptr ? std::optional(each->given.plain.type) : std::nullopt);
    if (has(0))
      given.shape.assign(inputs[0]->given.plain.shape.begin(), inputs[0]->given.plain.shape.end());
    return computes(given);
  }

  bool is_stored;  // as a predictor, which must load whatever later releases find in its model
  builder* build;
  source_columns* columns;
  const onnx::ModelProto* model;
  const node* origin;
  std::int64_t declared_rows = 0;  // the fixed extent that counts as the number of rows, or 0
  std::vector<lowered*> inputs{};
  // The analysis has the result's looked-up columns, so the operator only computes the others.
  bool is_followed = false;
  mutable std::deque<tensor> extras{};
  mutable std::map<term, tensor> calculated{};  // so that no term gets its steps twice
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
