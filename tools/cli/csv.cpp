#include "csv.hpp"

#include <csv.h>

#include <algorithm>
#include <new>
#include <utility>

#include "text_file.hpp"

namespace labelfuse::cli {
namespace {

// Past this, a quote has surely been left open, and the rest of a long file would fill the memory.
constexpr std::size_t most_row_bytes = std::size_t{1} << 28U;

std::size_t line_length(std::string_view text) {
  const auto* end = std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; });
  const auto length = static_cast<std::size_t>(end - text.begin());
  return std::min(length + (text.substr(length).starts_with("\r\n") ? 2 : 1), text.size());
}

}  // namespace

row_reader::row_reader(char separator, std::function<bool(const csv_row&)> take)
    : separator_(separator), take_(std::move(take)), parser_(std::make_unique<csv_parser>()) {
  csv_init(parser_.get(), CSV_STRICT | CSV_STRICT_FINI | CSV_EMPTY_IS_NULL);
  csv_set_delim(parser_.get(), static_cast<unsigned char>(separator));
  csv_set_space_func(parser_.get(), [](unsigned char /*c*/) { return 0; });
}

row_reader::~row_reader() { csv_free(parser_.get()); }

void row_reader::add_cell(std::string_view cell, bool is_something) {
  if (count_ == cells_.size()) cells_.emplace_back();
  cells_[count_++].assign(cell);
  filled_ = filled_ || is_something;
}

// An empty cell in quotes is the empty string; without them it is nothing.
void row_reader::on_cell(void* bytes, std::size_t size, void* self) {
  static_cast<row_reader*>(self)->add_cell({static_cast<const char*>(bytes), size},
                                           bytes != nullptr);
}

void row_reader::on_row(int /*ending*/, void* self) {
  static_cast<row_reader*>(self)->complete_ = true;
}

// Most lines have no quote, and are split here several times as fast as libcsv parses them.
// Returns the line's length, or 0 if it has a quote.
std::size_t row_reader::split_plain_line(std::string_view text) {
  for (std::size_t begin = 0, at = 0;; ++at) {
    const char next = at < text.size() ? text[at] : '\n';
    if (next == '"') break;
    if (next != separator_ && next != '\n' && next != '\r') continue;
    add_cell(text.substr(begin, at - begin), at > begin);
    begin = at + 1;
    if (next == separator_) continue;
    complete_ = true;
    return at + line_length(text.substr(at));
  }
  count_ = 0;
  filled_ = false;
  return 0;
}

// The parser is fed a line at a time, so its callbacks collect at most one row between two calls.
std::size_t row_reader::parse_line(std::string_view text) {
  const std::size_t length = line_length(text);
  row_bytes_ += length;
  if (line_ > start_ && row_bytes_ > most_row_bytes)
    fail_at(start_, {"a quote is not closed within 256 MB"}, {"close it, or double it"});
  // Its buffer grows by this much at a time, which for a long cell must not be little.
  csv_set_blk_size(parser_.get(), std::max<std::size_t>(4096, row_bytes_));
  if (csv_parse(parser_.get(), text.data(), length, on_cell, on_row, this) != length) {
    if (csv_error(parser_.get()) != CSV_EPARSE) throw std::bad_alloc();
    fail_at(line_, {"a quote is out of place"},
            {"put the whole cell in quotes, and double those inside it"});
  }
  return length;
}

bool row_reader::end_row() {
  const bool goes_on =
      take_({.line = start_, .cells = {cells_.data(), count_}, .is_empty = !filled_});
  count_ = row_bytes_ = 0;
  filled_ = complete_ = false;
  start_ = line_;
  return goes_on;
}

bool row_reader::read(std::string_view text) {
  while (!text.empty()) {
    const std::size_t plain = line_ == start_ ? split_plain_line(text) : 0;
    text.remove_prefix(plain > 0 ? plain : parse_line(text));
    ++line_;
    if (complete_ && !end_row()) return false;
  }
  return true;
}

void row_reader::finish() {
  if (csv_fini(parser_.get(), on_cell, on_row, this) != 0)
    fail_at(start_, {"a quote is never closed"}, {"close it, or double it"});
  if (complete_) end_row();
}

void for_each_row(std::string_view text, char separator,
                  const std::function<bool(const csv_row&)>& take) {
  row_reader rows(separator, [&](const csv_row& row) { return row.is_empty || take(row); });
  if (rows.read(text)) rows.finish();
}

std::string quoted_cell(const std::string& text) {
  const bool plain = !text.empty() && text.find_first_of(",;|\t\"\r\n") == std::string::npos &&
                     text.front() != ' ' && text.back() != ' ';
  if (plain) return text;
  std::string cell((2 * text.size()) + 2, '\0');
  cell.resize(csv_write(cell.data(), cell.size(), text.data(), text.size()));
  return cell;
}

}  // namespace labelfuse::cli
