#pragma once

// Before: the input X, of shape [N,2]
// After:  X = Concat(a, b), of the inputs a and b, each of shape [N,1]

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "labelfuse/edit/outputs/selecting.hpp"
#include "labelfuse/edit/tables/attaching.hpp"
#include "labelfuse/ir/missing_record.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline void check_column_count(const value& matrix, std::size_t count) {
  const maybe_dims& shape = matrix.known.shape;
  if (shape && shape->size() != 2)
    fail(errc::invalid_argument,
         {"the input ", quote(matrix.name), " has ", counted(shape->size(), "axis", "axes")},
         {"choose a matrix, which has 2"});
  if (count == 0)
    fail(errc::invalid_argument, {"there are no names"}, {"give one for each column"});
  if (shape && shape->back() != open_dim && std::cmp_not_equal(shape->back(), count))
    fail(errc::invalid_argument,
         {"the input ", quote(matrix.name), " has ",
          counted(static_cast<std::size_t>(shape->back()), "column"), ", but the list has ",
          counted(count, "name")},
         {"give one for each column, in their order"});
}

inline void check_column_names(const value& matrix, const std::vector<std::string>& names) {
  std::unordered_set<std::string_view> seen;
  for (const std::string& name : names) {
    if (name.empty() || !seen.insert(name).second)
      fail(errc::invalid_argument,
           {"the name ", quote(name), name.empty() ? " is empty" : " is given twice"},
           {"give each column a name of its own"});
    const value* other = matrix.home->find(name);
    if (other != nullptr && (other->output_count > 0 || (other->is_input && other != &matrix)))
      fail(errc::invalid_argument,
           {"the model already has an ", other->output_count > 0 ? "output " : "input ",
            quote(name)},
           {"give the column another name"});
  }
}

inline void split_matrix(model_ref model, std::string_view input,
                         const std::vector<std::string>& names) {
  editor graph(model);
  scope& main = graph.main();
  value& matrix = find_input(graph.index, input);
  const data_type type = element_type_of(matrix);
  if (matrix.output_count > 0) check_own_output(matrix, input);
  check_column_count(matrix, names.size());
  check_column_names(matrix, names);
  const std::string matrix_name = matrix.name;
  graph.opsets.require(main, opcode::concat);

  // The first column takes the matrix's place, and the others are added at the end.
  const auto place = std::ranges::find(main.inputs, &matrix) - main.inputs.begin();
  const dims shape{matrix.known.shape ? matrix.known.shape->front() : open_dim, 1};
  onnx::TypeProto column_type = main.graph->input(static_cast<int>(place)).type();
  auto& extents = *column_type.mutable_tensor_type()->mutable_shape()->mutable_dim();
  while (extents.size() < 2) extents.Add();
  extents.Mutable(1)->set_dim_value(1);
  std::vector<value*> columns{&graph.replace_graph_input(matrix, type)};
  columns[0]->known.shape = shape;
  graph.redeclare(*columns[0], [&](onnx::TypeProto& declared) { declared = column_type; });
  while (columns.size() < names.size())
    graph.add_graph_input(*columns.emplace_back(&graph.add_value(main, "input")), type, shape);
  std::vector<std::pair<value*, std::string>> renamed;
  renamed.reserve(names.size());
  for (std::size_t at = 0; at < names.size(); ++at) renamed.emplace_back(columns[at], names[at]);
  graph.rename(renamed);
  add_operation(graph, main, main.nodes.empty() ? nullptr : main.nodes.front(),
                axis_operation(opcode::concat, 1), columns, matrix);
  graph.commit();

  missing_record record(message_of(model));
  auto meanings = record.take(matrix_name);
  for (std::size_t at = 0; at < names.size() && !meanings.empty(); ++at) {
    auto own = meanings.find(concat({"[", at, "]"}));
    if (own == meanings.end()) own = meanings.find("");
    if (own != meanings.end()) record.entries[names[at]] = own->second;
  }
  record.write(message_of(model));

  // Every column keeps the name of the first axis, and stands where the matrix stood.
  auto& inputs = *message_of(model).mutable_graph()->mutable_input();
  const auto first_added = std::ranges::find(inputs, names.back(), &onnx::ValueInfoProto::name) -
                           inputs.begin() + 2 - std::ssize(names);
  const auto added = inputs.pointer_begin() + first_added;
  const auto added_end = added + (std::ssize(names) - 1);
  std::for_each(added, added_end, [&](auto* each) { *each->mutable_type() = column_type; });
  std::rotate(inputs.pointer_begin() + place + 1, added, added_end);
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
