#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "model/bit_tricks.h"
#include "wire/session.h"

namespace perfslice::runtime {

// Counts that have been executed but not yet added to the counter. They are the same each time
// control passes a given point of translated code, so they cost nothing until paths with different
// amounts join.
struct DeferredCounts {
  static constexpr uint32_t kMost = 120;

  uint8_t instructions;
  uint8_t packed;

  bool operator==(const DeferredCounts&) const = default;
};

// What alarms and the library ask of translated code, beyond the columns.
struct Needs {
  uint8_t events = 0;
  // The event of an alarm, which gets a budget of its own, as a clock does.
  uint8_t alarm_event = 0;
  bool stops = false;        // There are alarms, so checks must be close together.
  bool stops_often = false;  // So often that every block should check.

  bool operator==(const Needs&) const = default;

  constexpr Needs with(const Needs& more) const {
    return {static_cast<uint8_t>(events | more.events),
            alarm_event != 0 ? alarm_event : more.alarm_event, stops || more.stops,
            stops_often || more.stops_often};
  }
  constexpr Needs with(const wire::Stop& stop) const {
    // Single-stepping from a sparse check to an alarm takes as long as a million instructions do.
    constexpr uint64_t kOften = 1 << 22;
    if (stop.count == 0 || stop.event > wire::kInstructions || stop.event == wire::kSyscalls) {
      return *this;
    }
    const auto event = static_cast<uint8_t>(bit(stop.event));
    return with(Needs{event, event, true, stop.repeats && stop.count < kOften});
  }
};

// With --sample, code is translated in two ways, each into a code cache of its own: the main
// variant only counts, and the other writes the trace for the models.
enum Variant : uint8_t { kMainVariant, kWindowVariant, kVariants };

// Where translated code keeps each count, and how often it checks the budget.
//
// The counter (r11) starts at minus the budget and counts instructions upward. The budget is spent
// when the upper half becomes 0, which `jecxz` can test without touching the flags. One more event
// may be packed into the low 16 bits; the rest have counters in the Context. With models, block
// vectors or `trace`, the code writes a trace instead; see tracing.h.
struct CountingPlan {
  static constexpr int kPackedBits = 16;
  // A check span is an aligned range of addresses that code never leaves without a check. It bounds
  // how far a budget is overshot. With a packed event, the budget and this overshoot must fit the
  // low bits.
  static constexpr uint64_t kPackedCheckSpan = 16384;
  // The check span where the overshoot must fit the room after a trace, or before an alarm.
  static constexpr uint64_t kShortCheckSpan = 1024;
  static constexpr uint32_t kMaxPackedBudget = 48000;
  // With a shorter period, the time from a boundary to the next sparse check would show in the
  // rows.
  static constexpr uint64_t kShortestSparsePeriod = 4096;

  // With a shorter period than this, so would a deep stack's unwinding if returns had no checks.
  static constexpr uint64_t kLongPeriod = 1'000'000;

  // The most instructions before its own block that a check keeps a list of.
  static constexpr uint32_t kLongestPath = 128;

  // Sets of events, a bit for each wire::Event.
  uint8_t packed = 0;
  uint8_t in_memory = 0;
  // The event of `in_memory`, if any, that has a budget as the counter does.
  uint8_t clock_in_memory = 0;

  // Only a check in the boundary's own block can tell the other events' counts at that instruction.
  bool check_every_block = false;
  // If the only other event is `branches`, every second block will do, since each ends in one.
  bool alternates = false;
  bool checks_returns = true;  // See check_placement.h.
  // A block that ends in a forward branch may leave its counts to a later one; see DeferredCounts.
  bool defers = false;
  bool traces = false;  // The code writes a trace, and counts nothing.
  bool models = false;  // The trace is for the models.
  bool stops = false;
  // Returns and indirect jumps compare the stack pointer with Context::stack_watch.
  bool watches_stack = false;
  bool follows_stacks = false;  // Translated code maintains Context::left_stack.
  // First-tier code depends on nothing but this plan, the optimisations and the program's own
  // bytes.
  bool may_be_saved = false;

  bool has_second_tier = false;
  // A cluster's check must know the whole path since the one before; see optimiser/checks.cc.
  bool knows_paths = false;
  // A cluster's check may come a little early, which costs another exit to the runtime if a row
  // ends.
  bool checks_roughly = false;
  uint32_t longest_unchecked = 0;  // The instructions that a cluster may run between two checks.
  uint32_t max_budget = 0;

