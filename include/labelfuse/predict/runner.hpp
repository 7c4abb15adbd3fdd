#pragma once

// Runs a flat program on a caller's columns, a block of rows at a time.

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "labelfuse/detail/parallel.hpp"
#include "labelfuse/predict/dispatch.hpp"
#include "labelfuse/predict/transfer.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

struct kernel {
  void (*for_row)(const void*, const one_row&) = nullptr;
  void (*for_block)(const void*, const block&) = nullptr;
};

template <op Code, class Kernels, class Step>
struct kernel_entry {
  static constexpr kernel value{Kernels::template call<Code, Step, one>,
                                Kernels::template call<Code, Step, std::size_t>};
};
template <op Code, class Kernels, class T>
  requires(!maps<T>(Code))
struct kernel_entry<Code, Kernels, map_step<T>> {
  static constexpr kernel value{};
};
template <op Code, class Kernels, class T>
  requires(!reduces<T>(Code))
struct kernel_entry<Code, Kernels, reduce_step<T>> {
  static constexpr kernel value{};
};

// Only the steps that compute with floats are worth a copy for each instruction set.
template <template <class> class Step, class T>
kernel kernel_of(const Step<T>& step, op code, std::size_t vector_bytes) {
  const auto among = [&]<class Kernels>(Kernels /*kernels*/) {
    if constexpr (requires { step.left; } || requires { step.takes_last; }) {
      return entry_for<kernel_entry, Kernels, Step<T>>(code);
    } else {
      return kernel_entry<op::add, Kernels, Step<T>>::value;
    }
  };
  if constexpr (
      std::is_floating_point_v<T> && !requires { step.keys.count; } && !requires { step.hot; }) {
    return with_kernels(vector_bytes, among);
  } else {
    return among(native::kernels());
  }
}

template <class Step>
kernel kernel_of(const Step& /*step*/, op /*code*/, std::size_t /*vector_bytes*/) {
  return kernel_entry<op::add, native::kernels, Step>::value;
}

class runner {
 public:
  runner(program lowered, std::size_t vector_bytes)
      : code(std::move(lowered)),
        items_(with_kernels(vector_bytes, [&](auto kernels) { return transfer(code, kernels); })),
        row_bytes_(code.size.bytes(1)) {
    for (const any_step& each : code.steps)
      std::visit(
          [&](const auto& step) {
            calls_.push_back({kernel_of(step, each.code, vector_bytes), &step});
          },
          each.data);
  }
  runner(const runner&) = delete;
  runner& operator=(const runner&) = delete;
  ~runner() = default;

  void run(std::size_t rows, std::span<const input_items> given,
           std::span<const output_items> wanted, threads use) const {
    job work{.code = &code, .given = given, .wanted = wanted};
    run_all(work, rows, use);
    if (work.refusals == 0) return;
    const std::size_t row = work.first_refused;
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
    job work{.code = &code, .given = given, .wanted = wanted, .refused = refused};
    run_all(work, rows, use);
    return work.refusals;
  }

  [[nodiscard]] std::string why_refused(std::size_t row, std::span<const input_items> given) const {
    expect_count("input", code.inputs, given.size());
    for (std::size_t at = 0; at < given.size(); ++at) {
      if (given[at].type() == data_type::unknown || !code.inputs[at].is_used) continue;
      expect_items("input", code.inputs[at], given[at],
                   (std::max)(given[at].size() / code.inputs[at].width, row + 1));
    }
    const auto [culprit, reason] = explain(row, given);
    return culprit.empty() ? reason : concat({culprit, ": ", reason});
  }

  const program code;

 private:
  struct call {
    kernel code;
    const void* step;
  };

  struct job {
    // A check on an input that is left out does not count.
    static bool excuses_check(const void* context, std::uint32_t check) {
      const job& work = *static_cast<const job*>(context);
      const std::uint32_t input = work.code->checks[check - 1].item.input;
      return input != none && work.given[input].type() == data_type::unknown;
    }

    const program* code;
    std::span<const input_items> given;
    std::span<const output_items> wanted{};
    std::span<std::uint8_t> refused{};  // without it, the work ends at the first refused row
    excuses excused{excuses_check, this};
    std::atomic<std::size_t> refusals = 0;
    std::atomic<std::size_t> first_refused = ~std::size_t{0};
    std::atomic<std::uint32_t> last_check = 0;
  };

  static void expect_count(const char* kind, const std::vector<port>& ports, std::size_t count) {
    if (count != ports.size())
      fail(errc::invalid_argument,
           {"the model has ", counted(ports.size(), kind), ", not ", count});
  }

