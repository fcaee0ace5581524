#pragma once

#include <cstdint>
#include <utility>

namespace perfslice::runtime {

// value * numerator / denominator, to about nine digits.
uint64_t scaled(uint64_t value, uint64_t numerator, uint64_t denominator);

// Counts the time during which a thread runs the program's code, in ticks of the time-stamp counter
// and in the core's cycles. A *gap* is the time from resume() to update().
class TickClock {
 public:
  static constexpr uint64_t kUnknown = 1ULL << 63;

  TickClock() = default;
  TickClock(uint64_t ticks, uint64_t cycles);

  // Both are as of the latest update.
  uint64_t ticks() const { return ticks_; }
  uint64_t cycles() const { return cycles_; }
  uint64_t resumed_at() const { return last_; }  // A reading of the time-stamp counter.
  // The ticks at that count of cycles, which lies in the latest gap.
  uint64_t ticks_at(uint64_t cycles) const {
    return cycles >= cycles_ ? ticks_
                             : ticks_ - scaled(cycles_ - cycles, latest_gap_, latest_cycles_);
  }

  // Adds a gap that ended at `now`, and in which so many `instructions` ran, or kUnknown. Returns
  // whether it made a system call.
  bool update(uint64_t now, uint64_t instructions);
  // Leaves out the time since the latest update. Returns whether it made a system call.
  bool resume();
  // The next gap starts in code that has just been written.
  void note_translation() { after_translation_ = true; }

  // Returns whether the row's time is only an estimate: if much of it is in code that had just been
  // translated, or if it was preempted and is short enough for the error in that to matter.
  bool end_row();

  // A budget whose gap will be well under kSuspiciousGap, if the latest gap held `latest`
  // instructions.
  uint64_t unsuspicious_instructions(uint64_t latest) const {
    return latest * (kSuspiciousGap / 3) / (usual_gap_ + 1);
  }

 private:
  // After a longer gap the kernel is asked whether the thread was preempted, which costs a few
  // percent of it.
  static constexpr uint64_t kSuspiciousGap = 200'000;

  uint64_t without_preemption(uint64_t gap);
  uint64_t without_translation(uint64_t gap, uint64_t instructions);
  void set_baseline(uint64_t cpu_ns);
  void follow_core_rate();

  uint64_t ticks_ = 0;
  uint64_t cycles_ = 0;
  uint64_t last_ = 0;
  uint64_t usual_gap_ = 0;
  uint64_t latest_gap_ = 0;  // What the latest update added to the two counts.
  uint64_t latest_cycles_ = 0;
  uint64_t owed_ = 0;  // Of the cost of earlier exits: what their gaps were too short to give.

  uint64_t rate_ = 0;  // See measure_core_rate().
  uint64_t part_of_cycle_ = 0;
  uint64_t rate_measured_at_ = 0;  // These two are values of the ticks.
  uint64_t cpu_seen_at_ = 0;
  uint32_t cpu_ = 0;

  bool after_translation_ = false;
  bool preempted_ = false;
  uint64_t row_start_ = 0;
  uint64_t cold_in_row_ = 0;  // Its ticks in short gaps after a translation.

  // The counter and CLOCK_MONOTONIC, read together at the start. They give the counter's rate.
  uint64_t origin_ = 0;
  uint64_t origin_ns_ = 0;
  // The counter and the thread's CPU time read together, and the ticks of long pauses since.
  uint64_t baseline_ = 0;
  uint64_t baseline_cpu_ns_ = 0;
  uint64_t left_out_ = 0;
};

}  // namespace perfslice::runtime
