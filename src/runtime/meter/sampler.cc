#include "runtime/meter/sampler.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/random.h"
#include "model/counter.h"
#include "runtime/support/system.h"

namespace perfslice::runtime {
namespace {

// So that a short thread is simulated whole.
constexpr uint64_t kWindowsAtStart = 3;
constexpr uint32_t kWarmUpOfPredictors = 2'000'000;
constexpr wire::EventSet kAllCycles = wire::EventSet{model::kCycleCounters} << wire::kFirstModelled;

}  // namespace

Sampler::Sampler(wire::SamplingPlan plan, wire::EventSet events, const wire::Counts& counts,
                 uint64_t seed, wire::SamplingSums& sums, uint64_t memory)
    : plan_(plan),
      events_(events >> wire::kFirstModelled << wire::kFirstModelled),
      sums_(&sums),
      random_state_(seed),
      end_of_stage_(counts[wire::kInstructions] + kWindowsAtStart * plan.window),
      first_(counts[wire::kInstructions]),
      window_end_(first_),
      rates_(memory, std::popcount(events_)) {
  discard_memory({memory, memory + CodeRates::kBytes});
  start_window(counts);
}

template <typename Visit>
void Sampler::for_each_event(Visit visit) {
  for (wire::EventSet rest = events_; rest != 0; rest &= rest - 1) {
    const auto event = static_cast<wire::Event>(std::countr_zero(rest));
    visit(event, trends_[event - wire::kFirstModelled]);
  }
}

Sampler::Fixed Sampler::gain(wire::Event event, uint64_t instructions) const {
  const Trend& trend = trends_[event - wire::kFirstModelled];
  return Fixed{trend.rate} * (instructions - std::min(instructions, settled_at_)) + trend.fraction;
}

uint64_t Sampler::unsettled(wire::Event event, uint64_t instructions) const {
  if (stage_ == Stage::kWindow) return 0;
  if (event != wire::modelled(model::kCycles) || (events_ & kAllCycles) != kAllCycles) {
    return static_cast<uint64_t>(gain(event, instructions) >> kFractionBits);
  }
  // The CPI stack must still add up.
  uint64_t sum = 0;
  for (uint8_t part = model::kBaseCycles; part <= model::kMemoryCycles; ++part) {
    sum += unsettled(wire::modelled(part), instructions);
  }
  return sum;
}

void Sampler::settle(wire::Counts& counts) {
  const uint64_t now = counts[wire::kInstructions];
  if (stage_ == Stage::kWindow || now <= settled_at_) return;
  for_each_event([&](wire::Event event, Trend& trend) {
    const uint64_t gained = unsettled(event, now);
    counts[event] += gained;
    sums_->events[event - wire::kFirstModelled].extrapolated += gained;
    trend.fraction = static_cast<uint64_t>(gain(event, now)) % (1 << kFractionBits);
  });
  sums_->other_instructions += now - std::exchange(settled_at_, now);
}

void Sampler::visit_now(wire::Counts& counts, uint64_t pc) {
  // In a gap, each visit costs an exit to the runtime.
  constexpr uint64_t kBetweenVisits = 2000;
  constexpr uint64_t kBetweenVisitsInGap = 40009;
  next_visit_ =
      counts[wire::kInstructions] + (stage_ == Stage::kGap ? kBetweenVisitsInGap : kBetweenVisits);
  if (stage_ == Stage::kWindow) return learn(counts, pc);
  settle(counts);
  size_t number = 0;
  for_each_event([&](wire::Event /*event*/, Trend& trend) {
    trend.rate = rates_.rate(pc, number++, trend.window_rate);
  });
}

void Sampler::learn(const wire::Counts& counts, uint64_t pc) {
  const uint64_t now = counts[wire::kInstructions];
  const uint64_t instructions = now - std::exchange(visited_at_, now);
  rates_.add_instructions(pc, instructions);
  size_t number = 0;
  for_each_event([&](wire::Event event, Trend& trend) {
    rates_.add_count(pc, number++, counts[event] - std::exchange(trend.at_visit, counts[event]));
  });
}

void Sampler::advance(wire::Counts& counts) {
  settle(counts);
  const uint64_t now = counts[wire::kInstructions];
  switch (stage_) {
    case Stage::kWindow: {
      end_window(counts);
      // A program changes fastest at its start, so the gaps grow with it.
      const uint64_t gap = std::min<uint64_t>(plan_.gap, (now - first_) / 4);
      end_of_stage_ = now + gap / 2 + next_random(random_state_) % (gap + 1);
      stage_ = Stage::kGap;
      return;
    }
    case Stage::kGap:
      end_of_stage_ = now + plan_.warm_up - std::min(plan_.warm_up, kWarmUpOfPredictors);
      stage_ = Stage::kWarmingMemory;
      return;
    case Stage::kWarmingMemory:
      end_of_stage_ = now + std::min(plan_.warm_up, kWarmUpOfPredictors);
      stage_ = Stage::kWarmingAll;
      return;
    case Stage::kWarmingAll:
      end_of_stage_ = now + plan_.window;
      start_window(counts);
  }
}

void Sampler::start_window(const wire::Counts& counts) {
  stage_ = Stage::kWindow;
  next_visit_ = visited_at_ = window_start_ = counts[wire::kInstructions];
  for_each_event([&](wire::Event event, Trend& trend) {
    trend.at_visit = trend.at_start_of_window = counts[event];
  });
}

// The rates of two windows differ by twice the variance of one, or by more if the program has moved
// on. Each stood for the instructions between them.
void Sampler::end_window(const wire::Counts& counts) {
  const uint64_t now = settled_at_ = counts[wire::kInstructions];
  const uint64_t length = std::max<uint64_t>(now - window_start_, 1);
  const uint64_t between = window_start_ - std::exchange(window_end_, now);
  sums_->windows += between != 0 ? 1 : 0;
  sums_->simulated_instructions += length;
  rates_.end_window();
  for_each_event([&](wire::Event event, Trend& trend) {
    const uint64_t count = counts[event] - trend.at_start_of_window;
    const uint64_t rate =
        (count / length << kFractionBits) + (count % length << kFractionBits) / length;
    const uint64_t step = std::max(rate, trend.window_rate) - std::min(rate, trend.window_rate);
    trend.rate = trend.window_rate = rate;
    const auto doubt =
        static_cast<uint64_t>(std::min<Fixed>(Fixed{step} * between >> kFractionBits, UINT32_MAX));
    wire::SamplingSums::OfEvent& sums = sums_->events[event - wire::kFirstModelled];
    sums.simulated += count;
    sums.upper_variance += doubt * doubt / 2 >> 32;
    sums.lower_variance += static_cast<uint32_t>(doubt * doubt / 2);
  });
}

}  // namespace perfslice::runtime
