#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "labelfuse/detail/cpp_source.hpp"
#include "labelfuse/detail/number_index.hpp"
#include "labelfuse/detail/perfect_hash.hpp"
#include "labelfuse/encoder.hpp"

namespace labelfuse {
namespace detail::inline LABELFUSE_BUILD {

template <class T>
concept generatable = text<T> || ieee_float<T> || (std::integral<T> && !std::same_as<T, char>);

template <class T>
inline constexpr bool generatable_value = generatable<T>;
template <class Item, std::size_t N>
inline constexpr bool generatable_value<std::array<Item, N>> = N > 0 && generatable_value<Item>;

template <class T, class Range>
void write_array(std::string& source, std::string_view name, const Range& numbers) {
  source += concat({"inline constexpr ", cpp_type<T>(), " ", name, "[] = {\n   "});
  std::size_t line_start = source.size();
  for (const T& number : numbers) {
    if (source.size() - line_start > 84) {
      source += "\n   ";
      line_start = source.size();
    }
    source += ' ' + cpp_value(number) + ',';
  }
  source += " {}};\n";
}

// Writes the arrays of a column, and returns the expression that views them.
template <class T>
std::string write_column(std::string& source, const std::string& scope, const std::string& name,
                         span_t<T> items) {
  const std::string view = "::labelfuse::generated<2>::column(" + scope + "::" + name;
  if constexpr (text<T>) {
    std::string bytes;
    std::vector<std::uint32_t> offsets{0};
    for (const std::string_view item : items) {
      bytes += item;
      offsets.push_back(static_cast<std::uint32_t>(bytes.size()));
    }
    source += concat({"inline constexpr char ", name, "[] =\n    ", cpp_string(bytes), ";\n"});
    write_array<std::uint32_t>(source, name + "_at", offsets);
    return concat({view, ", ", scope, "::", name, "_at)"});
  } else {
    write_array<T>(source, name, items);
    return view + ")";
  }
}

// Writes the slots of an index, cut to the type that generated.hpp expects for `count` keys.
template <class K>
std::string write_entries(std::string& source, const std::string& scope,
                          const std::vector<entry_t>& entries, std::size_t count) {
  const auto write_as = [&]<class Entry>(Entry /*type*/) {
    std::vector<Entry> narrow(entries.size());
    for (std::size_t at = 0; at < entries.size(); ++at)
      narrow[at] = static_cast<Entry>(entries[at]);
    return write_column<Entry>(source, scope, "entries", narrow);
  };
  if constexpr (text<K>) {
    return count <= 4096 ? write_as(masked_entry<4096>{}) : write_as(entry_t{});
  } else {
    if (count <= 256) return write_as(narrow_entry<256>{});
    return count <= 65536 ? write_as(narrow_entry<65536>{}) : write_as(entry_t{});
  }
}

// Writes the arrays of the index, and returns the arguments that pass them on.
// Precondition: no key repeats.
template <class K>
std::string write_index(std::string& source, const std::string& scope, span_t<K> keys) {
  const auto count = static_cast<entry_t>(keys.size());
  const perfect_layout layout(count);
  std::vector<std::uint64_t> multipliers(layout.groups);
  std::vector<entry_t> entries(layout.slots);
  std::vector<std::uint64_t> signatures(count);
  std::vector<entry_t> links(count);
  perfect_builder<entry_t> builder{layout, multipliers.data(), entries.data(), signatures.data(),
                                   links.data()};
  std::string last;
  if constexpr (text<K>) {
    const auto [shortest, longest] = lengths_of(keys, count);
    last = concat({builder.build_strings(keys, count), ", {", shortest, ", ", longest, "}"});
  } else {
    const number_plan plan = index_numbers(builder, keys.data(), count);
    if (plan.counting || plan.width != 0) {
      multipliers.clear();
      entries.resize(plan.counting ? 0 : plan.width);
    }
    last = concat({"{", cpp_number(plan.least), ", ", plan.width, ", ", cpp_number(plan.counting),
                   ", ", plan.method, "}"});
  }
  const std::string first = write_column<std::uint64_t>(source, scope, "multipliers", multipliers);
  return concat({first, ",\n    ", write_entries<K>(source, scope, entries, count), ", ", last});
}

inline void check_identifier(std::string_view name) {
  if (!is_identifier(name)) {
    fail(errc::invalid_argument, {quote(name), " is not a usable C++ identifier"},
         {"use letters, digits and single "
          "underscores, and no keyword or name from the C library"});
  }
}

// Writes a header. It takes the keys and the values in separate calls, so that a table whose types
// are known at run time needs one instantiation for each type, and not one for each pair of types.
class header_writer {
 public:
  // The object is global, unless `space` names a namespace.
  explicit header_writer(std::string_view name, std::string_view space = {})
      : name_(name),
        space_(space),
        scope_(concat({"labelfuse_data::", space, space.empty() ? "" : "::", name})) {
    if (space.empty()) check_identifier(name);
  }

