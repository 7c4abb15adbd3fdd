#pragma once

// Before: Scaler(LabelEncoder(x)); likewise Imputer and Binarizer
// After:  LabelEncoder(x)
//
// Each is computed in the types and the order of operations that ONNX Runtime uses.

#include <cstddef>
#include <type_traits>

#include "labelfuse/analysis/step.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Of an attribute with one number, or one for each feature, the number for each outcome.
inline attempt<raw_column> feature_numbers(const step& at, std::string_view name, data_type type) {
  const raw_column numbers = items_of(*at.at().proto, name);
  const std::size_t rank = at.shape().size();
  if (numbers.type != type || numbers.size() == 0) return {};
  if (numbers.size() > 1 && (rank == 0 || rank > 2))
    return refuse({"its input is not known to be a vector or a matrix"});
  return at.by_position(rank - 1, numbers.size(), [&] { return raw_column(numbers); });
}

inline attempt<raw_column> evaluate_scaler(const step& scaler, const raw_column& input) {
  const onnx::NodeProto& proto = *scaler.at().proto;
  if (item_count(attribute_of(proto, "offset")) != item_count(attribute_of(proto, "scale")) ||
      input.is_text())
    return {};
  const attempt<raw_column> offsets = feature_numbers(scaler, "offset", data_type::float32);
  const attempt<raw_column> scales = feature_numbers(scaler, "scale", data_type::float32);
  if (!offsets || !scales) return offsets ? scales.why() : offsets.why();
  return with_number_type(input.type, [&]<class T>(T /*type*/) {
    using real = std::conditional_t<std::is_same_v<T, double>, double, float>;
    return make_words(data_type::float32, input.size(), [&](std::size_t entry) {
      const auto number = static_cast<real>(from_word<T>(input.words[entry]));
      return static_cast<float>((number - from_word<float>(offsets->words[entry])) *
                                from_word<float>(scales->words[entry]));
    });
  });
}

template <class T>
attempt<raw_column> impute(const step& imputer, const raw_column& input, T missing,
                           std::string_view fills_name) {
  const attempt<raw_column> fills = feature_numbers(imputer, fills_name, input.type);
  if (!fills) return fills.why();
  return make_words(input.type, input.size(), [&](std::size_t entry) {
    return (key_traits<T>::equal(from_word<T>(input.words[entry]), missing) ? *fills : input)
        .words[entry];
  });
}

inline attempt<raw_column> evaluate_binarizer(const step& binarizer, const raw_column& input) {
  for (const word bits : input.words.span()) {
    if (is_nan(input.type, bits))
      return refusal{.reason = "a NaN fails it at run time", .fails_run = true};
  }
  const float threshold = attribute_of(*binarizer.at().proto, "threshold").f();
  return make_words(input.type, input.size(), [&](std::size_t entry) {
    return from_word<float>(input.words[entry]) > threshold ? 1.0F : 0.0F;
  });
}

inline attempt<raw_column> fuse_preprocessing(step& next) {
  if (next.arity() != 1) return {};
  const onnx::NodeProto& proto = *next.at().proto;
  const raw_column& input = *next.table(0);
  if (next.at().op == opcode::scaler) return evaluate_scaler(next, input);
  if (next.at().op == opcode::imputer && input.type == data_type::int64) {
    return impute(next, input, attribute_of(proto, "replaced_value_int64").i(),
                  "imputed_value_int64s");
  }
  if (input.type != data_type::float32) return {};
  if (next.at().op == opcode::binarizer) return evaluate_binarizer(next, input);
  return impute(next, input, attribute_of(proto, "replaced_value_float").f(),
                "imputed_value_floats");
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