  template <class Items>
  LABELFUSE_INLINE static void expect_items(const char* kind, const port& own, const Items& items,
                                            std::size_t rows) {
    if (items.type() != own.type || items.size() != rows * own.width)
      misfit(kind, own, items.type(), items.size(), rows);
    if constexpr (std::is_same_v<Items, input_items>) {
      if (!items.is_missing().empty() && items.is_missing().size() != items.size())
        misfit("is_missing of the input", own, own.type, items.is_missing().size(), rows);
    }
  }

  [[noreturn]] LABELFUSE_COLD static void misfit(const char* kind, const port& own, data_type type,
                                                 std::size_t size, std::size_t rows) {
    fail(errc::invalid_argument,
         {"for ", counted(rows, "row"), ", the ", kind, " ", quote(own.name), " takes ",
          rows * own.width, " of type ", type_name(own.type), ", not ", size, " of type ",
          type_name(type)});
  }

  // An input may be left out if no wanted output needs it.
  void expect_ports(const job& work, std::size_t rows) const {
    expect_count("input", code.inputs, work.given.size());
    expect_count("output", code.outputs, work.wanted.size());
    bool lacks_input = false;
    for (std::size_t at = 0; at < work.given.size(); ++at) {
      if (!code.inputs[at].is_used) continue;
      if (work.given[at].type() != data_type::unknown)
        expect_items("input", code.inputs[at], work.given[at], rows);
      lacks_input = lacks_input || work.given[at].type() == data_type::unknown;
    }
    for (std::size_t at = 0; at < work.wanted.size(); ++at) {
      if (work.wanted[at].type() == data_type::unknown) continue;
      expect_items("output", code.outputs[at], work.wanted[at], rows);
      if (!lacks_input) continue;
      for (const std::size_t input : code.outputs[at].needed_inputs)
        expect_items("input", code.inputs[input], work.given[input], rows);
    }
  }

  void run_all(job& work, std::size_t rows, threads use) const {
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

  void run_rows(job& work, std::size_t begin, std::size_t end, void* memory,
                std::size_t block_rows) const {
    const auto answer = [&]<class Rows>(std::size_t first, Rows count,
                                        basic_block<Rows> slots) LABELFUSE_INLINE_LAMBDA {
      if (work.refused.empty() && first > work.first_refused.load(std::memory_order_relaxed))
        return;
      slots.excused = &work.excused;
      std::fill_n(slots.refusals(), std::size_t{slots.rows}, 0);
      for (std::size_t at = 0; at < work.given.size(); ++at) {
        if (code.inputs[at].is_used) items_.load(at, work.given[at], first, count, slots);
      }
      for (const call& each : calls_) {
        if constexpr (std::is_same_v<Rows, one>) {
          each.code.for_row(each.step, slots);
        } else {
          each.code.for_block(each.step, slots);
        }
      }
      for (std::size_t at = 0; at < work.wanted.size(); ++at)
        items_.store(at, work.wanted[at], first, count, slots);
      for (std::size_t row = 0; row < count; ++row) {
        if (slots.refusals()[row] != 0) note_refusal(work, first + row, slots.refusals()[row]);
      }
    };
    if (block_rows > 1) begin = in_blocks(begin, end, block(memory, code.size, block_rows), answer);
    for (; begin < end; ++begin) answer(begin, one(), one_row(memory, code.size, one()));
  }

  LABELFUSE_COLD void note_refusal(job& work, std::size_t row, std::uint32_t check) const {
    ++work.refusals;
    work.last_check = check;
    for (std::size_t known = work.first_refused; row < known;)
      work.first_refused.compare_exchange_weak(known, row);
    if (work.refused.empty()) return;
    work.refused[row] = 1;
    for (std::size_t at = 0; at < work.wanted.size(); ++at) items_.blank(at, work.wanted[at], row);
  }

  // Runs the row again. Returns the item that is at fault, if there is one, and the reason.
  [[nodiscard]] LABELFUSE_COLD std::pair<std::string, std::string> explain(
      std::size_t row, std::span<const input_items> given) const {
    job work{.code = &code, .given = given};
    with_memory(1, [&](void* memory, std::size_t block_rows) {
      run_rows(work, row, row + 1, memory, block_rows);
    });
    if (work.refusals == 0) return {};
    const auto& [item, reason] = code.checks[work.last_check - 1];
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

  transfer items_;
  std::size_t row_bytes_;
  std::vector<call> calls_;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
