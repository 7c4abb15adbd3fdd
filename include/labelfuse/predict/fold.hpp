#pragma once

// Computes an operation on constants, by the function that its kernel calls.

#include <array>
#include <cstddef>
#include <span>
#include <string_view>
#include <utility>

#include "labelfuse/dynamic/detail/word.hpp"
#include "labelfuse/predict/kernels.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

// The type of the slots that hold a type.
constexpr data_type storage_of(data_type type) {
  return is_float(type) || type == data_type::string ? type : data_type::int64;
}

// Calls visit(T{}) with the C++ type of the slots that hold `type`.
template <class Visit>
decltype(auto) with_storage(data_type type, const Visit& visit) {
  if (type == data_type::float32) return visit(float{});
  if (type == data_type::float64) return visit(double{});
  if (type == data_type::string) return visit(std::string_view{});
  return visit(std::int64_t{});
}

// `Entry<Code>::value` for an operation that is known at run time.
template <template <op, class...> class Entry, class... Types>
auto entry_for(op code) {
  return [&]<std::size_t... Codes>(std::index_sequence<Codes...> /*all*/) {
    static constexpr std::array all{Entry<static_cast<op>(Codes), Types...>::value...};
    return all[static_cast<std::size_t>(code)];
  }(std::make_index_sequence<op_count>());
}

template <op Code, class T>
struct folder {
  static void value(std::span<const word> x, std::span<const word> y, std::span<word> results) {
    if constexpr (maps<T>(Code) && Code != op::where) {
      for (std::size_t at = 0; at < results.size(); ++at) {
        results[at] = to_word(native::compute<Code>(from_word<T>(x[x.size() > 1 ? at : 0]),
                                                    from_word<T>(y[y.size() > 1 ? at : 0])));
      }
    }
  }
};

// An operand of one item stands for each. Precondition: the operation maps this type of number, and
// is not `where`.
inline void fold(op code, data_type type, std::span<const word> x, std::span<const word> y,
                 std::span<word> results) {
  if (type == data_type::float32) {
    entry_for<folder, float>(code)(x, y, results);
  } else if (type == data_type::float64) {
    entry_for<folder, double>(code)(x, y, results);
  } else {
    entry_for<folder, word>(code)(x, y, results);
  }
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