  template <class K>
  void keys(span_t<K> keys) {
    key_type_ = cpp_type<K>();
    size_ = keys.size();
    keys_ = write_column<K>(key_arrays_, scope_, "keys", keys);
    index_ = write_index<K>(key_arrays_, scope_, keys);
  }

  template <class V>
  void values(span_t<V> values, reference_t<V> fallback) {
    value_type_ = cpp_type<V>();
    values_ = write_column<V>(arrays_, scope_, "values", values);
    fallback_ = cpp_value(fallback);
  }

  // Uses the keys and index of an earlier table of the same header, if it has the same keys.
  // `earlier` is a map from a string to a pair of strings, which starts empty for each header.
  template <class Map>
  header_writer& share_keys(Map& earlier) {
    const auto [first, is_new] = earlier.try_emplace(key_arrays_, keys_, index_);
    if (!is_new) {
      key_arrays_.clear();
      keys_ = first->second.first;
      index_ = first->second.second;
    }
    return *this;
  }

  [[nodiscard]] std::string source() const { return framed(definition()); }

  static std::string framed(const std::string& definitions) {
    constexpr std::string_view opening = R"(// Generated by labelfuse in format 2. Do not edit.
#pragma once

#include <labelfuse/generated.hpp>

// clang-format off
// NOLINTBEGIN
#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Woverlength-strings"
#endif

)";
    constexpr std::string_view closing = R"(
#ifdef __clang__
#pragma clang diagnostic pop
#endif
// NOLINTEND
)";
    return concat({opening, definitions, closing});
  }

  [[nodiscard]] std::string definition() const {
    const std::string data = concat({"namespace ", scope_, " {\n", key_arrays_, arrays_, "}\n\n"});
    const std::string maker = concat(
        {"::labelfuse::generated<2>::table<", key_type_, ", ", value_type_, ", ", size_, ">"});
    const std::string arguments =
        concat({keys_, ",\n    ", values_, ",\n    ", fallback_, ",\n    ", index_});
    const std::string object =
        concat({"inline constexpr auto ", name_, " = ", maker, "(\n    ", arguments, ");\n"});
    return data +
           (space_.empty() ? object : concat({"namespace ", space_, " {\n", object, "}\n\n"}));
  }

 private:
  std::string name_;
  std::string space_;
  std::string scope_;
  std::string key_arrays_;
  std::string arrays_;
  std::string key_type_;
  std::string value_type_;
  std::string keys_;
  std::string values_;
  std::string fallback_;
  std::string index_;
  std::size_t size_ = 0;
};

}  // namespace detail::inline LABELFUSE_BUILD

/// The text of a header that defines `inline constexpr auto name`, a static encoder equal to
/// `source`. Its index is computed here, so it compiles quickly at any size. The same table always
/// gives the same text. Throws `error` unless `name` is an identifier. Keys and values are strings
/// or numbers; a value may also be a `std::array` of those, such as an embedding.
///
///     std::string header = generate_header(codes, "colour_codes");
template <table Table>
  requires detail::generatable<typename Table::key_type> &&
           detail::generatable_value<typename Table::value_type>
LABELFUSE_API std::string generate_header(const Table& source, std::string_view name) {
  using K = detail::stored_t<typename Table::key_type>;
  using V = detail::stored_t<typename Table::value_type>;
  detail::header_writer header(name);
  const encoder<K, V> distinct(source.keys(), source.values(), source.fallback(),
                               on_repeat::keep_first);
  header.keys<K>(distinct.keys());
  header.values<V>(distinct.values(), distinct.fallback());
  return header.source();
}

}  // namespace labelfuse
