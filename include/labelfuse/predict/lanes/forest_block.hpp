// Takes a block of rows through the trees of forest.hpp, one tree after another: all rows sweep its
// crown, and those that are not at a leaf then walk on.

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat::LABELFUSE_LANES {

// A table that is held in so many vectors, and read for a vector of rows at once. With none, it
// stays in memory, and is read for one row at a time.
template <class T, std::size_t Vectors>
struct held_table {
  static constexpr std::size_t lanes = Vectors > 0 ? lanes_of<T> : 1;
  using positions = vec<bits_t<T>, lanes>;

  LABELFUSE_INLINE explicit held_table(const T* table) : items(table) {
    if constexpr (Vectors > 0) {
      LABELFUSE_UNROLL
      for (std::size_t at = 0; at < Vectors; ++at)
        parts[at] = load<positions>(table + (at * lanes));
    }
  }

  template <std::size_t First = 0, std::size_t Count = Vectors>
  [[nodiscard]] LABELFUSE_INLINE vec<T, lanes> read(positions at) const {
    if constexpr (Count == 0) {
      return items[at];
    } else if constexpr (Count == permuted_vectors<T>) {
      return reinterpret<T>(permute(&parts[First], at));
    } else {
      constexpr auto half = static_cast<bits_t<T>>(Count / 2 * lanes);
      const vec<T, lanes> low = read<First, Count / 2>(at);
      const vec<T, lanes> high = read<First + (Count / 2), Count / 2>(at);
      return (at & half) != 0 ? high : low;
    }
  }

  const T* items;
  std::array<positions, Vectors> parts;
};

template <class T, std::size_t Vectors = permuted_vectors<T>, class Visit>
LABELFUSE_INLINE void with_table(const T* table, std::size_t size, const Visit& visit) {
  if constexpr (Vectors == 0 || Vectors > 8) {
    visit(held_table<T, 0>(table));
  } else if (size <= Vectors * lanes_of<T>) {
    visit(held_table<T, Vectors>(table));
  } else {
    with_table<T, 2 * Vectors>(table, size, visit);
  }
}

// Counts the cuts below each value. T is an integer.
template <class T>
LABELFUSE_NOINLINE void count_below(const T* cuts, std::uint32_t levels, const T* values, T* counts,
                                    std::size_t rows) {
  for (std::size_t row = 0; row < rows; row += lanes_of<T>)
    store(counts + row, -(cuts[1] < load<vec<T>>(values + row)));
  for (std::size_t size = 2; size < std::size_t{1} << levels; size *= 2) {
    with_table(cuts + size, size, [=]<class Table>(const Table& level) LABELFUSE_INLINE_LAMBDA {
      using V = typename Table::positions;
      for (std::size_t row = 0; row < rows; row += Table::lanes) {
        const V at = load<V>(counts + row);
        store(counts + row, at + at + (convert<T>(level.read(at) < load<V>(values + row)) & 1));
      }
    });
  }
}

template <class T>
class forest_pass {
 public:
  LABELFUSE_INLINE forest_pass(const forest_step<T>& step, const block& slots)
      : step_(step), slots_(slots), rows_(slots.rows), padded_(round_up(rows_, byte_multiple)) {
    void* next = slots.scratch;
    take(next, bytes_, padded_ * step.exit_columns());
    take(next, columns_, padded_ * step.columns.size());
    take(next, values_, rows_);
    take(next, counts_, rows_);
    take(next, keys_, rows_);
    take(next, others_, rows_);
    take(next, words_, rows_ * step.block_words);
  }

  LABELFUSE_INLINE void run() {
    for (std::size_t row = 0; step_.block_words > 0 && row < rows_; ++row) {
      std::uint64_t* words = words_ + (row * step_.block_words);
      words[0] = words[1] = 0;
      words[step_.block_words - 1] = forest_node::ones;
    }
    for (std::size_t column = 0; const forest_key key : step_.keys) {
      find_keys(key);
      for (std::size_t left = key.columns; left > 0; --left) write_bytes(column++);
      const std::size_t stride = step_.block_words;
      for (std::size_t row = 0, rows = stride > 0 ? rows_ : 0; row < rows; ++row)
        key.write(static_cast<std::uint64_t>(keys_[row]), words_ + (row * stride));
    }
    T* results = slots_.column<T>(step_.results.first);
    std::fill_n(results, rows_ * step_.results.count, step_.start);
    const crown_test* tests = step_.tests.data();
    const std::uint64_t* exits = step_.exits.data();
    const T* weights = step_.exit_weights.data();
    for (std::span<const crown> rest = step_.crowns; !rest.empty();) {
      const crown top = rest[0];
      const std::span group =
          rest.first(top.scores > 0 ? 1 : (std::min)(rest.size(), walked_together));
      for (std::size_t at = 0; at < group.size(); tests += group[at++].tests)
        sweep(group[at], tests, bytes_ + (at * padded_));
      for (std::size_t at = 0; at < top.scores; ++at, weights += top.exits)
        add_weights(weights, top.exits, results + ((top.first_score + at) * rows_));
      if (top.scores == 0) walk_group(group, exits, results);
      rest = rest.subspan(group.size());
    }
  }

 private:
  using bytes = vec<std::int8_t>;

  template <class Item>
  LABELFUSE_INLINE static void take(void*& next, Item*& items, std::size_t count) {
    items = static_cast<Item*>(next);
    next = items + count;
  }

  LABELFUSE_INLINE void find_keys(const forest_key& key) {
    const std::size_t rows = rows_;
    std::int32_t* keys = keys_;
    if (key.cuts.levels == 0) {
      std::memcpy(keys, slots_.column<outcome>(step_.outcomes[key.source]), rows * sizeof(outcome));
    } else {
      using V = vec<bits_t<T>>;
      const T* numbers = slots_.column<T>(step_.numbers[key.source]);
      for (std::size_t row = 0; row < rows; row += lanes_of<T>)
        store(values_ + row, ordered(load<vec<T>>(numbers + row)));
      count_below(step_.cuts.data() + key.cuts.start, key.cuts.levels, values_, counts_, rows);
      for (std::size_t row = 0; row < rows; row += lanes_of<T>) {
        const auto is_nan =
            reinterpret<bits_t<T>>(magnitude(load<vec<T>>(numbers + row))) > ordered_infinity<T>;
        store(keys + row,
              convert<std::int32_t>(is_nan ? splat<V>(key.of_nan) : load<V>(counts_ + row) + 1));
      }
    }
    if (key.first_class == forest_key::no_classes) return;
    const std::uint32_t* classes = step_.classes.data() + key.first_class;
    for (std::size_t row = 0; row < rows; ++row)
      keys[row] = static_cast<std::int32_t>(classes[keys[row]]);
  }

  LABELFUSE_INLINE void write_bytes(std::size_t column) {
    const cut_tree cuts = step_.columns[column];
    const std::size_t rows = rows_;
    if (cuts.levels > 0)
      count_below(step_.column_cuts.data() + cuts.start, cuts.levels, keys_, others_, rows);
    const std::int32_t* from = cuts.levels > 0 ? others_ : keys_;
    std::uint8_t* to = columns_ + (column * padded_);
    constexpr std::size_t lanes = lanes_of<std::int32_t>;
    for (std::size_t row = 0; row < rows; row += lanes)
      store(to + row, convert<std::uint8_t>(
                          convert<std::int16_t>(load<vec<std::int32_t>>(from + row) ^ 0x80)));
    std::fill(to + rows, to + padded_, 0);
  }

  // Gives each row its exit.
  LABELFUSE_INLINE void sweep(const crown& top, const crown_test* tests,
                              std::uint8_t* exits) const {
    const std::span all(tests, top.tests);
    if (top.is_symmetric) {
      sweep_rows<true, true>(all, exits);
    } else if (top.has_shifts) {
      sweep_rows<false, true>(all, exits);
    } else {
      sweep_rows<false, false>(all, exits);
    }
  }

  template <bool IsSymmetric, bool HasShifts>
  LABELFUSE_INLINE void sweep_rows(std::span<const crown_test> tests, std::uint8_t* exits) const {
    const std::uint8_t* columns = columns_;
    const std::size_t stride = padded_;
    const auto sweep_part = [=]<std::size_t Count>(std::size_t row) LABELFUSE_INLINE_LAMBDA {
      using unsigned_bytes = vec<std::uint8_t>;
      std::array<unsigned_bytes, Count> at{};
      for (const crown_test& test : tests) {
        const std::uint8_t* column = columns + (test.column * stride) + row;
        LABELFUSE_UNROLL
        for (std::size_t part = 0; part < Count; ++part) {
          auto key = load<unsigned_bytes>(column + (part * sizeof(bytes)));
          if constexpr (HasShifts) key += repeated<unsigned_bytes>(test.shift);
          auto moves = bytes(key) > repeated<bytes>(test.limit);
          if constexpr (!IsSymmetric) moves &= at[part] == repeated<unsigned_bytes>(test.from);
          const auto by = repeated<unsigned_bytes>(test.by);
          if constexpr (vector_bytes == 64) {
            at[part] = moves ? at[part] + by : at[part];
          } else {
            at[part] += unsigned_bytes(moves) & by;
          }
        }
      }
      LABELFUSE_UNROLL
      for (std::size_t part = 0; part < Count; ++part)
        store(exits + row + (part * sizeof(bytes)), at[part]);
    };
    const std::size_t rows = round_up(rows_, sizeof(bytes));
    std::size_t row = 0;
    for (; row + (4 * sizeof(bytes)) <= rows; row += 4 * sizeof(bytes))
      sweep_part.template operator()<4>(row);
    for (; row < rows; row += sizeof(bytes)) sweep_part.template operator()<1>(row);
  }

  template <class V>
  LABELFUSE_INLINE static V repeated(std::uint32_t four_bytes) {
    return V(splat<vec<std::uint32_t>>(four_bytes));
  }

  LABELFUSE_INLINE void add_weights(const T* weights, std::size_t count, T* results) const {
    with_table(weights, count,
               [results, exits = bytes_, rows = rows_]<class Table>(const Table& table)
                   LABELFUSE_INLINE_LAMBDA {
                     for (std::size_t row = 0; row < rows; row += lanes_of<T>) {
                       vec<T> found;
                       if constexpr (Table::lanes > 1) {
                         typename Table::positions at;
                         widen(exits + row, at);
                         found = table.read(at);
                       } else {
                         found = gather(table.items, exits + row,
                                        std::make_index_sequence<lanes_of<T>>());
                       }
                       store(results + row, load<vec<T>>(results + row) + found);
                     }
                   });
  }

  template <std::size_t... Lane>
  LABELFUSE_INLINE static vec<T> gather(const T* table, const std::uint8_t* at,
                                        std::index_sequence<Lane...> /*lanes*/) {
    return vec<T>{table[at[Lane]]...};
  }

  // Each row walks from its exits of a group of trees side by side, as a single row does from their
  // roots. A short group fills its lanes with copies of its last tree.
  LABELFUSE_INLINE void walk_group(std::span<const crown> group, const std::uint64_t*& all_exits,
                                   T* results) const {
    std::array<const std::uint64_t*, walked_together> exits;
    std::array<const std::uint8_t*, walked_together> reached;
    for (std::size_t lane = 0; lane < walked_together; ++lane) {
      exits[lane] = lane < group.size() ? std::exchange(all_exits, all_exits + group[lane].exits)
                                        : exits[lane - 1];
      reached[lane] = bytes_ + ((std::min)(lane, group.size() - 1) * padded_);
    }
    const forest_step<T> step = step_;
    for (std::size_t row = 0, rows = rows_; row < rows; ++row) {
      std::array<std::uint64_t, walked_together> at;
      LABELFUSE_UNROLL
      for (std::size_t lane = 0; lane < walked_together; ++lane)
        at[lane] = exits[lane][reached[lane][row]];
      walk(step.nodes.data(), at, group[0].steps, words_ + (row * step.words));
      T sum = results[row];
      LABELFUSE_UNROLL
      for (std::size_t lane = 0; lane < walked_together; ++lane) {
        if (lane >= group.size()) break;
        if (step.targets.empty()) {
          sum += step.weights[forest_node::leaf(at[lane])];
        } else {
          add_leaf(step, forest_node::leaf(at[lane]), results + row, rows);
        }
      }
      if (step.targets.empty()) results[row] = sum;
    }
  }

  const forest_step<T>& step_;
  const block& slots_;
  std::size_t rows_;
  std::size_t padded_;
  std::uint8_t* bytes_ = nullptr;  // of exits
  std::uint8_t* columns_ = nullptr;
  bits_t<T>* values_ = nullptr;
  bits_t<T>* counts_ = nullptr;
  std::int32_t* keys_ = nullptr;
  std::int32_t* others_ = nullptr;
  std::uint64_t* words_ = nullptr;  // row after row
};

template <class T>
LABELFUSE_INLINE void run_step(const forest_step<T>& step, const block& slots) {
  forest_pass<T>(step, slots).run();
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat::LABELFUSE_LANES
