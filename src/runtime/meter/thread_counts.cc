#include "runtime/meter/thread_counts.h"

#include <utility>

#include "runtime/meter/tool_link.h"

namespace perfslice::runtime {

ThreadCounts::ThreadCounts(const wire::Config& config, wire::Channel& channel,
                           const wire::Counts& totals)
    : ticks_are_column_((config.events & (bit(wire::kCycles) | bit(wire::kTicks))) != 0),
      outside_cycles_(channel.moment.outside_cycles),
      outside_at_start_(outside_cycles_),
      counts_(totals) {
  if ((config.events & wire::kTimedEvents) != 0) start_timing();
  const bool starts_run = channel.first && channel.version == 0;
  kernel_ = KernelCounts(config.events, channel, counts_,
                         !starts_run && session->counting && !config.control.region);
}

void ThreadCounts::add(EventSums sums, uint32_t instructions, int sign) {
  if (instructions == 0) return;
  counts_[wire::kInstructions] += sign * int64_t{instructions};
  for (unsigned event = 0; event < wire::kInstructions; ++event) {
    counts_[event] += sign * int64_t{sums[event]};
  }
}

void ThreadCounts::start_timing() {
  if (!std::exchange(timed_, true))
    ticks_ = TickClock(counts_[wire::kTicks], counts_[wire::kCycles]);
}

bool ThreadCounts::poll_outside(uint64_t now) {
  const uint64_t before = ticks_.cycles();
  const bool called_kernel = ticks_.update(now, TickClock::kUnknown);
  outside_cycles_ += ticks_.cycles() - before;
  return called_kernel;
}

bool ThreadCounts::poll(uint64_t now, uint64_t instructions, uint64_t kernel_age) {
  if (!timed_) return false;
  const bool called_kernel = ticks_.update(now, instructions);
  counts_[wire::kCycles] = ticks_.cycles() - (outside_cycles_ - outside_at_start_);
  counts_[wire::kTicks] = ticks_.ticks();
  if (kernel_.active()) kernel_.read_if_older(kernel_age, counts_, counts_[wire::kTicks]);
  return called_kernel;
}

}  // namespace perfslice::runtime
