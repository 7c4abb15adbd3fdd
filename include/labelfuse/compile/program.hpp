#pragma once

// A flat program that owns its data.

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "labelfuse/compile/forest_data.hpp"
#include "labelfuse/graph/compile.hpp"
#include "labelfuse/predict/kernels.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

// The type of the slots that hold a type.
constexpr data_type storage_of(data_type type) {
  return is_float(type) || type == data_type::string ? type : data_type::int64;
}

// Calls visit(T{}) with the C++ type of the slots that hold `type`.
template <class Visit>
decltype(auto) with_storage(data_type type, const Visit& visit) {
  if (type == data_type::float32) return visit(float{});
  if (type == data_type::float64) return visit(double{});
  if (type == data_type::string) return visit(std::string_view{});
  return visit(std::int64_t{});
}

inline std::uint32_t narrow(std::size_t number) { return static_cast<std::uint32_t>(number); }

// It stays in one place, because steps point at its views.
struct owned_forest {
  forest_data data;
  forest<float> floats{};
  forest<double> doubles{};
};

struct owned_step {
  // Precondition: the type is not string.
  void push_number(data_type of, word bits) {
    if (of == data_type::float32) {
      floats.push_back(from_word<float>(bits));
    } else if (of == data_type::float64) {
      doubles.push_back(from_word<double>(bits));
    } else {
      integers.push_back(bits);
    }
  }

  void push_text(std::string_view item) {
    if (text_ends.empty()) text_ends.push_back(0);
    text_ends.push_back(narrow((text += item).size()));
  }

  [[nodiscard]] step view() const {
    step whole = fields;
    whole.indices = indices.data();
    whole.floats = floats.data();
    whole.doubles = doubles.data();
    whole.integers = integers.data();
    whole.text = text.data();
    whole.text_ends = text_ends.data();
    if (trees != nullptr) {
      whole.float_trees = &trees->floats;
      whole.double_trees = &trees->doubles;
    }
    return whole;
  }

  op code = op::fill;
  data_type type = data_type::int64;  // of its slots
  step fields{};                      // without the pointers
  std::vector<std::uint32_t> indices{};
  std::vector<float> floats{};
  std::vector<double> doubles{};
  std::vector<std::int64_t> integers{};
  std::string text{};
  std::vector<std::uint32_t> text_ends{};
  std::shared_ptr<const owned_forest> trees{};
};

inline constexpr std::uint32_t none = ~std::uint32_t{0};

// An item of a row's inputs.
struct input_item {
  bool operator==(const input_item&) const = default;

  std::uint32_t input = none;
  std::uint32_t position = 0;  // `none` in a check for nulls that any of its items may fail
};

// What a refused row has failed.
struct row_check {
  input_item item;  // no input if the checked value depends on several items
  std::string reason;
};

// What takes the place of a null.
struct stand_in {
  word bits = 0;
  std::string text;
  std::uint32_t check = 0;  // the one that the row then fails, or 0
};

struct program {
  std::vector<port> inputs;
  std::vector<port> outputs;
  std::vector<std::string> constant_inputs;
  // The first slot of each port, whose items are adjacent.
  std::vector<std::uint32_t> input_slots;
  std::vector<std::uint32_t> output_slots;
  frame_size size;
  std::deque<owned_step> steps;
  std::vector<row_check> checks;
  // For each input: one for each of its `missing` rules, and whether they are all NaN or the empty
  // string, which a null among floats or views already is.
  std::vector<std::vector<stand_in>> stand_ins;
  std::vector<bool> keeps_nulls;
};

// Checks, fuses and lowers the model in these bytes.
LABELFUSE_FUNCTION program lower(std::string_view bytes, bool is_stored = false);

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
