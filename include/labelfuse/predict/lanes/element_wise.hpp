// The kernels of the steps that map and reduce.

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat::LABELFUSE_LANES {

// The widest of an operation's types fills a vector.
template <op Code, class T>
inline constexpr std::size_t lanes_for =
    has_vector_form<T>(Code)
        ? lanes_of<
              std::conditional_t<sizeof(result_t<Code, T>) == 8 || Code == op::where, double, T>>
        : 1;

template <op Code, class V>
LABELFUSE_INLINE auto map_lanes(V x, V y, [[maybe_unused]] const std::int64_t* conditions) {
  if constexpr (Code != op::where) {
    return compute<Code>(x, y);
  } else if constexpr (is_vector<V>) {
    return convert<bits_t<lane_t<V>>>(load<like<std::int64_t, V>>(conditions)) != 0 ? x : y;
  } else {
    return *conditions != 0 ? x : y;
  }
}

template <class T>
LABELFUSE_INLINE const T* item_of(const operand<T>& items, const one_row& slots, std::size_t at) {
  return items.constants.empty() ? slots.column<T>(items.slots[at]) : &items.constants[at];
}

template <op Code, class T>
LABELFUSE_INLINE void run_step(const map_step<T>& step, const one_row& slots) {
  using V = vec<T, lanes_for<Code, T>>;
  auto* results = slots.column<result_t<Code, T>>(step.results.first);
  const operand<T>& right = is_unary(Code) ? step.left : step.right;
  const auto map = [&]<class Lanes>(std::size_t at) LABELFUSE_INLINE_LAMBDA {
    store(results + at,
          map_lanes<Code>(
              load<Lanes>(item_of(step.left, slots, at)), load<Lanes>(item_of(right, slots, at)),
              Code == op::where ? slots.column<std::int64_t>(step.conditions[at]) : nullptr));
  };
  constexpr std::size_t lanes = lanes_for<Code, T>;
  const std::size_t count = step.results.count;
  if (lanes > 1 && count >= lanes && step.left.slots.numbers.empty() &&
      right.slots.numbers.empty() && step.conditions.numbers.empty()) {
    for (std::size_t at = 0; at < count; at += lanes)
      map.template operator()<V>((std::min)(at, count - lanes));
  } else if constexpr (lanes > 1 && Code >= op::exp && Code <= op::logistic && Code != op::sqrt) {
    // These take so long that it pays to gather a vector.
    constexpr std::size_t few = lanes_of<T, 16>;
    for (std::size_t first = 0; first < count; first += few) {
      vec<T, few> x{};
      LABELFUSE_UNROLL
      for (std::size_t lane = 0; lane < few; ++lane)
        x[lane] = *item_of(step.left, slots, (std::min)(first + lane, count - 1));
      x = compute<Code>(x, x);
      LABELFUSE_UNROLL
      for (std::size_t lane = 0; lane < few; ++lane)
        results[(std::min)(first + lane, count - 1)] = x[lane];
    }
  } else {
    for (std::size_t at = 0; at < count; ++at) map.template operator()<T>(at);
  }
}

// One item of an operand for the rows of a block. A constant is a vector that every row reads.
template <class T, class V>
struct block_operand {
  LABELFUSE_INLINE block_operand(const operand<T>& items, const block& slots, std::size_t at) {
    if (items.constants.empty()) {
      first = slots.column<T>(items.slots[at]);
    } else {
      store(repeated.data(), splat<V>(items.constants[at]));
      first = repeated.data();
      row_mask = 0;
    }
  }
  LABELFUSE_INLINE V operator[](std::size_t row) const { return load<V>(first + (row & row_mask)); }

  std::array<T, sizeof(V) / sizeof(T)> repeated;  // NOLINT(*-sizeof-expression)
  const T* first;
  std::size_t row_mask = ~std::size_t{0};
};

template <op Code, class T>
LABELFUSE_INLINE void run_step(const map_step<T>& step, const block& slots) {
  constexpr std::size_t lanes = lanes_for<Code, T>;
  for (std::size_t at = 0; at < step.results.count; ++at) {
    const block_operand<T, vec<T, lanes>> left(step.left, slots, at);
    const block_operand<T, vec<T, lanes>> right(is_unary(Code) ? step.left : step.right, slots, at);
    const auto* conditions =
        slots.column<std::int64_t>(Code == op::where ? step.conditions[at] : 0);
    auto* results = slots.column<result_t<Code, T>>(step.results.first + at);
    for (std::size_t row = 0; row < slots.rows; row += lanes)
      store(results + row,
            map_lanes<Code>(left[row], right[row], Code == op::where ? conditions + row : nullptr));
  }
}

// Where `next` is better than `kept`, it takes that one's place, and `best` becomes its position.
template <op Code, class V, class Positions>
LABELFUSE_INLINE void choose(V& kept, Positions& best, V next, std::size_t position,
                             bool takes_last) {
  const V low = Code == op::arg_max ? kept : next;
  const V high = Code == op::arg_max ? next : kept;
  const auto is_better = takes_last ? low <= high : low < high;
  best = is_better ? splat<Positions>(position) : best;
  kept = is_better ? next : kept;
}

template <op Code, class T, class Rows>
LABELFUSE_INLINE void run_step(const reduce_step<T>& step, const basic_block<Rows>& slots) {
  constexpr std::size_t lanes = std::is_same_v<Rows, one> ? 1 : lanes_for<Code, T>;
  using V = vec<T, lanes>;
  const slot_list terms = step.terms;
  const std::size_t length = terms.count / step.results.count;
  for (std::size_t at = 0; at < step.results.count; ++at) {
    auto* results = slots.template column<result_t<Code, T>>(step.results.first + at);
    for (std::size_t row = 0; row < slots.rows; row += lanes) {
      V kept = load<V>(slots.template column<T>(terms[at * length]) + row);
      [[maybe_unused]] like<bits_t<T>, V> best{};
      for (std::size_t term = 1; term < length; ++term) {
        const V next = load<V>(slots.template column<T>(terms[(at * length) + term]) + row);
        if constexpr (is_choice(Code)) {
          choose<Code>(kept, best, next, term, step.takes_last);
        } else {
          kept = compute<Code>(kept, next);
        }
      }
      if constexpr (is_choice(Code)) {
        store(results + row, convert<std::int64_t>(best));
      } else {
        store(results + row, kept);
      }
    }
  }
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat::LABELFUSE_LANES
