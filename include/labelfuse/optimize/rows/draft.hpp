#pragma once

// New nodes that are only planned, so that several ways to compute a matrix can be costed, and the
// model changes only for the best.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "labelfuse/analysis/matrix.hpp"
#include "labelfuse/optimize/one_hot.hpp"
#include "labelfuse/optimize/rows/cost.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

class draft {
 public:
  // A tensor of a draft: one of the graph's, a new constant, or the output of a planned node. By
  // default it is an optional input that a node does without.
  struct part {
    [[nodiscard]] std::int64_t width() const { return product(row_shape); }

    std::size_t id = omitted;
    data_type type = data_type::unknown;
    dims row_shape{};  // its shape without the first axis
  };

  draft(editor& graph, scope& home) : graph_(&graph), home_(&home) {}

  // The nodes that are planned from here on go just before `next`. Precondition: calls follow the
  // graph's order, because a later node may reuse a tensor that was planned for an earlier one.
  void place_before(node& next) { next_ = &next; }

  // Marks the draft as one that must not be applied. Planning may go on; the first reason is kept.
  void decline(refusal why) {
    if (!is_declined()) objection_ = std::move(why);
  }
  [[nodiscard]] bool is_declined() const { return !objection_.reason.empty(); }
  [[nodiscard]] const refusal& objection() const { return objection_; }

  [[nodiscard]] bool can_write(opcode op) const { return graph_->opsets.can_write(*home_, op); }
  [[nodiscard]] bool can_store(data_type key, data_type outcome) const {
    return graph_->opsets.can_store(*home_, key, outcome);
  }

  part existing(value& tensor) {
    const auto [found, is_new] = ids_.try_emplace(&tensor, tensors_.size());
    if (is_new) tensors_.push_back({.real = &tensor});
    const dims shape = tensor.known.shape.value_or(dims{open_dim});
    return {.id = found->second,
            .type = tensor.known.type,
            .row_shape = dims(shape.begin() + 1, shape.end())};
  }

  part constant(const raw_column& items, const dims& shape) {
    if (!graph_->opsets.can_add_constant(*home_, items.size()))
      decline({"it needs a constant that the model's opsets, or ONNX Runtime, do not allow here"});
    estimate.added_bytes += items.bytes();
    tensors_.push_back({.items = items, .shape = shape});
    return {.id = tensors_.size() - 1, .type = items.type};
  }

  // Constants of equal lists are shared, so that nodes which read them can be too.
  part list(const dims& numbers) {
    const auto found = lists_.find(numbers);
    if (found != lists_.end()) return found->second;
    return lists_[numbers] =
               constant(column_of(numbers), {static_cast<std::int64_t>(numbers.size())});
  }

  // The same node on the same inputs is planned once.
  part add(const onnx::NodeProto& proto, const std::vector<part>& inputs, data_type type,
           const dims& row_shape) {
    planned added{.proto = proto, .inputs = {}, .next = next_};
    for (const part& input : inputs) added.inputs.push_back(input.id);
    const auto [found, is_new] =
        planned_ids_.try_emplace({proto.SerializeAsString(), added.inputs}, tensors_.size());
    if (is_new) plan(std::move(added), inputs, row_shape);
    return {.id = found->second, .type = type, .row_shape = row_shape};
  }

  // If `old` is an encoder that the rewrite removes, the new encoder inherits its name.
  part look_up(const part& keys, const lookup_table& table, const node* old) {
    if (!can_store(table.keys().type, table.outcomes().type))
      decline(refuse({"the model's ML opset has no table from ", type_name(table.keys().type),
                      " to ", type_name(table.outcomes().type)}));
    const part found{
        .id = tensors_.size(), .type = table.outcomes().type, .row_shape = keys.row_shape};
    plan({.proto = operation(opcode::label_encoder),
          .inputs = {keys.id},
          .next = next_,
          .table = table,
          .old = old},
         {keys}, keys.row_shape);
    return found;
  }

  part reshape(const part& input, const dims& row_shape) {
    if (input.row_shape == row_shape) return input;
    dims shape{-1};
    shape.insert(shape.end(), row_shape.begin(), row_shape.end());
    return add(operation(opcode::reshape), {input, list(shape)}, input.type, row_shape);
  }

