// What the TickClock must know of the CPU, measured on it.
#pragma once

#include <cstdint>

namespace perfslice::runtime {

// The cycles of the core that the thread is on for each tick of the time-stamp counter, in units of
// 1 / wire::CoreRates::kOne. It takes a few microseconds.
uint64_t measure_core_rate();

// The ticks of an exit to the runtime that lie outside the TickClock's two readings: the context
// switch, both ways, and the branches that are mispredicted.
class ExitCost {
 public:
  // Call it at an exit. If it returns true, exit again at once, and call it again.
  bool needs_trial(uint64_t exited_at);
  uint64_t ticks() const { return ticks_; }

 private:
  uint32_t trials_ = 0;
  uint64_t left_at_ = 0;
  uint64_t sum_ = 0;
  uint64_t ticks_ = 0;
};

extern constinit ExitCost exit_cost;

}  // namespace perfslice::runtime
