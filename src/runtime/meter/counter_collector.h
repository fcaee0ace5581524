#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "runtime/meter/thread_counts.h"
#include "runtime/translator/context.h"
#include "runtime/translator/counting_plan.h"

namespace perfslice::runtime {

// The collector for code that counts as it runs, in the counters that CountingPlan describes.
class CounterCollector {
 public:
  CounterCollector() = default;
  explicit CounterCollector(Context& context) : context_(&context) {}

  // Both are since set_budget().
  uint64_t instructions(const CountingPlan& plan) const {
    return advance() >> plan.instruction_shift();
  }
  void add_to(ThreadCounts& counts, const CountingPlan& plan) const {
    counts[wire::kInstructions] += instructions(plan);
    if (plan.packed != 0) counts[std::countr_zero(plan.packed)] += static_cast<uint16_t>(advance());
    for (unsigned rest = plan.in_memory; rest != 0; rest &= rest - 1) {
      const unsigned event = std::countr_zero(rest);
      const bool is_clock = 1U << event == plan.clock_in_memory;
      counts[event] += context_->event_counters[event] - (is_clock ? clock_start_ : 0);
    }
  }

  // Lets the code run so many instructions, or so many events of CountingPlan::clock_in_memory.
  void set_budget(const CountingPlan& plan, uint64_t instructions, uint64_t clock_events) {
    context_->counter = counter_start_ = -(instructions << plan.instruction_shift());
    if (plan.in_memory == 0) return;
    context_->event_counters = {};
    if (plan.clock_in_memory == 0) return;
    constexpr uint64_t kMost = ~uint64_t{0} / 2;  // The counter must start out negative.
    context_->event_counters[std::countr_zero(plan.clock_in_memory)] = clock_start_ =
        -std::min(clock_events, kMost);
  }

 private:
  uint64_t advance() const { return context_->counter - counter_start_; }

  Context* context_ = nullptr;
  uint64_t counter_start_ = 0;
  uint64_t clock_start_ = 0;
};

}  // namespace perfslice::runtime
