#pragma once

// Lowers a Cast between text and a number. No step reads or writes digits, so the values that a row
// can have must be known, as a table's are, and the Cast becomes a table of those.

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <locale>
#include <optional>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "labelfuse/compile/lookups.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

// As in ONNX Runtime, whatever follows the number is ignored.
inline std::optional<word> number_in(const std::string& text, data_type to) {
  using enum data_type;
  data_type wide = is_float(to) ? float64 : int64;
  if (to == uint64) wide = to;
  std::optional<word> number = parse_number(wide, text);
  if (!number) {
    char* end = nullptr;
    errno = 0;
    number = is_float(to) ? to_word(std::strtod(text.c_str(), &end))
                          : word{std::strtoll(text.c_str(), &end, 10)};
    if (end == text.c_str() || errno != 0) return {};
    if (to == uint64) wide = int64;
  }
  return is_integer(to) ? fit_word(wide, *number, to) : cast_word(wide, *number, to);
}

// Floats have ONNX Runtime's eight digits.
inline std::string text_of_number(data_type type, word bits) {
  if (!is_float(type)) return word_text(type == data_type::boolean ? data_type::int64 : type, bits);
  const double real = to_double(type, bits);
  if (is_nan(real)) return "NaN";
  if (!is_finite(real)) return real < 0 ? "-INF" : "INF";
  std::ostringstream digits;
  digits.imbue(std::locale::classic());
  digits.precision(8);
  digits << real;
  return digits.str();
}

// Every value that an element of the tensor can have, and perhaps others.
inline raw_column possible_values(const builder& build, const tensor& x, data_type to) {
  if (x.type == data_type::boolean) return {x.type, count_from(0, 2).words};
  raw_builder all(x.type);
  std::set<const raw_column*> seen;
  for (const element& each : x.items) {
    const raw_column* values = build.values_in(each.slot);
    if (each.is_constant()) {
      all.append(build.column_of(x.type, {&each, 1}));
    } else if (values == nullptr) {
      decline({"it casts ", type_name(x.type), " that no table gives to ", type_name(to)});
    } else if (seen.insert(values).second) {
      all.append(*values);
    }
  }
  return all.finish();
}

inline tensors lower_cast(const site& at) {
  const data_type to = at.is("Cast") ? to_data_type(at.integer("to", 0)) : at.in(1).type;
  const bool writes = to == data_type::string;
  if (to == data_type::unknown || writes == (at.rows().plain.type == data_type::string))
    return {calculator(at)(terms::cast(terms::input(0, at.rows().plain.type), to))};
  const raw_column values = possible_values(*at.build, at.in(), to);
  std::vector<entry_t> castable;
  raw_builder results(to);
  for (entry_t entry = 0; entry < values.size(); ++entry) {
    if (writes) {
      results.push_text(text_of_number(values.type, values.words[entry]));
    } else if (const std::optional<word> number = number_in(values.text_at(entry), to)) {
      results.push_word(*number);
    } else {
      continue;
    }
    castable.push_back(entry);
  }
  writes ? results.push_text("") : results.push_word(0);
  const std::string reason =
      concat({describe(at.proto()), " gets text that is no ", type_name(to)});
  return {encode(*at.build, at.in(),
                 lookup_table(values.pick(castable), results.finish(), key_rules::version4),
                 castable.size() < values.size() ? reason : "")};
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
