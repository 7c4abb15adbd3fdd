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
#include "labelfuse/detail/stored_index.hpp"
#include "labelfuse/encoder.hpp"

namespace labelfuse {
namespace detail::inline LABELFUSE_BUILD {

template <class T>
concept generatable = text<T> || ieee_float<T> || (std::integral<T> && !std::same_as<T, char>);

template <class T>
inline constexpr bool generatable_value = generatable<T>;
template <class Item, std::size_t N>
inline constexpr bool generatable_value<std::array<Item, N>> = N > 0 && generatable_value<Item>;

// `print(item)` gives what initialises an item.
template <class Range, class Print>
void write_array(std::string& source, const std::string& type, std::string_view name,
                 const Range& items, const Print& print) {
  source += concat({"inline constexpr ", type, " ", name, "[] = {\n   "});
  std::size_t line_start = source.size();
  for (const auto& item : items) {
    if (source.size() - line_start > 84) {
      source += "\n   ";
      line_start = source.size();
    }
    source += ' ' + print(item) + ',';
  }
  source += " {}};\n";
}

// Writes their bytes as `name`, and where each starts as `name`_at.
inline void write_texts(std::string& source, const std::string& name, text_span items) {
  std::string bytes;
  std::vector<std::uint32_t> offsets{0};
  for (const std::string_view item : items) {
    bytes += item;
    offsets.push_back(static_cast<std::uint32_t>(bytes.size()));
  }
  source += concat({"inline constexpr char ", name, "[] =\n    ", cpp_string(bytes), ";\n"});
  write_array(source, cpp_type<std::uint32_t>(), name + "_at", offsets, cpp_value<std::uint32_t>);
}

// Writes the arrays of a column, and returns the expression that views them.
template <class T>
std::string write_column(std::string& source, const std::string& scope, const std::string& name,
                         span_t<T> items) {
  const std::string view = "::labelfuse::generated<2>::column(" + scope + "::" + name;
  if constexpr (text<T>) {
    write_texts(source, name, items);
    return concat({view, ", ", scope, "::", name, "_at)"});
  } else {
    write_array(source, cpp_type<T>(), name, items, cpp_value<T>);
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

inline std::string cpp_fields(const key_lengths& lengths) {
  return concat({"{", lengths.shortest, ", ", lengths.longest, "}"});
}

inline std::string cpp_fields(const number_plan& plan) {
  return concat({"{", cpp_number(plan.least), ", ", plan.width, ", ", cpp_number(plan.counting),
                 ", ", plan.method, "}"});
}

// Writes the arrays of the index, and returns the arguments that pass them on.
// Precondition: no key repeats.
template <class K>
std::string write_index(std::string& source, const std::string& scope, span_t<K> keys) {
  const stored_index<K> index(keys);
  const std::string last =
      text<K> ? concat({index.method, ", ", cpp_fields(index.lengths)}) : cpp_fields(index.plan);
  const std::string first =
      write_column<std::uint64_t>(source, scope, "multipliers", index.multipliers);
  return concat(
      {first, ",\n    ", write_entries<K>(source, scope, index.entries, keys.size()), ", ", last});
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

  static std::string framed(const std::string& definitions, std::string_view maker = "labelfuse",
                            std::string_view needed = "generated.hpp") {
    constexpr std::string_view opening = R"(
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
    return concat({"// Generated by ", maker,
                   " in format 2. Do not edit.\n#pragma once\n\n#include <labelfuse/", needed,
                   ">\n", opening, definitions, closing});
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
