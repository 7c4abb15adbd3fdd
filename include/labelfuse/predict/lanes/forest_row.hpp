// Walks a single row through the trees of forest.hpp.

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat::LABELFUSE_LANES {

// The `ordered` values of NaN are those whose size is above this.
template <class T>
inline constexpr auto ordered_infinity =
    static_cast<bits_t<T>>(sizeof(T) == 4 ? 0x7F800000 : 0x7FF0000000000000);

template <class T>
LABELFUSE_INLINE std::uint32_t key_of(const forest_step<T>& step, const forest_key& key,
                                      const one_row& slots) {
  std::size_t rank = 1;
  if (key.cuts.levels == 0) {
    rank = *slots.column<outcome>(step.outcomes[key.source]);
  } else {
    const T number = *slots.column<T>(step.numbers[key.source]);
    const bits_t<T> value = ordered(number);
    const bits_t<T>* cuts = step.cuts.data() + key.cuts.start;
    for (std::uint32_t level = 0; level < key.cuts.levels; ++level)
      rank = (2 * rank) + (cuts[rank] < value ? 1 : 0);
    rank = ordered(magnitude(number)) > ordered_infinity<T>
               ? key.of_nan
               : rank + 1 - (std::size_t{1} << key.cuts.levels);
  }
  return key.first_class == forest_key::no_classes ? static_cast<std::uint32_t>(rank)
                                                   : step.classes[key.first_class + rank];
}

// The results of a row are `stride` apart.
template <class T>
LABELFUSE_INLINE void add_leaf(const forest_step<T>& step, std::size_t leaf, T* results,
                               std::size_t stride) {
  for (std::size_t at = leaf * step.leaf_width; at < (leaf + 1) * step.leaf_width; ++at) {
    T& result = results[step.targets[at] * stride];
    const T weight = step.weights[at];
    if (step.combine == op::add) {
      result += weight;
    } else if (step.combine == op::least ? weight < result : weight > result) {
      result = weight;
    }
  }
}

// Takes each node on to its leaf. A step waits for its loads, but those of different trees overlap.
template <std::size_t Lanes>
LABELFUSE_INLINE void walk(const std::uint64_t* nodes, std::array<std::uint64_t, Lanes>& at,
                           std::size_t first_steps, const std::uint64_t* words) {
  [&]<std::size_t... Lane>(std::index_sequence<Lane...> /*lanes*/) LABELFUSE_INLINE_LAMBDA {
    for (; first_steps > 0; --first_steps)
      ((at[Lane] = forest_node::child(nodes, at[Lane], words)), ...);
    while (((at[Lane] | ...) & forest_node::test_mask) != 0)
      ((at[Lane] = forest_node::child(nodes, at[Lane], words)), ...);
  }(std::make_index_sequence<Lanes>());
}

// Calls take(leaf) for each tree, in order.
template <class Take>
LABELFUSE_INLINE void for_each_leaf(const std::uint64_t* nodes, std::size_t trees,
                                    std::size_t first_steps, const std::uint64_t* words,
                                    const Take& take) {
  const std::uint64_t* roots = nodes;
  const auto walk_groups =
      [&]<std::size_t... Lane>(std::size_t count, std::index_sequence<Lane...> /*lanes*/)
          LABELFUSE_INLINE_LAMBDA {
            for (; count > 0; --count, roots += sizeof...(Lane)) {
              std::array at{roots[Lane]...};
              walk(nodes, at, first_steps, words);
              (take(forest_node::leaf(at[Lane])), ...);
            }
          };
  walk_groups(trees / walked_together, std::make_index_sequence<walked_together>());
  walk_groups(trees % walked_together, std::index_sequence<0>());
}

template <class T>
LABELFUSE_INLINE void run_step(const forest_step<T>& step, const one_row& slots) {
  auto* words = static_cast<std::uint64_t*>(slots.scratch);
  words[0] = words[1] = 0;
  words[step.words - 1] = forest_node::ones;
  for (const forest_key& key : step.keys) key.write(key_of(step, key, slots), words);
  T* results = slots.column<T>(step.results.first);
  const auto walk_all = [&](const auto& take) LABELFUSE_INLINE_LAMBDA {
    for_each_leaf(step.nodes.data(), step.trees, step.first_steps, words, take);
  };
  if (step.targets.empty()) {
    T sum = 0;
    walk_all([&](std::size_t leaf) LABELFUSE_INLINE_LAMBDA { sum += step.weights[leaf]; });
    results[0] = sum;
  } else {
    std::fill_n(results, step.results.count, step.start);
    walk_all([&](std::size_t leaf) LABELFUSE_INLINE_LAMBDA { add_leaf(step, leaf, results, 1); });
  }
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat::LABELFUSE_LANES
