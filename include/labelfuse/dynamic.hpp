#pragma once

// Encoders whose types are known at run time. Like the rest of the core, they need no ONNX.

#include "labelfuse/dynamic/any_column.hpp"
#include "labelfuse/dynamic/any_encoder.hpp"
#include "labelfuse/dynamic/any_value.hpp"
#include "labelfuse/dynamic/data_type.hpp"
#include "labelfuse/labelfuse.hpp"
