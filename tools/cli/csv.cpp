#include "csv.hpp"

#include <csv.h>

#include <algorithm>
#include <memory>
#include <new>
#include <vector>

#include "text_file.hpp"

namespace labelfuse::cli {
namespace {

// The parser is fed a line at a time, so its callbacks collect at most one row between two calls.
struct pending_row {
  static void add_cell(void* bytes, std::size_t size, void* self) {
    auto& row = *static_cast<pending_row*>(self);
    if (row.count == row.cells.size()) row.cells.emplace_back();
    row.cells[row.count++].assign(
        bytes != nullptr ? std::string_view(static_cast<const char*>(bytes), size) : "");
    // An empty cell in quotes is the empty string; without them it is nothing.
    row.filled = row.filled || bytes != nullptr;
  }

  static void end(int /*ending*/, void* self) { static_cast<pending_row*>(self)->complete = true; }

  std::vector<std::string> cells;
  std::size_t count = 0;
  bool filled = false;
  bool complete = false;
};

std::size_t line_length(std::string_view text) {
  const auto* end = std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; });
  const auto length = static_cast<std::size_t>(end - text.begin());
  return std::min(length + (text.substr(length).starts_with("\r\n") ? 2 : 1), text.size());
}

}  // namespace

void for_each_row(std::string_view text, char separator,
                  const std::function<bool(const csv_row&)>& take) {
  csv_parser parser{};
  csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_EMPTY_IS_NULL);
  const std::unique_ptr<csv_parser, void (*)(csv_parser*)> owner(&parser, csv_free);
  csv_set_delim(&parser, static_cast<unsigned char>(separator));
  csv_set_space_func(&parser, [](unsigned char /*c*/) { return 0; });
  // Its buffer grows by this much at a time, which for a long cell must not be little.
  csv_set_blk_size(&parser, std::max<std::size_t>(4096, text.size() / 16));

  pending_row row;
  std::size_t start = 1;
  for (std::size_t line = 1; !text.empty(); ++line) {
    const std::size_t length = line_length(text);
    if (csv_parse(&parser, text.data(), length, pending_row::add_cell, pending_row::end, &row) !=
        length) {
      if (csv_error(&parser) != CSV_EPARSE) throw std::bad_alloc();
      fail_at(line, {"a quote is out of place"},
              {"put the whole cell in quotes, and double those inside it"});
    }
    const bool blank = line == start && (text[0] == '\n' || text[0] == '\r');
    text.remove_prefix(length);
    if (text.empty() && csv_fini(&parser, pending_row::add_cell, pending_row::end, &row) != 0) {
      fail_at(start, {"a quote is never closed"}, {"close it, or double it"});
    }
    if (row.complete && row.filled &&
        !take({.line = start, .cells = {row.cells.data(), row.count}}))
      return;
    if (!row.complete && !blank) continue;
    row.count = 0;
    row.filled = row.complete = false;
    start = line + 1;
  }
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
