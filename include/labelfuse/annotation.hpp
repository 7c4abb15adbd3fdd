#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "labelfuse/encoder.hpp"
#include "labelfuse/static_encoder.hpp"

namespace labelfuse {

/// The kind that names each slot of a vector column; the one that ML.NET reads.
inline constexpr std::string_view slot_names = "SlotNames";
/// The kind that lists what each key of a key column stands for.
inline constexpr std::string_view key_values = "KeyValues";

/// An ordered list that describes a column. Items may repeat or be empty.
/// With a size N it holds views and an array, and works in constant expressions.
template <table_value Item = std::string, std::size_t N = std::dynamic_extent>
struct annotation {
  std::string_view column;
  std::string_view kind;
  std::array<Item, N> items;

  friend constexpr bool operator==(const annotation&, const annotation&) = default;
};

template <table_value Item>
struct annotation<Item, std::dynamic_extent> {
  std::string column;
  std::string kind;
  std::vector<Item> items;

  friend bool operator==(const annotation&, const annotation&) = default;
};

/// The table from position to item, which keeps order and repeats; static if the annotation is.
/// Throws `error` past `max_entries`.
///
///     auto name_of = to_table(annotation<>{"Score", "SlotNames", {"cat", "dog"}}, "?");
template <table_value Item, std::size_t N>
LABELFUSE_API constexpr auto to_table(
    const annotation<Item, N>& note,
    const std::type_identity_t<detail::view_t<Item>>& fallback = {}) {
  if constexpr (N == std::dynamic_extent) {
    std::vector<std::int64_t> positions(note.items.size());
    std::iota(positions.begin(), positions.end(), 0);
    return encoder<std::int64_t, Item>(std::move(positions), note.items, fallback,
                                       on_repeat::unchecked);
  } else {
    std::array<std::int64_t, N> positions{};
    std::iota(positions.begin(), positions.end(), 0);
    return make_static_encoder(positions, note.items, fallback);
  }
}

/// The inverse of `to_table`. Throws `error` unless the keys are 0, 1, 2, ... in some order.
///
///     encoder<std::int64_t, std::string> classes({0, 1}, {"cat", "dog"}, "?");
///     annotation<> names = to_annotation("Score", slot_names, classes);
template <table Table>
  requires std::same_as<typename Table::key_type, std::int64_t>
LABELFUSE_API constexpr auto to_annotation(std::string_view column, std::string_view kind,
                                           const Table& items) {
  using Item = typename Table::value_type;
  const auto item_at = [&](std::size_t position) {
    if (!items.contains(static_cast<std::int64_t>(position))) {
      detail::fail(errc::invalid_argument, {"the table has no item at position ", position});
    }
    return Item(items(static_cast<std::int64_t>(position)));
  };
  if constexpr (detail::static_table<Table>) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return annotation<Item, sizeof...(I)>{column, kind, {item_at(I)...}};
    }(std::make_index_sequence<Table::capacity>{});
  } else {
    annotation<Item> note{std::string(column), std::string(kind), {}};
    note.items.reserve(items.size());
    for (std::size_t i = 0; i < items.size(); ++i) note.items.push_back(item_at(i));
    return note;
  }
}

}  // namespace labelfuse
