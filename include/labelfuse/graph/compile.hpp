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
#include "labelfuse/proto/model_ref.hpp"

namespace labelfuse {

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
};

/// Views the items of one input, row after row: numbers, `std::string_view`s or `std::string`s.
struct input_items {
  input_items() = default;
  template <std::ranges::contiguous_range Range, class T = std::ranges::range_value_t<Range>>
    requires(tensor_element<T> && !std::is_enum_v<T>)
  input_items(const Range& items)
      : type(detail::type_of<T>()),
        are_owning_strings(std::same_as<T, std::string>),
        data(std::ranges::data(items)),
        size(std::ranges::size(items)) {}

  data_type type = data_type::unknown;
  bool are_owning_strings = false;
  const void* data = nullptr;
  std::size_t size = 0;
};

/// Views the room for the items of one output, row after row; by default, an output that is not
/// wanted. Strings are `std::string_view`s, of the predictor's own text or of an input's.
struct output_items {
  output_items() = default;
  template <std::ranges::contiguous_range Range, class T = std::ranges::range_value_t<Range>>
    requires(std::ranges::borrowed_range<Range> && std::ranges::output_range<Range, T> &&
             (std::is_arithmetic_v<T> || std::same_as<T, std::string_view>))
  output_items(Range&& items)  // NOLINT(*-forwarding-reference-overload, *-missing-std-forward)
      : type(detail::type_of<T>()),
        data(std::ranges::data(items)),
        size(std::ranges::size(items)) {}

  data_type type = data_type::unknown;
  void* data = nullptr;
  std::size_t size = 0;
};

/// A whole model that runs without a runtime; `compile` makes one. It is immutable, cheap to copy
/// and safe to share between threads.
class predictor {
 public:
  /// Moving copies, so a predictor that was moved from is still whole.
  predictor(const predictor&) = default;
  predictor& operator=(const predictor&) = default;
  ~predictor() = default;

  /// In the model's order. An input that has a default value is a constant, and is not listed.
  /// Neither throws.
  ///
  ///     for (const port& each : churn.inputs()) std::cout << each.name << ' ' << each.width;
  [[nodiscard]] LABELFUSE_FUNCTION const std::vector<port>& inputs() const;
  [[nodiscard]] LABELFUSE_FUNCTION const std::vector<port>& outputs() const;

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
  struct parts;
  predictor() = default;

  std::shared_ptr<const parts> parts_;
};

/// Turns a model of row-wise tabular steps into a predictor. Lookups, comparisons, casts, single
/// arithmetic steps and trees give ONNX Runtime's bits; sums, `exp` and `tanh` round differently.
/// Throws `error` if `check` finds the model defective, or with a list of the nodes that cannot be
/// compiled.
///
///     predictor churn = labelfuse::compile(labelfuse::model_file("churn.onnx"));
LABELFUSE_FUNCTION predictor compile(model_view model);

}  // namespace labelfuse

#ifndef LABELFUSE_COMPILED
#include "labelfuse/graph/detail/api/compile.hpp"
#endif
