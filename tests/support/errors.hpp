#pragma once

#include <doctest/doctest.h>

#include <string>
#include <string_view>

#include "labelfuse/error.hpp"

namespace support {

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

template <class Action>
void expect_error(labelfuse::errc code, std::string_view part, const Action& action) {
  try {
    action();
    FAIL_CHECK("no error, where one should say: ", part);
  } catch (const labelfuse::error& problem) {
    const std::string message = problem.what();
    CHECK_MESSAGE(problem.code() == code, message);
    CHECK_MESSAGE(contains(message, part), message);
  }
}

}  // namespace support
