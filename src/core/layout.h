#pragma once

#include <cstddef>
#include <vector>

#include "core/column.h"
#include "core/job.h"

namespace perfslice {

// The shape of the output: all that transforms and renderers know of a request.
struct Layout {
  std::vector<Column> columns;  // The job's.
  Clock clock;
  // The columns that have a line in each row of perf's formats, in the order they were asked for.
  std::vector<size_t> listed;
  bool per_thread = false;
  bool per_cpu = false;    // Rows are those of CPUs, not of threads.
  bool estimated = false;  // So is every row, even one in which nothing was seen.
};

}  // namespace perfslice
