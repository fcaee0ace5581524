#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "model/bit_tricks.h"
#include "wire/session.h"

namespace perfslice::runtime {

// What has been executed but not yet added to the counter. It is the same every time control passes
// a given point of translated code, so it costs nothing until paths join that owe different
// amounts.
struct DeferredCounts {
  static constexpr uint32_t kMost = 120;

  uint8_t instructions;
  uint8_t packed;

  bool operator==(const DeferredCounts&) const = default;
};

// What alarms and the library ask of translated code, beyond the columns.
struct Needs {
  uint8_t events = 0;
  uint8_t alarm_event = 0;  // One of them, which code had best watch as it does a clock.
  bool stops = false;       // The way from one check to the next must be short.
  bool stops_often = false;

  bool operator==(const Needs&) const = default;

  constexpr Needs with(const Needs& more) const {
    return {static_cast<uint8_t>(events | more.events),
            alarm_event != 0 ? alarm_event : more.alarm_event, stops || more.stops,
            stops_often || more.stops_often};
  }
  constexpr Needs with(const wire::Stop& stop) const {
    // Creeping up to a stop from a sparse check takes as long as a million instructions do.
    constexpr uint64_t kOften = 1 << 22;
    if (stop.count == 0 || stop.event > wire::kInstructions || stop.event == wire::kSyscalls) {
      return *this;
    }
    const auto event = static_cast<uint8_t>(bit(stop.event));
    return with(Needs{event, event, true, stop.repeats && stop.count < kOften});
  }
};

// Where translated code keeps each count, and when it looks at the clock.
//
// The counter (r11) starts at minus the budget and counts instructions upward. The budget is spent
// when the upper half becomes 0, which `jecxz` can test without touching the flags. One more event
// may be packed into the low 16 bits; the rest have counters in the Context. With models, block
// vectors or a trace, the code writes a trace instead; see tracing.h.
struct CountingPlan {
  static constexpr int kPackedBits = 16;
  // With a packed event, code never leaves a stretch of addresses this long without a check. The
  // budget and that overshoot together fit the low bits.
  static constexpr uint64_t kPackedCheckSpan = 16384;
  // The same, for the room after a trace or before an alarm.
  static constexpr uint64_t kShortCheckSpan = 1024;
  static constexpr uint32_t kMaxPackedBudget = 48000;
  // Below this period, the time between a boundary and the next sparse check would show.
  static constexpr uint64_t kShortestSparsePeriod = 4096;

  // Below this one, so would the unwinding of a deep stack without a check.
  static constexpr uint64_t kLongPeriod = 1'000'000;

  // Sets of events.
  uint8_t packed = 0;
  uint8_t in_memory = 0;
  uint8_t clock_in_memory = 0;  // Like the counter, it is spent when it reaches 0.

  // Only a check in the boundary's own block can tell the other counts at an exact instruction.
  bool check_every_block = false;
  // But if that other count is of branches, every second block will do: each ends in one.
  bool alternates = false;
  bool checks_returns = true;
  // Forward branches may leave their block uncounted; see DeferredCounts.
  bool defers = false;
  bool traces = false;
  bool models = false;  // The trace is theirs.
  bool stops = false;
  bool watches_stack = false;   // Returns and indirect jumps compare it with Context::stack_watch.
  bool follows_stacks = false;  // Code keeps Context::left_stack.
  uint32_t max_budget = 0;

  constexpr CountingPlan() = default;
  constexpr CountingPlan(const wire::Config& config, const Needs& needs) {
    const auto sites = std::span(config.control.sites).first(config.control.site_count);
    watches_stack =
        config.control.region || std::ranges::any_of(sites, &wire::CalleeSite::resolver);
    follows_stacks = config.control.region;
    stops = needs.stops;
    max_budget = config.max_budget;
    check_every_block = (config.optimisations & wire::kSparseChecks) == 0;
    models = config.events >= bit(wire::kFirstModelled);
    traces = models || config.path.needs_passages();
    if (traces) return;

    // The runtime counts system calls.
    in_memory = static_cast<uint8_t>(config.events & ~bit(wire::kSyscalls)) | needs.events;
    if (config.period != 0) clock_in_memory = in_memory & bit(config.clock);
    if (clock_in_memory == 0) clock_in_memory = needs.alarm_event;
    check_every_block |= needs.stops_often;

    if ((config.optimisations & wire::kPacking) != 0) {
      // Those that would cost most in memory come first.
      for (const wire::Event event :
           {wire::kTakenBranches, wire::kBranches, wire::kLoads, wire::kConditionalBranches,
            wire::kStores, wire::kCalls, wire::kReturns}) {
        if (packed == 0) packed = in_memory & ~clock_in_memory & bit(event);
      }
      in_memory &= ~packed;
    }

    const bool instruction_clock = config.period != 0 && config.clock == wire::kInstructions;
    check_every_block |= instruction_clock &&
                         (events() != 0 || config.period - config.jitter < kShortestSparsePeriod);
    defers = (config.optimisations & wire::kDeferredCounting) != 0 && !check_every_block &&
             in_memory == 0 && !counts_edges();
    if (packed != 0) max_budget = std::min(max_budget, kMaxPackedBudget);

    // A row's address is that of its check, which should be in the function where it ended.
    constexpr uint32_t kSharing = wire::kSparseChecks | wire::kSharedChecks;
    if ((config.optimisations & kSharing) != kSharing || config.addresses) return;
    alternates = packed == bit(wire::kBranches) && in_memory == 0 && !needs.stops_often;
    const bool long_rows = config.period == 0 || config.period - config.jitter >= kLongPeriod;
    checks_returns = packed != 0 || stops || !long_rows || max_budget < kMaxPackedBudget;
  }

  constexpr uint8_t events() const { return packed | in_memory; }
  constexpr uint64_t check_span() const {
    return traces || stops ? kShortCheckSpan : packed != 0 ? kPackedCheckSpan : ~uint64_t{0};
  }
  constexpr int instruction_shift() const { return packed != 0 ? kPackedBits : 0; }
  constexpr int32_t counter_step(DeferredCounts deferred) const {
    return (deferred.instructions << instruction_shift()) + deferred.packed;
  }
  // A conditional branch is then counted on each of its two ways out.
  constexpr bool counts_edges() const { return (events() & bit(wire::kTakenBranches)) != 0; }
};

// Consecutive instructions that are counted in one go, of which some have been executed.
struct CountedBlock {
  const uint8_t* events = nullptr;  // A set for each instruction; null if only they are counted.
  uint32_t size = 0;
  uint32_t executed = 0;
};

// The sums of up to 255 sets of events, a byte for each event.
class EventSums {
 public:
  constexpr void add(uint8_t events) { lanes_ += model::byte_per_bit(events); }
  constexpr uint32_t operator[](unsigned event) const { return (lanes_ >> (8 * event)) & 0xff; }

  // Those of the stretch's instructions from `first` on.
  static constexpr EventSums from(CountedBlock block, uint32_t first) {
    EventSums sums;
    if (block.events == nullptr) return sums;
    for (uint32_t at = first; at < block.size; ++at) sums.add(block.events[at]);
    return sums;
  }

 private:
  uint64_t lanes_ = 0;
};

}  // namespace perfslice::runtime
