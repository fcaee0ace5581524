#include "runtime/meter/tick_clock.h"

#include <algorithm>
#include <bit>
#include <ctime>

#include "runtime/meter/calibration.h"
#include "runtime/meter/tool_link.h"
#include "runtime/support/cpu.h"
#include "runtime/support/system.h"

namespace perfslice::runtime {

uint64_t scaled(uint64_t value, uint64_t numerator, uint64_t denominator) {
  const int excess = std::max(0, 32 - std::countl_zero(numerator | denominator));
  numerator >>= excess;
  denominator = std::max<uint64_t>(denominator >> excess, 1);
  return value / denominator * numerator + value % denominator * numerator / denominator;
}

TickClock::TickClock(uint64_t ticks, uint64_t cycles)
    : ticks_(ticks),
      cycles_(cycles),
      row_start_(ticks),
      origin_(read_tsc()),
      origin_ns_(clock_ns(CLOCK_MONOTONIC)) {
  follow_core_rate();
  set_baseline(clock_ns(CLOCK_THREAD_CPUTIME_ID));
}

// The rate changes with turbo, and with the kind of core.
void TickClock::follow_core_rate() {
  constexpr uint64_t kTicksPerMeasurement = 8'000'000;
  cpu_seen_at_ = ticks_;
  const uint32_t cpu = current_cpu();
  const bool moved = cpu != cpu_ || rate_ == 0;
  cpu_ = cpu;
  if (!moved && ticks_ - rate_measured_at_ < kTicksPerMeasurement) return;
  rate_measured_at_ = ticks_;
  const uint64_t rate = measure_core_rate();
  rate_ = moved ? rate : (rate_ + rate) / 2;
  session->core_rates.sum.fetch_add(rate, std::memory_order_relaxed);
  session->core_rates.count.fetch_add(1, std::memory_order_relaxed);
}

bool TickClock::update(uint64_t now, uint64_t instructions) {
  // One exit may update twice. And the counters of two CPUs may disagree, so time can go back.
  if (static_cast<int64_t>(now - last_) < 0) return false;
  uint64_t gap = now - std::exchange(last_, now);
  const bool asks_kernel = gap > kSuspiciousGap;
  usual_gap_ = gap = asks_kernel ? without_preemption(gap) : gap;
  if (std::exchange(after_translation_, false)) gap = without_translation(gap, instructions);

  // No CPU runs more instructions than this in a tick, and each row must take some time.
  constexpr uint64_t kMostPerTick = 16;
  const uint64_t least =
      instructions == kUnknown ? 1 : (instructions + kMostPerTick - 1) / kMostPerTick;
  const uint64_t cost = exit_cost.ticks() + owed_;
  const uint64_t paid = std::min(cost, gap - std::min(gap, least));
  owed_ = std::min(cost - std::min(cost, paid), exit_cost.ticks());
  ticks_ += latest_gap_ = gap - paid;

  part_of_cycle_ += latest_gap_ * rate_;
  cycles_ += latest_cycles_ = part_of_cycle_ / wire::CoreRates::kOne;
  part_of_cycle_ %= wire::CoreRates::kOne;
  constexpr uint64_t kTicksPerLookAtCpu = 200'000;
  if (ticks_ - cpu_seen_at_ > kTicksPerLookAtCpu || asks_kernel) follow_core_rate();
  return asks_kernel;
}

// New code misses in every cache and predictor, and translating has pushed the program's own out of
// them. A gap of a few instructions is nothing but that, so the usual length of those is taken out.
uint64_t TickClock::without_translation(uint64_t gap, uint64_t instructions) {
  constexpr uint64_t kFewInstructions = 16;
  static constinit uint64_t median = 256;  // Threads may lose each other's steps.
  const uint64_t beyond_exit = gap - std::min(gap, exit_cost.ticks());
  if (instructions - 1 < kFewInstructions)
    median = beyond_exit > median ? median + median / 64 + 1
                                  : median - median / 64 - (median != 0 ? 1 : 0);
  const uint64_t own = instructions == kUnknown ? beyond_exit / 2 : instructions;
  const uint64_t taken_out = std::min(median, beyond_exit - std::min(beyond_exit, own));
  constexpr uint64_t kWarmedUp = 1000;
  if (instructions < kWarmedUp) cold_in_row_ += beyond_exit - taken_out;
  return gap - taken_out;
}

bool TickClock::end_row() {
  const uint64_t width = ticks_ - std::exchange(row_start_, ticks_);
  const bool swamped = std::exchange(cold_in_row_, 0) > width / 4;
  return (std::exchange(preempted_, false) && width < 10 * kSuspiciousGap) || swamped;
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

uint64_t TickClock::without_preemption(uint64_t gap) {
  const uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
  const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
  const uint64_t now = read_tsc();
  const uint64_t on_cpu = scaled(cpu_ns - baseline_cpu_ns_, now - origin_, now_ns - origin_ns_);
  const auto absent = static_cast<int64_t>(last_ - baseline_ - left_out_ - on_cpu);
  constexpr int64_t kNoise = 10'000;
  if (absent > kNoise) {
    // `absent` includes shorter preemptions before this gap, so it can exceed the gap.
    gap = std::max<int64_t>(static_cast<int64_t>(gap) - absent,
                            static_cast<int64_t>(std::min(usual_gap_, gap)));
    preempted_ = true;
  }
  set_baseline(cpu_ns);
  return gap;
}

}  // namespace perfslice::runtime
