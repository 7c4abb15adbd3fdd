#pragma once

// The core, which needs only the standard library. ONNX models are in <labelfuse/graph.hpp>.

#include "labelfuse/annotation.hpp"
#include "labelfuse/apply_once.hpp"
#include "labelfuse/characters.hpp"
#include "labelfuse/codegen.hpp"
#include "labelfuse/combine.hpp"
#include "labelfuse/compose.hpp"
#include "labelfuse/concepts.hpp"
#include "labelfuse/encoder.hpp"
#include "labelfuse/error.hpp"
#include "labelfuse/key_traits.hpp"
#include "labelfuse/options.hpp"
#include "labelfuse/ordinal.hpp"
#include "labelfuse/prepare.hpp"
#include "labelfuse/static.hpp"
#include "labelfuse/version.hpp"
