#include "runtime/meter/tick_clock.h"

#include <algorithm>
#include <bit>
#include <ctime>

#include "runtime/support/system.h"

namespace perfslice::runtime {

uint64_t scaled(uint64_t value, uint64_t numerator, uint64_t denominator) {
  const int excess = std::max(0, 32 - std::countl_zero(numerator | denominator));
  numerator >>= excess;
  denominator = std::max<uint64_t>(denominator >> excess, 1);
  return value / denominator * numerator + value % denominator * numerator / denominator;
}

TickClock::TickClock(uint64_t ticks)
    : ticks_(ticks), row_start_(ticks), origin_(read_tsc()), origin_ns_(clock_ns(CLOCK_MONOTONIC)) {
  set_baseline(clock_ns(CLOCK_THREAD_CPUTIME_ID));
}

void TickClock::set_baseline(uint64_t cpu_ns) {
  baseline_cpu_ns_ = cpu_ns;
  last_ = baseline_ = read_tsc();
  left_out_ = 0;
}

bool TickClock::resume() {
  const uint64_t now = read_tsc();
  const uint64_t pause = now - std::exchange(last_, now);
  // Sleep in a system call must not be taken for preemption later. A pause shorter than this has no
  // sleep.
  constexpr uint64_t kNoSleep = 8000;
  if (pause >= kNoSleep) left_out_ += pause;
  if (left_out_ <= kSuspiciousGap / 2) return false;
  set_baseline(clock_ns(CLOCK_THREAD_CPUTIME_ID));
  return true;
}

void TickClock::skip(uint64_t ticks) {
  last_ += ticks;
  left_out_ += ticks;
  if (left_out_ > kSuspiciousGap / 2) set_baseline(clock_ns(CLOCK_THREAD_CPUTIME_ID));
}

bool TickClock::add_long_gap(uint64_t gap) {
  // Counters of different CPUs may disagree, so a thread that moves can see time go back.
  if (static_cast<int64_t>(gap) < 0) return false;

  const uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
  const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
  const uint64_t now = read_tsc();
  const uint64_t on_cpu = scaled(cpu_ns - baseline_cpu_ns_, now - origin_, now_ns - origin_ns_);
  const auto absent = static_cast<int64_t>(last_ - baseline_ - left_out_ - on_cpu);
  constexpr int64_t kNoise = 10'000;
  if (absent > kNoise) {
    // `absent` includes shorter preemptions before this gap, so it can exceed the gap.
    gap = std::max<int64_t>(static_cast<int64_t>(gap) - absent, static_cast<int64_t>(usual_gap_));
    preempted_ = true;
  }
  ticks_ += usual_gap_ = gap;
  set_baseline(cpu_ns);
  return true;
}

}  // namespace perfslice::runtime
