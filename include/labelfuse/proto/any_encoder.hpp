#pragma once

// This needs no ONNX, so it is part of the core.

#include "labelfuse/dynamic/any_encoder.hpp"
#include "labelfuse/proto/data_type.hpp"
