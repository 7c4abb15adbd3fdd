#pragma once

// Real ONNX Runtime, as far as the tests and benchmarks need it.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "labelfuse/dynamic/detail/raw_column.hpp"
#include "labelfuse/proto/detail/onnx.hpp"

namespace support {

#ifdef LABELFUSE_HAVE_RUNTIME
inline constexpr bool has_runtime = true;
#else
inline constexpr bool has_runtime = false;
#endif

using shape = std::vector<std::int64_t>;

struct tensor {
  shape dims;
  labelfuse::detail::raw_column items;

  // Bit for bit, but any NaN for NaN.
  bool operator==(const tensor& other) const;
  // "a b c"
  [[nodiscard]] std::string text() const;
};

using tensors = std::map<std::string, tensor>;

// The largest difference between two runs' floats, those in maps too, beside 1 or the float itself.
double largest_difference(const tensors& before, const tensors& after);

template <class T>
tensor vector_of(const std::vector<T>& items) {
  return {{static_cast<std::int64_t>(items.size())}, labelfuse::detail::column_of(items)};
}

template <class T>
tensor column_of(const std::vector<T>& items) {
  return {{static_cast<std::int64_t>(items.size()), 1}, labelfuse::detail::column_of(items)};
}

enum class optimiser : std::uint8_t { off, on };

// One thread. Everything throws std::exception where ONNX Runtime fails.
class session {
 public:
  explicit session(const onnx::ModelProto& model, optimiser level = optimiser::off);
  explicit session(const std::filesystem::path& file, optimiser level = optimiser::off);

  // Inputs that the model does not have are left out.
  [[nodiscard]] tensors run(const tensors& inputs) const;
  // One run, with the inputs converted beforehand.
  [[nodiscard]] std::function<void()> prepare(const tensors& inputs) const;

 private:
  struct state;
  std::shared_ptr<state> state_;
};

// Its offline optimiser, at the basic level, which is the one that fuses encoders.
void optimise_offline(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace support
