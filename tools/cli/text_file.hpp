#pragma once

#include <cstddef>
#include <fstream>
#include <initializer_list>
#include <memory>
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

// Turns bytes into UTF-8, a part at a time, and drops a byte-order mark.
class text_decoder {
 public:
  explicit text_decoder(const std::string& encoding);

  // Moves `bytes` to the end of `text`. Unless they are the last, part of a character may stay.
  void decode(std::string& bytes, std::string& text, bool are_last);

 private:
  // Returns false if a byte is not valid.
  bool convert(std::string& bytes, std::string& text, bool are_last);

  std::string encoding_;
  std::shared_ptr<void> converter_;  // null for "bytes"
  std::size_t line_ = 1;
  bool has_begun_ = false;
};

// A file as `read_text` gives it, but of any length, and with errors that do not name it.
class text_stream {
 public:
  text_stream(const std::string& path, const std::string& encoding);

  // About a megabyte of whole lines, valid until the next call; empty at the end.
  std::string_view next_lines();

 private:
  std::ifstream file_;
  std::istream* in_;
  text_decoder decoder_;
  std::string bytes_;
  std::string text_;
  std::size_t given_ = 0;  // how much of `text_` the last call returned
};

// A notice if a string is probably not what was meant, or else nothing.
std::string odd_text_notice(std::string_view text, std::size_t line);

// Lines end in LF or CRLF, or in a file without LF in CR.
std::vector<std::string_view> split_lines(std::string_view text);

[[noreturn]] inline void fail_at(std::size_t line, std::initializer_list<piece> cause,
                                 std::initializer_list<piece> mend = {}) {
  fail(errc::invalid_argument, {"line ", line, ": ", concat(cause)}, mend);
}

}  // namespace labelfuse::cli
