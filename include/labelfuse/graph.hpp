#pragma once

// Everything: the core, the ONNX adapter, and the edits and checks of whole models.

#include "labelfuse/graph/columns.hpp"
#include "labelfuse/graph/compile.hpp"
#include "labelfuse/graph/inspect.hpp"
#include "labelfuse/graph/missing.hpp"
#include "labelfuse/graph/optimize.hpp"
#include "labelfuse/graph/outputs.hpp"
#include "labelfuse/graph/tables.hpp"
#include "labelfuse/graph/text.hpp"
#include "labelfuse/proto.hpp"
