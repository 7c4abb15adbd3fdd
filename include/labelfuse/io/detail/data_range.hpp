#pragma once

// Reading a part of a data file.

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <system_error>
#include <utility>

#include "labelfuse/dynamic/detail/word.hpp"
#include "labelfuse/io/detail/data_files.hpp"
#include "labelfuse/io/detail/paths.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// As a model states it. Without a length, it runs to the end of the file.
struct data_range {
  std::string location;
  std::string offset = "0";
  std::optional<std::string> length;
};

// From a tensor's list of keys and values.
template <class Entries>
data_range data_range_of(const Entries& entries) {
  data_range range;
  for (const auto& entry : entries) {
    if (entry.key() == "location") range.location = entry.value();
    if (entry.key() == "offset") range.offset = entry.value();
    if (entry.key() == "length") range.length = entry.value();
  }
  return range;
}

// Nothing if the file is missing, or the range needs more than the `room` that is left.
inline std::optional<std::string> read_data_range(const fs::path& model, const data_range& range,
                                                  std::uintmax_t& room) {
  if (range.location.empty()) return {};
  const fs::path file = data_file(model, range.location);
  std::error_code absent;
  const auto size = static_cast<word>(fs::file_size(file, absent));
  if (absent) return {};
  const word start = parse_number(data_type::int64, range.offset).value_or(-1);
  const word rest = start >= 0 ? size - start : -1;
  const word length =
      range.length ? parse_number(data_type::int64, *range.length).value_or(-1) : rest;
  if (length < 0 || length > rest) {
    fail(errc::invalid_model,
         {show_path(model), ": a tensor lies outside its external data ", quote(range.location)},
         {"export or copy both files again"});
  }
  if (std::cmp_greater(length, room)) return {};
  room -= static_cast<std::uintmax_t>(length);
  std::string bytes(static_cast<std::size_t>(length), '\0');
  if (!open_to_read(file).seekg(start).read(bytes.data(), static_cast<std::streamsize>(length)))
    fail_io(file, "read");
  return bytes;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
