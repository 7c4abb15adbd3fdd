#pragma once

// How far a match may look. Each bound keeps the work for one node constant, so that a whole run is
// linear in the graph. Past one, a rewrite is only missed.

#include <cstddef>

#include "labelfuse/detail/platform.hpp"

namespace labelfuse::detail::inline LABELFUSE_BUILD {

// Successive nodes that only pass a tensor on, such as Identities, Reshapes and nested Concats.
inline constexpr std::size_t most_nodes_looked_past = 32;
// Readers of one tensor that are examined.
inline constexpr std::size_t most_readers_examined = 32;
// Steps through which an analysis follows a key, from its source or from the last point at which a
// table could be written.
inline constexpr std::size_t most_steps_traced = 64;
// Readers, near and far, on which a table's outcomes are tried in search of dead entries.
inline constexpr std::size_t most_readers_evaluated = 8;
// Inputs of a shared Concat that one pick may list again in a Concat of its own.
inline constexpr std::size_t most_parts_repeated = 32;
// Passes of the whole-graph rules. They go by estimates, so nothing else proves that they end.
inline constexpr std::size_t most_graph_rewrites = 32;

}  // namespace labelfuse::detail::inline LABELFUSE_BUILD
