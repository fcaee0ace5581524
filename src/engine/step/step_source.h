#pragma once

#include <memory>

#include "core/job.h"
#include "core/source.h"

namespace perfslice {

// Counts by single-stepping with ptrace: very slow, and simple enough to be the reference. Every
// column of `job` is a CountedEvent that is not timed.
std::unique_ptr<Source> make_step_source(const Job& job);

}  // namespace perfslice
