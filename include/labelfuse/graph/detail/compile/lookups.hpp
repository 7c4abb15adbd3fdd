#pragma once

// Lowers what looks a value up: encoders, one-hots, gathers, word counts and hashes. A key in a
// slot makes a new source. A key that is already a function of one is looked up now.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "labelfuse/graph/detail/compile/rearranging.hpp"
#include "labelfuse/graph/detail/ir/categories.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

// These two lay out keys as the finds in predict/kernels.hpp read them.
inline void index_strings(owned_step& find, text_span keys) {
  const perfect_layout layout(keys.size());
  const entry_t count = narrow(keys.size());
  std::vector<std::uint64_t> multipliers(layout.groups);
  std::vector<entry_t> entries(layout.slots);
  std::vector<std::uint64_t> signatures(count);
  std::vector<entry_t> links(count);
  const unsigned method =
      perfect_builder<entry_t>{layout, multipliers.data(), entries.data(), signatures.data(),
                               links.data()}
          .build(count, [&](entry_t at, unsigned tried) { return signature_of(keys[at], tried); });
  const auto [shortest, longest] = lengths_of(keys, count);
  find.indices = {layout.group_shift, layout.slot_shift, method, narrow(shortest), narrow(longest)};
  find.indices.insert(find.indices.end(), entries.begin(), entries.end());
  for (const std::uint64_t each : multipliers) find.integers.push_back(static_cast<word>(each));
  for (const std::string_view key : keys) find.push_text(key);
}

inline void index_numbers(owned_step& find, const raw_column& keys) {
  std::vector<word> words;
  for (const word key : keys.words)
    words.push_back(is_float(keys.type) ? key_word(to_double(keys.type, key)) : key);
  const auto [least, most] = std::ranges::minmax(words);
  const std::uint64_t range = static_cast<std::uint64_t>(most) - static_cast<std::uint64_t>(least);
  const std::uint32_t count = narrow(words.size());
  if (!is_float(keys.type) && range < (4 * words.size()) + 64) {
    find.code = op::find_in_range;
    find.integers = {least};
    find.indices.assign(find.fields.b = narrow(static_cast<std::size_t>(range) + 1), count);
    for (std::uint32_t entry = 0; entry < count; ++entry)
      find.indices[static_cast<std::size_t>(words[entry] - least)] = entry;
    return;
  }
  find.indices.assign(std::bit_ceil(4 * words.size()), count);
  find.fields.b = static_cast<std::uint32_t>(std::countr_zero(find.indices.size()));
  for (std::uint32_t entry = 0; entry < count; ++entry) {
    std::size_t place = first_place(words[entry], find.fields.b);
    while (find.indices[place] != count) place = (place + 1) % find.indices.size();
    find.indices[place] = entry;
  }
  find.integers = std::move(words);
}

// What a table gives for a key. Precondition: its keys are distinct, and of the key's type.
inline element look_up(builder& build, const element& key, const lookup_table& table) {
  const raw_column& keys = table.keys();
  const auto value = [&](word entry) {
    const std::size_t at = (std::min)(static_cast<std::size_t>(entry), table.size());
    return build.value_of(table.outcomes(), at);
  };
  if (table.size() == 0) return {.usual = value(0)};
  if (!key.is_slot()) {
    return build.map(key, [&](word item) {
      return value(keys.is_text() ? table.finder().find(build.text_of(item))
                                  : table.finder().find(keys.type, item));
    });
  }
  owned_step& find = build.add_step(op::find, keys.type, {});
  const element entry = build.new_source(table.size() + 1, key.origin, &find);
  find.fields = {.to = entry.source, .count = narrow(table.size()), .a = key.slot};
  if (keys.is_text()) {
    index_strings(find, keys.strings.span());
  } else {
    index_numbers(find, keys);
  }
  return build.map(entry, value);
}

inline void expect_keys(const tensor& x, const attempt<lookup_table>& table) {
  if (!table) decline({table.why().reason});
  if (table->keys().type != x.type)
    decline({"its keys are ", type_name(table->keys().type), ", not ", type_name(x.type)});
}

inline tensors lower_encoder(const site& at) {
  const tensor& x = at.in();
  const attempt<lookup_table> read =
      read_table(at.proto(), nullptr, at.origin->home->ml_opset, x.type);
  expect_keys(x, read);
  const lookup_table table = read->as_run();
  tensor result = x.with(table.outcomes().type, x.shape, {});
  for (const element& key : x.items) result.items.push_back(look_up(*at.build, key, table));
  return {result};
}

// Adds `width` columns that hold 1 where `position` names them, and 0 elsewhere.
inline void add_indicators(builder& build, const element& position, std::size_t width,
                           elements& columns) {
  limited(1, columns.size() + width);
  std::vector<special_cases> cases(width);
  const auto names_one = [&](word column) { return column >= 0 && std::cmp_less(column, width); };
  for (const special_case& each : position.specials()) {
    if (names_one(each.value))
      cases[static_cast<std::size_t>(each.value)].push_back({each.outcome, to_word(1.0F)});
    if (names_one(position.usual))
      cases[static_cast<std::size_t>(position.usual)].push_back({each.outcome, 0});
  }
  for (std::size_t column = 0; column < width; ++column) {
    const word usual = to_word(std::cmp_equal(position.usual, column) ? 1.0F : 0.0F);
    columns.push_back(build.function_like(position, usual, std::move(cases[column])));
  }
}

