#pragma once

#include <cstddef>
#include <cstdint>

#include "core/job.h"
#include "engine/perf/calibration.h"

namespace perfslice {

// How to stop a thread at Job::alarm or Job::limit. It holds a separate Job whose clock is the
// stop's event, so that the rows can use another clock.
struct StopPlan {
  // Instructions and branches in user code are reached by stepping, which needs calibrate(), so we
  // must have no child yet. Throws Error.
  StopPlan(const Job& whole, size_t column, uint64_t count, bool repeats);

  const GroupVariants& counter() const { return job.passes[0].groups[0]; }

  Job job;
  Calibration calibration;
};

}  // namespace perfslice
