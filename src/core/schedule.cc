#include "core/schedule.h"

namespace perfslice {

Schedule::Schedule(const Job& job) : delay_ns_(job.delay_ns), counting_(delay_ns_ == 0) {
  if (job.layout.clock.kind == Clock::Kind::kWallTime) {
    ticks_.emplace(job.layout.clock.period, job.layout.clock.jitter, job.layout.clock.seed);
  }
}

bool Schedule::take_start(uint64_t now_ns) {
  if (counting_ || now_ns < delay_ns_) return false;
  counting_ = true;
  return true;
}

std::optional<uint64_t> Schedule::take_tick(uint64_t now_ns) {
  if (!counting_ || wait_ns(now_ns) != 0) return std::nullopt;
  const uint64_t time_ns = now_ns - delay_ns_;
  ticks_->advance_past(time_ns);
  return time_ns;
}

uint64_t Schedule::wait_ns(uint64_t now_ns) const {
  if (counting_ && !ticks_) return kForever;
  const uint64_t due_ns = delay_ns_ + (counting_ ? ticks_->next() : 0);
  return due_ns > now_ns ? due_ns - now_ns : 0;
}

}  // namespace perfslice
