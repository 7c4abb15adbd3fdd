#pragma once

#include "labelfuse/io/detail/staged_files.hpp"
#include "labelfuse/io/files.hpp"

namespace labelfuse {

struct file_set::parts : detail::staged_files {};

LABELFUSE_FUNCTION file_set::file_set() : parts_(new parts, [](parts* gone) { delete gone; }) {}

LABELFUSE_FUNCTION void file_set::protect(const std::filesystem::path& path) {
  parts_->protect(path);
}

LABELFUSE_FUNCTION void file_set::add(const std::filesystem::path& path,
                                      const std::function<void(std::ostream&)>& write) {
  parts_->add(path, write);
}

LABELFUSE_FUNCTION void file_set::commit() { parts_->commit(); }

LABELFUSE_FUNCTION void save_text(std::string_view text, const std::filesystem::path& path) {
  file_set files;
  save_text(text, path, files);
  files.commit();
}

LABELFUSE_FUNCTION void save_text(std::string_view text, const std::filesystem::path& path,
                                  file_set& files) {
  files.add(path, [&](std::ostream& out) { out << text; });
}

}  // namespace labelfuse
