// Turns rows into columns, or back, a square of vectors at a time.

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat::LABELFUSE_LANES {

// A matrix whose lines are `stride` apart.
template <class T>
struct lines_at {
  template <class V>
  [[nodiscard]] LABELFUSE_INLINE V read(std::size_t line, std::size_t at) const {
    return load<V>(first + (line * stride) + at);
  }

  T* first;
  std::size_t stride;
};

// Some slots of a block, as the lines of a matrix.
template <class T>
struct listed_columns {
  template <class V>
  [[nodiscard]] LABELFUSE_INLINE V read(std::size_t line, std::size_t at) const {
    return load<V>(pool + (list[line] * rows) + at);
  }

  const T* pool;
  std::size_t rows;
  slot_list list;
};

// Takes lanes from both in turn, from the lane `First` on.
template <std::size_t First, class V, std::size_t... Lane>
LABELFUSE_INLINE V interleave([[maybe_unused]] V a, [[maybe_unused]] V b,
                              std::index_sequence<Lane...> /*lanes*/) {
#if LABELFUSE_VECTOR_BYTES > 0 && defined(__clang__)
  return __builtin_shufflevector(a, b, (First + (Lane / 2) + (Lane % 2 * sizeof...(Lane)))...);
#elif LABELFUSE_VECTOR_BYTES > 0
  return __builtin_shuffle(
      a, b, like<bits_t<lane_t<V>>, V>{(First + (Lane / 2) + (Lane % 2 * sizeof...(Lane)))...});
#else
  return a;
#endif
}

// To interleave the two halves of a square, once for each bit of its size, transposes it.
template <class V, std::size_t Lanes>
LABELFUSE_INLINE void transpose_square(std::array<V, Lanes>& square) {
  LABELFUSE_UNROLL
  for (std::size_t bit = 1; bit < Lanes; bit *= 2) {
    std::array<V, Lanes> next;
    LABELFUSE_UNROLL
    for (std::size_t at = 0; at < Lanes / 2; ++at) {
      next[2 * at] =
          interleave<0>(square[at], square[at + (Lanes / 2)], std::make_index_sequence<Lanes>());
      next[(2 * at) + 1] = interleave<Lanes / 2>(square[at], square[at + (Lanes / 2)],
                                                 std::make_index_sequence<Lanes>());
    }
    LABELFUSE_UNROLL
    for (std::size_t at = 0; at < Lanes; ++at) square[at] = next[at];
  }
}

template <class T, class From>
LABELFUSE_INLINE void transpose_items(std::size_t lines, std::size_t length, const From from,
                                      const lines_at<T> to) {
  // The longer loop is the inner one.
  if (lines < length) {
    for (std::size_t line = 0; line < lines; ++line) {
      for (std::size_t at = 0; at < length; ++at)
        to.first[(at * to.stride) + line] = from.template read<T>(line, at);
    }
    return;
  }
  for (std::size_t at = 0; at < length; ++at) {
    for (std::size_t line = 0; line < lines; ++line)
      to.first[(at * to.stride) + line] = from.template read<T>(line, at);
  }
}

// `from` has `lines` lines of `length` items.
template <class T, std::size_t Bytes = vector_bytes, class From>
LABELFUSE_INLINE void transpose(std::size_t lines, std::size_t length, const From from,
                                const lines_at<T> to) {
  constexpr std::size_t lanes = lanes_of<T, Bytes>;
  if constexpr (lanes == 1) {
    transpose_items(lines, length, from, to);
  } else if (lines < lanes || length < lanes) {
    transpose<T, (Bytes > 16 ? 16 : 0)>(lines, length, from, to);
  } else {
    // The last square of each side may overlap the one before it.
    for (std::size_t lines_done = 0; lines_done < lines; lines_done += lanes) {
      const std::size_t line = (std::min)(lines_done, lines - lanes);
      for (std::size_t done = 0; done < length; done += lanes) {
        const std::size_t at = (std::min)(done, length - lanes);
        std::array<vec<T, lanes>, lanes> square;
        LABELFUSE_UNROLL
        for (std::size_t lane = 0; lane < lanes; ++lane)
          square[lane] = from.template read<vec<T, lanes>>(line + lane, at);
        transpose_square(square);
        LABELFUSE_UNROLL
        for (std::size_t lane = 0; lane < lanes; ++lane)
          store(to.first + ((at + lane) * to.stride) + line, square[lane]);
      }
    }
  }
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat::LABELFUSE_LANES
