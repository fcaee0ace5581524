#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/job.h"
#include "core/snapshot.h"
#include "engine/perf/counter_group.h"
#include "engine/perf/ring.h"

// From the kernel's raw values to snapshots, without system calls. A snapshot is valid until the
// next call on the object that made it.
namespace perfslice {

// For a group that does not sample. While it shares the hardware with other groups, each stretch
// is scaled up to the time that it was wanted, and marked `estimated`.
class ScaledReadings {
 public:
  explicit ScaledReadings(size_t columns) : raw_(columns), scaled_(columns) {}

  // Without values, because the read failed, the counts stand still and are marked `lost`.
  Snapshot take(const std::optional<GroupValues>& values);

 private:
  std::vector<uint64_t> raw_;
  std::vector<uint64_t> scaled_;
  CounterTime time_;
};

// For a group whose leader samples on the job's clock.
class SampledReadings {
 public:
  explicit SampledReadings(const Job& job) : job_(job), counts_(job.columns.size()) {}

  // A snapshot if the record is a sample; others leave their mark on the next one.
  std::optional<Snapshot> take(const Record& record);

  // The thread's end. The kernel reports a loss only with the next sample, so `ring_was_full` has
  // to stand in for the report.
  Snapshot take_last(const std::optional<GroupValues>& values, bool ring_was_full);

 private:
  Snapshot advance(const GroupValues& values);

  const Job& job_;
  std::vector<uint64_t> counts_;
  CounterTime time_;
  Notes pending_ = 0;
  bool ever_throttled_ = false;
};

}  // namespace perfslice
