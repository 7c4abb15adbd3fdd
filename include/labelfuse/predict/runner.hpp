#pragma once

// Runs a flat program on a caller's columns, a block of rows at a time.

#include <algorithm>
#include <array>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "labelfuse/detail/parallel.hpp"
#include "labelfuse/predict/transfer.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

// Whether a kind of step has a kernel for this operation. Most have just one, under `add`.
template <class Step, op Code>
inline constexpr bool has_kernel = Code == op::add;
template <class T, op Code>
inline constexpr bool has_kernel<map_step<T>, Code> = maps<T>(Code);
template <class T, op Code>
inline constexpr bool has_kernel<reduce_step<T>, Code> = reduces<T>(Code);

// Only the steps that compute with floats are worth a copy for each instruction set.
template <class Step, class T>
concept computes_with = std::same_as<Step, map_step<T>> || std::same_as<Step, reduce_step<T>> ||
                        std::same_as<Step, weigh_step<T>> || std::same_as<Step, table_step<T>> ||
                        std::same_as<Step, forest_step<T>>;

class runner {
 public:
  runner(program lowered, std::size_t vector_bytes)
      : code(std::move(lowered)), vector_bytes_(vector_bytes), row_bytes_(code.size.bytes(1)) {
    for (const any_step& each : code.steps)
      std::visit([&](const auto& step) { add_call(step, each.code); }, each.data);
  }
  runner(const runner&) = delete;
  runner& operator=(const runner&) = delete;
  ~runner() = default;

  void run(std::size_t rows, std::span<const input_items> given,
           std::span<const output_items> wanted, threads use) const {
    job work{.given = given, .wanted = wanted};
    run_all(work, rows, use);
    const std::size_t row = work.first_refused;
    if (row >= rows) return;
    const auto [culprit, reason] = explain(row, given);
    fail(errc::invalid_argument,
         {"the model refuses row ", row, culprit.empty() ? "" : ", whose ", culprit, ": ", reason});
  }

  [[nodiscard]] std::size_t try_run(std::size_t rows, std::span<const input_items> given,
                                    std::span<const output_items> wanted,
                                    std::span<std::uint8_t> refused, threads use) const {
    if (refused.size() != rows)
      fail(errc::invalid_argument,
           {"for ", counted(rows, "row"), ", `refused` has ", counted(refused.size(), "byte")});
    std::ranges::fill(refused, 0);
    job work{.given = given, .wanted = wanted, .refused = refused};
    run_all(work, rows, use);
    return work.first_refused < rows ? static_cast<std::size_t>(std::ranges::count(refused, 1)) : 0;
  }

  [[nodiscard]] std::string why_refused(std::size_t row, std::span<const input_items> given) const {
    if (given.size() != code.feeds.size()) miscount("input", code.inputs, given.size());
    for (std::size_t at = 0; at < given.size(); ++at) {
      const port& own = code.inputs[at];
      if (own.is_used && given[at].type() != data_type::unknown)
        expect_input(own, given[at], (std::max)(given[at].size() / own.width, row + 1));
    }
    const auto [culprit, reason] = explain(row, given);
    return culprit.empty() ? reason : concat({culprit, ": ", reason});
  }

  const program code;

 private:
  struct call {
    void (*for_row)(const void*, const one_row&);
    void (*for_block)(const void*, const block&);
    const void* step;
  };

  struct job {
    std::span<const input_items> given;
    std::span<const output_items> wanted{};
    std::span<std::uint8_t> refused{};  // without it, the work ends at the first refused row
    std::vector<std::uint8_t> excused{};
    std::atomic<std::size_t> first_refused = ~std::size_t{0};
  };

  template <class Step>
  void add_call(const Step& step, op operation) {
    const auto add = [&]<class Kernels>(Kernels /*set*/) {
      with_op(operation, [&]<op Code>() {
        if constexpr (has_kernel<Step, Code>)
          calls_.push_back({Kernels::template call<Code, Step, one>,
                            Kernels::template call<Code, Step, std::size_t>, &step});
      });
    };
    if constexpr (computes_with<Step, float> || computes_with<Step, double>) {
      with_kernels(vector_bytes_, add);
    } else {
      add(native::kernels());
    }
  }

  [[noreturn]] LABELFUSE_COLD static void miscount(const char* kind, const std::vector<port>& ports,
                                                   std::size_t count) {
    fail(errc::invalid_argument, {"the model has ", counted(ports.size(), kind), ", not ", count});
  }

