#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "wording.hpp"

namespace labelfuse::cli {

inline constexpr const char* encoding_help =
    "The file's encoding as iconv names it, or bytes to take any as they are";

// The file as UTF-8, without a byte-order mark. Throws if it is empty or not in this
// encoding. A path of "-" is standard input.
std::string read_text(const std::string& path, const std::string& encoding);
std::string decode_text(std::string bytes, const std::string& encoding);

// A notice if a string is probably not what was meant, or else nothing.
std::string odd_text_notice(std::string_view text, std::size_t line);

// Lines end in LF or CRLF, or in a file without LF in CR.
std::vector<std::string_view> split_lines(std::string_view text);

[[noreturn]] inline void fail_at(std::size_t line, std::initializer_list<piece> cause,
                                 std::initializer_list<piece> mend = {}) {
  fail(errc::invalid_argument, {"line ", line, ": ", concat(cause)}, mend);
}

}  // namespace labelfuse::cli
