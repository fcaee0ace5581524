#include "model/branch_unit.h"

namespace perfslice::model {
namespace {

constexpr CounterSet kConditionalMiss = set_of(kBranchMisses, kConditionalMisses);
constexpr CounterSet kIndirectMiss = set_of(kBranchMisses, kIndirectMisses);
constexpr CounterSet kReturnMiss = set_of(kBranchMisses, kReturnMisses);

}  // namespace

// A branch that fetch does not know of is taken for none at all.
[[gnu::always_inline]] inline CounterSet BranchUnit::misses_of_taken(const Segment& segment,
                                                                     uint64_t target, bool known) {
  const Transfer transfer = segment.taken;
  if (transfer == Transfer::kConditional) {
    const bool foreseen = directions_.is_steady(segment.key, true) ||
                          directions_.predict(segment.key, true, history_);
    return foreseen && known ? 0 : kConditionalMiss;
  }
  if (transfer == Transfer::kReturn) return returns_.pop() == target ? 0 : kReturnMiss;
  if (transfer == Transfer::kCall || transfer == Transfer::kIndirectCall) {
    returns_.push(segment.end_pc());
  }
  if (transfer <= Transfer::kCall) return 0;
  return indirect_.predict(segment.key, target, history_) && known ? 0 : kIndirectMiss;
}

[[gnu::flatten]] void BranchUnit::run(Slice& slice) {
  for (const Place& place : slice.segments()) {
    const Segment& segment = *place.segment;
    for (const ConditionalSite site : std::span(segment.not_taken, segment.not_taken_count)) {
      if (directions_.is_steady(site.key, false)) continue;
      if (directions_.predict(site.key, false, history_)) continue;
      slice.branch.add({place.instruction + site.instruction, kConditionalMiss});
    }
    if (segment.taken == Transfer::kNone) continue;

    const Place& next = (&place)[1];
    const bool known = targets_.knows(segment.key);
    const CounterSet misses = misses_of_taken(segment, next.segment->pc, known);
    if (misses != 0 || !known) slice.branch.add({next.instruction - 1, misses});
    history_.pass(segment.key);
  }
}

}  // namespace perfslice::model
