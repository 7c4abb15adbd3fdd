#pragma once

// A change of codes as a function: listed codes are replaced, and all others shifted.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <variant>

#include "labelfuse/dynamic/detail/cast.hpp"
#include "labelfuse/dynamic/detail/lookup_table.hpp"
#include "labelfuse/graph/edit_options.hpp"
#include "labelfuse/inspect/classes.hpp"
#include "labelfuse/ir/transparent.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

using given_code = recode_options::code;

// A fraction may be rounded to a float; a whole number must stay itself.
inline std::optional<word> fit_code(const given_code& code, data_type type) {
  if (const auto* whole = std::get_if<std::int64_t>(&code))
    return fit_word(data_type::int64, *whole, type);
  const double real = std::get<double>(code);
  const std::optional<word> fitted = fit_word(data_type::float64, to_word(real), type);
  const bool is_rounded = fitted && is_float(type) && to_double(type, *fitted) != real;
  return is_rounded && real == std::trunc(real) ? std::nullopt : fitted;
}

inline std::string code_text(const given_code& code) {
  return std::visit([](auto number) { return number_text(number); }, code);
}

inline attempt<raw_column> positions_of(const node& arg_max) {
  const dims shape = arg_max.in().known.shape.value_or(dims());
  const auto axis = to_axis(int_attribute(*arg_max.proto, "axis", 0), shape.size());
  if (!axis || shape[*axis] == open_dim || shape[*axis] > std::int64_t{1} << 24U) return {};
  return count_from(0, static_cast<std::size_t>(shape[*axis]));
}

// Every code that a tensor can hold, if they all come from tables, constants, an ArgMax or
// classifiers' labels.
inline attempt<raw_column> possible_codes(const value& tensor, std::size_t depth = 0,
                                          bool joined = false) {
  if (tensor.known.type == data_type::boolean) return column_of(std::array{false, true});
  const node* maker = tensor.producer;
  if (maker == nullptr || maker->outputs[0] != &tensor || depth == most_nodes_looked_past)
    return {};
  if (maker->table) return maker->table->outcomes();
  if (maker->is(family::classifier)) {
    const raw_column labels = listed_classes(*maker);
    return labels.size() > 0 ? attempt(labels) : refusal{};
  }
  if (is_any_of(maker->op, {opcode::arg_max, opcode::arg_min})) return positions_of(*maker);
  if (const raw_column* items = maker->is(family::pick) ? constant_of(&maker->in()) : nullptr)
    return *items;
  if (!only_moves(*maker) && !is_any_of(maker->op, {opcode::cast, opcode::concat})) return {};
  raw_builder all(tensor.known.type);
  for (const value* input :
       std::span(maker->inputs).first(maker->op == opcode::concat ? maker->inputs.size() : 1)) {
    // Only one level of Concat, so that no tensor is visited once for every path to it.
    if (input == nullptr || (joined && maker->op == opcode::concat)) return {};
    attempt<raw_column> codes =
        possible_codes(*input, depth + 1, joined || maker->op == opcode::concat);
    if (codes) codes = cast_column(*codes, tensor.known.type);
    if (!codes) return {};
    all.append(*codes);
  }
  return all.finish();
}

class recoding {
 public:
  recoding(data_type from, data_type to, const recode_options& options)
      : to_(to), add_(options.add) {
    raw_builder old_codes(from);
    raw_builder new_codes(to);
    for (const auto& [old_code, new_code] : options.map) {
      old_codes.push_word(fitted(old_code, from, "the column never holds it, so leave it out"));
      new_codes.push_word(fitted(new_code, to, "choose another code or a wider type"));
    }
    listed = old_codes.finish();
    replacements = new_codes.finish();
    const key_finder finder(listed);
    if (!finder.repeats().empty()) {
      fail(errc::repeated_key,
           {"the code ", listed.show(finder.repeats()[0].entry), " is mapped twice"}, {"keep one"});
    }
  }

  // Throws if a result does not fit the new type.
  [[nodiscard]] raw_column apply(const raw_column& codes) const {
    const buffer<entry_t> places = key_finder(listed).locate(codes);
    return make_words(to_, codes.size(), [&](std::size_t item) {
      if (places[item] != no_entry) return replacements.words[places[item]];
      const std::optional<given_code> code = shifted(codes.type, codes.words[item]);
      if (const auto result = code ? fit_code(*code, to_) : std::nullopt) return *result;
      fail(errc::invalid_argument,
           {"the code ", codes.show(item),
            add_ != 0 && code ? " becomes " + code_text(*code) + ", which" : "", " does not fit ",
            type_name(to_)},
           {"map it to another code, or choose a wider type"});
    });
  }

  // Whether no code of this type can fail to fit.
  [[nodiscard]] bool fits_all_of(data_type from) const {
    if (is_float(from)) return is_float(to_) && width_of(to_) >= width_of(from);
    return with_number_type(from, [&]<class T>(T /*type*/) {
      return std::ranges::all_of(
          std::array{std::numeric_limits<T>::min(), std::numeric_limits<T>::max()}, [&](T end) {
            const std::optional<given_code> code = shifted(from, to_word(end));
            return code && fit_code(*code, to_);
          });
    });
  }

  raw_column listed;
  raw_column replacements;

 private:
  static word fitted(const given_code& code, data_type type, std::string_view mend) {
    if (const std::optional<word> result = fit_code(code, type)) return *result;
    fail(errc::invalid_argument, {"the code ", code_text(code), " does not fit ", type_name(type)},
         {mend});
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

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
