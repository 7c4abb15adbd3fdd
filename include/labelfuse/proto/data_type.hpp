#pragma once

#include "labelfuse/dynamic/has_kernel.hpp"
