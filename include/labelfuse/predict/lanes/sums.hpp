// The kernels of weighted sums and of tables. A single row has several results in a vector, and a
// block several rows, but each sum adds its terms in one order, and so has the same bits in both.

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat::LABELFUSE_LANES {

template <class T>
LABELFUSE_INLINE void run_step(const weigh_step<T>& step, const one_row& slots) {
  const std::size_t width = step.results.count;
  in_vectors<T, 4>(
      width, [&]<class V, std::size_t Count>(std::size_t first) LABELFUSE_INLINE_LAMBDA {
        constexpr std::size_t lanes = sizeof(V) / sizeof(T);  // NOLINT(*-sizeof-expression)
        std::array<V, Count> sums;
        LABELFUSE_UNROLL
        for (std::size_t at = 0; at < Count; ++at)
          sums[at] = load<V>(item_of(step.starts, slots, first + (at * lanes)));
        for (std::size_t term = 0; term < step.terms.count; ++term) {
          const V x = splat<V>(*slots.column<T>(step.terms[term]));
          const T* weights = step.weights.data() + (term * width) + first;
          LABELFUSE_UNROLL
          for (std::size_t at = 0; at < Count; ++at)
            sums[at] = multiply_add(x, load<V>(weights + (at * lanes)), sums[at]);
        }
        LABELFUSE_UNROLL
        for (std::size_t at = 0; at < Count; ++at)
          store(slots.column<T>(step.results.first + first + (at * lanes)), sums[at]);
      });
}

// Keeps Width results of Height vectors of rows in registers, while it goes through the terms.
template <std::size_t Height, std::size_t Width, class T>
LABELFUSE_INLINE void weigh_tile(const weigh_step<T>& step, const block& slots, std::size_t row,
                                 std::size_t first) {
  using V = vec<T>;
  constexpr std::size_t lanes = lanes_of<T>;
  std::array<std::array<V, Height>, Width> sums;
  LABELFUSE_UNROLL
  for (std::size_t at = 0; at < Width; ++at) {
    LABELFUSE_UNROLL
    for (std::size_t part = 0; part < Height; ++part) {
      sums[at][part] = step.starts.constants.empty()
                           ? load<V>(slots.column<T>(step.starts.slots.first + first + at) + row +
                                     (part * lanes))
                           : splat<V>(step.starts.constants[first + at]);
    }
  }
  const T* weights = step.weights.data() + first;
  for (std::size_t term = 0; term < step.terms.count; ++term, weights += step.results.count) {
    const T* column = slots.column<T>(step.terms[term]) + row;
    std::array<V, Height> x;
    LABELFUSE_UNROLL
    for (std::size_t part = 0; part < Height; ++part) x[part] = load<V>(column + (part * lanes));
    LABELFUSE_UNROLL
    for (std::size_t at = 0; at < Width; ++at) {
      const V weight = splat<V>(weights[at]);
      LABELFUSE_UNROLL
      for (std::size_t part = 0; part < Height; ++part)
        sums[at][part] = multiply_add(x[part], weight, sums[at][part]);
    }
  }
  LABELFUSE_UNROLL
  for (std::size_t at = 0; at < Width; ++at) {
    LABELFUSE_UNROLL
    for (std::size_t part = 0; part < Height; ++part)
      store(slots.column<T>(step.results.first + first + at) + row + (part * lanes),
            sums[at][part]);
  }
}

// The results from `first` on, in ever narrower tiles.
template <std::size_t Height, std::size_t Width, class T>
LABELFUSE_INLINE void weigh_rows(const weigh_step<T>& step, const block& slots, std::size_t row,
                                 std::size_t first = 0) {
  for (; first + Width <= step.results.count; first += Width)
    weigh_tile<Height, Width>(step, slots, row, first);
  if constexpr (Width > 1) weigh_rows<Height, Width / 2>(step, slots, row, first);
}

template <class T>
LABELFUSE_INLINE void run_step(const weigh_step<T>& step, const block& slots) {
  // AVX-512 has 32 registers, and the others at least 16.
  constexpr std::size_t height = vector_bytes == 64 ? 3 : 2;
  constexpr std::size_t width = vector_bytes == 64 ? 8 : 6;
  std::size_t row = 0;
  for (; row + (height * lanes_of<T>) <= slots.rows; row += height * lanes_of<T>)
    weigh_rows<height, width>(step, slots, row);
  if constexpr (row_multiple % (height * lanes_of<T>) != 0) {
    for (; row < slots.rows; row += lanes_of<T>) weigh_rows<1, width>(step, slots, row);
  }
}

// One group of a table step's results, as a matrix with a line for each row.
template <class T>
struct chosen_lines {
  template <class V>
  [[nodiscard]] LABELFUSE_INLINE V read(std::size_t row, std::size_t at) const {
    V sum = line<V>(0, row, at);
    if constexpr (std::is_floating_point_v<T>) {
      for (std::size_t table = 1; table < step.first_lines.size(); ++table)
        sum += line<V>(table, row, at);
    }
    return sum;
  }

  template <class V>
  [[nodiscard]] LABELFUSE_INLINE V line(std::size_t table, std::size_t row, std::size_t at) const {
    const std::size_t chosen = step.first_lines[table] +
                               std::size_t{outcomes[(step.outcomes[first + table] * rows) + row]};
    if constexpr (is_vector<V>) {
      return load<V>(step.lines.data() + (chosen * step.width) + at);
    } else {
      return step.lines[(chosen * step.width) + at];
    }
  }

  table_step<T> step;
  std::size_t first;  // of its outcomes
  const outcome* outcomes;
  std::size_t rows;
};

// Narrow lines fill no vector, so each result is summed for all rows, table by table.
template <class T>
LABELFUSE_INLINE void sum_columns(const chosen_lines<T>& from, T* results) {
  const table_step<T>& step = from.step;
  for (std::size_t at = 0; at < step.width; ++at, results += from.rows) {
    for (std::size_t table = 0; table < step.first_lines.size(); ++table) {
      const outcome* chosen = from.outcomes + (step.outcomes[from.first + table] * from.rows);
      const std::size_t start = (std::size_t{step.first_lines[table]} * step.width) + at;
      if (table == 0) {
        for (std::size_t row = 0; row < from.rows; ++row)
          results[row] = step.lines[start + (chosen[row] * std::size_t{step.width})];
      } else if constexpr (std::is_floating_point_v<T>) {
        for (std::size_t row = 0; row < from.rows; ++row)
          results[row] += step.lines[start + (chosen[row] * std::size_t{step.width})];
      }
    }
  }
}

// The two scores of a model of two classes, which is the commonest, are added as one short vector.
template <class T>
LABELFUSE_INLINE void sum_pairs(const chosen_lines<T>& from, T* results) {
  for (std::size_t row = 0; row < from.rows; ++row) {
    const auto pair = from.template read<vec<T, 2>>(row, 0);
    results[row] = pair[0];
    results[from.rows + row] = pair[1];
  }
}

template <class T, class Rows>
LABELFUSE_INLINE void run_step(const table_step<T>& step, const basic_block<Rows>& slots) {
  T* results = slots.template column<T>(step.results.first);
  if (step.first_lines.empty()) {
    for (std::size_t at = 0; at < step.results.count; ++at)
      std::fill_n(results + (at * slots.rows), std::size_t{slots.rows}, T{step.lines[at]});
    return;
  }
  for (std::size_t first = 0; first < step.outcomes.count; first += step.first_lines.size()) {
    const chosen_lines<T> from{step, first, slots.refusals(), slots.rows};
    if (std::is_same_v<T, float> && vector_bytes > 0 && step.width == 2) {
      if constexpr (std::is_same_v<T, float> && vector_bytes > 0) sum_pairs(from, results);
    } else if constexpr (std::is_same_v<Rows, one>) {
      in_vectors<T>(step.width, [&]<class V, std::size_t>(std::size_t at) LABELFUSE_INLINE_LAMBDA {
        store(results + at, from.template read<V>(0, at));
      });
    } else if (std::is_floating_point_v<T> && step.width >= lanes_of<T, 16>) {
      if constexpr (std::is_floating_point_v<T>)
        transpose<T>(slots.rows, step.width, from, {results, slots.rows});
    } else {
      sum_columns(from, results);
    }
    results += step.width * slots.rows;
  }
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat::LABELFUSE_LANES
