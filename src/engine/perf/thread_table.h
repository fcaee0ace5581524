#pragma once

#include <functional>
#include <map>
#include <optional>

#include "engine/perf/counters.h"
#include "engine/perf/pilot.h"

namespace perfslice {

// Threads or CPUs that have counters of their own, which are freed when each ends.
class ThreadTable {
 public:
  struct Entry {
    Thread thread;
    std::optional<Counters> counters;  // None if the kernel refused them.
    std::optional<Pilot> pilot;
  };

  struct Options {
    bool steered = false;
    bool totals = true;  // See Counters::Options.
    // Is shown the last snapshot of each.
    std::function<void(const Snapshot&)> on_end;
  };

  ThreadTable(Run& run, Options options) : run_(run), options_(std::move(options)) {}

  // Throws Error, unless the thread has ended.
  void add(const Thread& thread, Start start = Start::kNow);
  // For when the run is under way: a refusal leaves the thread one row, marked `lost`.
  void add_or_note(const Thread& thread);
  void end(int32_t id);
  void end_all();

  Entry* find(int32_t id);
  bool empty() const { return entries_.empty(); }

  void deliver(Entry& entry);
  void deliver_all();
  // Calls `overflowing` for a thread that is far ahead of the reader.
  void rescue(const std::function<void(int32_t)>& overflowing = {});
  void switched();
  void report();
  // See Observer::mark.
  void mark(const Thread& thread, Mark mark);

  static void rename(Entry& entry);

 private:
  Run& run_;
  const Options options_;
  std::map<int32_t, Entry> entries_;  // By tid, or by CPU.
};

Thread describe_thread(pid_t tid);

}  // namespace perfslice
