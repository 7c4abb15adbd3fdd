#pragma once

// Scaler, Imputer and Binarizer, in the types and order of operations that ONNX Runtime uses.

#include <cstddef>
#include <type_traits>

#include "labelfuse/graph/detail/fuse/step.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Of an attribute with one number, or one for each feature, the number for this table.
template <class List>
attempt<typename List::value_type> feature_number(const step& at, const List& numbers) {
  const auto number = [&](std::size_t feature) { return numbers[static_cast<int>(feature)]; };
  if (numbers.empty()) return {};
  if (numbers.size() == 1) return number(0);
  const std::size_t rank = at.shape().size();
  if (rank == 0 || rank > 2) {
    return refuse({"its input is not known to be a vector or a matrix"});
  }
  const attempt<std::size_t> feature = at.column_item(
      rank - 1, static_cast<std::size_t>(numbers.size()),
      [&](std::size_t a, std::size_t b) { return to_word(number(a)) == to_word(number(b)); });
  if (!feature) return feature.why();
  return number(*feature);
}

inline attempt<raw_column> evaluate_scaler(const step& scaler, const raw_column& input) {
  const auto& offsets = attribute_of(*scaler.at().proto, "offset").floats();
  const auto& scales = attribute_of(*scaler.at().proto, "scale").floats();
  if (offsets.size() != scales.size() || input.is_text()) return {};
  const attempt<float> offset = feature_number(scaler, offsets);
  const attempt<float> scale = feature_number(scaler, scales);
  if (!offset || !scale) return offset ? scale.why() : offset.why();
  return with_number_type(input.type, [&]<class T>(T /*type*/) {
    using real = std::conditional_t<std::is_same_v<T, double>, double, float>;
    return make_words(data_type::float32, input.size(), [&](std::size_t row) {
      return static_cast<float>((static_cast<real>(from_word<T>(input.words[row])) - *offset) *
                                *scale);
    });
  });
}

template <class T, class List>
attempt<raw_column> impute(const step& imputer, const raw_column& input, T missing,
                           const List& fills) {
  const attempt<T> fill = feature_number(imputer, fills);
  if (!fill) return fill.why();
  return make_words(input.type, input.size(), [&](std::size_t row) {
    const T number = from_word<T>(input.words[row]);
    return key_traits<T>::equal(number, missing) ? *fill : number;
  });
}

inline attempt<raw_column> evaluate_binarizer(const step& binarizer, const raw_column& input) {
  for (const word bits : input.words.span()) {
    if (is_nan(input.type, bits)) return refuse({"a NaN fails it at run time"});
  }
  const float threshold = attribute_of(*binarizer.at().proto, "threshold").f();
  return make_words(input.type, input.size(), [&](std::size_t row) {
    return from_word<float>(input.words[row]) > threshold ? 1.0F : 0.0F;
  });
}

inline attempt<raw_column> fuse_preprocessing(step& next) {
  if (next.arity() != 1) return {};
  const onnx::NodeProto& proto = *next.at().proto;
  const raw_column& input = *next.table(0);
  if (next.at().op == opcode::scaler) return evaluate_scaler(next, input);
  if (next.at().op == opcode::imputer && input.type == data_type::int64) {
    return impute(next, input, attribute_of(proto, "replaced_value_int64").i(),
                  attribute_of(proto, "imputed_value_int64s").ints());
  }
  if (input.type != data_type::float32) return {};
  if (next.at().op == opcode::binarizer) return evaluate_binarizer(next, input);
  return impute(next, input, attribute_of(proto, "replaced_value_float").f(),
                attribute_of(proto, "imputed_value_floats").floats());
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
