#pragma once

#include <cstddef>
#include <ranges>
#include <utility>

#include "labelfuse/error.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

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

inline void check_sizes(std::size_t keys, std::size_t values) {
  if (keys == values) return;
  fail(errc::invalid_argument,
       {"a table has ", counted(keys, "key"), " but ", counted(values, "value")});
}

// `key` is the key as text with a space before it, or empty if it cannot be shown.
[[noreturn]] inline void fail_on_repeat(const std::string& key, std::size_t first_entry,
                                        std::size_t entry) {
  fail(errc::repeated_key,
       {"the key", key, " is repeated, at positions ", first_entry, " and ", entry},
       {"remove one, or say which to keep"});
}

constexpr void check_batch_sizes(std::size_t inputs, std::size_t outputs) {
  if (inputs != outputs) {
    fail_without_heap("apply has unequal numbers of inputs and outputs", [=] {
      fail(errc::invalid_argument,
           {"apply has ", counted(inputs, "input"), " but room for ", counted(outputs, "output")});
    });
  }
}

// `apply`, one lookup at a time.
template <class Table, class Inputs, class Outputs>
constexpr void apply_each(const Table& table, Inputs& inputs, Outputs& outputs) {
  check_batch_sizes(static_cast<std::size_t>(std::ranges::size(inputs)),
                    static_cast<std::size_t>(std::ranges::size(outputs)));
  auto output = std::ranges::begin(outputs);
  for (auto&& input : inputs) *output++ = table(input);
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
