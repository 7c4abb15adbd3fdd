#pragma once

// Everything: the core, the ONNX adapter, and the edits and checks of whole models.

#include "labelfuse/graph/annotations.hpp"
#include "labelfuse/graph/check.hpp"
#include "labelfuse/graph/columns.hpp"
#include "labelfuse/graph/compile.hpp"
#include "labelfuse/graph/coverage.hpp"
#include "labelfuse/graph/detach.hpp"
#include "labelfuse/graph/diff.hpp"
#include "labelfuse/graph/dot.hpp"
#include "labelfuse/graph/encoders.hpp"
#include "labelfuse/graph/inspect.hpp"
#include "labelfuse/graph/missing.hpp"
#include "labelfuse/graph/optimize.hpp"
#include "labelfuse/graph/recode.hpp"
#include "labelfuse/graph/rename.hpp"
#include "labelfuse/graph/select.hpp"
#include "labelfuse/graph/splice.hpp"
#include "labelfuse/graph/split.hpp"
#include "labelfuse/graph/text.hpp"
#include "labelfuse/graph/unzip.hpp"
#include "labelfuse/proto.hpp"
