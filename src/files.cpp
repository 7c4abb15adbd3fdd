// The compiled form of io/ and proto/.

#include "labelfuse/io/detail/api/files.hpp"

#include "labelfuse/proto/detail/api/model_file.hpp"
#include "labelfuse/proto/detail/api/node.hpp"
#include "labelfuse/proto/detail/api/tokenizer.hpp"
