#pragma once

// The hash maps that encoders race against.

#include <absl/container/flat_hash_map.h>

#include <boost/unordered/unordered_flat_map.hpp>
#include <string>
#include <string_view>
#include <type_traits>
#include <unordered_map>
#include <vector>

#include "race.hpp"

namespace bench {

// The flat maps at their best: reserved, viewing the strings, and both with Abseil's string hash,
// which is faster than Boost's and the standard library's.
struct text_hash {
  using is_avalanching = void;
  std::size_t operator()(std::string_view text) const {
    return absl::Hash<absl::string_view>()({text.data(), text.size()});
  }
};
template <class K, class Otherwise>
using hash_for = std::conditional_t<std::is_same_v<K, std::string>, text_hash, Otherwise>;
template <class K>
using view = std::conditional_t<std::is_same_v<K, std::string>, std::string_view, K>;
template <class K, class V>
using boost_map = boost::unordered_flat_map<view<K>, view<V>, hash_for<K, boost::hash<K>>>;
template <class K, class V>
using absl_map = absl::flat_hash_map<view<K>, view<V>, hash_for<K, absl::Hash<K>>, std::equal_to<>>;

template <class Map, class K, class V>
Map fill(const std::vector<K>& keys, const std::vector<V>& values) {
  Map map;
  // ONNX Runtime's fusion does not reserve.
  if (!std::is_same_v<Map, std::unordered_map<K, V>>) map.reserve(keys.size());
  for (std::size_t at = 0; at < keys.size(); ++at) map.emplace(keys[at], values[at]);
  return map;
}

template <class Map, class Queries>
auto look_up_all(const Map& map, const Queries& queries,
                 const typename Map::mapped_type& fallback) {
  std::vector<typename Map::mapped_type> found;
  found.reserve(queries.size());
  for (const auto& query : queries) {
    const auto entry = map.find(query);
    found.push_back(entry != map.end() ? entry->second : fallback);
  }
  return found;
}

// Ours, then `peer` with each of the three maps.
template <class K, class V, class Peer>
std::vector<contender> against_maps(const contender& ours, const Peer& peer) {
  return {ours,
          {"unordered_map", peer(std::type_identity<std::unordered_map<K, V>>())},
          {"boost", peer(std::type_identity<boost_map<K, V>>())},
          {"absl", peer(std::type_identity<absl_map<K, V>>())}};
}

// For a peer that builds maps of several types.
struct boost_maps {
  template <class K, class V>
  using map = boost_map<K, V>;
};
struct absl_maps {
  template <class K, class V>
  using map = absl_map<K, V>;
};

template <class Peer>
std::vector<contender> against_flat_maps(const contender& ours, const Peer& peer) {
  return {ours, {"boost", peer(boost_maps())}, {"absl", peer(absl_maps())}};
}

}  // namespace bench
