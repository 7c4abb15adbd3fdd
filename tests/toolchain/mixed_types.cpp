// Compiled twice into one program under link-time optimisation, with OTHER_FLAGS and
// -fno-exceptions -ffast-math, and without. The linker compares each public type of the core
// between the two, and refuses the program if they differ.

#include <cstdint>
#include <string>
#include <string_view>

#include "../core/stored/format1_names.hpp"
#include "labelfuse/dynamic.hpp"

namespace mixed_types {

using namespace labelfuse;

enum class shade : std::uint8_t { light, dark };

inline constexpr auto words = make_static_encoder<std::string_view, int>({{"a", 1}}, 0);
inline constexpr auto numbers = make_static_encoder<int, int>({{1, 1}}, 0);

struct everything {
  encoder<std::string, int> codes{{"a"}, {1}, 0};
  encoder<int, std::string> names{{1}, {"a"}, "?"};
  prepared_encoder<std::string, int> fast_codes = prepare(codes);
  prepared_encoder<shade, std::string> fast_names =
      prepare(encoder<shade, std::string>({shade::dark}, {"a"}, "?"));
  decltype(codes.entries()) entries = codes.entries();
  decltype(invert(codes, "?")(1)) kept_alive = invert(codes, "?")(1);
  decltype(words) static_words = words;
  decltype(numbers) static_numbers = numbers;
  decltype(format1_names) generated = format1_names;
  any_value value = 1;
  any_column column{1};
  any_column::builder builder{data_type::string};
  any_encoder dynamic = codes;
  annotation<> note{"c", "k", {"a"}};
  error problem{errc::not_found, "a"};
  ordinal_options<> ordinal;
  character_options<> characters;
  threads use;
};

// NOLINTBEGIN(misc-use-internal-linkage): this file is compiled twice, and one calls the other
bool answers_with_other_flags(everything& all);
// NOLINTEND(misc-use-internal-linkage)

namespace {

bool answers(everything& all) {
  all.builder.push_back("a");
  return all.codes("a") == 1 && all.names(1) == "a" && all.fast_codes("a") == 1 &&
         all.fast_names(shade::dark) == "a" && all.entries[0].second == 1 &&
         all.kept_alive == "a" && all.static_words == words && all.static_numbers == numbers &&
         all.generated(78) == format1_names(78) && all.dynamic("a") == all.value &&
         all.dynamic.apply(all.builder.finish()) == all.column;
}

}  // namespace

#ifdef OTHER_FLAGS
bool answers_with_other_flags(everything& all) { return answers(all); }
#endif

}  // namespace mixed_types

#ifndef OTHER_FLAGS
int main() try {
  mixed_types::everything all;
  return mixed_types::answers(all) && answers_with_other_flags(all) ? 0 : 1;
} catch (const std::exception&) {
  return 1;
}
#endif
