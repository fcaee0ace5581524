#pragma once

#include "runtime/optimiser/graph.h"

namespace perfslice::runtime {

// The node has just been added, and ends in an indirect call or jump. If the profile shows where
// that goes, this adds nodes that branch there directly.
void predict_indirect_branch(Graph& graph, NodeIndex index);

}  // namespace perfslice::runtime
