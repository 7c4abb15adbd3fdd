#pragma once

#include <filesystem>
#include <string_view>

#include "labelfuse/io/detail/linkage.hpp"

namespace labelfuse {

/// Writes text, such as a generated header, as safely as `save_model` writes a model.
LABELFUSE_FUNCTION void save_text(std::string_view text, const std::filesystem::path& path);

}  // namespace labelfuse

#ifndef LABELFUSE_COMPILED
#include "labelfuse/io/detail/api/files.hpp"
#endif
