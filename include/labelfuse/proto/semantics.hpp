#pragma once

// This needs no ONNX, so it is part of the core.

#include "labelfuse/dynamic/semantics.hpp"
