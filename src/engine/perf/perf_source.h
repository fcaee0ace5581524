#pragma once

#include <memory>
#include <optional>

#include "core/job.h"
#include "core/source.h"
#include "engine/perf/calibration.h"

namespace perfslice {

// Counts with perf_event_open. Every column of `job` has a PerfEncoding, and it has a pass.
std::unique_ptr<Source> make_perf_source(const Job& job);

// One of its passes. With `steering`, threads are stopped by that, and nothing is calibrated.
std::unique_ptr<Source> make_pass_source(const Job& job, size_t pass,
                                         std::optional<Calibration> steering = {});

// Whether the job stops threads in a way that they would not survive if we were killed.
bool needs_survivor(const Job& job);

}  // namespace perfslice
