// Thin wrappers around perf_event_open and its ioctls.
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

// Leaves out the fields that only a leader (pinned, exclusive) or a sampling event (precision) has.
perf_event_attr perf_attributes(const PerfEncoding& encoding);

// Whether the kernel counts the event one by one in software, so that its overflows have no skid.
bool overflows_exactly(const PerfEncoding& encoding);

// The pid and cpu of perf_event_open: a thread (0 for ourselves) on any CPU or on one; or, with tid
// -1, everything on a CPU.
struct Place {
  pid_t tid = 0;
  int32_t cpu = -1;
};

// Empty, with errno set, if the kernel refuses.
Descriptor open_perf_event(const perf_event_attr& attributes, Place place, int leader_fd = -1);

// Starts or stops a group, and its inherited copies.
void switch_perf_event(const Descriptor& leader, bool on);

// The next overflow comes `period` events from now. The thread must not be running.
void set_perf_period(const Descriptor& event, uint64_t period);

void signal_on_overflow(const Descriptor& event, pid_t tid, int signal);
// Makes each overflow send SIGSTOP to the thread, for its tracer to intercept. No other signal is
// both harmless and impossible to block.
void stop_on_overflow(const Descriptor& event, pid_t tid);

// Redirects the event's records to the ring buffer of `owner`, which must be on the same CPU.
bool share_perf_ring(const Descriptor& event, const Descriptor& owner);

// Whether all of `words` could be read.
bool read_perf_event(const Descriptor& event, std::span<uint64_t> words);

// The folder `events` of tracefs, if we may read it.
std::optional<std::string> tracepoint_folder();

// How much ring buffer memory this user may map; nullopt if there is no limit.
std::optional<uint64_t> ring_allowance_kb();

}  // namespace perfslice
