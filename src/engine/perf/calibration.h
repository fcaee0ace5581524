#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "core/job.h"

namespace perfslice {

// Some CPUs refuse a shorter sample period.
inline constexpr uint64_t kShortestTriggerPeriod = 128;

// How to stop a thread at a boundary on this CPU.
struct Calibration {
  GroupVariants trigger;  // A single event whose overflow stops the thread, in user code.
  // The trigger's period is this factor times the remaining distance in clock events.
  double trigger_scale = 1;
  uint64_t margin = 0;  // How far before a boundary stepping begins; 0 for no stepping.
  uint64_t shortest_period = kShortestTriggerPeriod;
  // For each column, the overcount that one single step, and one overflow stop, add.
  std::vector<uint64_t> step_excess;
  std::vector<uint64_t> stop_excess;

  uint64_t most_steps() const {
    return margin + kShortestTriggerPeriod * std::max<size_t>(trigger.size(), 1);
  }
};

// The margin to start from for this event on a CPU of this maker; 0 if none is known.
uint64_t known_margin(const std::string& maker, const std::string& event);

// For --jitter, which needs no calibration run.
Calibration without_stepping(const Job& job, const CounterPlan& plan);

// For --exact: runs a loop of known length in a child. We must have no other child. Throws Error.
Calibration calibrate(const Job& job, const CounterPlan& plan);

// Throws an Error about `option` if boundaries `narrowest` apart would need constant
// single-stepping.
void require_free_runs(const Calibration& calibration, uint64_t narrowest, const char* option);

}  // namespace perfslice
