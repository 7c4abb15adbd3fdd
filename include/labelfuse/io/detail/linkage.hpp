#pragma once

// The functions on files and models are declared with LABELFUSE_FUNCTION, and defined in a folder
// named `api`. By default each public header includes its definitions. Under LABELFUSE_COMPILED it
// does not, and the library labelfuse::compiled has them.

#include "labelfuse/detail/platform.hpp"

#ifdef LABELFUSE_COMPILED
#define LABELFUSE_FUNCTION
#else
#define LABELFUSE_FUNCTION LABELFUSE_API inline
#endif
