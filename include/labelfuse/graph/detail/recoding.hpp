#pragma once

// A change of codes as a function: listed codes are replaced, and all others shifted.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "labelfuse/proto/detail/cast.hpp"
#include "labelfuse/proto/detail/lookup_table.hpp"

namespace labelfuse::detail {

using given_code = std::variant<std::int64_t, double>;

// A fraction may be rounded to a float; a whole number must stay itself.
inline std::optional<word> fit_code(const given_code& code, data_type type) {
  const auto* whole = std::get_if<std::int64_t>(&code);
  const double real = whole != nullptr ? 0.0 : std::get<double>(code);
  std::optional<word> fitted = whole != nullptr
                                   ? cast_word(data_type::int64, *whole, type)
                                   : cast_word(data_type::float64, to_word(real), type);
  if (!fitted) return {};
  if (whole != nullptr) {
    const bool wrapped = type == data_type::uint64 && *whole < 0;
    return !wrapped && cast_word(type, *fitted, data_type::int64) == *whole ? fitted : std::nullopt;
  }
  const double back = from_word<double>(cast_word(type, *fitted, data_type::float64).value_or(0));
  const bool rounds = is_float(type) && (std::isnan(real) || real != std::trunc(real));
  return rounds || back == real ? fitted : std::nullopt;
}

inline std::string code_text(const given_code& code) {
  return std::visit([](auto number) { return number_text(number); }, code);
}

class recoding {
 public:
  recoding(data_type from, data_type to, std::int64_t add,
           const std::vector<std::pair<given_code, given_code>>& map)
      : to_(to), add_(add) {
    any_builder old_codes(from);
    any_builder new_codes(to);
    for (const auto& [old_code, new_code] : map) {
      old_codes.push_word(fitted(old_code, from, ", so the column never holds it"));
      new_codes.push_word(fitted(new_code, to, "; choose another code or a wider type"));
    }
    listed = old_codes.finish();
    replacements = new_codes.finish();
    const key_finder finder(listed);
    if (!finder.repeats().empty()) {
      fail(errc::repeated_key,
           {"the code ", listed.show(finder.repeats()[0].row), " is mapped twice; keep one"});
    }
  }

  // Throws if a result does not fit the new type.
  [[nodiscard]] any_column apply(const any_column& codes) const {
    const buffer<row_t> rows = key_finder(listed).locate(codes);
    return make_words(to_, codes.size(), [&](std::size_t row) {
      if (rows[row] != no_row) return replacements.words[rows[row]];
      const std::optional<given_code> code = shifted(codes.type, codes.words[row]);
      if (const auto result = code ? fit_code(*code, to_) : std::nullopt) return *result;
      fail(errc::invalid_argument,
           {"the code ", codes.show(row),
            add_ != 0 && code ? " becomes " + code_text(*code) + ", which" : "", " does not fit ",
            type_name(to_), "; map it to another code, or choose a wider type"});
    });
  }

  any_column listed;
  any_column replacements;

 private:
  static word fitted(const given_code& code, data_type type, std::string_view sequel) {
    if (const std::optional<word> result = fit_code(code, type)) return *result;
    fail(errc::invalid_argument,
         {"the code ", code_text(code), " does not fit ", type_name(type), sequel});
  }

  [[nodiscard]] std::optional<given_code> shifted(data_type type, word bits) const {
    using limits = std::numeric_limits<word>;
    if (is_float(type))
      return add_ == 0 ? to_double(type, bits) : to_double(type, bits) + static_cast<double>(add_);
    const bool overflows = add_ > 0 ? bits > limits::max() - add_ : bits < limits::min() - add_;
    if (overflows || (type == data_type::uint64 && bits < 0)) return {};
    return bits + add_;
  }

  data_type to_;
  std::int64_t add_;
};

}  // namespace labelfuse::detail
