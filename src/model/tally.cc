#include "model/tally.h"

#include <algorithm>
#include <bit>

namespace perfslice::model {

Tally::Tally(const Slice& slice, CounterSet wanted, bool marks_wanted)
    : slice_(&slice),
      wanted_((wanted & kCycleCounters) != 0 ? wanted | kCycleCounters : wanted),
      sums_wanted_(marks_wanted ||
                   (wanted & (set_of(kFetches) | kLoadCounters | kStoreCounters)) != 0),
      place_(slice.places),
      incidents_{slice.branch[Slice::kConditional].begin(),
                 slice.branch[Slice::kReturn].begin(),
                 slice.branch[Slice::kIndirect].begin(),
                 slice.fetch.begin(),
                 slice.data.begin(),
                 slice.stalls.begin()} {}

void Tally::advance_to(size_t instructions) {
  instructions_ = instructions;
  for (const Incident*& next : incidents_) {
    const Incident* incident = next;
    for (; incident->instruction < instructions; ++incident) {
      for (CounterSet rest = incident->counters & wanted_; rest != 0; rest &= rest - 1) {
        counts_[std::countr_zero(rest)] += incident->amount;
      }
    }
    next = incident;
  }
  if (sums_wanted_) pass_segments();
  if ((wanted_ & kCycleCounters) == 0 || instructions == 0) return;
  counts_[kBaseCycles] = base_cycles();
  counts_[kCycles] = counts_[kBaseCycles] + counts_[kBranchCycles] + counts_[kFrontendCycles] +
                     counts_[kMemoryCycles];
}

// That of the last instruction.
const Place& Tally::last_place() const {
  return std::ranges::upper_bound(slice_->segments(), instructions_ - 1, {},
                                  &Place::instruction)[-1];
}

// A segment's instructions share its time evenly.
uint64_t Tally::base_cycles() const {
  const Place& place = last_place();
  const uint64_t* time = slice_->base_time + (&place - slice_->places);
  const uint64_t share =
      (time[1] - time[0]) * (instructions_ - place.instruction) / place.segment->instructions;
  return (time[0] + share) / kCycle - slice_->base_time[0] / kCycle;
}

void Tally::pass_segments() {
  // A slice is too short to overflow 16 bits.
  constexpr uint64_t kEvenBytes = 0x00ff'00ff'00ff'00ff;
  uint64_t even = 0;
  uint64_t odd = 0;
  uint64_t fetches = 0;
  uint64_t loads = 0;
  uint64_t stores = 0;
  const Place* place = place_;
  for (; place != &slice_->end() && place[1].instruction <= instructions_; ++place) {
    const Sums& sums = place->segment->sums;
    even += sums.marks & kEvenBytes;
    odd += sums.marks >> 8 & kEvenBytes;
    fetches += sums.fetches;
    loads += sums.loads;
    stores += sums.stores;
  }
  place_ = place;

  for (size_t mark = 0; mark < marks_.size(); ++mark) {
    marks_[mark] += static_cast<uint16_t>((mark % 2 == 0 ? even : odd) >> 16 * (mark / 2));
  }
  counts_[kFetches] += fetches;
  for (const Counter counter : {kLoads, kTlbLoads}) counts_[counter] += loads;
  for (const Counter counter : {kStores, kTlbStores}) counts_[counter] += stores;
  const size_t begun = instructions_ - place->instruction;
  begun_ = begun != 0 ? place->segment->prefix(begun).sums : Sums{};
}

uint64_t Tally::count(Counter counter) const {
  if (counter == kFetches) return counts_[counter] + begun_.fetches;
  if ((set_of(counter) & kLoadCounters) != 0) return counts_[counter] + begun_.loads;
  if ((set_of(counter) & kStoreCounters) != 0) return counts_[counter] + begun_.stores;
  return counts_[counter];
}

uint64_t Tally::address() const {
  const size_t last = instructions_ - 1;
  const Place& place = last_place();
  uint64_t address = place.segment->pc;
  for (const Step step : std::span(place.segment->run->steps, last - place.instruction)) {
    address += step.length;
  }
  return address;
}

}  // namespace perfslice::model
