#pragma once

// Runs a flat program on columns, a block of rows at a time.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "labelfuse/compile/stand_ins.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

struct kernel {
  void (*run)(const step&, const block&) = nullptr;      // null if the type has no such step
  void (*run_one)(const step&, const block&) = nullptr;  // the same for a block of one row
};

template <op Code, class T>
constexpr kernel make_kernel() {
  kernel made;
  if constexpr (takes<T>(Code)) {
    made.run = [](const step& at, const block& rows) { run<Code, T>(at, rows); };
    // Setting up the loop over rows would take longer than most steps.
    if constexpr (Code == op::trees) {
      made.run_one = made.run;
    } else {
      made.run_one = [](const step& at, const block& rows) { run_row<Code, T>(at, rows.first); };
    }
  }
  return made;
}

template <class T, std::size_t... Codes>
kernel kernel_among(op code, std::index_sequence<Codes...> /*all*/) {
  static constexpr std::array all{make_kernel<static_cast<op>(Codes), T>()...};
  return all[static_cast<std::size_t>(code)];
}

inline kernel kernel_of(op code, data_type type) {
  return with_storage(type, [&]<class T>(T /*type*/) {
    return kernel_among<T>(code, std::make_index_sequence<op_count>());
  });
}

// Calls visit(items) with a pointer of their own type.
template <class Visit>
LABELFUSE_INLINE void with_items(const input_items& given, const Visit& visit) {
  if (shared::items_access::are_std_strings(given)) {
    visit(static_cast<const std::string*>(given.data()));
  } else if (given.type() == data_type::string) {
    visit(static_cast<const std::string_view*>(given.data()));
  } else if (given.type() == data_type::float32) {
    visit(static_cast<const float*>(given.data()));
  } else {
    with_number_type(given.type(),
                     [&]<class T>(T /*type*/) { visit(static_cast<const T*>(given.data())); });
  }
}

class runner {
 public:
  explicit runner(program lowered) : code(std::move(lowered)) {
    for (const owned_step& each : code.steps)
      calls_.push_back({.code = kernel_of(each.code, each.type), .data = each.view()});
    const frame_size& size = code.size;
    row_bytes_ = (sizeof(std::string_view) * size.texts) +
                 (8 * std::size_t{size.doubles + size.integers}) +
                 (4 * std::size_t{size.floats + size.outcomes});
    for (const owned_step& each : code.steps) {
      if (each.trees != nullptr) forests_.push_back(each.trees->data.shape);
    }
    // A block should stay in the fastest cache, but trees gain more from a long one.
    const std::size_t block_bytes = forests_.empty() ? 24576 : 1048576;
    block_rows_ = std::clamp<std::size_t>(block_bytes / row_bytes_, 1, forest_shape::block);
  }
  runner(const runner&) = delete;
  runner& operator=(const runner&) = delete;
  ~runner() = default;

  void run(std::size_t rows, std::span<const input_items> given,
           std::span<const output_items> wanted) const {
    expect_items("input", code.inputs, given, rows);
    expect_items("output", code.outputs, wanted, rows);
    const bool lacks_input = leaves_out(given, wanted, rows);
    const std::size_t most = (std::min)(rows, block_rows_);
    std::size_t scratch = 0;
    for (const forest_shape& each : forests_) scratch = (std::max)(scratch, each.scratch(most));
    const std::size_t bytes = (most * row_bytes_) + (8 * scratch);
    // A few rows need no heap.
    alignas(std::max_align_t) std::array<std::byte, 8192> on_stack;
    std::vector<std::byte> on_heap(bytes > on_stack.size() ? bytes : 0);
    block slots = lay_out(on_heap.empty() ? on_stack.data() : on_heap.data(), most, scratch);
    for (std::size_t first = 0; first < rows; first += most) {
      slots.rows = (std::min)(most, rows - first);
      for (std::size_t row = 0; row < slots.rows; ++row) slots[row].refusal() = 0;
      for (std::size_t at = 0; at < given.size(); ++at) load(at, given[at], first, slots);
      const auto form = slots.rows == 1 ? &kernel::run_one : &kernel::run;
      for (const call& each : calls_) {
        (each.code.*form)(each.data, slots);
        if (lacks_input) forgive_left_out(code, given, slots);
      }
      for (std::size_t row = 0; row < slots.rows; ++row) {
        if (slots[row].refusal() != 0) refuse(first + row, slots[row].refusal(), given);
      }
      for (std::size_t at = 0; at < wanted.size(); ++at) store(at, wanted[at], first, slots);
    }
  }

  const program code;

 private:
  struct call {
    kernel code;
    step data;
  };

  template <class Items>
  static void expect_items(const char* kind, const std::vector<port>& ports,
                           std::span<const Items> all, std::size_t rows) {
    if (all.size() != ports.size()) {
      fail(errc::invalid_argument,
           {"the model has ", counted(ports.size(), kind), ", not ", all.size()});
    }
    for (std::size_t at = 0; at < all.size(); ++at) {
      const port& own = ports[at];
      if (all[at].type() == own.type && all[at].size() == rows * own.width) continue;
      if (all[at].type() != data_type::unknown && own.is_used)
        misfit(kind, own, all[at].type(), all[at].size(), rows);
    }
  }

