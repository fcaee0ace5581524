#pragma once

#include <memory>

#include "core/job.h"
#include "core/source.h"

namespace perfslice {

// Counts with perf_event_open. Every column of `job` has a PerfEncoding.
std::unique_ptr<Source> make_perf_source(const Job& job);

// Its two ways. Inherited counters, as perf uses, give sums over all threads and need no ptrace.
std::unique_ptr<Source> make_inherited_source(const Job& job);
// A group per thread, opened at the thread's first ptrace stop, gives each its own counts.
std::unique_ptr<Source> make_traced_source(const Job& job);

}  // namespace perfslice
