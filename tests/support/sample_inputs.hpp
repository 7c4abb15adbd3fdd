#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "support/runtime.hpp"

namespace support {

// Inputs for any model. Each column draws from the keys of the encoders that read it, or if none
// does from all keys of its type; `unknown` is the share of other values. An open first axis gets
// `rows`, which for a model that tokenizes text is always one.
tensors sample_inputs(const onnx::ModelProto& model, std::int64_t rows, double unknown,
                      unsigned seed);

// Whether `sample_inputs` can give the model more than one row.
bool takes_batches(const onnx::ModelProto& model);

// The .onnx files of a folder, in order.
std::vector<std::filesystem::path> models_in(const std::filesystem::path& folder);

}  // namespace support
