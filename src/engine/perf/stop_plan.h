#pragma once

#include <cstddef>
#include <cstdint>

#include "core/job.h"
#include "engine/perf/calibration.h"

namespace perfslice {

// How to bring a thread to Job::alarm or Job::limit. It is a job of its own, with the stop's event
// for a clock, so that the rows may have any other.
struct StopPlan {
  // Instructions and branches in user code are reached by stepping, and so calibrated: there must
  // be no child yet. Throws Error.
  StopPlan(const Job& whole, size_t column, uint64_t count, bool repeats);

  const GroupVariants& counter() const { return job.passes[0].groups[0]; }

  Job job;
  Calibration calibration;
};

}  // namespace perfslice
