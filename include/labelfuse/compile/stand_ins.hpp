#pragma once

// What a null counts as in each input of a program.

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "labelfuse/predict/program.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

// Gives each input its rules, and the stand-ins and checks that carry them out.
inline void add_stand_ins(program& code,
                          const std::map<std::string, std::vector<missing_rule>>& rules) {
  for (std::uint32_t input = 0; input < code.inputs.size(); ++input) {
    port& own = code.inputs[input];
    own.missing = rules.at(own.name);
    // Columns are told apart only in a matrix.
    if (own.missing.size() != own.width) own.missing.resize(1);
    std::vector<stand_in>& all = code.stand_ins.emplace_back();
    bool does_nothing = true;
    for (const missing_rule& rule : own.missing) {
      stand_in& made = all.emplace_back();
      if (!rule.value) {
        const std::uint32_t position = own.missing.size() == 1 ? none : narrow(all.size() - 1);
        code.checks.push_back(
            {.item = {.input = input, .position = position}, .reason = rule.reason});
        made.check = narrow(code.checks.size());
      } else if (own.type == data_type::string) {
        made.text = rule.value->to_string();
      } else {
        made.bits = raw_of(*rule.value).words[0];
      }
      does_nothing = does_nothing && made.check == 0 && made.text.empty() &&
                     (own.type == data_type::string || is_nan(own.type, made.bits));
    }
    code.keeps_nulls.push_back(does_nothing);
  }
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
