#pragma once

#include <cstdint>
#include <utility>

#include "runtime/support/cpu.h"

namespace perfslice::runtime {

// value * numerator / denominator, to about nine digits.
uint64_t scaled(uint64_t value, uint64_t numerator, uint64_t denominator);

// Counts the time-stamp-counter ticks during which a thread runs the program's code. A *gap* is the
// time between two updates.
class TickClock {
 public:
  TickClock() = default;
  explicit TickClock(uint64_t ticks);

  // The ticks as of the latest update.
  uint64_t ticks() const { return ticks_; }

  // Returns whether it made a system call.
  bool update() {
    const uint64_t now = read_tsc();
    const uint64_t gap = now - last_;
    last_ = now;
    if (gap > kSuspiciousGap) return add_long_gap(gap);
    ticks_ += usual_gap_ = gap;
    return false;
  }

  // Returns whether the row was preempted, and is short enough for the error in that to matter.
  bool end_row() {
    const uint64_t width = ticks_ - std::exchange(row_start_, ticks_);
    return std::exchange(preempted_, false) && width < 10 * kSuspiciousGap;
  }

  // A budget whose gap will be well under kSuspiciousGap, if the latest gap held `latest`
  // instructions.
  uint64_t unsuspicious_instructions(uint64_t latest) const {
    return latest * (kSuspiciousGap / 3) / (usual_gap_ + 1);
  }

  // Leaves out the time since the latest update. Returns whether it made a system call.
  bool resume();
  // Leaves out this much of the time since the latest update.
  void skip(uint64_t ticks);

 private:
  // After a longer gap the kernel is asked whether the thread was preempted, which costs a few
  // percent of it.
  static constexpr uint64_t kSuspiciousGap = 200'000;

  bool add_long_gap(uint64_t gap);
  void set_baseline(uint64_t cpu_ns);

  uint64_t ticks_ = 0;
  uint64_t last_ = 0;
  uint64_t usual_gap_ = 0;
  uint64_t row_start_ = 0;
  bool preempted_ = false;
  // The counter and CLOCK_MONOTONIC, read together at the start. They give the counter's rate.
  uint64_t origin_ = 0;
  uint64_t origin_ns_ = 0;
  // The counter and the thread's CPU time read together, and the ticks of long pauses since.
  uint64_t baseline_ = 0;
  uint64_t baseline_cpu_ns_ = 0;
  uint64_t left_out_ = 0;
};

}  // namespace perfslice::runtime
