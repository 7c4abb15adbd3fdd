#include "text_file.hpp"
#include "cells.hpp"

#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>
#include <system_error>
#include <utility>

namespace labelfuse::cli {

std::string decode_text(std::string bytes, const std::string& encoding) {
  std::string text;
  if (encoding == "bytes") {
    text = std::move(bytes);
  } else {
    iconv_t converter = iconv_open("UTF-8", encoding.c_str());
    if (reinterpret_cast<std::intptr_t>(converter) == -1) {
      fail(errc::invalid_argument, {"there is no encoding ", quote(encoding)},
           {"iconv -l lists them"});
    }
    // No character grows more than threefold, and UTF-8 not at all.
    text.resize(bytes.size() * (encoding == "UTF-8" ? 1 : 3));
    char* from = bytes.data();
    char* to = text.data();
    std::size_t unread = bytes.size();
    std::size_t room = text.size();
    iconv(converter, &from, &unread, &to, &room);
    // Some encodings hold a letter back, in case an accent follows it.
    iconv(converter, nullptr, nullptr, &to, &room);
    iconv_close(converter);
    text.resize(text.size() - room);
    if (unread > 0) {
      fail_at(static_cast<std::size_t>(std::ranges::count(text, '\n')) + 1,
              {"the text is not valid ", printable(encoding)},
              {"give its --encoding, such as windows-1252 or UTF-16"});
    }
  }
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
  return text;
}

std::string read_text(const std::string& path, const std::string& encoding) {
  constexpr std::uintmax_t limit = std::uintmax_t{1} << 31U;
  std::ifstream file;
  if (path != "-") file.open(path, std::ios::binary);
  std::istream& in = path != "-" ? file : std::cin;
  try {
    std::error_code no_size;
    const int cause = in ? EISDIR : errno;
    if (!in || (path != "-" && std::filesystem::is_directory(path, no_size)))
      fail(errc::io_error, {"cannot be read: ", std::generic_category().message(cause)});
    if (std::filesystem::file_size(path, no_size) >= limit && !no_size) {
      fail(errc::limit_exceeded, {"the file is past the limit of 2 GB, which no model could hold"},
           {"split it"});
    }
    std::ostringstream bytes;
    bytes.exceptions(std::ios::badbit);
    bytes << in.rdbuf();
    if (in.peek() != std::ifstream::traits_type::eof()) throw std::bad_alloc();
    std::string text = decode_text(std::move(bytes).str(), encoding);
    if (text.empty()) fail(errc::io_error, {"the file is empty"}, {"save it again"});
    return text;
  } catch (const error& problem) {
    fail(errc::io_error, {shown_path(path), ": ", problem.cause()}, {problem.mend()});
  }
}

std::string odd_text_notice(std::string_view text, std::size_t line) {
  if (!text.empty() && trim(text).size() == text.size() &&
      text.find('\0') == std::string_view::npos)
    return {};
  return concat({"line ", line, ": ", quote(text),
                 " is empty, or has a NUL or spaces at an end; it is taken as written"});
}

std::vector<std::string_view> split_lines(std::string_view text) {
  const char ending = text.find('\n') != std::string_view::npos ? '\n' : '\r';
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const std::size_t length = std::min(text.find(ending), text.size());
    std::string_view& line = lines.emplace_back(text.substr(0, length));
    if (line.ends_with('\r')) line.remove_suffix(1);
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return lines;
}

}  // namespace labelfuse::cli
