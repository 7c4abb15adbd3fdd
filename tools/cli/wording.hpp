#pragma once

// The command words its messages as the library does. For tables and models it uses only the public
// API, and CI checks that no other file reaches further.

#include <string>

#include "labelfuse/dynamic/detail/wording.hpp"
#include "labelfuse/error.hpp"

namespace labelfuse::cli {

using detail::brief, detail::percent, detail::show, detail::show_all, detail::table_text;
using detail::character, detail::first_character, detail::is_utf8;
using detail::concat, detail::counted, detail::fail, detail::piece;
using detail::printable, detail::quote, detail::quote_all;

inline std::string shown_path(const std::string& path) {
  return path == "-" ? "standard input" : printable(path);
}

}  // namespace labelfuse::cli
