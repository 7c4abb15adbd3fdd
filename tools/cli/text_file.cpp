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

namespace {

std::istream& open_text(const std::string& path, std::ifstream& file) {
  if (path == "-") return std::cin;
  file.open(path, std::ios::binary);
  const int cause = file ? EISDIR : errno;
  std::error_code ignored;
  if (!file || std::filesystem::is_directory(path, ignored))
    fail(errc::io_error, {"cannot be read: ", std::generic_category().message(cause)});
  return file;
}

}  // namespace

text_decoder::text_decoder(const std::string& encoding) : encoding_(encoding) {
  if (encoding == "bytes") return;
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1)
    fail(errc::invalid_argument, {"there is no encoding ", quote(encoding)},
         {"iconv -l lists them"});
  converter_.reset(converter, iconv_close);
}

bool text_decoder::convert(std::string& bytes, std::string& text, bool are_last) {
  if (!converter_) {
    text += bytes;
    bytes.clear();
    return true;
  }
  // No character grows more than threefold, and UTF-8 not at all. One may have been held back.
  std::size_t room = (bytes.size() * (encoding_ == "UTF-8" ? 1 : 3)) + 8;
  text.resize(text.size() + room);
  char* from = bytes.data();
  char* to = text.data() + text.size() - room;
  std::size_t unread = bytes.size();
  iconv(converter_.get(), &from, &unread, &to, &room);
  const bool is_valid = unread == 0 || (errno == EINVAL && !are_last);
  // Some encodings hold a letter back, in case an accent follows it.
  if (are_last) iconv(converter_.get(), nullptr, nullptr, &to, &room);
  text.resize(text.size() - room);
  bytes.erase(0, bytes.size() - unread);
  return is_valid;
}

void text_decoder::decode(std::string& bytes, std::string& text, bool are_last) {
  const std::size_t start = text.size();
  const bool is_packed = !has_begun_ && (bytes.starts_with("\x1F\x8B") ||
                                         bytes.starts_with("PK\3\4") || bytes.starts_with("PAR1"));
  const bool is_valid = convert(bytes, text, are_last);
  if (!is_valid && is_packed) {
    fail(errc::io_error, {"the file is gzip, zip, Excel or Parquet, and not text"},
         {"save it as CSV, or unpack it into a pipe and give - for the file"});
  }
  line_ += static_cast<std::size_t>(std::ranges::count(std::string_view(text).substr(start), '\n'));
  if (!is_valid) {
    fail_at(line_, {"the text is not valid ", printable(encoding_)},
            {"give its --encoding, such as windows-1252 or UTF-16"});
  }
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (!std::exchange(has_begun_, true) && text.starts_with(byte_order_mark))
    text.erase(0, byte_order_mark.size());
}

std::string decode_text(std::string bytes, const std::string& encoding) {
  std::string text;
  text_decoder(encoding).decode(bytes, text, /*are_last=*/true);
  return text;
}

text_stream::text_stream(const std::string& path, const std::string& encoding)
    : in_(&open_text(path, file_)), decoder_(encoding) {}

std::string_view text_stream::next_lines() {
  constexpr std::size_t block = std::size_t{1} << 20U;
  text_.erase(0, std::exchange(given_, 0));
  while (given_ == 0 && !in_->eof()) {
    if (text_.size() > 256 * block)
      fail(errc::limit_exceeded, {"a line is past the limit of 256 MB, so this is no CSV file"});
    const std::size_t kept = bytes_.size();
    bytes_.resize(kept + block);
    if (in_->read(bytes_.data() + kept, block).bad())
      fail(errc::io_error, {"cannot be read: ", std::generic_category().message(errno)});
    bytes_.resize(kept + static_cast<std::size_t>(in_->gcount()));
    const std::size_t searched = text_.size();
    decoder_.decode(bytes_, text_, in_->eof());
    // A CR at the very end may be half of a CRLF.
    std::string_view fresh = std::string_view(text_).substr(std::min(searched, text_.size()));
    if (fresh.ends_with('\r')) fresh.remove_suffix(1);
    const std::size_t end = fresh.find_last_of("\r\n");
    if (end != std::string_view::npos) given_ = searched + end + 1;
  }
  if (in_->eof()) given_ = text_.size();
  return std::string_view(text_).substr(0, given_);
}

std::string read_text(const std::string& path, const std::string& encoding) {
  constexpr std::uintmax_t limit = std::uintmax_t{1} << 31U;
  std::ifstream file;
  try {
    std::istream& in = open_text(path, file);
    std::error_code no_size;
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
