// Recovers the fields that early recordings lack, from their other fields and their messages.
#pragma once

#include "core/job.h"
#include "core/outcome.h"

namespace perfslice {

// For a header without `attached`.
void migrate_job(Job& job);
// A `tsc/cycles/` that counts ticks is renamed `tsc/ref-cycles/`, in the metrics and caveats too.
// It still answers to `cycles`, so that its ratios and metrics work.
void migrate_ticks(Job& job);
// For a header without `region`.
std::optional<Callee> region_in_caveats(const std::vector<std::string>& caveats);

// For an EXIT chunk without `omissions`.
void migrate_outcome(Outcome& outcome);

}  // namespace perfslice
