#pragma once

// Writes steps as C++ constants. An array that several steps view is written once.

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <variant>

#include "labelfuse/codegen.hpp"
#include "labelfuse/predict/program.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

class step_printer {
 public:
  // Adds the step to `data`, and returns its name.
  std::string define(const any_step& step) {
    std::string name = concat({"step", steps_++});
    std::visit(
        [&](const auto& own) {
          const std::string fields = print(own);
          data += concat({"inline constexpr ", type_text(own), " ", name, fields, ";\n"});
        },
        step.data);
    return name;
  }

  // What initialises a field. The arrays that it needs are added to `data`.
  template <class Field>
  std::string print(Field field) {
    if constexpr (requires { field.fields(); }) {
      return std::apply([&](const auto&... parts) { return braced(parts...); }, field.fields());
    } else if constexpr (requires { field.plan; }) {
      return braced(field.keys, field.multipliers, field.entries, field.plan, field.size);
    } else if constexpr (requires { field.lengths; }) {
      return braced(field.keys, field.multipliers, field.entries, field.method, field.lengths,
                    field.size);
    } else if constexpr (requires { cpp_fields(field); }) {
      return cpp_fields(field);
    } else if constexpr (std::is_same_v<Field, frame_size>) {
      return braced(field.slots, field.lone_scratch, field.row_scratch, field.byte_columns,
                    field.best_rows);
    } else if constexpr (std::is_enum_v<Field>) {
      return concat({"flat::op{", static_cast<int>(field), "}"});
    } else {
      return cpp_value(field);
    }
  }

  template <class T>
  std::string print(std::span<const T> items) {
    if (items.empty()) return "{}";
    const auto [place, is_new] =
        arrays_.try_emplace({items.data(), items.size()}, concat({"array", arrays_.size()}));
    if (is_new)
      write_array(data, type_text(T{}), place->second, items,
                  [&](const T& item) { return print(item); });
    return concat({"{", place->second, ", ", items.size(), "}"});
  }

  std::string print(text_span strings) {
    const auto [place, is_new] =
        texts_.try_emplace({strings[0].data(), address_of_item(strings, 0)});
    if (is_new) {
      const std::string name = concat({"text", texts_.size()});
      write_texts(data, name, strings);
      place->second = concat({"{", name, ", ", name, "_at, ", strings.size(), "}"});
    }
    return place->second;
  }

  std::string data;

 private:
  template <class... Parts>
  std::string braced(const Parts&... parts) {
    std::string text;
    ((text += (text.empty() ? "{" : ", "), text += print(parts)), ...);
    return text + "}";
  }

  template <class T>
  static std::string type_text(const T& /*example*/) {
    if constexpr (requires { T::name; }) {
      return concat({"flat::", T::name});
    } else {
      return cpp_type<T>();
    }
  }
  template <template <class> class Step, class T>
    requires requires { Step<T>::name; }
  static std::string type_text(const Step<T>& /*example*/) {
    return concat({"flat::", Step<T>::name, "<", cpp_type<T>(), ">"});
  }

  std::size_t steps_ = 0;
  std::map<std::pair<const void*, std::size_t>, std::string> arrays_;
  std::map<std::pair<const void*, const void*>, std::string> texts_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
