#pragma once

// The core, and the adapter between encoders and ONNX's nodes, models and files.

#include "labelfuse/dynamic.hpp"
#include "labelfuse/proto/model_file.hpp"
#include "labelfuse/proto/node.hpp"
#include "labelfuse/proto/tokenizer.hpp"
