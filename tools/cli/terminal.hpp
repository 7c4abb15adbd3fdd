#pragma once

// Results go to standard output and messages to standard error. Users' text in either has been
// through printable or quote.

#include <unistd.h>

#include <initializer_list>
#include <iostream>
#include <string>
#include <string_view>

#include "wording.hpp"

namespace labelfuse::cli {

inline void print(std::initializer_list<piece> line) { std::cout << concat(line) << '\n'; }

inline void notice(std::initializer_list<piece> line) {
  std::cerr << "labelfuse: " + concat(line) + '\n';
}

// Data keeps its bytes in a file or a pipe, and is escaped only where a person reads it.
inline std::string as_data(std::string_view text) {
  static const bool terminal = isatty(STDOUT_FILENO) != 0;
  return terminal ? printable(text) : std::string(text);
}

}  // namespace labelfuse::cli
