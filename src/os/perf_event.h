#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include <cstdint>
#include <span>

#include "core/column.h"
#include "os/descriptor.h"

namespace perfslice {

perf_event_attr perf_attributes(const PerfEncoding& encoding);

// Counts thread `tid` (0 for ourselves) on any CPU. Empty, with errno set, if the kernel refuses.
Descriptor open_perf_event(const perf_event_attr& attributes, pid_t tid, int leader_fd = -1);

// Starts a group whose leader was opened disabled, and its inherited copies.
void enable_perf_event(const Descriptor& leader);

// Whether all of `words` could be read.
bool read_perf_event(const Descriptor& event, std::span<uint64_t> words);

}  // namespace perfslice
