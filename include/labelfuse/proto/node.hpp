#pragma once

#include <onnx/onnx_pb.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "labelfuse/dynamic/any_encoder.hpp"
#include "labelfuse/dynamic/has_kernel.hpp"
#include "labelfuse/io/detail/linkage.hpp"

namespace labelfuse {

/// What ONNX Runtime computes for a LabelEncoder or CategoryMapper node under this ML opset.
///
/// A CategoryMapper, and a LabelEncoder under opset 1, run either way: `input` says which, or
/// else the one default that the node sets. Throws `error` if the node is anything else, is
/// defective, or has no known direction.
///
///     any_encoder first = read_encoder(model.graph().node(0), 2);
LABELFUSE_FUNCTION any_encoder read_encoder(const onnx::NodeProto& node, std::int64_t ml_opset,
                                            data_type input = data_type::unknown);

/// A LabelEncoder node, or under ML opset 1 a CategoryMapper.
/// Throws `error` unless ONNX Runtime runs these types, and any NaN key, under `ml_opset`.
///
///     *model.mutable_graph()->add_node() = make_node(codes, "colour", "code", 2);
LABELFUSE_FUNCTION onnx::NodeProto make_node(const any_encoder& source, std::string_view input,
                                             std::string_view output, std::int64_t ml_opset);

struct model_options {
  std::string input = "input";
  std::string output = "output";
  std::int64_t ml_opset = 0;  ///< 0: the lowest from 2 that runs the table
};

/// A whole model from a vector of keys to a vector of values. Number types that have no kernel,
/// such as `int`, get a Cast. Throws `error` if even so ONNX Runtime could not run it.
///
///     onnx::ModelProto lookup = make_model(codes, {.input = "colour", .output = "code"});
LABELFUSE_FUNCTION onnx::ModelProto make_model(const any_encoder& source,
                                               const model_options& options = {});

/// For `make_character_tokenizer`.
struct tokenizer_options {
  /// UTF-8; if empty, ML.NET's full range.
  std::string alphabet{};
  std::string input = "text";
  std::string output = "codes";
};

namespace detail::shared {

LABELFUSE_FUNCTION onnx::ModelProto tokenizer_model(const any_encoder& codes, bool markers,
                                                    const tokenizer_options& names);

}  // namespace detail::shared

}  // namespace labelfuse

#ifndef LABELFUSE_COMPILED
#include "labelfuse/proto/detail/api/node.hpp"
#endif
