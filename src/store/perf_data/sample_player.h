#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/source.h"
#include "store/header.h"
#include "store/perf_data/attribute.h"
#include "store/perf_data/event_columns.h"
#include "store/perf_data/item.h"

namespace perfslice {

// Sends items, in time order, to a sink as one run. Each sample becomes a snapshot of its thread.
class SamplePlayer {
 public:
  // Borrows all its arguments. `columns` has an element for each of the `events`.
  SamplePlayer(const Header& header, const std::vector<Attribute>& events,
               const std::vector<EventColumns>& columns, Sink& out);

  void play(const Item& item);
  void finish(Outcome outcome);

  uint64_t samples() const { return samples_; }

 private:
  using Counters = std::unordered_map<uint64_t, CounterReading>;  // The latest of each id.

  // How a thread's counts of one column are scaled for multiplexing.
  struct Turns {
    std::optional<uint64_t> id;  // Of the latest sample.
    double factor = 1;
  };

  struct Task {
    Thread thread;
    std::vector<uint64_t> counts;  // Empty until the thread has a sample.
    Notes pending = 0;
    Counters inherited;
    std::map<size_t, Turns> turns;
  };
  struct Gap {
    int32_t tid;
    Notes note;
    uint64_t end;
  };

  void begin_run(const Item& first_sample);
  Task& task_of(int32_t pid, int32_t tid);
  void take_sample(const Item& item);
  uint64_t scaled(Task& task, const CounterReading& before, const CounterReading& now) const;
  void count(Task& task, uint32_t event, uint64_t increase) const;
  Notes note_of(const Item& gap) const;
  void take_gap(const Item& item);
  void mark(int32_t tid, Notes note);
  void fork(const Item& item);
  void exit(const Item& item);
  void map(const CodeMapping& mapping);
  void advance_to(uint64_t time);
  void snapshot(Task& task, uint64_t address, std::span<const uint64_t> chain = {});
  void flush();
  void end(Task& task);

  const std::vector<Attribute>& events_;
  const std::vector<EventColumns>& columns_;
  Sink& out_;
  const uint64_t tick_ns_;  // 0 unless the clock is wall time.
  const bool has_chains_;
  const bool may_take_turns_;
  const Notes every_note_;
  bool began_ = false;  // The run begins at the first sample, which gives the command's pid.

  std::map<int32_t, Task> tasks_;
  std::unordered_map<int32_t, std::vector<CodeMapping>> mappings_;
  Counters counters_;
  Batch batch_;
  Task* batch_task_ = nullptr;
  Notes unowned_notes_ = 0;
  std::vector<Gap> gaps_;
  std::set<int32_t> exited_;  // Threads that exited since the last tick.

  uint64_t samples_ = 0;
  uint64_t misplaced_ = 0;
  uint64_t start_time_ = 0;
  uint64_t now_ns_ = 0;  // This and last_tick_ns_ count from the first sample.
  uint64_t last_tick_ns_ = 0;
};

}  // namespace perfslice
