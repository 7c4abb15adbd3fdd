#pragma once

// The static half: static encoders, their builders and their composition. It needs no heap, threads
// or exceptions. <labelfuse/labelfuse.hpp> adds the encoders that own their tables.

#include "labelfuse/generated.hpp"
#include "labelfuse/static/characters.hpp"
#include "labelfuse/static/combine.hpp"
#include "labelfuse/static/compose.hpp"
#include "labelfuse/static/ordinal.hpp"
#include "labelfuse/static_encoder.hpp"
#include "labelfuse/version.hpp"
