#pragma once

// The data files beside a model, which it names by their locations relative to its folder.

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "labelfuse/dynamic/detail/word.hpp"
#include "labelfuse/io/detail/staged_files.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

inline fs::path data_file(const fs::path& model, const std::string& location) {
  const fs::path folder = folder_of(model);
  const auto leads_out = [](const fs::path& relative) {
    return relative.empty() || relative.has_root_path() || *relative.begin() == "..";
  };
  // In a cache such as Hugging Face's, the model and its data are both links into one folder.
  const auto is_beside_real_model = [&] {
    return real_path(folder / location).parent_path() == real_path(model).parent_path();
  };
  if (location.find('\0') != std::string::npos ||
      leads_out(fs::path(location).lexically_normal()) ||
      (leads_out(real_path(folder / location).lexically_relative(folder)) &&
       !is_beside_real_model())) {
    fail(errc::invalid_model,
         {show_path(model), ": the external data ", quote(location),
          " is outside the model's folder"},
         {"put the file beside the model and export it again"});
  }
  return folder / location;
}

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

inline void copy_bytes(const fs::path& source, std::ostream& out) {
  std::ifstream in = open_to_read(source);
  std::vector<char> block(std::size_t{1} << 20U);
  while (in && out) {
    in.read(block.data(), static_cast<std::streamsize>(block.size()));
    if (in.bad()) fail_io(source, "read");
    out.write(block.data(), in.gcount());
  }
}

// Stages a copy of one data file beside `to`, and returns its location there. Another model's file
// of the same name is never overwritten.
inline std::string copy_data_file(staged_files& files, const fs::path& from, const fs::path& to,
                                  const std::string& location) {
  const fs::path source = data_file(from, location);
  std::error_code problem;
  if (!fs::is_directory(folder_of(to), problem))
    fail_io(to, "written", std::make_error_code(std::errc::no_such_file_or_directory));
  if (!fs::is_regular_file(source, problem)) {
    fail(errc::io_error, {show_path(from), ": its external data ", quote(location), " is missing"},
         {"put that file beside the model"});
  }
  for (int suffix = 0;; ++suffix) {
    std::string name = suffix == 0 ? location : concat({location, ".", suffix});
    const fs::path target = data_file(to, name);
    if (real_path(target) == real_path(to) || files.has(target)) continue;
    // If `to` is a link, the model can also be opened in the folder where it really is.
    const fs::path namesake = real_path(to).parent_path() / name;
    if (fs::exists(namesake, problem) && !same_content(source, namesake)) continue;
    if (!fs::exists(fs::symlink_status(target, problem))) {
      files.make_folders(target.parent_path());
      files.add(target, [&](std::ostream& out) { copy_bytes(source, out); }, source);
      return name;
    }
    if (same_content(source, target)) {
      files.protect(target);
      return name;
    }
  }
}

// Where a model is, and which files hold its data.
struct data_files {
  // Takes note of these locations. Throws if one leads out of the model's folder.
  void find(const std::vector<std::string>& locations) {
    for (const std::string& location : std::set(locations.begin(), locations.end())) {
      const fs::path& file = paths.emplace_back(data_file(model, location));
      std::error_code absent;
      if (!fs::is_regular_file(file, absent)) missing.push_back(location);
    }
  }

  // Stages what the model needs in order to be saved as `to`, and returns each location there.
  std::vector<std::string> carry(std::vector<std::string> locations, const fs::path& to,
                                 staged_files& files) const {
    if (locations.empty() || destination(to).is_stream) return locations;
    files.all_or_nothing([&] {
      if (!has_folder || folder_of(model) == folder_of(to)) {
        for (const std::string& location : std::set(locations.begin(), locations.end()))
          files.protect(folder_of(to) / location);
        return;
      }
      std::map<fs::path, std::string> copies;
      for (std::string& location : locations) {
        const auto [copy, is_new] = copies.try_emplace(fs::path(location).lexically_normal());
        if (is_new) copy->second = copy_data_file(files, model, to, location);
        location = copy->second;
      }
    });
    return locations;
  }

  // The model has been saved as `to`, with these locations. Its earlier files stay listed.
  void follow(const std::vector<std::string>& locations, const fs::path& to) {
    if (!has_folder || destination(to).is_stream) return;
    model = to;
    const fs::path folder = folder_of(to);
    std::set<fs::path> listed(paths.begin(), paths.end());
    for (const std::string& location : locations) {
      if (listed.insert(folder / location).second) paths.push_back(folder / location);
    }
  }

  fs::path model;           // or what messages call its bytes
  bool has_folder = false;  // a stream has none, so its data is not looked for
  std::vector<fs::path> paths = {};
  std::vector<std::string> missing = {};
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
