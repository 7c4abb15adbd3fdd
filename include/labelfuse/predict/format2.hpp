#pragma once

// Format 2 of compiled headers. Such a header holds steps, and a `Model` type with their `size` and
// three functions: to `load` a row, to `run` the steps, and to `store` a result.

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>

#include "labelfuse/predict/kernels.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

// The stack that a batch takes for its block. The kernels' own frames keep the whole under 16 KB.
inline constexpr std::size_t stack_for_block = 12288;

struct format2 : native::kernels {
  // What takes the place of a missing item, and whether the row is then refused.
  template <class T>
  struct stand_in {
    T item;
    bool refuses;
  };

  template <class T, class Rows>
  LABELFUSE_INLINE static void load(const basic_block<Rows>& slots, std::size_t row,
                                    std::size_t slot, const T& item) {
    slots.template column<slot_t<T>>(slot)[row] = static_cast<slot_t<T>>(item);
  }

  template <class T, class Slot, class Rows>
  LABELFUSE_INLINE static void load(const basic_block<Rows>& slots, std::size_t row,
                                    std::size_t slot, const T& item, const stand_in<Slot>& other) {
    if constexpr (std::is_floating_point_v<T>) {
      if (!is_nan(item)) return load(slots, row, slot, item);
    } else if constexpr (std::is_same_v<T, std::string_view>) {
      if (item.data() != nullptr) return load(slots, row, slot, item);
    } else {
      if (item) return load(slots, row, slot, *item);
    }
    load(slots, row, slot, other.item);
    if (other.refuses) slots.refuse(row, 1);
  }

  template <class T, class Rows>
  LABELFUSE_INLINE static void store(const basic_block<Rows>& slots, std::size_t row,
                                     const slot_list& list, T& item) {
    item = static_cast<T>(slots.template column<slot_t<T>>(list[0])[row]);
  }
  template <class T, std::size_t N, class Rows>
  LABELFUSE_INLINE static void store(const basic_block<Rows>& slots, std::size_t row,
                                     const slot_list& list, std::array<T, N>& items) {
    for (std::size_t at = 0; at < N; ++at)
      items[at] = static_cast<T>(slots.template column<slot_t<T>>(list[at])[row]);
  }

  // A short program has its lookups inlined, and for a single row all its steps. Their fields then
  // become constants.
  template <bool IsLong, op Code, class Step, class Rows>
  LABELFUSE_INLINE static void run_or_call(const Step& step, const basic_block<Rows>& slots) {
    if constexpr (IsLong || !(std::is_same_v<Rows, one> || requires { step.index; })) {
      call<Code, Step>(&step, slots);
    } else {
      run<Code>(step, slots);
    }
  }

  template <class Model, class Row, class Result>
  static void predict(const Row& row, std::optional<Result>& result) noexcept {
    alignas(std::max_align_t) std::array<std::byte, Model::size.bytes(1)> memory;
    answer<Model>(&row, &result, one(), one_row(memory.data(), Model::size, one()));
  }

  // Uses the memory that is lent if a longer block fits there than on the stack.
  template <class Model, class Row, class Result>
  static std::size_t predict(std::span<const Row> rows, std::span<std::optional<Result>> results,
                             std::span<std::byte> lent) noexcept {
    const std::size_t count = (std::min)(rows.size(), results.size());
    std::size_t done = 0;
    if constexpr (takes_blocks) {
      constexpr std::size_t own_rows = Model::size.rows_within(stack_for_block);
      void* memory = lent.data();
      std::size_t room = lent.size();
      if (std::align(64, 1, memory, room) != nullptr && Model::size.rows_within(room) > own_rows) {
        done = answer_blocks<Model>(rows.data(), results.data(), count, memory,
                                    Model::size.rows_within(room));
      } else if constexpr (own_rows > 1) {
        done = answer_on_stack<Model, own_rows>(rows.data(), results.data(), count);
      }
    }
    for (; done < count; ++done) answer_apart<Model>(rows[done], results[done]);
    return count;
  }

 private:
  template <class Model, class Row, class Result, class Rows>
  LABELFUSE_INLINE static void answer(const Row* rows, std::optional<Result>* results, Rows count,
                                      const basic_block<Rows>& slots) {
    for (std::size_t at = 0; at < slots.rows; ++at) {
      slots.refusals()[at] = 0;
      Model::load(rows[at < count ? at : count - 1], slots, at);
    }
    Model::run(slots);
    for (std::size_t at = 0; at < count; ++at) {
      results[at].reset();
      if (slots.refusals()[at] == 0) Model::store(results[at].emplace(), slots, at);
    }
  }

  template <class Model, class Row, class Result>
  static std::size_t answer_blocks(const Row* rows, std::optional<Result>* results,
                                   std::size_t count, void* memory, std::size_t most_rows) {
    return in_blocks(0, count, block(memory, Model::size, most_rows),
                     [&](std::size_t first, std::size_t part, const block& slots) {
                       answer<Model>(rows + first, results + first, part, slots);
                     });
  }

  // These two are calls of their own, so that their memories do not add up on the stack.
  template <class Model, std::size_t Rows, class Row, class Result>
  LABELFUSE_NOINLINE static std::size_t answer_on_stack(const Row* rows,
                                                        std::optional<Result>* results,
                                                        std::size_t count) {
    alignas(64) std::array<std::byte, Model::size.bytes(Rows)> memory;
    return answer_blocks<Model>(rows, results, count, memory.data(), Rows);
  }
  template <class Model, class Row, class Result>
  LABELFUSE_NOINLINE static void answer_apart(const Row& row, std::optional<Result>& result) {
    predict<Model>(row, result);
  }
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
