#pragma once

#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "labelfuse/concepts.hpp"
#include "labelfuse/static_encoder.hpp"

namespace labelfuse {
namespace detail::inline LABELFUSE_BUILD {

template <class Table>
using key_of = typename Table::key_type;
template <class Table>
using value_of = typename Table::value_type;

template <class Step, class Value>
concept function_of = !table<Step> && (std::invocable<const Step&, const view_t<Value>&> ||
                                       std::invocable<const Step&, const stored_t<Value>&>);

template <class Step, class Value>
concept table_from = table<Step> && std::same_as<view_t<key_of<Step>>, view_t<Value>>;

// As std::invoke, without the weight of <functional>.
template <class Step, class Argument>
constexpr decltype(auto) invoke_step(const Step& step, Argument&& argument) {
  return std::apply(step, std::forward_as_tuple(std::forward<Argument>(argument)));
}

// Strings are passed as views, unless the function insists on a std::string.
template <class Value, class Step>
constexpr auto call(const Step& step, const view_t<Value>& value) {
  if constexpr (table<Step>) {
    return step(value);
  } else if constexpr (std::invocable<const Step&, const view_t<Value>&>) {
    return invoke_step(step, value);
  } else {
    // The result is copied while the argument lives, because it may be a view of it.
    using result = std::decay_t<std::invoke_result_t<const Step&, const std::string&>>;
    using owned =
        std::conditional_t<std::convertible_to<result, std::string_view>, std::string, result>;
    return owned(invoke_step(step, std::string(value)));
  }
}

template <class Value, class Step>
using call_result = decltype(call<Value>(std::declval<Step>(), std::declval<view_t<Value>>()));

// A C string that a function returns is text, not an address.
template <class Value, class Step>
using result_of = std::conditional_t<std::same_as<call_result<Value, Step>, const char*>,
                                     std::string_view, call_result<Value, Step>>;

template <class First, class Step>
constexpr auto compose_static(const First& first, const Step& step) {
  using middle = value_of<First>;
  using result = result_of<middle, Step>;
  const auto& keys = access::keys(first);
  const auto& middles = access::values(first);
  const result fallback = call<middle>(step, first.fallback());
  auto values = fixed_column<result, First::capacity>::blank(fallback);
  for (std::size_t entry = 0; entry < keys.size; ++entry) {
    values.items[entry] = call<middle>(step, middles[entry]);
  }
  using fused =
      static_encoder<key_of<First>, result, First::capacity, std::remove_cvref_t<decltype(keys)>>;
  return access::make<fused>(keys, values, fallback);
}

// A step whose result owns its table. It is defined in <labelfuse/compose.hpp>, so include that if
// the compiler finds this type incomplete.
template <class First>
struct run_time_composition;

template <class First>
constexpr First compose_all(threads /*use*/, const First& first) {
  return first;
}

template <class First, class Step, class... Rest>
constexpr auto compose_all(threads use, const First& first, const Step& step, const Rest&... rest) {
  using middle = value_of<First>;
  if constexpr (!table_from<Step, middle> && !function_of<Step, middle>) {
    static_assert(!table<Step>,
                  "labelfuse::compose: an encoder's key type is not the value type of the step "
                  "before it; put a function that converts it between them");
    static_assert(table<Step>,
                  "labelfuse::compose: a step cannot be called with the value type of the step "
                  "before it");
    return first;
  } else if constexpr (!static_table<First> || kind_of<Step> == table_kind::run_time ||
                       std::same_as<result_of<middle, Step>, std::string>) {
    return compose_all(use, run_time_composition<First>::of(first, step, use), rest...);
  } else {
    return compose_all(use, compose_static(first, step), rest...);
  }
}

}  // namespace detail::inline LABELFUSE_BUILD

/// The one encoder that does `first` and then each step: `compose(f, g)(x) == g(f(x))` for every
/// `x`, known or not. A step is an encoder whose key type is the value type before it, or a
/// function of that value, which is called once for each entry and once for the fallback.
///
/// The result has the keys and the index of `first`. It is a static encoder if every encoder is
/// static and no function returns a `std::string`, and otherwise an `encoder`. It throws what a
/// function throws, and `error` past 4 GB of strings. Types that do not meet do not compile.
///
///     auto is_known = compose(codes, [](int code) { return code >= 0; });
template <table First, class... Steps>
LABELFUSE_API constexpr auto compose(const First& first, const Steps&... steps) {
  return detail::compose_all(threads{}, first, steps...);
}

/// The same, with large lookups shared between threads. Functions run on the calling thread.
///
///     auto fused = compose(threads{4}, codes, encoder<int, float>({0, 1}, {0.5F, 2.0F}, 0.0F));
template <table First, class... Steps>
LABELFUSE_API auto compose(threads use, const First& first, const Steps&... steps) {
  return detail::compose_all(use, first, steps...);
}

}  // namespace labelfuse
