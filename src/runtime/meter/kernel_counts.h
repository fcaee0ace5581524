#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "wire/channel.h"

namespace perfslice::runtime {

// The kernel's software events of one thread: its CPU time, faults and switches. They come from
// getrusage and the thread's CPU clock, which need no permission and no descriptor. A reading takes
// system calls, so the meter asks for one only at the end of a row, before a sleep, and now and
// then.
class KernelCounts {
 public:
  KernelCounts() = default;
  // With `on`, what the thread did since its birth, or the last reading before execve, is counted.
  KernelCounts(wire::EventSet events, wire::Channel& channel, const wire::Counts& counts, bool on);

  bool active() const { return events_ != 0; }
  void switch_to(bool on, wire::Counts& counts);

  // The kernel has no cheap count of migrations, so the thread looks at its CPU's number at each
  // exit.
  void notice_migration(wire::Counts& counts);
  // Adds what has happened since the previous reading. `ticks` is the thread's count of ticks now.
  void read(wire::Counts& counts, uint64_t ticks);
  // The same, if that reading is at least `age` ticks old.
  void read_if_older(uint64_t age, wire::Counts& counts, uint64_t ticks);
  // Whether it has made a system call since it was last asked.
  bool take_called_kernel() { return std::exchange(called_kernel_, false); }

  // Ends a row at `row_ticks`. If that lies before `ticks`, the row gets a share of the counts by
  // time.
  void end_row(uint64_t row_ticks, wire::Counts& counts, uint64_t ticks);
  uint64_t at_end_of_row(wire::Event event) const { return row_[event - wire::kTaskClock]; }

 private:
  using Values = std::array<uint64_t, wire::kKernelEvents>;

  wire::EventSet events_ = 0;
  Values* readings_ = nullptr;
  bool on_ = false;
  bool called_kernel_ = false;
  uint32_t cpu_ = 0;
  uint64_t read_at_tsc_ = 0;
  uint64_t read_at_ticks_ = 0;
  Values row_ = {};
  uint64_t row_ticks_ = 0;
};

}  // namespace perfslice::runtime
