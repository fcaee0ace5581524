#pragma once

#include <functional>
#include <map>
#include <optional>

#include "core/region_workers.h"
#include "engine/perf/counters.h"
#include "engine/perf/pilot.h"

namespace perfslice {

// Threads or CPUs that have counters of their own, which are freed when each ends.
class ThreadTable {
 public:
  struct Entry {
    Thread thread;
    std::optional<Counters> counters;  // nullopt if the kernel refused them.
    std::optional<Pilot> pilot;
  };

  struct Options {
    bool steered = false;
    bool totals = true;  // See Counters::Options.
    // Called with each thread's last snapshot.
    std::function<void(const Snapshot&)> on_end;
  };

  ThreadTable(Run& run, Options options);

  // Throws Error if the kernel refuses the counters, unless the thread has already ended.
  void add(const Thread& thread, Start start = Start::kNow, RegionWorkers::Ties ties = {});
  // As add(), for use during the run: a refused thread gets one row, marked `lost`.
  void add_or_note(const Thread& thread, RegionWorkers::Ties ties = {});
  void end(int32_t id);
  void end_all();

  Entry* find(int32_t id);
  bool empty() const { return entries_.empty(); }

  void deliver(Entry& entry);
  void deliver_all();
  // Empties the ring buffers. Calls `overflowing` for each thread that is far ahead of the reader.
  void rescue(const std::function<void(int32_t)>& overflowing = {});
  void switched();
  void report();
  // See Observer::mark.
  void mark(const Thread& thread, const Mark& mark);
  RegionWorkers::Ties regions_around(int32_t tid) const { return workers_.regions_around(tid); }
  void expect(int32_t child_tid, int32_t parent_tid) { workers_.expect(child_tid, parent_tid); }
  // A region's worker was not counted from its start, so later marks carry no counts.
  void miss_worker() { missed_worker_ = true; }

  static void rename(Entry& entry);

 private:
  void report_mark(Entry& entry, Mark mark);
  static uint64_t enabled_ns(Entry& entry);

  Run& run_;
  const Options options_;
  std::map<int32_t, Entry> entries_;  // By tid, or by CPU.
  RegionWorkers workers_;
  bool missed_worker_ = false;
};

Thread describe_thread(pid_t tid);

}  // namespace perfslice
