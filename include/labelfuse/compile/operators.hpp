#pragma once

// How each operator of ir/operators.hpp is lowered. One that has a meaning needs nothing here.

#include "labelfuse/compile/support_vectors.hpp"
#include "labelfuse/compile/text_casts.hpp"
#include "labelfuse/compile/trees.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

using lowering_function = tensors (*)(const site&);

inline tensors lower_meaning(const site& at) {
  const operator_facts& listed = find_operator(at.proto().domain(), at.proto().op_type());
  const term whole = at.meaning_by(listed.computes);
  return {calculate(at, listed.code == opcode::bit_shift ? keeping_no_hash(at, whole) : whole)};
}

// Null if the operator does not compile.
inline lowering_function lowering_of(const operator_facts& listed) {
  using enum opcode;
  // clang-format off
  switch (listed.code) {
    case identity: return lower_identity;
    case opcode::constant: return lower_constant;
    case opcode::cast: case cast_like: return lower_cast;
    case reshape: return lower_reshape;
    case flatten: return lower_flatten;
    case squeeze: return lower_squeeze;
    case unsqueeze: case expand_dims: return lower_unsqueeze;
    case transpose: return lower_transpose;
    case opcode::concat: return lower_concat;
    case split: return lower_split;
    case opcode::slice: return lower_slice;
    case shape: return lower_shape;
    case constant_of_shape: return lower_fill;
    case vectorizer: return lower_vectorizer;
    case zip_map: return lower_zip_map;
    case opcode::gather: case gather_nd: return lower_gather;
    case extractor: return lower_extractor;
    case label_encoder: case category_mapper: return lower_encoder;
    case one_hot: return lower_one_hot;
    case tokenizer: return lower_tokenizer;
    case tf_idf: return lower_word_count;
    case murmur_hash: return lower_hash;
    case mat_mul: return lower_matmul;
    case gemm: return lower_gemm;
    case linear_regressor: return lower_linear_regressor;
    case linear_classifier: return lower_linear_classifier;
    case svm_regressor: case svm_classifier: return lower_support_vectors;
    case tree_regressor: case tree_classifier: case tree_ensemble: return lower_trees;
    default: return listed.computes != nullptr ? lower_meaning : nullptr;
  }
  // clang-format on
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
