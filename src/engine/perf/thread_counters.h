#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/batch.h"
#include "core/job.h"
#include "core/source.h"
#include "engine/perf/counter_group.h"
#include "engine/perf/readings.h"
#include "os/mapping.h"

namespace perfslice {

// The counters of one thread: with an event clock, a group that samples into a ring; and a group
// that only counts, which throttling cannot stop.
class ThreadCounters {
 public:
  struct Options {
    bool enable_on_exec = false;  // Otherwise they start at once.
    bool counting_group = true;   // May be off only with an event clock.
    size_t ring_pages = 1;        // A power of two; fewer are taken if locked memory is short.
  };

  // Throws Error.
  ThreadCounters(const Job& job, pid_t tid, const Options& options);

  // Readable when the ring is half full; negative if there is none.
  int ring_fd() const { return ring_ ? sampling_->leader().get() : -1; }
  // Without locked memory for a ring, the whole thread is one row, marked `lost`.
  bool lacks_ring() const { return sampling_ && !ring_; }

  // Empties the ring into our own memory, and returns whether there was anything. It is safe to
  // call while deliver() waits for the sink.
  bool collect();
  size_t backlog_bytes() const { return backlog_.size() * sizeof(uint64_t); }

  // Sends what was collected, through `batch`, which names the thread. Returns all their notes.
  Notes deliver(Batch& batch, Sink& sink);

  // The counts now, or at the thread's end. With an event clock, only once and after deliver().
  Snapshot read();

 private:
  const size_t sample_bytes_;
  std::optional<CounterGroup> counting_;
  std::optional<CounterGroup> sampling_;
  Mapping ring_;
  bool ring_was_full_ = false;
  std::vector<uint64_t> backlog_;
  std::vector<uint64_t> delivering_;
  ScaledReadings scaled_;
  SampledReadings sampled_;
};

// Whether the hardware can run both of a thread's groups at once; found by a trial on ourselves.
bool two_groups_fit(const Job& job);

}  // namespace perfslice
