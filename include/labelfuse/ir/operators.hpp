#pragma once

// All that labelfuse knows about operators in general, in one table.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

#include "labelfuse/proto/detail/onnx.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// `opaque` is a node that nothing may look into or remove: see `opcode_of` in model_index.hpp.
// `other` is a standard operator that the table does not list.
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
  branch, loop, scan, murmur_hash, bit_shift, pow, is_nan, reduce_prod, constant_of_shape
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
// Its shape: that of the first input, of all inputs broadcast, or by code of its own.
enum class shape_rule : std::uint8_t { unknown, same, broadcast, own };

// What ONNX Runtime's optimiser may do with a node and its neighbours; see edit/neighbours.hpp.
enum class merging : std::uint8_t {
  unknown,   // it may merge them into something that rounds differently
  inert,     // nothing that changes a value, whatever the neighbour is
  plain,     // the same, next to another plain node
  vanishes,  // it may remove the node, so that its neighbours meet
};

struct operator_facts {
  opcode code;
  std::string_view domain;
  std::string_view name;
  detail::family family;
  type_rule type;
  shape_rule shape;
  merging merges;
  std::int64_t since;  // the oldest default opset in whose form labelfuse reads and writes it
};

// clang-format off
inline constexpr auto operator_table = std::to_array<operator_facts>({
  {opcode::opaque, "", "", family::other, type_rule::unknown, shape_rule::unknown, merging::unknown, 0},
  {opcode::other, "", "", family::other, type_rule::unknown, shape_rule::unknown, merging::unknown, 0},
  {opcode::label_encoder, ml_domain, "LabelEncoder", family::lookup, type_rule::own, shape_rule::same, merging::inert, 0},
  {opcode::category_mapper, ml_domain, "CategoryMapper", family::lookup, type_rule::own, shape_rule::same, merging::inert, 0},
  {opcode::one_hot, ml_domain, "OneHotEncoder", family::other, type_rule::float32, shape_rule::own, merging::inert, 0},
  {opcode::scaler, ml_domain, "Scaler", family::preprocessing, type_rule::float32, shape_rule::same, merging::inert, 0},
  {opcode::imputer, ml_domain, "Imputer", family::preprocessing, type_rule::first, shape_rule::same, merging::inert, 0},
  {opcode::binarizer, ml_domain, "Binarizer", family::preprocessing, type_rule::first, shape_rule::same, merging::inert, 0},
  {opcode::normalizer, ml_domain, "Normalizer", family::other, type_rule::float32, shape_rule::same, merging::inert, 0},
  {opcode::vectorizer, ml_domain, "FeatureVectorizer", family::other, type_rule::float32, shape_rule::own, merging::inert, 0},
  {opcode::extractor, ml_domain, "ArrayFeatureExtractor", family::pick, type_rule::first, shape_rule::own, merging::inert, 0},
  {opcode::tree_classifier, ml_domain, "TreeEnsembleClassifier", family::classifier, type_rule::unknown, shape_rule::unknown, merging::inert, 0},
  {opcode::linear_classifier, ml_domain, "LinearClassifier", family::classifier, type_rule::unknown, shape_rule::unknown, merging::inert, 0},
  {opcode::svm_classifier, ml_domain, "SVMClassifier", family::classifier, type_rule::unknown, shape_rule::unknown, merging::inert, 0},
  {opcode::tree_regressor, ml_domain, "TreeEnsembleRegressor", family::other, type_rule::unknown, shape_rule::unknown, merging::inert, 0},
  {opcode::tree_ensemble, ml_domain, "TreeEnsemble", family::other, type_rule::unknown, shape_rule::unknown, merging::inert, 0},
  {opcode::linear_regressor, ml_domain, "LinearRegressor", family::other, type_rule::unknown, shape_rule::unknown, merging::inert, 0},
  {opcode::svm_regressor, ml_domain, "SVMRegressor", family::other, type_rule::unknown, shape_rule::unknown, merging::inert, 0},
  {opcode::zip_map, ml_domain, "ZipMap", family::other, type_rule::unknown, shape_rule::unknown, merging::inert, 0},
  {opcode::constant, "", "Constant", family::other, type_rule::own, shape_rule::own, merging::inert, 0},
  {opcode::identity, "", "Identity", family::other, type_rule::first, shape_rule::same, merging::vanishes, 0},
  {opcode::cast, "", "Cast", family::other, type_rule::own, shape_rule::same, merging::plain, 6},
  {opcode::cast_like, "", "CastLike", family::other, type_rule::second, shape_rule::same, merging::unknown, 15},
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
  {opcode::dropout, "", "Dropout", family::other, type_rule::first, shape_rule::unknown, merging::vanishes, 7},
  {opcode::tile, "", "Tile", family::other, type_rule::first, shape_rule::unknown, merging::inert, 6},
  {opcode::add, "", "Add", family::arithmetic, type_rule::first, shape_rule::broadcast, merging::plain, 7},
  {opcode::sub, "", "Sub", family::arithmetic, type_rule::first, shape_rule::broadcast, merging::plain, 7},
  {opcode::mul, "", "Mul", family::arithmetic, type_rule::first, shape_rule::broadcast, merging::plain, 7},
  {opcode::div, "", "Div", family::arithmetic, type_rule::first, shape_rule::broadcast, merging::plain, 7},
  {opcode::equal, "", "Equal", family::logic, type_rule::boolean, shape_rule::broadcast, merging::inert, 7},
  {opcode::less, "", "Less", family::logic, type_rule::boolean, shape_rule::broadcast, merging::inert, 7},
  {opcode::less_or_equal, "", "LessOrEqual", family::logic, type_rule::boolean, shape_rule::broadcast, merging::inert, 12},
  {opcode::greater, "", "Greater", family::logic, type_rule::boolean, shape_rule::broadcast, merging::inert, 7},
  {opcode::greater_or_equal, "", "GreaterOrEqual", family::logic, type_rule::boolean, shape_rule::broadcast, merging::inert, 12},
  {opcode::logical_and, "", "And", family::logic, type_rule::boolean, shape_rule::broadcast, merging::inert, 7},
  {opcode::logical_or, "", "Or", family::logic, type_rule::boolean, shape_rule::broadcast, merging::inert, 7},
  {opcode::logical_xor, "", "Xor", family::logic, type_rule::boolean, shape_rule::broadcast, merging::inert, 7},
  {opcode::logical_not, "", "Not", family::logic, type_rule::first, shape_rule::same, merging::inert, 1},
  {opcode::where, "", "Where", family::logic, type_rule::second, shape_rule::broadcast, merging::inert, 9},
  {opcode::neg, "", "Neg", family::other, type_rule::first, shape_rule::same, merging::plain, 6},
  {opcode::abs, "", "Abs", family::other, type_rule::first, shape_rule::same, merging::plain, 6},
  {opcode::exp, "", "Exp", family::other, type_rule::first, shape_rule::same, merging::plain, 6},
  {opcode::log, "", "Log", family::other, type_rule::first, shape_rule::same, merging::plain, 6},
  {opcode::floor, "", "Floor", family::other, type_rule::first, shape_rule::same, merging::plain, 6},
  {opcode::ceil, "", "Ceil", family::other, type_rule::first, shape_rule::same, merging::plain, 6},
  {opcode::round, "", "Round", family::other, type_rule::first, shape_rule::same, merging::plain, 11},
  {opcode::sigmoid, "", "Sigmoid", family::other, type_rule::first, shape_rule::same, merging::plain, 6},
  {opcode::tanh, "", "Tanh", family::other, type_rule::first, shape_rule::same, merging::plain, 6},
  {opcode::softmax, "", "Softmax", family::other, type_rule::first, shape_rule::same, merging::plain, 1},
  {opcode::reduce_sum, "", "ReduceSum", family::other, type_rule::first, shape_rule::own, merging::plain, 1},
  {opcode::reduce_sum_square, "", "ReduceSumSquare", family::other, type_rule::first, shape_rule::own, merging::unknown, 1},
  {opcode::sqrt, "", "Sqrt", family::other, type_rule::first, shape_rule::same, merging::unknown, 6},
  {opcode::relu, "", "Relu", family::other, type_rule::first, shape_rule::same, merging::unknown, 6},
  {opcode::clip, "", "Clip", family::other, type_rule::first, shape_rule::same, merging::unknown, 6},
  {opcode::min, "", "Min", family::other, type_rule::first, shape_rule::broadcast, merging::unknown, 6},
  {opcode::max, "", "Max", family::other, type_rule::first, shape_rule::broadcast, merging::unknown, 6},
  {opcode::mat_mul, "", "MatMul", family::other, type_rule::first, shape_rule::own, merging::unknown, 1},
  {opcode::gemm, "", "Gemm", family::other, type_rule::first, shape_rule::own, merging::unknown, 7},
  {opcode::arg_max, "", "ArgMax", family::other, type_rule::int64, shape_rule::own, merging::inert, 1},
  {opcode::arg_min, "", "ArgMin", family::other, type_rule::int64, shape_rule::own, merging::inert, 1},
  {opcode::shape, "", "Shape", family::other, type_rule::int64, shape_rule::unknown, merging::unknown, 1},
  {opcode::size, "", "Size", family::other, type_rule::int64, shape_rule::unknown, merging::inert, 1},
  {opcode::string_normalizer, "", "StringNormalizer", family::other, type_rule::first, shape_rule::unknown, merging::inert, 10},
  {opcode::tf_idf, "", "TfIdfVectorizer", family::other, type_rule::float32, shape_rule::own, merging::inert, 9},
  {opcode::tokenizer, contrib_domain, "Tokenizer", family::other, type_rule::first, shape_rule::unknown, merging::inert, 0},
  {opcode::branch, "", "If", family::other, type_rule::unknown, shape_rule::own, merging::unknown, 1},
  {opcode::loop, "", "Loop", family::other, type_rule::unknown, shape_rule::unknown, merging::unknown, 1},
  {opcode::scan, "", "Scan", family::other, type_rule::unknown, shape_rule::unknown, merging::unknown, 9},
  {opcode::murmur_hash, contrib_domain, "MurmurHash3", family::other, type_rule::unknown, shape_rule::same, merging::inert, 0},
  {opcode::bit_shift, "", "BitShift", family::other, type_rule::first, shape_rule::broadcast, merging::unknown, 11},
  {opcode::pow, "", "Pow", family::other, type_rule::first, shape_rule::broadcast, merging::unknown, 7},
  {opcode::is_nan, "", "IsNaN", family::other, type_rule::boolean, shape_rule::same, merging::unknown, 9},
  {opcode::reduce_prod, "", "ReduceProd", family::other, type_rule::first, shape_rule::own, merging::unknown, 1},
  {opcode::constant_of_shape, "", "ConstantOfShape", family::other, type_rule::own, shape_rule::own, merging::unknown, 9},
});
// clang-format on

constexpr const operator_facts& facts_of(opcode code) {
  return operator_table[static_cast<std::size_t>(code)];
}

static_assert(std::ranges::all_of(operator_table,
                                  [](const operator_facts& listed) {
                                    return &listed == &facts_of(listed.code);
                                  }),
              "the table is in the order of the opcodes");

constexpr bool is_any_of(opcode code, std::initializer_list<opcode> codes) {
  return std::ranges::find(codes, code) != codes.end();
}

inline opcode find_opcode(std::string_view domain, std::string_view name) {
  for (const operator_facts& listed : std::span(operator_table).subspan(2)) {
    if (listed.name == name && same_domain(listed.domain, domain)) return listed.code;
  }
  return domain == ml_domain || same_domain(domain, "") ? opcode::other : opcode::opaque;
}

// A node without inputs, outputs or attributes.
inline onnx::NodeProto operation(opcode code) {
  onnx::NodeProto proto;
  proto.set_op_type(std::string(facts_of(code).name));
  if (!facts_of(code).domain.empty()) proto.set_domain(std::string(facts_of(code).domain));
  return proto;
}

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
