#pragma once

// The operators that compile.

#include <map>
#include <string_view>

#include "labelfuse/compile/estimators.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD::flat {

using lowering_function = tensors (*)(const site&);
using operator_list = std::map<std::string_view, lowering_function>;

inline operator_list standard_operators() {
  // clang-format off
  return {
      {"Identity", lower_identity}, {"Constant", lower_constant}, {"Reshape", lower_reshape},
      {"Flatten", lower_flatten}, {"Squeeze", lower_squeeze}, {"Unsqueeze", lower_unsqueeze},
      {"Transpose", lower_transpose}, {"Concat", lower_concat}, {"Split", lower_split},
      {"Slice", lower_slice}, {"Gather", lower_gather}, {"GatherND", lower_gather},
      {"Cast", lower_cast}, {"CastLike", lower_cast}, {"TfIdfVectorizer", lower_word_count},
      {"Shape", lower_shape}, {"ConstantOfShape", lower_fill},

      {"Neg", lower_unary<op::negate>}, {"Abs", lower_unary<op::absolute>},
      {"Exp", lower_unary<op::exp>}, {"Log", lower_unary<op::log>}, {"Sqrt", lower_unary<op::sqrt>},
      {"Tanh", lower_unary<op::tanh>}, {"Sigmoid", lower_unary<op::logistic>},
      {"Floor", lower_unary<op::floor>}, {"Ceil", lower_unary<op::ceil>},
      {"Round", lower_unary<op::round>}, {"Reciprocal", lower_reciprocal},
      {"Relu", lower_relu}, {"LeakyRelu", lower_relu}, {"Clip", lower_clip}, {"Pow", lower_power},
      {"Add", lower_chain<op::add>}, {"Sum", lower_chain<op::add>}, {"Mean", lower_chain<op::add>},
      {"Sub", lower_chain<op::subtract>}, {"Mul", lower_chain<op::multiply>},
      {"Div", lower_chain<op::divide>}, {"Min", lower_chain<op::least>},
      {"Max", lower_chain<op::greatest>}, {"BitShift", lower_shift}, {"Sign", lower_sign},

      {"Equal", lower_chain<op::equal>}, {"Less", lower_chain<op::less>},
      {"LessOrEqual", lower_chain<op::less_or_equal>}, {"Greater", lower_swapped<op::less>},
      {"GreaterOrEqual", lower_swapped<op::less_or_equal>}, {"IsNaN", lower_is_nan},
      {"And", lower_chain<op::bit_and>}, {"Or", lower_chain<op::bit_or>},
      {"Xor", lower_chain<op::bit_xor>}, {"Not", lower_not}, {"Where", lower_where},

      {"MatMul", lower_matmul}, {"Gemm", lower_gemm}, {"Softmax", lower_softmax},
      {"LogSoftmax", lower_softmax}, {"ArgMax", lower_choice<op::arg_max>},
      {"ArgMin", lower_choice<op::arg_min>}, {"ReduceSum", lower_reduction<op::add>},
      {"ReduceMean", lower_reduction<op::add>}, {"ReduceSumSquare", lower_reduction<op::add>},
      {"ReduceL1", lower_reduction<op::add>}, {"ReduceL2", lower_reduction<op::add>},
      {"ReduceLogSumExp", lower_reduction<op::add>}, {"ReduceProd", lower_reduction<op::multiply>},
      {"ReduceMin", lower_reduction<op::least>}, {"ReduceMax", lower_reduction<op::greatest>},
      {"LpNormalization", lower_lp_norm},
  };
}

inline operator_list ml_operators() {
  return {
      {"LabelEncoder", lower_encoder}, {"CategoryMapper", lower_encoder},
      {"OneHotEncoder", lower_one_hot}, {"ArrayFeatureExtractor", lower_extractor},
      {"FeatureVectorizer", lower_vectorizer}, {"ZipMap", lower_zip_map}, {"Scaler", lower_scaler},
      {"Imputer", lower_imputer}, {"Binarizer", lower_binarizer}, {"Normalizer", lower_normalizer},
      {"LinearRegressor", lower_linear_regressor}, {"LinearClassifier", lower_linear_classifier},
      {"SVMRegressor", lower_support_vectors}, {"SVMClassifier", lower_support_vectors},
      {"TreeEnsembleRegressor", lower_trees}, {"TreeEnsembleClassifier", lower_trees},
      {"TreeEnsemble", lower_trees},
  };
  // clang-format on
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD::flat