  [[noreturn]] LABELFUSE_COLD static void misfit(const char* kind, const port& own, data_type type,
                                                 std::size_t size, std::size_t rows) {
    fail(errc::invalid_argument,
         {"for ", counted(rows, "row"), ", the ", kind, " ", quote(own.name), " takes ",
          rows * own.width, " of type ", type_name(own.type), ", not ", size, " of type ",
          type_name(type)});
  }

  LABELFUSE_INLINE static void expect_input(const port& own, const input_items& items,
                                            std::size_t rows) {
    if (items.type() != own.type || items.size() != rows * own.width)
      misfit("input", own, items.type(), items.size(), rows);
    if (items.is_missing().empty()) return;
    if (items.is_missing().size() != items.size())
      misfit("is_missing of the input", own, own.type, items.is_missing().size(), rows);
    if (items.stride() > rows) fail(errc::invalid_argument, {"is_missing cannot have a stride"});
  }

  // An input may be left out if no wanted output needs it.
  LABELFUSE_INLINE void expect_ports(job& work, std::size_t rows) const {
    const std::span given = work.given;
    const std::span wanted = work.wanted;
    if (given.size() != code.feeds.size()) miscount("input", code.inputs, given.size());
    if (wanted.size() != code.outputs.size()) miscount("output", code.outputs, wanted.size());
    bool lacks_input = false;
    for (const port* own = code.inputs.data(); const input_items& items : given) {
      if (own->is_used && items.type() == data_type::unknown) {
        lacks_input = true;
      } else if (own->is_used) {
        expect_input(*own, items, rows);
      }
      ++own;
    }
    for (std::size_t at = 0; at < wanted.size(); ++at) {
      const port& own = code.outputs[at];
      if (wanted[at].type() == data_type::unknown) continue;
      if (wanted[at].type() != own.type || wanted[at].size() != rows * own.width)
        misfit("output", own, wanted[at].type(), wanted[at].size(), rows);
      if (!lacks_input) continue;
      for (const std::size_t input : own.needed_inputs)
        expect_input(code.inputs[input], given[input], rows);
    }
    if (lacks_input) excuse_checks(work);
  }

  // A check on an input that is left out does not count.
  void excuse_checks(job& work) const {
    for (std::size_t at = 0; at < code.checks.size(); ++at) {
      const std::uint32_t input = code.checks[at].item.input;
      if (input == none || work.given[input].type() != data_type::unknown) continue;
      work.excused.resize(code.checks.size() + 1);
      work.excused[at + 1] = 1;
    }
  }

  LABELFUSE_INLINE void run_all(job& work, std::size_t rows, threads use) const {
    expect_ports(work, rows);
    // To start a thread takes about a quarter of this.
    constexpr std::size_t work_for_thread = 200'000;
    const std::size_t most_threads = use.count == 1 ? 1 : rows * code.row_work / work_for_thread;
    if (most_threads < 2) {
      with_memory(rows, [&](void* memory, std::size_t block_rows) {
        run_rows(work, 0, rows, memory, block_rows);
      });
      return;
    }
    const std::size_t crew_size = (std::min)(most_threads, thread_count(use));
    // Several parts for each thread, so that the others need not wait for one that runs slowly.
    const std::size_t part = round_up((rows / (16 * crew_size)) + 1, code.size.best_rows);
    std::atomic<std::size_t> next = 0;
    run_parts(crew_size, use, [&](std::size_t /*member*/) {
      with_memory(part, [&](void* memory, std::size_t block_rows) {
        for (std::size_t begin = next.fetch_add(part); begin < rows; begin = next.fetch_add(part))
          run_rows(work, begin, (std::min)(begin + part, rows), memory, block_rows);
      });
    });
  }

