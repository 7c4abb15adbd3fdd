#pragma once

#include "labelfuse/io/detail/atomic_file.hpp"
#include "labelfuse/io/files.hpp"

namespace labelfuse {

LABELFUSE_FUNCTION void save_text(std::string_view text, const std::filesystem::path& path) {
  detail::write_file(path, [&](std::ostream& out) { out << text; });
}

}  // namespace labelfuse