inline tensors lower_one_hot(const site& at) {
  builder& build = *at.build;
  const tensor x =
      at.in().type == data_type::string ? at.in() : cast(build, at.in(), data_type::int64);
  const attempt<lookup_table> categories = categories_of(*at.origin);
  expect_keys(x, categories);
  tensor result = x.with(data_type::float32, x.shape, {});
  result.shape.push_back(category_count(*at.origin));
  for (const element& key : x.items) {
    const element position = look_up(build, key, *categories);
    if (at.integer("zeros", 1) == 0)
      build.refuse_where(position, -1, describe(at.proto()) + " has no such category");
    add_indicators(build, position, result.shape.back(), result.items);
  }
  return {result};
}

// Each index as a constant or a function below `length`. Other indices are refused, and give -1.
inline elements positions_of(const site& at, const elements& indices, word length) {
  if (length == 0) decline({"it picks from nothing"});
  // Only Gather and GatherND count from the end.
  const word least = at.is("Gather") || at.is("GatherND") ? -length : 0;
  const auto position_of = [&](word index) {
    return index < least || index >= length ? -1 : (index + length) % length;
  };
  elements positions;
  for (element index : indices) {
    if (index.is_slot()) {
      const raw_column keys = count_from(least, static_cast<std::size_t>(length - least));
      index = look_up(*at.build, index, {keys, join(keys, one_item(length)), key_rules::version4});
    }
    positions.push_back(at.build->map(index, position_of));
    at.build->refuse_where(positions.back(), -1, describe(at.proto()) + " has no such position");
  }
  return positions;
}

// Picks positions of one axis. If the indices are not constants, what they pick from must be.
inline tensor gather(const site& at, const tensor& from, std::size_t axis, const tensor& given) {
  builder& build = *at.build;
  const tensor indices = cast(build, given, data_type::int64);
  const lanes whole(from.shape, axis);
  const elements positions = positions_of(at, indices.items, static_cast<word>(whole.length));
  tensor result = from.with(from.type, from.shape, {});
  drop_axis(result, axis);
  result.shape.insert(result.shape.begin() + static_cast<std::ptrdiff_t>(axis),
                      indices.shape.begin(), indices.shape.end());
  if (from.row_axis && *from.row_axis > axis) result.row_axis = *from.row_axis + indices.rank() - 1;
  if (indices.row_axis && from.row_axis) decline({"it works across rows"});
  if (indices.row_axis) result.row_axis = axis + *indices.row_axis;
  result.items.resize(product(result.shape));
  const lanes picked({whole.outer, positions.size(), whole.inner}, 1);
  for (std::size_t lane = 0; lane < whole.count(); ++lane) {
    const auto item = [&](word position) -> const element& {
      return from
          .items[whole.position(lane, static_cast<std::size_t>((std::max)(position, word{0})))];
    };
    const auto value = [&](word position) {
      if (!item(position).is_constant()) decline({"neither of its inputs is a constant"});
      return item(position).usual;
    };
    for (std::size_t i = 0; i < positions.size(); ++i) {
      result.items[picked.position(lane, i)] =
          positions[i].is_constant() ? item(positions[i].usual) : build.map(positions[i], value);
    }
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
  tensor indices = scalar(given.type, 0);
  for (std::size_t axis = 0; axis < count; ++axis) {
    const auto length = static_cast<word>(from.shape[axis]);
    tensor part = slice(given, last, static_cast<std::int64_t>(axis), 1);
    part.items = positions_of(at, part.items, length);
    indices = apply(*at.build, op::multiply, indices, scalar(given.type, length));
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
  const auto is_plain = [](char c) {
    return c == '_' || (c >= '0' && c <= '9') || ((c | ' ') >= 'a' && (c | ' ') <= 'z');
  };
  const node* reader = at.origin->out().sole_reader();
  if (reader != nullptr && reader->op == opcode::flatten) reader = reader->out().sole_reader();
  if (!separators.is_text() || separators.size() != 1 || separators.strings[0].size() < 16 ||
      !std::ranges::all_of(separators.strings[0], is_plain) || at.integer("mark", 1) != 0 ||
      at.integer("mincharnum", 0) != 1 || at.in().type != data_type::string ||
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

inline tensors lower_word_count(const site& at) {
  const tensor& x = at.in();
  const raw_column words = items_of(at.proto(), "pool_strings");
  const raw_column columns = items_of(at.proto(), "ngram_indexes");
  const auto is_one = [](const element& weight) { return weight.usual == to_word(1.0F); };
  if (x.type != data_type::string || x.rank() == 0 || x.rank() > 2 || x.shape[x.axis(-1)] != 1 ||
      !words.is_text() || words.size() == 0 || columns.type != data_type::int64 ||
      columns.size() != words.size() || at.integer("min_gram_length", 0) != 1 ||
      at.integer("max_gram_length", 0) != 1 || at.integers(none, "ngram_counts") != dims{0} ||
      (at.text("mode", "") != "TF" && !std::ranges::all_of(at.list("weights").items, is_one)) ||
      !key_finder(words).repeats().empty())
    decline({"it does more than count one word"});
  const lookup_table table(words, join(columns, one_item(word{-1})), key_rules::version4);
  tensor result = x.with(data_type::float32, x.shape, {});
  result.shape.back() =
      limited(1, static_cast<std::size_t>(std::ranges::max(columns.words.span()))) + 1;
  for (const element& key : x.items)
    add_indicators(*at.build, look_up(*at.build, key, table), result.shape.back(), result.items);
  return {result};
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
