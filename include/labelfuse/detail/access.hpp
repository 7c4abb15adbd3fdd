#pragma once

#include <cstddef>
#include <utility>

#include "labelfuse/error.hpp"

namespace labelfuse::detail {

// Selects the private constructor that takes an encoder's members as they are.
struct from_parts {};

struct access {
  template <class Table, class... Parts>
  static constexpr Table make(Parts&&... parts) {
    return Table(from_parts{}, std::forward<Parts>(parts)...);
  }

  template <class Table>
  static constexpr const auto& keys(const Table& table) {
    return table.keys_;
  }

  template <class Table>
  static constexpr const auto& values(const Table& table) {
    return table.values_;
  }
};

constexpr void check_batch_sizes(std::size_t inputs, std::size_t outputs) {
  if (inputs != outputs) {
    fail(errc::invalid_argument,
         {"apply has ", counted(inputs, "input"), " but room for ", counted(outputs, "output")});
  }
}

}  // namespace labelfuse::detail
