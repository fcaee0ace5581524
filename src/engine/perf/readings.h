#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "core/boundaries.h"
#include "core/job.h"
#include "engine/perf/group_sum.h"

// Converts the kernel's raw values to snapshots, without system calls. A snapshot is valid until
// the next call on the object that made it.
namespace perfslice {

// The index of an EventGroup in CounterPlan::groups.
struct GroupIndex {
  size_t group = 0;
  size_t variant = 0;
};

// Whether threads are stopped to place each boundary.
bool is_steered(const Job& job);
// Whether the clock samples every event, and the jittered boundaries are picked from the samples.
bool picks_samples(const Job& job);

// The latest values of all the groups of a plan.
class Readings {
 public:
  Readings(const Job& job, const std::vector<GroupVariants>& groups);

  // nullopt means that the read failed: the counts stay as they are, and are marked `lost`.
  void update(GroupIndex index, const std::optional<GroupValues>& values);

  // Adds, for each column, the time of the group that counts it.
  void add_column_times(std::vector<CounterTime>& times) const;

 protected:
  // kLacking on the columns of a multiplexed group that has not run yet.
  Notes lacking(const GroupSum& sum, size_t first_column) const;

  const Job& job_;
  std::vector<GroupSum> sums_;
  std::vector<Estimate> estimates_;
  std::vector<uint64_t> counts_;
  CounterTime time_;
  Notes pending_ = 0;
};

// For groups that do not sample. Multiplexed groups are scaled by time_enabled / time_running, and
// marked `estimated`.
class ScaledReadings : public Readings {
 public:
  using Readings::Readings;

  // A group's columns are marked kLacking until the group has run.
  Snapshot take(bool at_end);

 private:
  Notes waiting_ = 0;
};

// For groups whose leaders sample on the job's clock. Each sample of the first group is a row; the
// other groups are multiplexed, and estimated.
class SampledReadings : public Readings {
 public:
  using Emit = std::function<void(const Snapshot&)>;

  SampledReadings(const Job& job, const std::vector<GroupVariants>& groups);

  // A LOST or UNTHROTTLE record puts a note on the next row.
  void take(GroupIndex index, const Record& record, const Emit& emit);

  // The latest values as they stand, for when not every variant has a final reading.
  Snapshot take_latest();

  bool throttled() const { return ever_throttled_; }

  // For a non-inherited group, after its last update: notes a last row that spans a boundary.
  void mark_if_overdue();

  // The final snapshot, after the last updates. `totals` replace counts that throttling cut short.
  Snapshot take_last(const GroupSum* totals, bool may_have_dropped, const Emit& emit);

 private:
  // A row of the first group, held until the multiplexed groups have rates.
  struct Held {
    std::vector<uint64_t> counts;
    Notes notes;
    CounterTime time;
    uint64_t address;
    std::vector<uint64_t> chain;
  };

  void take_sample(size_t variant, const Sample& sample, const Emit& emit);
  bool is_too_wide(uint64_t width) const;
  Notes advance(bool at_end);
  uint64_t basis(const GroupSum& sum) const;
  bool all_have_run() const;
  void release(const Emit& emit);
  Snapshot completed(const Snapshot& first);

  const std::vector<GroupVariants>& groups_;
  const bool picks_;
  const bool steered_;
  const bool scales_by_time_;  // If false, multiplexed groups are scaled by the clock.
  Boundaries boundaries_;
  std::vector<Notes> pending_by_variant_;
  std::vector<Held> held_;
  bool has_chains_ = false;
  std::vector<uint64_t> completed_;
  bool ever_throttled_ = false;
};

}  // namespace perfslice