  part cast(const part& input, data_type to) {
    return input.type == to ? input : add(cast_operation(to), {input}, to, input.row_shape);
  }

  // It fails on any other key if it `refuses`.
  part one_hot(const part& keys, const raw_column& categories, bool refuses) {
    dims row_shape = keys.row_shape;
    row_shape.push_back(static_cast<std::int64_t>(categories.size()));
    return add(one_hot_operation(categories, refuses), {keys}, data_type::float32, row_shape);
  }

  // The parts side by side, as a matrix or with this shape of a row. They are joined at the rank
  // that most of them have, because each of the others needs a Reshape.
  part join(const std::vector<part>& parts, std::optional<dims> row_shape = {}) {
    std::int64_t width = 0;
    std::map<std::size_t, std::size_t> votes{
        {row_shape ? std::max<std::size_t>(row_shape->size(), 1) : 1, 1}};
    for (const part& each : parts) {
      width += each.width();
      if (!each.row_shape.empty()) ++votes[each.row_shape.size()];
    }
    if (!row_shape) row_shape = dims{width};
    if (parts.size() == 1) return reshape(parts[0], *row_shape);
    const std::size_t rank =
        std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; })->first;
    const auto flat = [&](std::int64_t columns) {
      dims shape(rank, 1);
      shape.back() = columns;
      return shape;
    };
    std::vector<part> inputs;
    inputs.reserve(parts.size());
    for (const part& each : parts) inputs.push_back(reshape(each, flat(each.width())));
    return reshape(add(axis_operation(opcode::concat, static_cast<std::int64_t>(rank)), inputs,
                       parts[0].type, flat(width)),
                   *row_shape);
  }

  // Some columns of a tensor.
  part pick(const part& whole, const std::vector<column_t>& columns) {
    const auto count = static_cast<std::int64_t>(columns.size());
    const bool is_run = std::ranges::adjacent_find(columns, [](column_t a, column_t b) {
                          return b != a + 1;
                        }) == columns.end();
    if (is_run && count == whole.width()) return whole;
    const part input = !whole.row_shape.empty() && whole.row_shape.back() == whole.width()
                           ? whole
                           : reshape(whole, {whole.width()});
    dims row_shape = input.row_shape;
    row_shape.back() = count;
    const auto axis = static_cast<std::int64_t>(row_shape.size());
    if (is_run && graph_->opsets.version(*home_) >= 10) {
      return add(operation(opcode::slice),
                 {input, list({columns[0]}), list({columns[0] + count}), list({axis})}, input.type,
                 row_shape);
    }
    return add(axis_operation(opcode::gather, axis),
               {input, list(dims(columns.begin(), columns.end()))}, input.type, row_shape);
  }

  // Sums rows of the shape [parts, width] to [width], or rows of the shape [parts] to [1].
  part add_up_parts(const part& input) {
    const bool is_flat = input.row_shape.size() == 1;
    onnx::NodeProto proto = operation(opcode::reduce_sum);
    set_int(proto, "keepdims", is_flat ? 1 : 0);
    std::vector<part> inputs{input};
    if (graph_->opsets.version(*home_) < 13) {
      put_attribute(proto, "axes", attribute::INTS).add_ints(1);
    } else {
      inputs.push_back(list({1}));
    }
    return add(proto, inputs, input.type, {is_flat ? 1 : input.row_shape[1]});
  }

  // Replaces the producer of `tensor`, so that the tensor keeps its name and holds `result`. If the
  // node that was just planned gives `result`, it writes into `tensor`; otherwise an Identity does.
  void replace(value& tensor, const part& result) {
    if (tensors_[result.id].real == &tensor) return;
    const bool is_just_planned = tensors_[result.id].real == nullptr && !nodes_.empty() &&
                                 nodes_.back().output == result.id && nodes_.back().next == next_;
    if (!is_just_planned)
      plan({.proto = operation(opcode::identity), .inputs = {result.id}, .next = next_}, {result},
           result.row_shape);
    tensors_[nodes_.back().output].real = &tensor;
    replaced.push_back(tensor.producer);
  }

  void set_input(node& reader, std::size_t slot, const part& input) {
    tensors_[input.id].is_read = true;
    changes_.emplace_back([&reader, slot, id = input.id](draft& self) {
      self.graph_->set_input(reader, slot, &self.realise(id, &reader));
    });
  }
  void set_list(node& reader, const std::string& name, const raw_column& items) {
    changes_.emplace_back(
        [&reader, name, items](draft& self) { self.graph_->set_list(reader, name, items); });
  }
  void set_number(node& reader, const std::string& name, std::int64_t number) {
    changes_.emplace_back(
        [&reader, name, number](draft& self) { self.graph_->set_number(reader, name, number); });
  }

  // Whether a planned node, or a node that gets a new input, reads this tensor of the graph.
  [[nodiscard]] bool reads(const value* tensor) const {
    const auto found = ids_.find(tensor);
    return found != ids_.end() && tensors_[found->second].is_read;
  }

  void apply() {
    for (planned& each : nodes_) {
      std::vector<value*> inputs;
      inputs.reserve(each.inputs.size());
      for (const std::size_t id : each.inputs)
        inputs.push_back(id == omitted ? nullptr : &realise(id, each.next));
      value*& output = tensors_[each.output].real;
      if (output == nullptr)
        output = &graph_->add_value(*home_, each.table ? "looked_up" : "columns");
      if (each.table) {
        graph_->wants_ml_opset2 = true;
        add_lookup(*graph_, *home_, each.next, *inputs[0], *each.table, *output);
      } else {
        add_operation(*graph_, *home_, each.next, std::move(each.proto), inputs, *output);
      }
    }
    for (const auto& change : changes_) change(*this);
    for (node* old : replaced) graph_->erase(*old);
    graph_->settle();
  }

  // Names new encoders after old ones. Precondition: the needless nodes have been removed.
  void pass_names_on() {
    std::unordered_set<const node*> passed;
    for (const planned& each : nodes_) {
      node* added = tensors_[each.output].real->producer;
      if (added != nullptr && each.old != nullptr && each.old->erased &&
          passed.insert(each.old).second)
        graph_->set_name(*added, each.old->proto->name());
    }
  }

  cost_estimate estimate;
  std::vector<node*> replaced;  // the producers that `replace` takes a tensor from

 private:
  static constexpr std::size_t omitted = 0;

  struct drafted {
    value* real = nullptr;
    raw_column items{};  // of a constant
    dims shape{};
    bool is_read = false;
  };
  struct planned {
    onnx::NodeProto proto;
    std::vector<std::size_t> inputs;
    node* next;
    attempt<lookup_table> table{};
    const node* old = nullptr;
    std::size_t output = 0;
  };

  void plan(planned added, const std::vector<part>& inputs, const dims& row_shape) {
    const opcode op = find_operator(added.proto.domain(), added.proto.op_type()).code;
    if (!can_write(op))
      decline(refuse({"the model's opsets allow no new ", added.proto.op_type(), " here"}));
    for (const part& input : inputs) tensors_[input.id].is_read = true;
    const bool reads_constant = inputs.size() > 1 && tensors_[inputs[0].id].items.size() > 0;
    const part& read = inputs[reads_constant ? 1 : 0];
    estimate.spent += cost_of({.op = op,
                               .ml_opset = graph_->opsets.reachable_ml_version(*home_),
                               .inputs = inputs.size(),
                               .width_in = read.width(),
                               .width_out = product(row_shape),
                               .reads_strings = read.type == data_type::string,
                               .reads_constant = reads_constant});
    estimate.added_bytes += stored_bytes(added.proto, added.table);
    added.output = tensors_.size();
    tensors_.emplace_back();
    nodes_.push_back(std::move(added));
  }

  value& realise(std::size_t id, node* next) {
    drafted& wanted = tensors_[id];
    if (wanted.real == nullptr)
      wanted.real = &add_constant(*graph_, *home_, next, "constant", wanted.items, wanted.shape);
    return *wanted.real;
  }

  editor* graph_;
  scope* home_;
  node* next_ = nullptr;
  refusal objection_;
  std::vector<drafted> tensors_ = std::vector<drafted>(omitted + 1);
  std::vector<planned> nodes_;
  std::unordered_map<const value*, std::size_t> ids_;
  std::map<dims, part> lists_;
  std::map<std::pair<std::string, std::vector<std::size_t>>, std::size_t> planned_ids_;
  std::vector<std::function<void(draft&)>> changes_;  // of the nodes that stay
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
