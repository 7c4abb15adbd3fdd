#pragma once

// The table of operators. An entry gives the types that an operator takes, its result's type and
// shape, how ONNX Runtime's optimiser treats it, and for most its meaning.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

#include "labelfuse/ir/layers.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// The operators that some code names. `other` is any other of ONNX's own, and `opaque` a node that
// nothing may look into or remove: see `opcode_of` in model_index.hpp.
// clang-format off
enum class opcode : std::uint8_t {
  opaque, other, label_encoder, category_mapper, one_hot, scaler, imputer, binarizer, normalizer,
  vectorizer, extractor, tree_classifier, linear_classifier, svm_classifier, tree_regressor,
  tree_ensemble, linear_regressor, svm_regressor, zip_map, constant, identity, cast, cast_like,
  reshape, flatten, squeeze, unsqueeze, transpose, concat, split, gather, slice, gather_nd,
  expand, dropout, tile, add, sub, mul, div, equal, less, less_or_equal, greater,
  greater_or_equal, logical_and, logical_or, logical_xor, logical_not, where, neg, abs, exp, log,
  floor, ceil, round, sigmoid, tanh, softmax, reduce_sum, reduce_sum_square, sqrt, relu, clip, min,
  max, mat_mul, gemm, arg_max, arg_min, shape, size, string_normalizer, tf_idf, tokenizer,
  branch, loop, scan, murmur_hash, bit_shift, pow, is_nan, reduce_prod, constant_of_shape,
  expand_dims
};
// clang-format on

// Operators that rules treat alike.
enum class family : std::uint8_t {
  other,
  lookup,
  move,  // rearranges its first input, and keeps each element once
  pick,  // takes positions along one axis of its first input
  arithmetic,
  logic,
  preprocessing,
  classifier,
};

// The element type of the first output: that of an input, a fixed one, or by code of its own.
enum class type_rule : std::uint8_t { unknown, first, second, boolean, int64, float32, own };
// Its shape: an estimator's, which like its type only the checks use; that of the first input; of
// all inputs broadcast; or by code of its own.
enum class shape_rule : std::uint8_t { unknown, predicted, same, broadcast, own };

// What ONNX Runtime's optimiser may do with a node and its neighbours; see editor/neighbours.hpp.
enum class merging : std::uint8_t {
  unknown,   // it may merge them into something that rounds differently
  inert,     // nothing that changes a value, whatever the neighbour is
  plain,     // the same, next to another plain node
  vanishes,  // it may remove the node, so that its neighbours meet
};

// The element types that an operator takes in its first input.
enum class types : std::uint8_t { any, numbers, signed_numbers, unsigned_numbers, reals, bools };

struct operator_facts {
  opcode code;
  std::string_view domain;
  std::string_view name;
  detail::family family;
  type_rule type;
  shape_rule shape;
  merging merges;
  std::int64_t since;  // the oldest default opset in whose form labelfuse reads and writes it
  types takes = types::any;
  meaning computes = nullptr;  // null if it needs more than a term, as a lookup or a Concat does
};

constexpr operator_facts computed(std::string_view name, types takes, meaning computes) {
  return {opcode::other,    "", name,  family::other, type_rule::unknown, shape_rule::unknown,
          merging::unknown, 0,  takes, computes};
}

inline bool takes_type(const operator_facts& listed, data_type type) {
  const bool is_number = is_integer(type) || is_float(type);
  const bool is_signed = is_number && fit_word(data_type::int64, -1, type).has_value();
  const std::array by_set{true,           is_number,
                          is_signed,      is_number && !is_signed,
                          is_float(type), type == data_type::boolean};
  return by_set[static_cast<std::size_t>(listed.takes)];
}

