#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "core/column.h"
#include "os/descriptor.h"

namespace perfslice {

// Without what belongs to a leader (pinned, exclusive) or to a sampling event (precision).
perf_event_attr perf_attributes(const PerfEncoding& encoding);

// Whether the kernel counts it one by one in software, so that it overflows exactly, and is never
// late.
bool overflows_exactly(const PerfEncoding& encoding);

// A thread (0 for ourselves) on any CPU or on one; or, with tid -1, everything on a CPU.
struct Place {
  pid_t tid = 0;
  int32_t cpu = -1;
};

// Empty, with errno set, if the kernel refuses.
Descriptor open_perf_event(const perf_event_attr& attributes, Place place, int leader_fd = -1);

// Starts or stops a group, and its inherited copies.
void switch_perf_event(const Descriptor& leader, bool on);

// The next overflow comes `period` from now. The thread must be off its CPU.
void set_perf_period(const Descriptor& event, uint64_t period);

void signal_on_overflow(const Descriptor& event, pid_t tid, int signal);
// Has each overflow send SIGSTOP to the thread, for its tracer to take. No other signal is both
// harmless and impossible to block.
void stop_on_overflow(const Descriptor& event, pid_t tid);

// Has an event write to the ring of another on the same CPU.
bool share_perf_ring(const Descriptor& event, const Descriptor& owner);

// Whether all of `words` could be read.
bool read_perf_event(const Descriptor& event, std::span<uint64_t> words);

// The folder `events` of tracefs, if we may read it.
std::optional<std::string> tracepoint_folder();

// How much of rings this user may map; nothing if there is no limit.
std::optional<uint64_t> ring_allowance_kb();

}  // namespace perfslice