  // Whether an input that the program reads is left out. Throws if a wanted output needs it.
  [[nodiscard]] bool leaves_out(std::span<const input_items> given,
                                std::span<const output_items> wanted, std::size_t rows) const {
    bool lacks_input = false;
    for (std::size_t at = 0; at < given.size(); ++at) {
      if (const std::size_t marks = given[at].is_missing().size();
          marks != 0 && marks != given[at].size()) {
        fail(errc::invalid_argument,
             {"the input ", quote(code.inputs[at].name), " has ", counted(given[at].size(), "item"),
              ", but is_missing has ", marks});
      }
      lacks_input =
          lacks_input || (given[at].type() == data_type::unknown && code.inputs[at].is_used);
    }
    for (std::size_t at = 0; lacks_input && at < wanted.size(); ++at) {
      for (const std::size_t input : code.outputs[at].needed_inputs) {
        if (wanted[at].type() != data_type::unknown && given[input].type() == data_type::unknown)
          misfit("input", code.inputs[input], data_type::unknown, 0, rows);
      }
    }
    return lacks_input;
  }

  [[noreturn]] LABELFUSE_COLD static void misfit(const char* kind, const port& own, data_type type,
                                                 std::size_t size, std::size_t rows) {
    fail(errc::invalid_argument,
         {"for ", counted(rows, "row"), ", the ", kind, " ", quote(own.name), " takes ",
          rows * own.width, " of type ", type_name(own.type), ", not ", size, " of type ",
          type_name(type)});
  }

  // The widest slots come first, so that all are aligned.
  [[nodiscard]] block lay_out(void* memory, std::size_t rows, std::size_t scratch) const {
    const auto take = [&]<class T>(T*& slots, std::size_t count) {
      slots = static_cast<T*>(memory);
      memory = slots + (rows * count);
    };
    block made{.first = {}, .size = code.size, .rows = rows, .scratch = nullptr};
    made.scratch = static_cast<std::uint64_t*>(memory);
    memory = made.scratch + scratch;
    take(made.first.doubles, code.size.doubles);
    take(made.first.integers, code.size.integers);
    take(made.first.texts, code.size.texts);
    take(made.first.floats, code.size.floats);
    take(made.first.outcomes, code.size.outcomes);
    return made;
  }

  LABELFUSE_INLINE void load(std::size_t input, const input_items& given, std::size_t first,
                             const block& slots) const {
    if (!code.inputs[input].is_used) return;
    if (given.type() == data_type::unknown) {
      clear_input(code, input, slots);
      return;
    }
    with_items(given, [&]<class T>(const T* items) LABELFUSE_INLINE_LAMBDA {
      using Slot = std::conditional_t<text<T>, std::string_view, slot_t<T>>;
      const std::size_t width = code.inputs[input].width;
      const std::size_t stride = slots.size.of<Slot>();
      const std::size_t rows = slots.rows;
      Slot* to = slots.first.slots<Slot>() + code.input_slots[input];
      const T* from = items + (first * width);
      if (width == 1) {
        for (std::size_t row = 0; row < rows; ++row)
          to[row * stride] = static_cast<Slot>(from[row]);
      } else {
        for (std::size_t row = 0; row < rows; ++row) {
          for (std::size_t at = 0; at < width; ++at)
            to[(row * stride) + at] = static_cast<Slot>(*from++);
        }
      }
      if (!given.is_missing().empty() || (!std::is_integral_v<T> && !code.keeps_nulls[input]))
        replace_nulls(code, input, given, items, first, slots);
    });
  }

  void store(std::size_t output, const output_items& wanted, std::size_t first,
             const block& slots) const {
    const auto copy = [&]<class T>(T /*type*/) {
      const std::size_t width = code.outputs[output].width;
      const std::size_t slot = code.output_slots[output];
      T* items = static_cast<T*>(wanted.data()) + (first * width);
      for (std::size_t row = 0; row < slots.rows; ++row) {
        for (std::size_t at = 0; at < width; ++at)
          *items++ = static_cast<T>(slots[row].slots<slot_t<T>>()[slot + at]);
      }
    };
    if (wanted.type() == data_type::string) {
      copy(std::string_view());
    } else if (wanted.type() != data_type::unknown) {
      with_number_type(wanted.type(), copy);
    }
  }

  [[noreturn]] LABELFUSE_COLD void refuse(std::size_t row, std::uint32_t check,
                                          std::span<const input_items> given) const {
    const auto& [item, reason] = code.checks[check - 1];
    std::string culprit;
    if (item.input != none) {
      const port& input = code.inputs[item.input];
      with_items(given[item.input], [&](const auto* items) {
        const std::size_t begin = row * input.width;
        std::size_t at = item.position == none ? 0 : item.position;
        while (item.position == none && !is_null(given[item.input], items, begin + at)) ++at;
        culprit = concat({", whose ", quote(input.name),
                          input.width > 1 ? concat({"[", at, "]"}) : "", " is",
                          !is_float(input.type) && is_null(given[item.input], items, begin + at)
                              ? " missing"
                              : describe_key(items[begin + at])});
      });
    }
    fail(errc::invalid_argument, {"the model refuses row ", row, culprit, ": ", reason});
  }

  std::vector<call> calls_;
  std::vector<forest_shape> forests_;
  std::size_t row_bytes_ = 0;
  std::size_t block_rows_ = 0;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
