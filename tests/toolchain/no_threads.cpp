// For WebAssembly: run-time encoders accept a number of threads where there are none, on a table
// that is large enough to be shared between them elsewhere.

#include <string>
#include <vector>

#include "labelfuse/labelfuse.hpp"

int main() {
  constexpr int count = 70'000;
  std::vector<std::string> words;
  words.reserve(count);
  for (int number = 0; number < count; ++number) words.push_back("word " + std::to_string(number));
  const auto codes = labelfuse::make_ordinal_encoder<std::string, int>(words);
  const auto same = labelfuse::compose(labelfuse::threads{4}, codes, labelfuse::invert(codes, "?"));
  std::vector<std::string> found(count);
  same.apply(words, found, labelfuse::threads{0});
  return found == words && same("other") == "?" && labelfuse::prepare(codes)("word 7") == 7 ? 0 : 1;
}
