#pragma once

// Macros, so that the preprocessor can test them. CMake reads the project's version from here.
// NOLINTBEGIN(modernize-macro-to-enum)
#define LABELFUSE_VERSION_MAJOR 1
#define LABELFUSE_VERSION_MINOR 3
#define LABELFUSE_VERSION_PATCH 0
// NOLINTEND(modernize-macro-to-enum)

/// One number that grows with each release: 10300 is 1.3.0.
#define LABELFUSE_VERSION \
  ((LABELFUSE_VERSION_MAJOR * 10000) + (LABELFUSE_VERSION_MINOR * 100) + LABELFUSE_VERSION_PATCH)
