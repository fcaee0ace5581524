#pragma once

#include "runtime/optimiser/graph.h"

namespace perfslice::runtime {

// Emits the graph's code, and adds it to the code cache with one entry. Returns null if it does not
// fit.
Cluster* emit_cluster(const Graph& graph, EntryKind entry, DeferredCounts deferred);

}  // namespace perfslice::runtime
