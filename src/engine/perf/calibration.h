#pragma once

#include <cstdint>
#include <vector>

#include "core/job.h"

namespace perfslice {

// Some CPUs refuse less.
inline constexpr uint64_t kShortestTriggerPeriod = 128;

// How to stop a thread at a boundary on this CPU.
struct Calibration {
  GroupVariants trigger;  // The one event whose overflow stops the thread, in user code.
  // The share of the distance to go, in the clock's events, that the trigger's period is set to.
  double trigger_scale = 1;
  uint64_t margin = 0;  // How far before a boundary stepping begins; 0 for no stepping.
  uint64_t shortest_period = kShortestTriggerPeriod;
  // For each column: what the counter adds of its own, at a step and at an overflow.
  std::vector<uint64_t> step_excess;
  std::vector<uint64_t> stop_excess;
};

// For --jitter, which needs no measuring.
Calibration without_stepping(const Job& job, const CounterPlan& plan);

// For --exact: runs a loop of known length in a child. There must be no other child. Throws Error.
Calibration calibrate(const Job& job, const CounterPlan& plan);

// Throws an Error about `option` if boundaries so close would leave a thread nothing but steps.
void require_free_runs(const Calibration& calibration, uint64_t narrowest, const char* option);

}  // namespace perfslice
