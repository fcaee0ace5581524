#pragma once

#include <functional>
#include <memory>

#include "core/job.h"
#include "core/source.h"

namespace perfslice {

using PassMaker = std::function<std::unique_ptr<Source>(size_t pass)>;

// Runs each of the job's passes, then reports the first one's rows with the others' columns, as
// they stood at the same point of the clock. Threads are paired in the order of their birth.
std::unique_ptr<Source> join_passes(const Job& job, PassMaker make_pass);

}  // namespace perfslice
