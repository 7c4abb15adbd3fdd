#pragma once

// Whether a table's keys fit what reaches it, for encoders and one-hot encoders. Each check gives a
// problem and its mend, or nothing.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "labelfuse/ir/categories.hpp"
#include "labelfuse/ir/editor/neighbours.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

struct unreachable_keys {
  std::size_t count = 0;
  std::size_t first = 0;
};

inline bool float_cast_gives(data_type from, std::string_view key) {
  if (key == "NaN" || key == "INF" || key == "-INF") return true;
  const std::optional<word> bits = parse_number(from, key);
  if (!bits) return false;
  const double nearest = to_double(from, *bits);
  if (cast_text(nearest) == key) return true;
  // Just below a power of ten the digits are finer, so there it may be the next float that fits.
  const auto single = static_cast<float>(from == data_type::float32 ? nearest : 0);
  return cast_text(std::nextafter(single, single * 2)) == key;
}

// The keys that no Cast from a number or a bool gives. A bool is written "0" or "1".
inline unreachable_keys count_unreachable(const raw_column& keys, data_type from) {
  unreachable_keys found;
  if (is_float(from) && keys.is_text()) {
    for (std::size_t entry = keys.size(); entry-- > 0;) {
      if (!float_cast_gives(from, keys.strings[entry]))
        found = {.count = found.count + 1, .first = entry};
    }
  }
  if (!is_integer(from) && from != data_type::boolean) return found;
  const raw_column again = run_cast(run_cast(keys, from), keys.type);
  for (std::size_t entry = keys.size(); entry-- > 0;) {
    const bool reached = same_item(keys, entry, again, entry) ||
                         (is_float(keys.type) && to_double(keys.type, keys.words[entry]) == 0);
    if (!reached) found = {.count = found.count + 1, .first = entry};
  }
  return found;
}

inline refusal keys_never_given(const node& table) {
  const node* cast = source_of(table.in()).producer;
  if (cast == nullptr || cast->op != opcode::cast || cast_target(*cast) != table.table->keys().type)
    return {};
  const data_type from = cast->in().known.type;
  const unreachable_keys dead = count_unreachable(table.table->keys(), from);
  if (dead.count == 0) return {};
  const char* mend = "write each key as the Cast would, or remove it";
  if (from == data_type::boolean) mend = "write false and true as 0 and 1";
  if (is_float(from)) mend = "write each key as the Cast would: 1.0 as 1, nan as NaN, and 8 digits";
  return refuse({"has ", counted(dead.count, "key"), " that no Cast from ", type_name(from),
                 " gives, such as ", table.table->keys().show(dead.first)},
                {mend});
}

// Values that the next table lacks are common, and so are keys that nothing leads to. Both at once
// look like two ways of counting.
inline refusal codes_miss(const node& next) {
  std::vector<const node*> casts;
  const node* maker = walk_from(source_of(next.in()), [&](const value& at) -> const value* {
                        if (at.producer == nullptr || at.producer->op != opcode::cast)
                          return nullptr;
                        return &source_of(casts.emplace_back(at.producer)->in());
                      }).producer;
  if (maker == nullptr || !maker->table || !maker->is(family::lookup) ||
      maker->in().tensor != nullptr)
    return {};
  attempt<raw_column> codes = maker->table->outcomes();
  for (auto cast = casts.rbegin(); codes && cast != casts.rend(); ++cast)
    codes = cast_column(*codes, cast_target(**cast));
  if (!codes || codes->type != next.table->keys().type) return {};
  const buffer<entry_t> entries = next.table->locate(*codes, semantics::runtime);
  const buffer<entry_t> reached = key_finder(*codes).locate(next.table->keys());
  const auto idle =
      static_cast<std::size_t>(std::ranges::find(reached, no_entry) - reached.begin());
  for (std::size_t entry = 0; idle < reached.size() && entry < maker->table->size(); ++entry) {
    if (entries[entry] != no_entry || same_item(*codes, entry, *codes, maker->table->size()))
      continue;
    return refuse({"does not know the code ", codes->show(entry), " that ", describe(*maker->proto),
                   " gives for ", maker->table->keys().show(entry), ", and never gets its own key ",
                   next.table->keys().show(idle)},
                  {"make the two count from the same number"});
  }
  return {};
}

inline refusal one_hot_kernel(const node& one_hot) {
  const data_type input = one_hot.in().known.type;
  if (input == data_type::unknown || input == data_type::string || input == data_type::int64 ||
      is_float(input))
    return {};
  return refuse({"has an input of ", type_name(input), ", for which ONNX Runtime has no kernel"},
                {one_hot.table->keys().is_text()
                     ? "make its categories int64, and put a Cast to int64 before it"
                     : "put a Cast to int64 before it"});
}

inline refusal one_hot_never_matches(const node& one_hot) {
  const data_type input = one_hot.in().known.type;
  if (input == data_type::unknown ||
      (input == data_type::string) == one_hot.table->keys().is_text())
    return {};
  return refuse({"has ", type_name(one_hot.table->keys().type), " categories but its input is ",
                 type_name(input), ", so none ever matches"},
                {"give the categories the input's type"});
}

inline refusal repeated_category(const node& one_hot) {
  if (one_hot.table->size() == category_count(one_hot)) return {};
  return {"lists a category twice, so only the last of its columns is ever set", "list each once"};
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
