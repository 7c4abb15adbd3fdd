#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "labelfuse/dynamic/any_column.hpp"
#include "labelfuse/graph/missing.hpp"
#include "labelfuse/proto/model_ref.hpp"

namespace labelfuse {

namespace detail::shared {

struct items_access {
  static bool are_std_strings(const auto& items) { return items.are_std_strings_; }
};

}  // namespace detail::shared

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

struct compile_options {
  /// What a null means in some columns, in place of what the model records or suggests.
  missing_choices missing{};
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

  [[nodiscard]] data_type type() const { return type_; }
  [[nodiscard]] const void* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::span<const std::uint8_t> is_missing() const { return is_missing_; }

 private:
  friend detail::shared::items_access;

  data_type type_ = data_type::unknown;
  [[maybe_unused]] bool are_std_strings_ = false;
  const void* data_ = nullptr;
  std::size_t size_ = 0;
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

class predictor;

/// Turns a model of row-wise tabular steps into a predictor. Lookups, comparisons, casts, single
/// arithmetic steps and trees give ONNX Runtime's bits; sums, `exp` and `tanh` round differently.
/// Throws `error` with a list of the nodes that cannot be compiled, or if `check` finds an error
/// other than a fault of one version of the runtime, or in a file built with `-ffast-math`, or as
/// `record_missing` does.
///
///     predictor churn = labelfuse::compile(labelfuse::model_file("churn.onnx"));
LABELFUSE_FUNCTION predictor compile(model_view model, const compile_options& options = {});

/// A whole model that runs without a runtime; `compile` makes one. It is immutable, cheap to copy
/// and safe to share between threads.
class predictor {
 public:
  /// Moving copies, so a predictor that was moved from is still whole.
  predictor(const predictor&) = default;
  predictor& operator=(const predictor&) = default;
  ~predictor() = default;

  /// In the model's order, without the `constant_inputs`. Neither throws.
  ///
  ///     for (const port& each : churn.inputs()) std::cout << each.name << ' ' << each.width;
  [[nodiscard]] LABELFUSE_FUNCTION const std::vector<port>& inputs() const;
  [[nodiscard]] LABELFUSE_FUNCTION const std::vector<port>& outputs() const;

  /// The names of the model's inputs that have a default value. Those values are compiled in, so
  /// these inputs cannot be given. It does not throw.
  ///
  ///     for (const std::string& each : churn.constant_inputs()) std::cout << each << '\n';
  [[nodiscard]] LABELFUSE_FUNCTION const std::vector<std::string>& constant_inputs() const;

  /// Answers `rows` rows. Each port takes `rows * width` items of its own type. Throws `error` on
  /// other items, or if the model refuses a row; the message then names its column and value, and
  /// the outputs are not complete.
  ///
  ///     const std::array<input_items, 2> given{cities, ages};
  ///     churn.run(2, given, std::array<output_items, 1>{risks});
  LABELFUSE_FUNCTION void run(std::size_t rows, std::span<const input_items> given,
                              std::span<const output_items> wanted) const;

  /// The same for columns whose types are known at run time, which is slower. Numbers are converted
  /// as by `any_column::to`, and throw as it does.
  ///
  ///     any_column risks = churn.run({{"Oslo", "Rome"}, {41.0F, 29.0F}})[0];
  [[nodiscard]] LABELFUSE_FUNCTION std::vector<any_column> run(
      const std::vector<any_column>& given) const;

  /// The text of a header that defines `name::row`, `name::result` and `name::predict`, and needs
  /// only the static half of labelfuse. Throws `error` unless `name` is an identifier.
  ///
  ///     std::ofstream("churn.hpp") << churn.to_header("churn");
  [[nodiscard]] LABELFUSE_FUNCTION std::string to_header(std::string_view name) const;

  /// Bytes from which `from_bytes` makes this predictor again, also in later releases. It throws no
  /// `error`.
  ///
  ///     save_text(churn.to_bytes(), "churn.bin");
  [[nodiscard]] LABELFUSE_FUNCTION std::string to_bytes() const;

  /// Throws `error` if the bytes are not from `to_bytes`, or are in a newer format.
  ///
  ///     predictor again = predictor::from_bytes(churn.to_bytes());
  LABELFUSE_FUNCTION static predictor from_bytes(std::string_view bytes);

 private:
  friend predictor compile(model_view model, const compile_options& options);

  struct parts;
  predictor() = default;

  std::shared_ptr<const parts> parts_;
};

}  // namespace labelfuse

#ifndef LABELFUSE_COMPILED
#include "labelfuse/graph/detail/api/compile.hpp"
#endif
