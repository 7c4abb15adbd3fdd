#pragma once

// `compose` for every encoder. It is declared in static/compose.hpp; this adds the run-time steps.

#include <utility>

#include "labelfuse/encoder.hpp"
#include "labelfuse/static/compose.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

template <class K, class V, class Middle, class W>
encoder<K, W> compose_run_time(const encoder<K, V>& first, const encoder<Middle, W>& second,
                               threads use) {
  const buffer<entry_t> entries = access::keys(second)->index.locate_all(first.values(), use);
  return access::make<encoder<K, W>>(
      access::keys(first), gather<stored_t<W>>(second.values(), second.fallback(), entries, use),
      second(first.fallback()));
}

template <class K, class V, class Step>
auto compose_run_time(const encoder<K, V>& first, const Step& step, threads /*use*/) {
  using result = stored_t<result_of<V, Step>>;
  column_builder<result> values;
  values.reserve(first.size());
  for (const auto& value : first.values()) values.push_back(call<V>(step, value));
  return access::make<encoder<K, result>>(access::keys(first), column<result>(std::move(values)),
                                          call<V>(step, first.fallback()));
}

template <class First>
struct run_time_composition {
  template <class Step>
  static auto of(const First& first, const Step& step, threads use) {
    if constexpr (static_table<First>) {
      return compose_run_time(encoder(first), step, use);
    } else {
      return compose_run_time(first, step, use);
    }
  }
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
