// Included before the core's tests in the Windows build: the core must compile under the macros of
// <windows.h>. MinGW's C++ library turns off min and max, and does not compile under them, so its
// headers come first and the two are defined here as they are for MSVC.
#pragma once

#include <bits/stdc++.h>
#include <emmintrin.h>
#include <windows.h>

#define min(a, b) (((a) < (b)) ? (a) : (b))
#define max(a, b) (((a) > (b)) ? (a) : (b))
#include "labelfuse/dynamic.hpp"
#include "labelfuse/labelfuse.hpp"
#undef min
#undef max
