#pragma once

#include <memory>
#include <optional>

#include "core/job.h"
#include "core/source.h"
#include "engine/perf/calibration.h"

namespace perfslice {

// Counts with perf_event_open. Every column of `job` must have a PerfEncoding, and Job::passes must
// not be empty.
std::unique_ptr<Source> make_perf_source(const Job& job);

// The source for one of Job::passes. If `steering` is given, it is used in place of a calibration.
std::unique_ptr<Source> make_pass_source(const Job& job, size_t pass,
                                         std::optional<Calibration> steering = {});

// Whether the job stops threads in a way that would harm them if we were killed; see
// continue_as_survivor.
bool needs_survivor(const Job& job);

}  // namespace perfslice
