#pragma once

// Finds a model's columns among the names that some data has.

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "labelfuse/detail/utf8.hpp"

namespace labelfuse {

namespace detail::inline LABELFUSE_BUILD {

// Punctuation, symbols and combining signs, for which exporters write an underscore.
inline bool is_mark(char32_t code) {
  // clang-format off
  constexpr std::array<std::pair<char32_t, char32_t>, 17> marks{{
      {0, '/'}, {':', '@'}, {'[', '`'}, {'{', 0xB1}, {0xB4, 0xB4}, {0xB6, 0xB8}, {0xBB, 0xBB},
      {0xD7, 0xD7}, {0x300, 0x36F}, {0x64B, 0x65F}, {0xE31, 0xE3F}, {0xE47, 0xE4F}, {0x2000, 0x2BFF},
      {0x3000, 0x3004}, {0x3008, 0x3020}, {0xFF01, 0xFF0F}, {0xFF1A, 0xFF20}}};
  // clang-format on
  // The Indic scripts have their vowel signs in the same places.
  const char32_t place = code & 0x7FU;
  if (code >= 0x900 && code < 0xD80) return place < 4 || (place >= 0x3A && place < 0x58);
  return std::ranges::any_of(
      marks, [&](const auto& range) { return code >= range.first && code <= range.second; });
}

// For the Latin, Greek and Cyrillic scripts, whatever the locale.
inline char32_t lower_case(char32_t code) {
  const auto within = [&](char32_t first, char32_t last) { return code >= first && code <= last; };
  if (within('A', 'Z') || within(0xC0, 0xDE) || within(0x391, 0x3A9) || within(0x410, 0x42F))
    return code == 0xD7 ? code : code + 0x20;
  if (within(0x400, 0x40F)) return code + 0x50;
  if (within(0x100, 0x137) || within(0x14A, 0x177) || within(0x218, 0x21B) ||
      within(0x1E00, 0x1EFF))
    return code | 1U;
  if (within(0x139, 0x148) || within(0x179, 0x17E)) return code + (code & 1U);
  return code == 0x3C2 ? 0x3C3 : code;  // a final sigma
}

// What is compared of a name.
struct name_forms {
  explicit name_forms(std::string_view name) {
    while (!name.empty()) {
      const character next = first_character(name);
      exact += next.length != 0 ? next.code : 0xDC00U + static_cast<unsigned char>(name[0]);
      name.remove_prefix((std::max)(next.length, std::size_t{1}));
    }
    constexpr std::u32string_view spaces = U" \t\r\n\u00A0";
    const auto as_exported = [](std::u32string text) {
      std::ranges::replace_if(text, is_mark, U'_');
      return !text.empty() && text[0] >= '0' && text[0] <= '9' ? U'_' + text : text;
    };
    exported = as_exported(exact);
    std::u32string lower = exact.substr(0, exact.find_last_not_of(spaces) + 1);
    lower.erase(0, lower.find_first_not_of(spaces));
    std::ranges::transform(lower, lower.begin(), lower_case);
    folded = as_exported(lower);
    std::erase_if(lower, [](char32_t each) {
      return std::u32string_view(U" \t\r\n\u00A0_-./").find(each) != std::u32string_view::npos;
    });
    joined = lower.empty() ? folded : lower;
  }

  std::u32string exact, exported, folded, joined;
};

using name_form = std::u32string name_forms::*;

// The first two positions of each form, among the names that are not set aside.
inline auto places_by(name_form form, const std::vector<name_forms>& names,
                      const std::vector<bool>& is_aside) {
  std::unordered_map<std::u32string_view, std::vector<std::size_t>> places;
  for (std::size_t at = 0; at < names.size(); ++at) {
    if (is_aside[at]) continue;
    std::vector<std::size_t>& own = places[names[at].*form];
    if (own.size() < 2) own.push_back(at);
  }
  return places;
}

// Gives each wanted name that has no match yet the free names that agree with it in some form.
inline void match_by(std::initializer_list<name_form> forms, const std::vector<name_forms>& wanted,
                     const std::vector<name_forms>& given,
                     std::vector<std::vector<std::size_t>>& matches) {
  std::vector<bool> is_taken(given.size());
  for (const auto& each : matches) {
    if (each.size() == 1) is_taken[each[0]] = true;
  }
  std::vector<std::vector<std::size_t>> found(wanted.size());
  for (const name_form form : forms) {
    auto places = places_by(form, given, is_taken);
    for (std::size_t at = 0; at < wanted.size(); ++at) {
      if (!matches[at].empty()) continue;
      for (const std::size_t place : places[wanted[at].*form]) {
        if (std::ranges::count(found[at], place) == 0) found[at].push_back(place);
      }
    }
  }
  // A name that is like two of the wanted ones is neither.
  std::vector<const name_forms*> owners(given.size());
  std::vector<bool> is_contested(given.size());
  for (std::size_t at = 0; at < wanted.size(); ++at) {
    if (found[at].size() != 1) continue;
    const name_forms* other = std::exchange(owners[found[at][0]], &wanted[at]);
    if (other != nullptr && other->exact != wanted[at].exact) is_contested[found[at][0]] = true;
  }
  for (std::size_t at = 0; at < wanted.size(); ++at) {
    if (found[at].size() > 1 || (found[at].size() == 1 && !is_contested[found[at][0]]))
      matches[at] = std::move(found[at]);
  }
}

}  // namespace detail::inline LABELFUSE_BUILD

/// For each of a model's `wanted` names, its position among the `given` ones: none if it is absent,
/// and several if it is ambiguous. A name matches itself; or else the name that an exporter makes
/// of it, as "income____" of "income ($)"; or else those that also differ in letter case, spaces
/// and "_-./". No given name serves two different wanted ones. It takes linear time, and throws no
/// `error`.
///
///     std::vector<std::size_t> zip = match_columns(input_names, headings)[0];  // "Zip Code"
LABELFUSE_API inline std::vector<std::vector<std::size_t>> match_columns(
    std::span<const std::string> wanted, std::span<const std::string> given) {
  using detail::name_forms;
  const std::vector<name_forms> own(wanted.begin(), wanted.end());
  const std::vector<name_forms> others(given.begin(), given.end());
  std::vector<std::vector<std::size_t>> matches(wanted.size());
  detail::match_by({&name_forms::exact}, own, others, matches);
  detail::match_by({&name_forms::exported}, own, others, matches);
  detail::match_by({&name_forms::folded, &name_forms::joined}, own, others, matches);
  return matches;
}

}  // namespace labelfuse
