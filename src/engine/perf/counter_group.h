#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/job.h"
#include "engine/perf/records.h"
#include "os/perf_event.h"

namespace perfslice {

enum class Inherit : uint8_t { kNothing, kThreads, kEverything };

struct GroupOptions {
  // The leader writes a sample of the whole group at this period, or this rate; 0 for never.
  uint64_t period = 0;
  uint64_t rate_hz = 0;
  Inherit inherit = Inherit::kNothing;
  bool enable_on_exec = false;  // Otherwise it waits for enable().
  bool call_chains = false;     // Of user code; only with `addresses`.
  bool addresses = false;       // Samples say where they were taken, and mappings are recorded.
  // Records carry a tid and a timestamp, and FORK, EXIT and COMM records are written.
  bool follows_threads = false;
  // With follows_threads: also record execs and mappings, and do not wake us for each record.
  bool follows_execs = false;
};

// The event that must lead the group if it is inherited. Linux 6.2 and later, before the commit
// 4b9ce6719606, schedule hardware members wrongly under an inherited software leader, and can
// crash.
size_t leader_if_inherited(const EventGroup& group);

// One perf_event_attr per event, leader first. Makes no system calls.
std::vector<perf_event_attr> group_attributes(const EventGroup& group, const GroupOptions& options);

class CounterGroup {
 public:
  // Throws Error, naming the column of `job` that the kernel refused.
  CounterGroup(const Job& job, EventGroup group, const GroupOptions& options, Place place);

  const Descriptor& leader() const { return events_.front(); }
  const Descriptor& last_member() const { return events_.back(); }
  void enable(bool on) const { switch_perf_event(leader(), on); }
  // The result is valid until the next call.
  std::optional<GroupValues> read();

 private:
  std::vector<Descriptor> events_;
  std::vector<uint64_t> words_;
  size_t leader_;  // The event that has changed places with the first.
};

// Whether the group can count on `cpu`; always true for -1 (any CPU).
bool counts_on(const EventGroup& group, int32_t cpu);

}  // namespace perfslice
