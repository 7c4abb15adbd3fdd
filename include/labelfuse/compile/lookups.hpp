#pragma once

// Lowers hashes, and the lookups that are no sources: those that give strings, pick by a number of
// the row, or see several lines of a row.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "labelfuse/compile/rearranging.hpp"
#include "labelfuse/ir/categories.hpp"
#include "labelfuse/ir/token_counts.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

// What a table gives for each key. With a reason, unknown keys are refused.
inline tensor encode(builder& build, const tensor& x, const attempt<lookup_table>& given,
                     const std::string& reason = {}) {
  if (!given) decline({given.why().reason});
  if (given->keys().type != x.type)
    decline({"its keys are ", type_name(given->keys().type), ", not ", type_name(x.type)});
  const lookup_table table = given->as_run();
  const lookup_table entries = table.with_outcomes(count_from(0, table.size() + 1));
  tensor result = x.with(table.outcomes().type, x.shape, {});
  for (const element& key : x.items) {
    if (key.is_constant() && reason.empty()) {
      const auto found = table.look_up(build.column_of(x.type, {&key, 1}), semantics::runtime);
      result.items.push_back(build.constant(*found, 0));
      continue;
    }
    const std::uint32_t check = reason.empty() ? 0 : build.add_check(key.origin, reason);
    const std::uint32_t entry = find_outcome(build, key, entries, narrow(table.size()), check);
    result.items.push_back(item_of(build, entry, table.outcomes(), key.origin));
  }
  return result;
}

inline tensors lower_encoder(const site& at) {
  return {encode(*at.build, at.in(),
                 read_table(at.proto(), nullptr, at.origin->home->ml_opset, at.in().type))};
}

// Why a one-hot or a Gather refuses a row.
inline std::string reason_to_refuse(const node& lookup) {
  return describe(*lookup.proto) +
         (lookup.op == opcode::one_hot ? " has no such category" : " has no entry for it");
}

inline tensors lower_one_hot(const site& at) {
  builder& build = *at.build;
  const tensor x =
      at.in().type == data_type::string ? at.in() : cast(build, at.in(), data_type::int64);
  tensor positions = encode(build, x, categories_of(*at.origin),
                            refuses_unknown(*at.origin) ? reason_to_refuse(*at.origin) : "");
  positions.shape.push_back(1);
  const std::size_t width = category_count(*at.origin);
  const tensor columns = constant(build, count_from(0, width), {width});
  return {cast(build, apply(build, op::equal, positions, columns), data_type::float32)};
}

// The elements at one position of an axis. If the index is no constant, they must all be.
inline elements pick_line(const site& at, const tensor& from, const lanes& whole,
                          const element& index) {
  builder& build = *at.build;
  const auto length = static_cast<word>(whole.length);
  if (length == 0) decline({"it picks from nothing"});
  // Only Gather and GatherND count from the end.
  const word least = at.is("Gather") || at.is("GatherND") ? -length : 0;
  elements items;
  const auto add_line = [&](word position) {
    for (std::size_t lane = 0; lane < whole.count(); ++lane)
      items.push_back(from.items[whole.position(lane, static_cast<std::size_t>(position))]);
  };
  if (index.is_constant()) {
    if (index.bits < least || index.bits >= length) decline({"it refuses every row"});
    add_line((index.bits + length) % length);
    return items;
  }
  for (word position = 0; position < length; ++position) add_line(position);
  if (items.empty() || !std::ranges::all_of(items, &element::is_constant))
    decline({"neither of its inputs is a constant"});
  elements line = build.new_slots(from.type, whole.count(), index.origin);
  const step fields{.to = line[0].slot,
                    .count = narrow(line.size()),
                    .a = index.slot,
                    .b = narrow(whole.length),
                    .c = build.add_check(index.origin, reason_to_refuse(*at.origin))};
  build.add_step(op::pick, build.column_of(from.type, items), fields).indices = {
      static_cast<std::uint32_t>(-least)};
  return line;
}

inline tensor gather(const site& at, const tensor& from, std::size_t axis, const tensor& given) {
  const tensor indices = cast(*at.build, given, data_type::int64);
  const lanes whole(from.shape, axis);
  tensor result = from.with(from.type, from.shape, {});
  drop_axis(result, axis);
  result.shape.insert(result.shape.begin() + static_cast<std::ptrdiff_t>(axis),
                      indices.shape.begin(), indices.shape.end());
  if (from.row_axis && *from.row_axis > axis) result.row_axis = *from.row_axis + indices.rank() - 1;
  if (indices.row_axis && from.row_axis) decline({"it works across rows"});
  if (indices.row_axis) result.row_axis = axis + *indices.row_axis;
  result.items.resize(product(result.shape));
  const lanes picked({whole.outer, indices.items.size(), whole.inner}, 1);
  for (std::size_t i = 0; i < picked.length; ++i) {
    const elements line = pick_line(at, from, whole, indices.items[i]);
    for (std::size_t lane = 0; lane < line.size(); ++lane)
      result.items[picked.position(lane, i)] = line[lane];
  }
  return result;
}

