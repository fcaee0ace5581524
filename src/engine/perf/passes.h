#pragma once

#include <functional>
#include <memory>

#include "core/job.h"
#include "core/source.h"

namespace perfslice {

using PassMaker = std::function<std::unique_ptr<Source>(size_t pass)>;

// Runs each of the job's passes, then reports the first pass's rows, with the other passes' columns
// interpolated to the same clock counts. Threads are paired in order of creation.
std::unique_ptr<Source> join_passes(const Job& job, PassMaker make_pass);

}  // namespace perfslice
