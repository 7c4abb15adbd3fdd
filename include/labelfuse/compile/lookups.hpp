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

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

// What a table gives for each key. With a reason, unknown keys are refused.
inline tensor encode(builder& build, const tensor& x, const attempt<lookup_table>& given,
                     const std::string& reason = {}) {
  if (!given) decline({given.why().reason});
  if (given->keys().type != x.type)
    decline({"its keys are ", type_name(given->keys().type), ", not ", type_name(x.type)});
  const lookup_table table = given->as_run();
  tensor result = x.with(table.outcomes().type, x.shape, {});
  if (are_constants(x.items) && reason.empty()) {
    result.items =
        constant(build, *table.look_up(build.column_of(x.type, x.items), semantics::runtime), {})
            .items;
    return result;
  }
  const lookup_table entries = table.with_outcomes(count_from(0, table.size() + 1));
  result.items = elements_in(
      build.add_table(table.outcomes(), 1, build.add_find(x.items, entries, table.size(), reason)));
  for (std::size_t at = 0; at < x.items.size(); ++at) result.items[at].origin = x.items[at].origin;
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
  const tensor x =
      at.in().type == data_type::string ? at.in() : cast(at, at.in(), data_type::int64);
  tensor positions = encode(*at.build, x, categories_of(*at.origin),
                            refuses_unknown(*at.origin) ? reason_to_refuse(*at.origin) : "");
  positions.shape.push_back(1);
  const std::size_t width = category_count(*at.origin);
  const term columns = at.term_of(constant(*at.build, count_from(0, width), {width}));
  return {
      calculate(at, terms::cast(terms::equal(at.term_of(positions), columns), data_type::float32))};
}

// For each index, the elements at that position of an axis. Unless all the indices are constants,
// those elements must be.
inline elements pick_lines(const site& at, const tensor& from, const lanes& whole,
                           const elements& indices) {
  builder& build = *at.build;
  const auto length = static_cast<word>(whole.length);
  if (length == 0) decline({"it picks from nothing"});
  // Only Gather and GatherND count from the end.
  const word least = at.is("Gather") || at.is("GatherND") ? -length : 0;
  elements items;
  const auto add_line = [&](word position) {
    for (std::size_t lane = 0; lane < whole.count(); ++lane)
      items.push_back(
          from.items[whole.position(lane, static_cast<std::size_t>((position + length) % length))]);
  };
  if (are_constants(indices)) {
    for (const element& index : indices) {
      if (index.bits < least || index.bits >= length) decline({"it refuses every row"});
      add_line(index.bits);
    }
    return items;
  }
  // The last line is for the rows that are refused.
  for (word position = 0; position <= length; ++position) add_line(position);
  if (items.empty() || !are_constants(items)) decline({"neither of its inputs is a constant"});
  const raw_column keys = count_from(least, static_cast<std::size_t>(length - least));
  const raw_column lines = make_words(data_type::int64, keys.size() + 1, [&](std::size_t entry) {
    return entry < keys.size() ? entry % whole.length : whole.length;
  });
  const slot_list outcomes = build.add_find(indices, {keys, lines, key_rules::version2},
                                            whole.length, reason_to_refuse(*at.origin));
  items = elements_in(build.add_table(build.column_of(from.type, items), whole.count(), outcomes));
  for (std::size_t i = 0; i < items.size(); ++i)
    items[i].origin = indices[i / whole.count()].origin;
  return items;
}

inline tensor gather(const site& at, const tensor& from, std::size_t axis, const tensor& given) {
  const tensor indices = cast(at, given, data_type::int64);
  const lanes whole(from.shape, axis);
  tensor result = from.with(
      from.type, extents_of(gathered_shape(from.shape_for(1), axis, indices.shape_for(1))), {});
  if (from.row_axis && *from.row_axis > axis) result.row_axis = *from.row_axis + indices.rank() - 1;
  if (indices.row_axis && from.row_axis) decline({"it works across rows"});
  if (indices.row_axis) result.row_axis = axis + *indices.row_axis;
  result.items.resize(product(result.shape));
  const lanes picked({whole.outer, indices.items.size(), whole.inner}, 1);
  const elements lines = pick_lines(at, from, whole, indices.items);
  for (std::size_t i = 0; i < lines.size(); ++i)
    result.items[picked.position(i % whole.count(), i / whole.count())] = lines[i];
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
  term joined = terms::constant(one_item(word{0}));
  for (std::size_t axis = 0; axis < count; ++axis) {
    const std::size_t length = from.shape[axis];
    const tensor part = gather(at, constant(*at.build, count_from(0, length), {length}), 0,
                               slice(given, last, static_cast<std::int64_t>(axis), 1));
    joined = terms::add(terms::multiply(joined, static_cast<double>(length)), at.term_of(part));
  }
  tensor indices = calculate(at, joined);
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
  const term is_split =
      terms::step(op::contains, {terms::input(0, result.type), terms::constant(separators)});
  at.build->refuse_where(calculate(at, is_split).items, describe(at.proto()) + " would split it");
  result.shape.push_back(1);
  return {result};
}

// One that counts a single word is a source, and does not get here.
inline tensors lower_word_count(const site& /*at*/) {
  decline({"it does more than count one word"});
}

inline tensors lower_hash(const site& at) {
  const tensor& x = at.in();
  const std::uint32_t bytes = x.type != data_type::string ? narrow(width_of(x.type)) : 0;
  if (x.type != data_type::string && bytes < 4) decline({"it cannot take ", type_name(x.type)});
  const slot_range results = at.build->new_slots(data_type::uint32, x.items.size());
  with_storage(x.type, [&]<class T>(T /*type*/) {
    at.build->add(hash_step<T>{results, at.build->list(x.type, x.items),
                               static_cast<std::uint32_t>(at.integer("seed", 0)), bytes,
                               is_mlnet_hash(*at.origin, *at.model)});
  });
  tensor result = x.with(data_type::uint32, x.shape, elements_in(results));
  for (std::size_t i = 0; i < x.items.size(); ++i) result.items[i].origin = x.items[i].origin;
  return {at.integer("positive", 1) == 1 ? result : cast(at, result, data_type::int32)};
}

// ML.NET cuts a hash down to its bits with two shifts, and adds 1 to make it a key. `no_hash`
// passes the first shift, and the second makes it the number that 1 turns into the missing key, 0.
inline term keeping_no_hash(const site& at, const term& shifted) {
  const node* before = at.origin->in().producer;
  const bool is_second = before != nullptr && before->op == opcode::bit_shift;
  const node* hash = is_second ? before->in().producer : before;
  if (hash == nullptr || !is_mlnet_hash(*hash, *at.model) || is_integer(hash->in().known.type))
    return shifted;
  const term x = terms::input(0, shifted->type);
  return terms::where(terms::equal(x, terms::bits(x, no_hash)),
                      terms::bits(x, is_second ? no_hash - 1 : no_hash), shifted);
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
