#include "core/schedule.h"

namespace perfslice {

Schedule::Schedule(const Job& job)
    : delay_ns_(job.delay_ns),
      period_ns_(job.clock.kind == Clock::Kind::kWallTime ? job.clock.period : 0),
      next_tick_ns_(period_ns_ != 0 ? delay_ns_ + period_ns_ : kForever),
      counting_(delay_ns_ == 0) {}

bool Schedule::take_start(uint64_t now_ns) {
  if (counting_ || now_ns < delay_ns_) return false;
  counting_ = true;
  return true;
}

std::optional<uint64_t> Schedule::take_tick(uint64_t now_ns) {
  if (!counting_ || period_ns_ == 0 || now_ns < next_tick_ns_) return std::nullopt;
  const uint64_t time_ns = now_ns - delay_ns_;
  next_tick_ns_ = now_ns - time_ns % period_ns_ + period_ns_;
  return time_ns;
}

uint64_t Schedule::wait_ns(uint64_t now_ns) const {
  const uint64_t due_ns = counting_ ? next_tick_ns_ : delay_ns_;
  if (due_ns == kForever) return kForever;
  return due_ns > now_ns ? due_ns - now_ns : 0;
}

}  // namespace perfslice
