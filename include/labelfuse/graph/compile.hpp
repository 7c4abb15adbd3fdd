#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "labelfuse/graph/missing.hpp"
#include "labelfuse/options.hpp"
#include "labelfuse/predict/ports.hpp"
#include "labelfuse/proto/model_ref.hpp"

namespace labelfuse {

namespace detail::shared {
struct predictor_access;
}

struct compile_options {
  /// What a null means in some columns, in place of what the model records or suggests.
  missing_choices missing{};
};

/// The two files of `predictor::to_c_source`.
struct c_source {
  std::string source;  ///< C++20, which needs the static half of labelfuse but not `header`
  std::string header;  ///< C99, which needs nothing
};

class predictor;

/// Turns a model of row-wise tabular steps into a predictor, which gives the answers of the model
/// that was trained. Sums of products, powers, `exp`, `log` and `tanh` can differ in their last
/// bits. Throws `error` with a list of the nodes that cannot be compiled, or if `check` finds an
/// error other than a fault of one version of the runtime, or in a file built with `-ffast-math`,
/// or as `record_missing` does.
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
  /// the outputs are not complete. Threads share the rows of a batch that is long enough for them.
  ///
  ///     const std::array<input_items, 2> given{cities, ages};
  ///     churn.run(2, given, std::array<output_items, 1>{risks});
  LABELFUSE_FUNCTION void run(std::size_t rows, std::span<const input_items> given,
                              std::span<const output_items> wanted, threads use = {}) const;

  /// The same, but a row that the model refuses costs no other. Its byte in `refused` is 1 in place
  /// of 0, and its outputs are NaN, 0 or null views. Returns the number of such rows.
  ///
  ///     std::vector<std::uint8_t> refused(2);
  ///     const std::array<input_items, 2> given{cities, ages};
  ///     churn.try_run(2, given, std::array<output_items, 1>{risks}, refused);
  // NOLINTNEXTLINE(*-use-nodiscard): `refused` says the same
  LABELFUSE_FUNCTION std::size_t try_run(std::size_t rows, std::span<const input_items> given,
                                         std::span<const output_items> wanted,
                                         std::span<std::uint8_t> refused, threads use = {}) const;

  /// Why the model refuses one row of the items that `try_run` was given, with its column and
  /// value; empty if it does not. Throws `error` if the items do not have that row.
  ///
  ///     std::cerr << churn.why_refused(1, std::array<input_items, 2>{cities, ages});
  [[nodiscard]] LABELFUSE_FUNCTION std::string why_refused(
      std::size_t row, std::span<const input_items> given) const;

  /// The same for columns whose types are known at run time, which is slower. Numbers are converted
  /// as by `any_column::to`, and throw as it does.
  ///
  ///     any_column risks = churn.run({{"Oslo", "Rome"}, {41.0F, 29.0F}})[0];
  [[nodiscard]] LABELFUSE_FUNCTION std::vector<any_column> run(
      const std::vector<any_column>& given) const;

  /// The text of a header that defines `name::row`, `name::result` and `name::predict`, and needs
  /// only the static half of labelfuse. Throws `error` unless `name` is an identifier, or if one
  /// row needs more than 1 MiB of stack.
  ///
  ///     std::ofstream("churn.hpp") << churn.to_header("churn");
  [[nodiscard]] LABELFUSE_FUNCTION std::string to_header(std::string_view name) const;

  /// The same model for callers in C, who get `name_row`, `name_result` and `name_predict`. Throws
  /// as `to_header` does.
  ///
  ///     save_text(churn.to_c_source("churn").header, "churn.h");
  [[nodiscard]] LABELFUSE_FUNCTION c_source to_c_source(std::string_view name) const;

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
  friend detail::shared::predictor_access;
  friend predictor compile(model_view model, const compile_options& options);

  struct parts;
  predictor() = default;

  std::shared_ptr<const parts> parts_;
};

}  // namespace labelfuse

#ifndef LABELFUSE_COMPILED
#include "labelfuse/graph/detail/api/compile.hpp"
#endif
