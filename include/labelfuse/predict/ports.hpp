#pragma once

// The inputs and outputs of a predictor, what a null means in them, and views of their items.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "labelfuse/dynamic/any_column.hpp"
#include "labelfuse/dynamic/any_value.hpp"

namespace labelfuse {

namespace detail::shared {

struct items_access {
  static bool are_std_strings(const auto& items) { return items.are_std_strings_; }
};

}  // namespace detail::shared

enum class on_missing : std::uint8_t {
  value,    ///< a null counts as NaN, an imputer's marker or a key
  unknown,  ///< it counts as an unknown key
  error,    ///< the row is refused
};

/// What a null means in one column.
struct missing_rule {
  bool operator==(const missing_rule&) const = default;

  on_missing kind = on_missing::unknown;
  /// What to feed a runtime in its place: for `unknown`, a value that no table lists. It has the
  /// input's type, or int64 if every value of that type is a key. Nothing for `error`.
  std::optional<any_value> value{};
  /// For `error`: the cause, and how to lift it.
  std::string reason{};
};

/// For each column that is named, the value that a null counts as, or nothing for an unknown key.
/// A name is an input's, which covers all of its columns, or like "X[3]".
///
///     missing_choices stated{{"finish", "None"}, {"roof", std::nullopt}};
using missing_choices = std::map<std::string, std::optional<any_value>>;

/// An input or an output of a `predictor`.
struct port {
  std::string name;
  data_type type = data_type::unknown;
  /// The tensor's shape. The axis that grows with the rows is negative: -1, or -k where each row
  /// takes k positions. With no such axis, this is the shape of each row's own tensor.
  std::vector<std::int64_t> shape{};
  /// How many items a row has.
  std::size_t width = 0;
  /// False for an input that no answer depends on, whose items may be left out.
  bool is_used = true;
  /// For the output of a ZipMap, the key of each of a row's items.
  std::optional<any_column> labels{};
  /// For an input, what a null means in each item of a row, or once if that is the same in all.
  std::vector<missing_rule> missing{};
  /// For an output, the positions of the inputs that it depends on. An input that no wanted output
  /// depends on may be left out.
  std::vector<std::size_t> needed_inputs{};
  /// For an output, the name of its ML.NET column, as "Score" for "Score.output", or else its own.
  std::string column{};
};

/// Views the items of one input, row after row; by default, an input that is left out. Like a
/// `std::span`, it owns nothing, and none of its members throws.
///
/// An item is missing if it is NaN, a `std::string_view` whose `data()` is null, or not 0 in
/// `is_missing`, which is empty or has a byte for each item.
class input_items {
 public:
  input_items() = default;

  /// Numbers, `std::string_view`s or `std::string`s.
  ///
  ///     input_items given = ages;  // a std::vector<float>
  template <std::ranges::contiguous_range Range, class T = std::ranges::range_value_t<Range>>
    requires(tensor_element<T> && !std::is_enum_v<T>)
  input_items(const Range& items, std::span<const std::uint8_t> is_missing = {})
      : type_(detail::type_of<T>()),
        are_std_strings_(std::same_as<T, std::string>),
        data_(std::ranges::data(items)),
        size_(std::ranges::size(items)),
        is_missing_(is_missing) {}

  /// For a type that is known at run time. Precondition: `first` points to `count` items of that
  /// type, where a string is a `std::string_view`.
  ///
  ///     input_items given(own.type, buffer, rows * own.width);
  input_items(data_type item_type, const void* first, std::size_t count,
              std::span<const std::uint8_t> is_missing = {})
      : type_(item_type), data_(first), size_(count), is_missing_(is_missing) {}

  /// The same items, and their `is_missing`, taken to lie column after column, as in a frame. If
  /// they are some rows of longer columns, `stride` is the number of items from one column to the
  /// next, and there must be no `is_missing`.
  ///
  ///     input_items given = input_items(ages).by_columns();
  [[nodiscard]] input_items by_columns(std::size_t stride = 0) const {
    input_items turned = *this;
    turned.is_by_columns_ = true;
    turned.stride_ = stride;
    return turned;
  }

  [[nodiscard]] bool is_by_columns() const { return is_by_columns_; }
  [[nodiscard]] std::size_t stride() const { return stride_; }
  [[nodiscard]] data_type type() const { return type_; }
  [[nodiscard]] const void* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::span<const std::uint8_t> is_missing() const { return is_missing_; }

 private:
  friend detail::shared::items_access;

  data_type type_ = data_type::unknown;
  [[maybe_unused]] bool are_std_strings_ = false;
  bool is_by_columns_ = false;
  const void* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t stride_ = 0;
  std::span<const std::uint8_t> is_missing_;
};

/// Views the room for the items of one output, row after row; by default, an output that is not
/// wanted. Strings are `std::string_view`s, of the predictor's own text or of an input's. None of
/// its members throws.
class output_items {
 public:
  output_items() = default;

  /// Numbers or `std::string_view`s.
  ///
  ///     output_items wanted = risks;  // a std::vector<float> with room for each row
  template <std::ranges::contiguous_range Range, class T = std::ranges::range_value_t<Range>>
    requires(std::ranges::borrowed_range<Range> && std::ranges::output_range<Range, T> &&
             (std::is_arithmetic_v<T> || std::same_as<T, std::string_view>))
  output_items(Range&& items)  // NOLINT(*-forwarding-reference-overload, *-missing-std-forward)
      : output_items(detail::type_of<T>(), std::ranges::data(items), std::ranges::size(items)) {}

  /// For a type that is known at run time, with the precondition of `input_items`.
  ///
  ///     output_items wanted(own.type, buffer, rows * own.width);
  output_items(data_type item_type, void* first, std::size_t count)
      : type_(item_type), data_(first), size_(count) {}

  [[nodiscard]] data_type type() const { return type_; }
  [[nodiscard]] void* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  data_type type_ = data_type::unknown;
  void* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace labelfuse
