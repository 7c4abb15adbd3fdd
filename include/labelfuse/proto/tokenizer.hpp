#pragma once

#include <cstdint>

#include "labelfuse/characters.hpp"
#include "labelfuse/proto/node.hpp"

namespace labelfuse {

/// A model from texts, shaped `[rows, 1]`, to their character codes, padded to the longest row.
/// With the default options it gives ML.NET's codes. It uses ONNX Runtime's own Tokenizer operator.
/// Throws `error` as the character builders do.
///
///     onnx::ModelProto from_zero = make_character_tokenizer<double>({.base = 0});
template <code_type V = std::uint16_t>
  requires tensor_element<V>
LABELFUSE_API onnx::ModelProto make_character_tokenizer(const character_options<V>& coding = {},
                                                        const tokenizer_options& options = {}) {
  return detail::shared::tokenizer_model(options.alphabet.empty()
                                             ? make_mlnet_character_encoder(coding)
                                             : make_character_encoder(options.alphabet, coding),
                                         coding.markers, options);
}

}  // namespace labelfuse
