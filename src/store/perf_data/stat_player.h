#pragma once

#include <cstdint>
#include <map>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "core/source.h"
#include "store/perf_data/event_columns.h"
#include "store/perf_data/record.h"

namespace perfslice {

// Sends the records of `perf stat record` to a sink as one run, summed over CPUs and threads.
class StatPlayer {
 public:
  // Borrows the `columns`, which has an element for each of the `events`.
  StatPlayer(const std::vector<Attribute>& events, const std::vector<EventColumns>& columns,
             size_t width);

  // For the records that come before the counts. Returns false at the first count. Throws
  // Malformed.
  bool configure(PerfRecord record);
  uint64_t interval_ns() const { return interval_ns_; }  // 0 without -I.

  void begin(Sink& out) const { out.run_began(thread_.pid); }
  // Throws Malformed.
  void play(PerfRecord record, Sink& out);
  void finish(Outcome outcome, Sink& out);

 private:
  struct Reading {
    uint64_t value = 0;
    CounterTime time;
  };
  // One column on one CPU or thread. A hybrid CPU has an event for each kind of core in it.
  struct Counter {
    std::map<size_t, Reading> events;
    Reading settled;
  };

  Snapshot settle();

  const std::vector<EventColumns>& columns_;
  std::unordered_map<uint64_t, size_t> events_by_id_;
  std::map<std::tuple<size_t, uint32_t, uint32_t>, Counter> counters_;
  std::vector<uint64_t> counts_;
  std::vector<CounterTime> times_;
  Thread thread_;
  uint64_t interval_ns_ = 0;
  uint64_t now_ns_ = 0;
  bool took_turns_ = false;
};

}  // namespace perfslice
