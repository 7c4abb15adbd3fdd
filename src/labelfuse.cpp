// All of labelfuse::compiled but compile.cpp. It is one file, because each further one would parse
// and optimise the tables and the editor again.

#include "labelfuse/graph/detail/api/columns.hpp"
#include "labelfuse/graph/detail/api/coverage.hpp"
#include "labelfuse/graph/detail/api/lowering.hpp"
#include "labelfuse/graph/detail/api/missing.hpp"
#include "labelfuse/graph/detail/api/optimize.hpp"
#include "labelfuse/graph/detail/api/outputs.hpp"
#include "labelfuse/graph/detail/api/reading.hpp"
#include "labelfuse/graph/detail/api/tables.hpp"
#include "labelfuse/graph/detail/api/text.hpp"
#include "labelfuse/io/detail/api/files.hpp"
#include "labelfuse/proto/detail/api/model_file.hpp"
#include "labelfuse/proto/detail/api/node.hpp"