  constexpr CountingPlan() = default;
  constexpr CountingPlan(const wire::Config& config, const Needs& needs,
                         Variant variant = kMainVariant) {
    const auto sites = std::span(config.control.sites).first(config.control.site_count);
    watches_stack =
        config.control.region || std::ranges::any_of(sites, &wire::CalleeSite::resolver);
    follows_stacks = config.control.region;
    stops = needs.stops;
    max_budget = config.max_budget;
    check_every_block = (config.optimisations & wire::kSparseChecks) == 0;
    models = config.events >= bit(wire::kFirstModelled) &&
             (!config.is_sampled() || variant == kWindowVariant);
    traces = models || config.path.needs_passages();
    if (traces) return;
    // The estimates of --sample depend on where the checks fall, and so on the order of
    // translating.
    may_be_saved =
        sites.empty() && !config.has_passes() && !config.obeys_valgrind && !config.is_sampled();

    // The runtime counts system calls.
    in_memory = static_cast<uint8_t>(config.events & ~bit(wire::kSyscalls)) | needs.events;
    if (config.period != 0) clock_in_memory = in_memory & bit(config.clock);
    if (clock_in_memory == 0) clock_in_memory = needs.alarm_event;
    check_every_block |= needs.stops_often;

    if ((config.optimisations & wire::kPacking) != 0) {
      // Packs the event that would cost most in memory.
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
    plan_second_tier(config, needs);

    // A row's address is that of its check. To keep it in the right function, no check is left out
    // if addresses are wanted.
    constexpr uint32_t kSharing = wire::kSparseChecks | wire::kSharedChecks;
    if ((config.optimisations & kSharing) != kSharing || config.locates_checks()) return;
    alternates = packed == bit(wire::kBranches) && in_memory == 0 && !needs.stops_often;
    const bool long_rows = config.period == 0 || config.period - config.jitter >= kLongPeriod;
    checks_returns = packed != 0 || stops || !long_rows || max_budget < kMaxPackedBudget;
  }

  constexpr void plan_second_tier(const wire::Config& config, const Needs& needs) {
    constexpr uint32_t kNeeded = wire::kSecondTier | wire::kLinking;
    has_second_tier =
        (config.optimisations & kNeeded) == kNeeded && clock_in_memory == 0 && !counts_edges();
    knows_paths = check_every_block || config.locates_checks();
    checks_roughly = !knows_paths && !stops &&
                     (config.period == 0 || config.clock != wire::kInstructions ||
                      config.period - config.jitter >= kLongPeriod / 16);
    const bool checks_all = (config.optimisations & wire::kSparseChecks) == 0 ||
                            needs.stops_often || (knows_paths && in_memory != 0);
    longest_unchecked = checks_all ? 0 : knows_paths || stops ? kLongestPath : 4 * kLongestPath;
    if (config.period != 0 &&
        (config.clock == wire::kInstructions || wire::is_time(config.clock))) {
      const uint64_t checks_per_row = wire::is_time(config.clock) ? 128 : 64;
      longest_unchecked =
          std::min<uint64_t>(longest_unchecked, (config.period - config.jitter) / checks_per_row);
    }
  }

  constexpr uint8_t events() const { return packed | in_memory; }
  constexpr uint64_t check_span() const {
    return traces || stops ? kShortCheckSpan : packed != 0 ? kPackedCheckSpan : ~uint64_t{0};
  }
  constexpr int instruction_shift() const { return packed != 0 ? kPackedBits : 0; }
  constexpr int32_t counter_step(DeferredCounts deferred) const {
    return (deferred.instructions << instruction_shift()) + deferred.packed;
  }
  constexpr DeferredCounts deferred_counts(int32_t step) const {
    return {static_cast<uint8_t>(step >> instruction_shift()),
            static_cast<uint8_t>(packed != 0 ? step : 0)};
  }
  // With `taken-branches`, a conditional branch is counted on its two edges, not in its block.
  constexpr bool counts_edges() const { return (events() & bit(wire::kTakenBranches)) != 0; }
};

using CountingPlans = std::array<CountingPlan, kVariants>;

// The instructions of a basic block, which one CounterUpdate counts, and how many of them have run.
struct CountedBlock {
  // A set for each instruction; null if only instructions are counted.
  const uint8_t* events = nullptr;
  uint32_t size = 0;
  uint32_t executed = 0;
  // In a cluster, the first so many are the path that led to the block. Earlier updates count them.
  uint32_t earlier = 0;
};

// The sums of up to 255 sets of events, a byte for each event.
class EventSums {
 public:
  constexpr void add(uint8_t events) { lanes_ += model::byte_per_bit(events); }
  constexpr uint32_t operator[](unsigned event) const { return (lanes_ >> (8 * event)) & 0xff; }

  // The sums over the block's instructions from `first` on.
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
