#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "core/boundaries.h"
#include "core/job.h"

namespace perfslice {

inline constexpr uint64_t kForever = std::numeric_limits<uint64_t>::max();

// The moments at which a source must act: the end of the delay, then the wall-time ticks.
// `now_ns` is always the time since the program started.
class Schedule {
 public:
  explicit Schedule(const Job& job);

  bool counting() const { return counting_; }

  // True once, when a delay has passed and the source must begin to count. Never without a delay.
  bool take_start(uint64_t now_ns);

  // The argument for Sink::tick, if a tick is due. Missed ticks are skipped.
  std::optional<uint64_t> take_tick(uint64_t now_ns);

  // The time until the start or the next tick is due; kForever if neither will come.
  uint64_t wait_ns(uint64_t now_ns) const;

 private:
  uint64_t delay_ns_;
  std::optional<Boundaries> ticks_;
  bool counting_;
};

}  // namespace perfslice
