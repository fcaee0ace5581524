#pragma once

#include <cstdint>

#include "core/boundaries.h"

namespace perfslice::runtime {

// Chooses budgets of instructions for a clock of ticks, or of cycles. It approaches each boundary
// in shrinking steps, so that a sudden slowdown cannot overshoot by much, and adapts their size to
// past overshoots.
class TickPacer {
 public:
  TickPacer() = default;
  explicit TickPacer(const Boundaries& boundaries) : boundaries_(boundaries) {}

  // The tick at which the current row ends. It is never before the next boundary.
  uint64_t deadline() const { return boundaries_.next() + carried_; }

  // The instructions to run next, after `instructions` took `elapsed` ticks.
  uint64_t budget(uint64_t ticks, uint64_t instructions, uint64_t elapsed);

  // Returns whether the row is late: a later boundary has passed too.
  bool end_row(uint64_t ticks);

 private:
  // Instructions per tick, over the last 2^memory steps or so.
  class Speed {
   public:
    void add(uint64_t instructions, uint64_t ticks, int memory) {
      instructions_ += instructions - (instructions_ >> memory);
      ticks_ += ticks - (ticks_ >> memory);
    }
    bool slower_than(const Speed& other) const {
      return instructions_ * other.ticks_ < other.instructions_ * ticks_;
    }
    uint64_t instructions_in(uint64_t ticks) const { return ticks * instructions_ / (ticks_ + 1); }

   private:
    uint64_t instructions_ = 0;
    uint64_t ticks_ = 0;
  };

  static constexpr uint32_t kWhole = 4096;

  Boundaries boundaries_;
  uint64_t carried_ = 0;
  uint32_t boldness_ = kWhole / 2;  // The part of the remaining time that a step aims to take.
  Speed latest_;
  Speed usual_;
};

}  // namespace perfslice::runtime
