#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "core/boundaries.h"
#include "core/job.h"
#include "engine/perf/group_sum.h"

// From the kernel's raw values to snapshots, without system calls. A snapshot is valid until the
// next call on the object that made it.
namespace perfslice {

// The place of an EventGroup in CounterPlan::groups.
struct GroupIndex {
  size_t group = 0;
  size_t variant = 0;
};

// Whether threads are stopped to place each boundary.
bool is_steered(const Job& job);
// Whether every event of the clock is sampled, and the boundaries are picked out of those.
bool picks_samples(const Job& job);

// The latest values of all the groups of a plan.
class Readings {
 public:
  Readings(const Job& job, const std::vector<GroupVariants>& groups);

  // Without values, because the read failed, the counts stand still and are marked `lost`.
  void update(GroupIndex index, const std::optional<GroupValues>& values);

  // Adds, for each column, the time of the group that counts it.
  void add_column_times(std::vector<CounterTime>& times) const;

 protected:
  // For a group that has not had a turn.
  Notes lacking(const GroupSum& sum, size_t first_column) const;

  const Job& job_;
  std::vector<GroupSum> sums_;
  std::vector<Estimate> estimates_;
  std::vector<uint64_t> counts_;
  CounterTime time_;
  Notes pending_ = 0;
};

// For groups that do not sample. Those that share the hardware are scaled up to the time that they
// were wanted, and marked `estimated`.
class ScaledReadings : public Readings {
 public:
  using Readings::Readings;

  // The columns of a group are lacking until it has had a turn.
  Snapshot take(bool at_end);

 private:
  Notes waiting_ = 0;
};

// For groups whose leaders sample on the job's clock. Each sample of the first is a row; the others
// take turns, and are estimated.
class SampledReadings : public Readings {
 public:
  using Emit = std::function<void(const Snapshot&)>;

  SampledReadings(const Job& job, const std::vector<GroupVariants>& groups);

  // Other records than samples leave their mark on the next row.
  void take(GroupIndex index, const Record& record, const Emit& emit);

  // The latest values as they are, where there is no last reading of every variant.
  Snapshot take_latest();

  bool throttled() const { return ever_throttled_; }

  // For a thread's own group, after its last update: marks a last row that spans a boundary.
  void mark_if_overdue();

  // The thread's end, after its last updates. `totals` replace what throttling kept short.
  Snapshot take_last(const GroupSum* totals, bool may_have_dropped, const Emit& emit);

 private:
  // A row as the first group saw it.
  struct Held {
    std::vector<uint64_t> counts;
    Notes notes;
    CounterTime time;
    uint64_t address;
  };

  void take_sample(size_t variant, uint64_t address, const Emit& emit);
  bool is_too_wide(uint64_t width) const;
  Notes advance(bool at_end);
  uint64_t basis(const GroupSum& sum) const;
  bool all_have_run() const;
  void release(const Emit& emit);
  Snapshot completed(const Snapshot& first);

  const std::vector<GroupVariants>& groups_;
  const bool picks_;
  const bool steered_;
  const bool scales_by_time_;  // Rather than by the clock.
  Boundaries boundaries_;
  std::vector<Notes> pending_by_variant_;
  std::vector<Held> held_;
  std::vector<uint64_t> completed_;
  bool ever_throttled_ = false;
};

}  // namespace perfslice
