#pragma once

// A flat program that owns its data.

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "labelfuse/predict/fold.hpp"
#include "labelfuse/predict/ports.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

inline constexpr std::uint32_t none = ~std::uint32_t{0};

inline std::uint32_t narrow(std::size_t number) { return static_cast<std::uint32_t>(number); }

// Holds the arrays that steps view. Equal ones are held once, so columns share their tables.
class array_store {
 public:
  template <class T>
  std::span<const T> keep(std::vector<T> items) {
    if (items.empty()) return {};
    auto held = std::make_shared<const std::vector<T>>(std::move(items));
    const std::string_view bytes(reinterpret_cast<const char*>(held->data()),
                                 held->size() * sizeof(T));
    const auto place = arrays_.try_emplace({&type_mark<T>, bytes}, held).first;
    return *static_cast<const std::vector<T>*>(place->second.get());
  }

  // Precondition: the slots of the items' type hold T.
  template <class T>
  span_t<T> keep_items(const raw_column& items) {
    if constexpr (text<T>) {
      std::vector<char> bytes;
      std::vector<std::uint32_t> ends{0};
      for (const std::string_view each : items.strings) {
        bytes.insert(bytes.end(), each.begin(), each.end());
        ends.push_back(narrow(bytes.size()));
      }
      bytes.push_back(0);  // so that no view is null
      return {keep(std::move(bytes)).data(), keep(std::move(ends)).data(), items.size()};
    } else {
      std::vector<T> numbers(items.size());
      for (std::size_t at = 0; at < items.size(); ++at) numbers[at] = from_word<T>(items.words[at]);
      return keep(std::move(numbers));
    }
  }

 private:
  template <class T>
  static constexpr char type_mark = 0;

  std::map<std::pair<const char*, std::string_view>, std::shared_ptr<const void>> arrays_;
};

template <class... Reals>
using steps_over =
    std::variant<check_step, weigh_step<Reals>..., forest_step<Reals>..., reduce_step<Reals>...,
                 reduce_step<word>, one_hot_step<Reals>..., one_hot_step<word>, map_step<Reals>...,
                 map_step<word>, map_step<std::string_view>, table_step<Reals>..., table_step<word>,
                 table_step<std::string_view>, find_step<Reals>..., find_step<word>,
                 find_step<std::string_view>, hash_step<Reals>..., hash_step<word>,
                 hash_step<std::string_view>, couple_step>;

struct any_step {
  steps_over<float, double> data;
  op code = op::add;  // if it maps or reduces
};

// Calls visit(field) for each of a step's fields, and for theirs in turn.
template <class Whole, class Visit>
void for_each_field(Whole& whole, const Visit& visit) {
  visit(whole);
  if constexpr (requires { whole.fields(); })
    std::apply([&](auto&... parts) { (for_each_field(parts, visit), ...); }, whole.fields());
}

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

// How an input gets into its slots.
struct feed {
  data_type type = data_type::unknown;  // none if the input is not used
  slot_range slots{};
  std::vector<stand_in> stand_ins{};  // one for each of the input's `missing` rules
  // They are all NaN or the empty string, which a null among floats or views already is.
  bool keeps_nulls = false;
};

struct program {
  std::vector<port> inputs;
  std::vector<port> outputs;
  std::vector<std::string> constant_inputs;
  std::vector<feed> feeds;  // of each input
  std::vector<slot_list> output_slots;
  frame_size size;
  std::size_t row_work = 0;  // about the nanoseconds that a row of a block takes
  std::vector<any_step> steps;
  array_store arrays;
  std::vector<row_check> checks;
};

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