  // A few rows need no heap. The memory starts a cache line, so that no vector lies across two.
  template <class Use>
  LABELFUSE_INLINE void with_memory(std::size_t rows, const Use& use) const {
    struct alignas(64) cache_line {
      std::array<std::byte, 64> bytes;
    };
    const bool is_block = native::kernels::takes_blocks && rows >= fewest_block_rows;
    const std::size_t block_rows =
        is_block ? std::min<std::size_t>(round_up(rows, row_multiple), code.size.best_rows) : 1;
    const std::size_t bytes =
        is_block ? (std::max)(row_bytes_, code.size.bytes(block_rows)) : row_bytes_;
    std::array<cache_line, 128> on_stack;
    // NOLINTNEXTLINE(*-avoid-c-arrays): a vector would clear it
    const std::unique_ptr<cache_line[]> on_heap(
        bytes > sizeof on_stack ? new cache_line[(bytes / 64) + 1] : nullptr);
    use(on_heap != nullptr ? on_heap.get() : on_stack.data(), block_rows);
  }

  // Takes `count` rows from `first` on through all the steps.
  template <class Rows>
  LABELFUSE_INLINE void compute(const job& work, std::size_t first, Rows count,
                                basic_block<Rows>& slots) const {
    slots.excused = work.excused.empty() ? nullptr : work.excused.data();
    std::fill_n(slots.refusals(), std::size_t{slots.rows}, 0);
    for (const input_items* given = work.given.data(); const feed& input : code.feeds) {
      if (input.type != data_type::unknown)
        load_input(input, *given, first, count, slots, vector_bytes_);
      ++given;
    }
    for (const call& each : calls_) {
      if constexpr (std::is_same_v<Rows, one>) {
        each.for_row(each.step, slots);
      } else {
        each.for_block(each.step, slots);
      }
    }
  }

  void run_rows(job& work, std::size_t begin, std::size_t end, void* memory,
                std::size_t block_rows) const {
    const auto answer = [&]<class Rows>(std::size_t first, Rows count,
                                        basic_block<Rows> slots) LABELFUSE_INLINE_LAMBDA {
      if (work.refused.empty() && first > work.first_refused.load(std::memory_order_relaxed))
        return;
      compute(work, first, count, slots);
      for (std::size_t at = 0; at < work.wanted.size(); ++at)
        store_output(code.output_slots[at], work.wanted[at], first, count, slots, vector_bytes_);
      for (std::size_t row = 0; row < count; ++row) {
        if (slots.refusals()[row] != 0) note_refusal(work, first + row);
      }
    };
    if (block_rows > 1) begin = in_blocks(begin, end, block(memory, code.size, block_rows), answer);
    for (; begin < end; ++begin) answer(begin, one(), one_row(memory, code.size, one()));
  }

  // For a caller who goes on, it also takes back the row's results.
  LABELFUSE_COLD void note_refusal(job& work, std::size_t row) const {
    for (std::size_t known = work.first_refused; row < known;)
      work.first_refused.compare_exchange_weak(known, row);
    if (work.refused.empty()) return;
    work.refused[row] = 1;
    for (std::size_t at = 0; at < work.wanted.size(); ++at) {
      const std::size_t width = code.outputs[at].width;
      with_items(work.wanted[at], [&]<class T>(T* items) {
        std::fill_n(items + (row * width), width, std::numeric_limits<T>::quiet_NaN());
      });
    }
  }

  // Runs the row again. Returns the item that is at fault, if there is one, and the reason.
  [[nodiscard]] LABELFUSE_COLD std::pair<std::string, std::string> explain(
      std::size_t row, std::span<const input_items> given) const {
    job work{.given = given};
    excuse_checks(work);
    std::uint32_t check = 0;
    with_memory(1, [&](void* memory, std::size_t /*block_rows*/) {
      one_row slots(memory, code.size, one());
      compute(work, row, one(), slots);
      check = slots.refusals()[0];
    });
    if (check == 0) return {};
    const auto& [item, reason] = code.checks[check - 1];
    if (item.input == none) return {"", reason};
    const port& input = code.inputs[item.input];
    const item_layout place(given[item.input], input.width);
    std::string culprit;
    with_items(given[item.input], [&](const auto* items) {
      const auto is_missing = [&](std::size_t at) {
        return is_null(given[item.input], items, place(row, at));
      };
      std::size_t at = item.position == none ? 0 : item.position;
      while (item.position == none && !is_missing(at)) ++at;
      culprit =
          concat({quote(input.name), input.width > 1 ? concat({"[", at, "]"}) : "", " is",
                  !is_float(input.type) && is_missing(at) ? " missing"
                                                          : describe_key(items[place(row, at)])});
    });
    return {culprit, reason};
  }

  std::size_t vector_bytes_;
  std::size_t row_bytes_;
  std::vector<call> calls_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