// clang-format off
inline constexpr auto operator_table = std::to_array<operator_facts>({
  {opcode::opaque, "", "", family::other, type_rule::unknown, shape_rule::unknown, merging::unknown, 0},
  {opcode::other, "", "", family::other, type_rule::unknown, shape_rule::unknown, merging::unknown, 0},
  {opcode::label_encoder, ml_domain, "LabelEncoder", family::lookup, type_rule::own, shape_rule::same, merging::inert, 0},
  {opcode::category_mapper, ml_domain, "CategoryMapper", family::lookup, type_rule::own, shape_rule::same, merging::inert, 0},
  {opcode::one_hot, ml_domain, "OneHotEncoder", family::other, type_rule::float32, shape_rule::own, merging::inert, 0},
  {opcode::scaler, ml_domain, "Scaler", family::preprocessing, type_rule::float32, shape_rule::same, merging::inert, 0, types::numbers, terms::scaler},
  {opcode::imputer, ml_domain, "Imputer", family::preprocessing, type_rule::first, shape_rule::same, merging::inert, 0, types::numbers, terms::imputer},
  {opcode::binarizer, ml_domain, "Binarizer", family::preprocessing, type_rule::first, shape_rule::same, merging::inert, 0, types::numbers, terms::binarizer},
  {opcode::normalizer, ml_domain, "Normalizer", family::other, type_rule::float32, shape_rule::same, merging::inert, 0, types::numbers, terms::normalizer},
  {opcode::vectorizer, ml_domain, "FeatureVectorizer", family::other, type_rule::float32, shape_rule::own, merging::inert, 0},
  {opcode::extractor, ml_domain, "ArrayFeatureExtractor", family::pick, type_rule::first, shape_rule::own, merging::inert, 0},
  {opcode::tree_classifier, ml_domain, "TreeEnsembleClassifier", family::classifier, type_rule::own, shape_rule::predicted, merging::inert, 0},
  {opcode::linear_classifier, ml_domain, "LinearClassifier", family::classifier, type_rule::own, shape_rule::predicted, merging::inert, 0},
  {opcode::svm_classifier, ml_domain, "SVMClassifier", family::classifier, type_rule::own, shape_rule::predicted, merging::inert, 0},
  {opcode::tree_regressor, ml_domain, "TreeEnsembleRegressor", family::other, type_rule::float32, shape_rule::predicted, merging::inert, 0},
  {opcode::tree_ensemble, ml_domain, "TreeEnsemble", family::other, type_rule::first, shape_rule::predicted, merging::inert, 0},
  {opcode::linear_regressor, ml_domain, "LinearRegressor", family::other, type_rule::float32, shape_rule::predicted, merging::inert, 0},
  {opcode::svm_regressor, ml_domain, "SVMRegressor", family::other, type_rule::float32, shape_rule::predicted, merging::inert, 0},
  {opcode::zip_map, ml_domain, "ZipMap", family::other, type_rule::unknown, shape_rule::unknown, merging::inert, 0},
  {opcode::constant, "", "Constant", family::other, type_rule::own, shape_rule::own, merging::inert, 0},
  {opcode::identity, "", "Identity", family::other, type_rule::first, shape_rule::same, merging::vanishes, 0},
  {opcode::cast, "", "Cast", family::other, type_rule::own, shape_rule::same, merging::plain, 6, types::any, terms::cast_to},
  {opcode::cast_like, "", "CastLike", family::other, type_rule::second, shape_rule::same, merging::unknown, 15, types::any, terms::cast_like},
  {opcode::reshape, "", "Reshape", family::move, type_rule::first, shape_rule::own, merging::vanishes, 5},
  {opcode::flatten, "", "Flatten", family::move, type_rule::first, shape_rule::own, merging::vanishes, 9},
  {opcode::squeeze, "", "Squeeze", family::move, type_rule::first, shape_rule::own, merging::vanishes, 1},
  {opcode::unsqueeze, "", "Unsqueeze", family::move, type_rule::first, shape_rule::own, merging::vanishes, 1},
  {opcode::transpose, "", "Transpose", family::move, type_rule::first, shape_rule::own, merging::unknown, 1},
  {opcode::concat, "", "Concat", family::other, type_rule::first, shape_rule::own, merging::inert, 4},
  {opcode::split, "", "Split", family::other, type_rule::first, shape_rule::own, merging::vanishes, 2},
  {opcode::gather, "", "Gather", family::pick, type_rule::first, shape_rule::own, merging::inert, 1},
  {opcode::slice, "", "Slice", family::pick, type_rule::first, shape_rule::own, merging::vanishes, 1},
  {opcode::gather_nd, "", "GatherND", family::other, type_rule::first, shape_rule::own, merging::inert, 11},
  {opcode::expand, "", "Expand", family::other, type_rule::first, shape_rule::unknown, merging::vanishes, 8},
  {opcode::dropout, "", "Dropout", family::other, type_rule::first, shape_rule::unknown, merging::vanishes, 7, types::any, terms::dropout},
  {opcode::tile, "", "Tile", family::other, type_rule::first, shape_rule::unknown, merging::inert, 6},
  {opcode::add, "", "Add", family::arithmetic, type_rule::first, shape_rule::broadcast, merging::plain, 7, types::numbers, terms::chain<op::add>},
  {opcode::sub, "", "Sub", family::arithmetic, type_rule::first, shape_rule::broadcast, merging::plain, 7, types::numbers, terms::chain<op::subtract>},
  {opcode::mul, "", "Mul", family::arithmetic, type_rule::first, shape_rule::broadcast, merging::plain, 7, types::numbers, terms::chain<op::multiply>},
  {opcode::div, "", "Div", family::arithmetic, type_rule::first, shape_rule::broadcast, merging::plain, 7, types::numbers, terms::chain<op::divide>},
  {opcode::equal, "", "Equal", family::logic, type_rule::boolean, shape_rule::broadcast, merging::inert, 7, types::any, terms::chain<op::equal>},
  {opcode::less, "", "Less", family::logic, type_rule::boolean, shape_rule::broadcast, merging::inert, 7, types::numbers, terms::chain<op::less>},
  {opcode::less_or_equal, "", "LessOrEqual", family::logic, type_rule::boolean, shape_rule::broadcast, merging::inert, 12, types::numbers, terms::chain<op::less_or_equal>},
  {opcode::greater, "", "Greater", family::logic, type_rule::boolean, shape_rule::broadcast, merging::inert, 7, types::numbers, terms::swapped<op::less>},
  {opcode::greater_or_equal, "", "GreaterOrEqual", family::logic, type_rule::boolean, shape_rule::broadcast, merging::inert, 12, types::numbers, terms::swapped<op::less_or_equal>},
  {opcode::logical_and, "", "And", family::logic, type_rule::boolean, shape_rule::broadcast, merging::inert, 7, types::bools, terms::chain<op::bit_and>},
  {opcode::logical_or, "", "Or", family::logic, type_rule::boolean, shape_rule::broadcast, merging::inert, 7, types::bools, terms::chain<op::bit_or>},
  {opcode::logical_xor, "", "Xor", family::logic, type_rule::boolean, shape_rule::broadcast, merging::inert, 7, types::bools, terms::chain<op::bit_xor>},
  {opcode::logical_not, "", "Not", family::logic, type_rule::first, shape_rule::same, merging::inert, 1, types::bools, terms::logical_not},
  {opcode::where, "", "Where", family::logic, type_rule::second, shape_rule::broadcast, merging::inert, 9, types::bools, terms::choose},
  {opcode::neg, "", "Neg", family::other, type_rule::first, shape_rule::same, merging::plain, 6, types::signed_numbers, terms::unary<op::negate>},
  {opcode::abs, "", "Abs", family::other, type_rule::first, shape_rule::same, merging::plain, 6, types::numbers, terms::unary<op::absolute>},
  {opcode::exp, "", "Exp", family::other, type_rule::first, shape_rule::same, merging::plain, 6, types::reals, terms::unary<op::exp>},
  {opcode::log, "", "Log", family::other, type_rule::first, shape_rule::same, merging::plain, 6, types::reals, terms::unary<op::log>},
  {opcode::floor, "", "Floor", family::other, type_rule::first, shape_rule::same, merging::plain, 6, types::reals, terms::unary<op::floor>},
  {opcode::ceil, "", "Ceil", family::other, type_rule::first, shape_rule::same, merging::plain, 6, types::reals, terms::unary<op::ceil>},
  {opcode::round, "", "Round", family::other, type_rule::first, shape_rule::same, merging::plain, 11, types::reals, terms::unary<op::round>},
  {opcode::sigmoid, "", "Sigmoid", family::other, type_rule::first, shape_rule::same, merging::plain, 6, types::reals, terms::unary<op::logistic>},
  {opcode::tanh, "", "Tanh", family::other, type_rule::first, shape_rule::same, merging::plain, 6, types::reals, terms::unary<op::tanh>},
  {opcode::softmax, "", "Softmax", family::other, type_rule::first, shape_rule::same, merging::plain, 1, types::reals, terms::softmax},
  {opcode::reduce_sum, "", "ReduceSum", family::other, type_rule::first, shape_rule::own, merging::plain, 1, types::numbers, terms::reduction<op::add>},
  {opcode::reduce_sum_square, "", "ReduceSumSquare", family::other, type_rule::first, shape_rule::own, merging::unknown, 1, types::numbers, terms::reduce_squares},
  {opcode::sqrt, "", "Sqrt", family::other, type_rule::first, shape_rule::same, merging::unknown, 6, types::reals, terms::unary<op::sqrt>},
  {opcode::relu, "", "Relu", family::other, type_rule::first, shape_rule::same, merging::unknown, 6, types::signed_numbers, terms::relu},
  {opcode::clip, "", "Clip", family::other, type_rule::first, shape_rule::same, merging::unknown, 6, types::numbers, terms::clip},
  {opcode::min, "", "Min", family::other, type_rule::first, shape_rule::broadcast, merging::unknown, 6, types::numbers, terms::chain<op::least>},
  {opcode::max, "", "Max", family::other, type_rule::first, shape_rule::broadcast, merging::unknown, 6, types::numbers, terms::chain<op::greatest>},
  {opcode::mat_mul, "", "MatMul", family::other, type_rule::first, shape_rule::own, merging::unknown, 1},
  {opcode::gemm, "", "Gemm", family::other, type_rule::first, shape_rule::own, merging::unknown, 7},
  {opcode::arg_max, "", "ArgMax", family::other, type_rule::int64, shape_rule::own, merging::inert, 1, types::numbers, terms::choice<op::arg_max>},
  {opcode::arg_min, "", "ArgMin", family::other, type_rule::int64, shape_rule::own, merging::inert, 1, types::numbers, terms::choice<op::arg_min>},
  {opcode::shape, "", "Shape", family::other, type_rule::int64, shape_rule::unknown, merging::unknown, 1},
  {opcode::size, "", "Size", family::other, type_rule::int64, shape_rule::unknown, merging::inert, 1},
  {opcode::string_normalizer, "", "StringNormalizer", family::other, type_rule::first, shape_rule::unknown, merging::inert, 10},
  {opcode::tf_idf, "", "TfIdfVectorizer", family::other, type_rule::float32, shape_rule::own, merging::inert, 9},
  {opcode::tokenizer, contrib_domain, "Tokenizer", family::other, type_rule::first, shape_rule::unknown, merging::inert, 0},
  {opcode::branch, "", "If", family::other, type_rule::unknown, shape_rule::own, merging::unknown, 1},
  {opcode::loop, "", "Loop", family::other, type_rule::unknown, shape_rule::unknown, merging::unknown, 1},
  {opcode::scan, "", "Scan", family::other, type_rule::unknown, shape_rule::unknown, merging::unknown, 9},
  {opcode::murmur_hash, contrib_domain, "MurmurHash3", family::other, type_rule::unknown, shape_rule::same, merging::inert, 0},
  {opcode::bit_shift, "", "BitShift", family::other, type_rule::first, shape_rule::broadcast, merging::unknown, 11, types::unsigned_numbers, terms::bit_shift},
  {opcode::pow, "", "Pow", family::other, type_rule::first, shape_rule::broadcast, merging::unknown, 7, types::signed_numbers, terms::power},
  {opcode::is_nan, "", "IsNaN", family::other, type_rule::boolean, shape_rule::same, merging::unknown, 9, types::reals, terms::is_not_number},
  {opcode::reduce_prod, "", "ReduceProd", family::other, type_rule::first, shape_rule::own, merging::unknown, 1, types::numbers, terms::reduction<op::multiply>},
  {opcode::constant_of_shape, "", "ConstantOfShape", family::other, type_rule::own, shape_rule::own, merging::unknown, 9},
  {opcode::expand_dims, contrib_domain, "ExpandDims", family::other, type_rule::unknown, shape_rule::unknown, merging::unknown, 0},
  // No rule names these, so they need no opcode.
  computed("Sum", types::reals, terms::chain<op::add>),
  computed("Mean", types::reals, terms::mean),
  computed("Reciprocal", types::reals, terms::reciprocal),
  computed("Sign", types::numbers, terms::sign),
  computed("LeakyRelu", types::reals, terms::leaky_relu),
  computed("PRelu", types::reals, terms::prelu),
  computed("ThresholdedRelu", types::reals, terms::thresholded_relu),
  computed("Elu", types::reals, terms::elu),
  computed("Selu", types::reals, terms::selu),
  computed("Celu", types::reals, terms::celu),
  computed("Gelu", types::reals, terms::gelu),
  computed("Erf", types::reals, terms::unary<op::erf>),
  computed("Softplus", types::reals, terms::softplus),
  computed("Softsign", types::reals, terms::softsign),
  computed("Mish", types::reals, terms::mish),
  computed("HardSigmoid", types::reals, terms::hard_sigmoid),
  computed("HardSwish", types::reals, terms::hard_swish),
  computed("BatchNormalization", types::reals, terms::batch_normalization),
  computed("LayerNormalization", types::reals, terms::layer_normalization),
  computed("LogSoftmax", types::reals, terms::log_softmax),
  computed("LpNormalization", types::reals, terms::lp_normalization),
  computed("ReduceMean", types::numbers, terms::reduce_mean),
  computed("ReduceL1", types::numbers, terms::reduce_l1),
  computed("ReduceL2", types::reals, terms::reduce_l2),
  computed("ReduceLogSumExp", types::reals, terms::log_sum_exp),
  computed("ReduceMin", types::any, terms::reduction<op::least>),
  computed("ReduceMax", types::any, terms::reduction<op::greatest>),
});
// clang-format on

constexpr const operator_facts& facts_of(opcode code) {
  return operator_table[static_cast<std::size_t>(code)];
}

static_assert(std::ranges::all_of(operator_table,
                                  [](const operator_facts& listed) {
                                    return listed.code == opcode::other ||
                                           &listed == &facts_of(listed.code);
                                  }),
              "the table is in the order of the opcodes");

constexpr bool is_any_of(opcode code, std::initializer_list<opcode> codes) {
  return std::ranges::find(codes, code) != codes.end();
}

inline const operator_facts& find_operator(std::string_view domain, std::string_view name) {
  for (const operator_facts& listed : std::span(operator_table).subspan(2)) {
    if (listed.name == name && same_domain(listed.domain, domain)) return listed;
  }
  return facts_of(domain == ml_domain || same_domain(domain, "") ? opcode::other : opcode::opaque);
}

// A node without inputs, outputs or attributes.
inline onnx::NodeProto operation(opcode code) {
  onnx::NodeProto proto;
  proto.set_op_type(std::string(facts_of(code).name));
  if (!facts_of(code).domain.empty()) proto.set_domain(std::string(facts_of(code).domain));
  return proto;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
