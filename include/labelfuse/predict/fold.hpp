#pragma once

// Computes an operation on constants, by the function that its kernel calls.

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

// Calls visit(T{}) with float or double. Precondition: the type is one of them.
template <class Visit>
void with_real(data_type type, const Visit& visit) {
  type == data_type::float32 ? visit(float{}) : visit(double{});
}

// Calls visit<Code>() for an operation that is known at run time.
template <class Visit>
void with_op(op code, const Visit& visit) {
  [&]<std::size_t... Codes>(std::index_sequence<Codes...> /*all*/) {
    ((code == op{Codes} ? visit.template operator()<op{Codes}>() : void()), ...);
  }(std::make_index_sequence<op_count>());
}

// An operand of one item stands for each. Precondition: the operation maps this type of number, and
// is not `where`.
inline void fold(op code, data_type type, std::span<const word> x, std::span<const word> y,
                 std::span<word> results) {
  const auto fold_as = [&]<class T>(T /*type*/) {
    with_op(code, [=]<op Code>() {
      if constexpr (maps<T>(Code) && Code != op::where) {
        for (std::size_t at = 0; at < results.size(); ++at) {
          results[at] = to_word(native::compute<Code>(from_word<T>(x[x.size() > 1 ? at : 0]),
                                                      from_word<T>(y[y.size() > 1 ? at : 0])));
        }
      }
    });
  };
  is_float(type) ? with_real(type, fold_as) : fold_as(word{});
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