inline tensors lower_gather(const site& at) {
  if (at.is("Gather")) return {gather(at, at.in(), at.in().axis(at.integer("axis", 0)), at.in(1))};
  // GatherND's indices along several axes become one, along those axes joined.
  tensor from = at.fixed(0);
  const tensor& given = at.in(1);
  const std::size_t last = given.axis(-1);
  const std::size_t count = given.shape[last];
  if (at.integer("batch_dims", 0) != 0 || count == 0 || count > from.rank())
    decline({"it has batch axes, or its indices do not fit"});
  tensor indices = scalar(data_type::int64, 0);
  for (std::size_t axis = 0; axis < count; ++axis) {
    const std::size_t length = from.shape[axis];
    const tensor part = gather(at, constant(*at.build, count_from(0, length), {length}), 0,
                               slice(given, last, static_cast<std::int64_t>(axis), 1));
    indices = apply(*at.build, op::multiply, indices, scalar(part.type, static_cast<word>(length)));
    indices = apply(*at.build, op::add, indices, part);
  }
  indices.shape.pop_back();
  from.shape[count - 1] = product(from.shape, 0, count);
  from.shape.erase(from.shape.begin(), from.shape.begin() + static_cast<std::ptrdiff_t>(count - 1));
  return {gather(at, from, 0, indices)};
}

inline tensors lower_extractor(const site& at) {
  tensor from = at.in();
  if (from.rank() == 1) from = as_matrix(from);
  tensor indices = at.in(1).with(at.in(1).type, {at.in(1).items.size()}, at.in(1).items);
  if (indices.row_axis) indices.row_axis = 0;
  return {gather(at, from, from.axis(-1), indices)};
}

// Azure AutoML's one-hot of strings: it splits each at a long made-up word, and counts the parts.
inline tensors lower_tokenizer(const site& at) {
  const raw_column separators = items_of(at.proto(), "separators");
  const node* reader = at.origin->out().sole_reader();
  if (reader != nullptr && reader->op == opcode::flatten) reader = reader->out().sole_reader();
  if (!keeps_numbers_whole(*at.origin) || separators.size() != 1 ||
      separators.strings[0].size() < 16 || at.in().type != data_type::string ||
      at.in().items.size() != 1 || reader == nullptr || reader->op != opcode::tf_idf)
    decline({"it splits text into words"});
  // An empty string gives no word, or the padding if another row has one.
  for (const std::string_view counted : items_of(*reader->proto, "pool_strings").strings) {
    if (counted.empty() || counted == at.text("pad_value", "")) decline({"its padding is counted"});
  }
  tensor result = at.in();
  const std::uint32_t slot = at.build->place(result.type, result.items);
  const std::uint32_t check =
      at.build->add_check(result.items[0].origin, describe(at.proto()) + " would split it");
  at.build->add_step(op::require_whole, result.type, {.a = slot, .c = check})
      .push_text(separators.strings[0]);
  result.shape.push_back(1);
  return {result};
}

// One that counts a single word is a source, and does not get here.
inline tensors lower_word_count(const site& /*at*/) {
  decline({"it does more than count one word"});
}

inline tensors lower_hash(const site& at) {
  const tensor& x = at.in();
  const std::uint32_t bytes = is_integer(x.type) ? narrow(width_of(x.type)) : 0;
  if (x.type != data_type::string && bytes < 4) decline({"it cannot take ", type_name(x.type)});
  tensor result = x.with(data_type::uint32, x.shape, {});
  for (const element& key : x.items) {
    const std::uint32_t slot = at.build->place(x.type, {&key, 1});
    result.items.push_back(at.build->new_slots(result.type, 1, key.origin)[0]);
    at.build->add_step(op::murmur, x.type,
                       {.to = result.items.back().slot,
                        .count = bytes,
                        .a = slot,
                        .b = static_cast<std::uint32_t>(at.integer("seed", 0))});
  }
  return {at.integer("positive", 1) == 1 ? result : cast(*at.build, result, data_type::int32)};
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
