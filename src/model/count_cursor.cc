#include "model/count_cursor.h"

#include <algorithm>
#include <bit>

namespace perfslice::model {

CountCursor::CountCursor(const ReplayChunk& chunk, CounterSet wanted, bool events_wanted)
    : chunk_(&chunk),
      wanted_((wanted & kCycleCounters) != 0 ? wanted | kCycleCounters : wanted),
      sums_wanted_(events_wanted ||
                   (wanted & (set_of(kFetches) | kLoadCounters | kStoreCounters)) != 0),
      next_passage_(chunk.executed_passages) {
  std::ranges::transform(chunk.incidents, incidents_.begin(), &Incidents::begin);
}

void CountCursor::advance_to(size_t instructions) {
  instructions_ = instructions;
  for (size_t list = 0; list < incidents_.size(); ++list) {
    const Incident* incident = incidents_[list];
    uint64_t stalls = 0;
    for (; incident->instruction < instructions; ++incident) {
      stalls += incident->stall;
      for (CounterSet rest = incident->counters & wanted_; rest != 0; rest &= rest - 1) {
        counts_[std::countr_zero(rest)] += incident->amount;
      }
    }
    counts_[chunk_->incidents[list].cause()] += stalls;
    incidents_[list] = incident;
  }
  if (sums_wanted_) pass_passages();
  if ((wanted_ & kCycleCounters) == 0 || instructions == 0) return;
  counts_[kBaseCycles] = base_cycles();
  counts_[kCycles] = counts_[kBaseCycles] + counts_[kBranchCycles] + counts_[kFrontendCycles] +
                     counts_[kMemoryCycles];
}

uint64_t CountCursor::base_cycles() const {
  if (instructions_ == chunk_instructions()) return chunk_->end().base_time / kFineCycle;
  const ExecutedPassage& executed = chunk_->passage_with(instructions_ - 1);
  return executed.base_cycles(instructions_ - executed.instruction);
}

void CountCursor::pass_passages() {
  // Two words of 16-bit sums, which a chunk is too short to overflow.
  constexpr uint64_t kEvenBytes = 0x00ff'00ff'00ff'00ff;
  uint64_t even = 0;
  uint64_t odd = 0;
  uint64_t fetches = 0;
  uint64_t loads = 0;
  uint64_t stores = 0;
  const ExecutedPassage* executed = next_passage_;
  for (; executed != &chunk_->end() && executed[1].instruction <= instructions_; ++executed) {
    const Sums& sums = executed->passage->sums;
    even += sums.events & kEvenBytes;
    odd += sums.events >> 8 & kEvenBytes;
    fetches += sums.fetches;
    loads += sums.loads;
    stores += sums.stores;
  }
  next_passage_ = executed;

  for (size_t event = 0; event < events_.size(); ++event) {
    events_[event] += static_cast<uint16_t>((event % 2 == 0 ? even : odd) >> 16 * (event / 2));
  }
  counts_[kFetches] += fetches;
  for (const Counter counter : {kLoads, kTlbLoads}) counts_[counter] += loads;
  for (const Counter counter : {kStores, kTlbStores}) counts_[counter] += stores;
  const size_t begun = instructions_ - executed->instruction;
  begun_ = begun != 0 ? executed->passage->prefix(begun).sums : Sums{};
}

uint64_t CountCursor::count(Counter counter) const {
  if (counter == kFetches) return counts_[counter] + begun_.fetches;
  if ((set_of(counter) & kLoadCounters) != 0) return counts_[counter] + begun_.loads;
  if ((set_of(counter) & kStoreCounters) != 0) return counts_[counter] + begun_.stores;
  return counts_[counter];
}

uint64_t CountCursor::address() const {
  const size_t last = instructions_ - 1;
  const ExecutedPassage& executed = chunk_->passage_with(instructions_ - 1);
  uint64_t address = executed.passage->pc;
  for (const InstructionSummary summary :
       std::span(executed.passage->straight_code->summaries, last - executed.instruction)) {
    address += summary.length;
  }
  return address;
}

}  // namespace perfslice::model
