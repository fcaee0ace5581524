#pragma once

#include <cstdint>

#include "runtime/optimiser/graph.h"

namespace perfslice::runtime {

struct Selection {
  bool succeeded = false;
  uint64_t work = 0;  // The instructions that the chosen code has run so far, roughly.
  // Code that the cluster would have held if it had been profiled.
  SmallVector<uint64_t, 32> unprofiled;
  bool could_inline_more = false;  // If that had been more.
};

// Makes the graph of the code that the profile has seen run from `root` on, with its hot callees
// inlined. The root has run `executions` times; if the code's `work` is known, that says more.
Selection select_blocks(Graph& graph, uint64_t root, uint64_t executions, uint64_t work);

}  // namespace perfslice::runtime
