#include "runtime/meter/alarms.h"

#include <algorithm>

#include "runtime/translator/fragment.h"

namespace perfslice::runtime {
namespace {

// Each of these ends its block, so the block's check comes before it and nothing overshoots.
constexpr wire::EventSet kTransfers = bit(wire::kCalls) | bit(wire::kReturns) |
                                      bit(wire::kBranches) | bit(wire::kConditionalBranches) |
                                      bit(wire::kTakenBranches);

// The most instructions that may run after a budget is spent.
int64_t overshoot(const CountingPlan& plan) {
  // Between two sparse checks lie at most a check span, a few fragments, and the deferred counts.
  if (!plan.check_every_block || plan.traces)
    return 2 * CountingPlan::kShortCheckSpan + 2 * CountingPlan::kLongestPath;
  return kMaxFragmentInstructions * (plan.alternates ? 2 : 1) + plan.longest_unchecked;
}

bool counted_by_runtime(wire::Event event) {
  return event == wire::kSyscalls || (event >= wire::kFirstCallee && event < wire::kTaskClock);
}

}  // namespace

uint64_t CountAlarm::advance(const wire::Counts& counts) {
  if (remaining(counts) > 0) return 0;
  armed = period != 0;
  const uint64_t passed = armed ? (counts[event] - due) / period + 1 : 1;
  due += passed * period;
  return passed;
}

void AlarmSet::set(size_t index, const CountAlarm& alarm) {
  alarms_[index] = alarm;
  ever_set_ = true;
  stepping_ = false;
}

AlarmSet::Room AlarmSet::room(const wire::Counts& counts, const CountingPlan& plan) {
  Room room;
  for (const CountAlarm& alarm : alarms_) {
    if (!alarm.armed || counted_by_runtime(alarm.event)) continue;
    int64_t left = alarm.remaining(counts);
    const bool in_memory = bit(alarm.event) == plan.clock_in_memory;
    if (in_memory) {
      if ((bit(alarm.event) & kTransfers) == 0) left -= kMaxFragmentInstructions;
    } else if (alarm.event <= wire::kInstructions) {
      left -= overshoot(plan);
    } else if (left > 0) {
      // Cycles and misses are known only afterwards, so such an alarm comes at the next check.
      constexpr int64_t kSlowestInstruction = 16;
      constexpr int64_t kWorthAReading = 2000;
      left = left / kSlowestInstruction + (wire::is_kernel_event(alarm.event) ? kWorthAReading : 1);
    }
    stepping_ |= left <= 0;
    uint64_t& budget = in_memory ? room.clock_in_memory : room.instructions;
    if (left > 0) budget = std::min<uint64_t>(budget, left);
  }
  return room;
}

}  // namespace perfslice::runtime
