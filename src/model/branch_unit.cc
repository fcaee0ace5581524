#include "model/branch_unit.h"

#include <array>
#include <bit>

namespace perfslice::model {

void BranchUnit::run(Slice& slice) {
  sort_branches(slice);
  directions_.run(slice);
  returns_.run(slice);
  indirect_.run(slice);
}

// Every list is written to, and grows only if the segment belongs there.
[[gnu::noinline]] void BranchUnit::sort_branches(Slice& slice) {
  constexpr uint64_t kNextPlace = (uint64_t{1} << 32 | 1) << Conditional::kPlaceShift;
  const bool* const known = targets_.known();
  Conditional* conditionals = slice.conditionals;
  const Place** calls_and_returns = slice.calls_and_returns;
  const Place** indirect = slice.indirect;
  uint64_t path = path_;
  uint64_t place_twice = 0;

  for (Place& place : std::span(slice.places, slice.segment_count)) {
    const Segment& segment = *place.segment;
    const auto pairs = std::bit_cast<std::array<uint64_t, 2>>(segment.conditionals);
    const std::array<uint64_t, 2> placed = {pairs[0] + place_twice, pairs[1] + place_twice};
    __builtin_memcpy(conditionals, &placed[0], sizeof placed[0]);
    __builtin_memcpy(conditionals + 2, &placed[1], sizeof placed[1]);
    conditionals += segment.conditional_count;
    place_twice += kNextPlace;
    *calls_and_returns = *indirect = &place;
    calls_and_returns += segment.calls_or_returns;
    indirect += segment.indirect;
    place.path = path;
    if (segment.taken == Transfer::kNone) [[unlikely]]
      continue;

    path = Path::extended(path, segment.taken_site);
    if (!known[segment.taken_site]) [[unlikely]]
      meet_unknown(slice, place, conditionals - 1);
  }
  path_ = path;
  slice.conditional_count = conditionals - slice.conditionals;
  slice.call_and_return_count = calls_and_returns - slice.calls_and_returns;
  slice.indirect_count = indirect - slice.indirect;
}

// Fetch goes straight past a branch that it does not know of. The decoder can send it back only for
// one that is sure to be taken, and to a place that is known.
[[gnu::noinline]] void BranchUnit::meet_unknown(Slice& slice, Place& place,
                                                Conditional* last_conditional) {
  const Segment& segment = *place.segment;
  targets_.learn(segment.taken_site);
  place.unknown = true;
  if (segment.taken == Transfer::kConditional) {
    last_conditional->bits |= Conditional::kUnknown;
  } else if (!segment.indirect) {
    slice.branch[Slice::kRedirect].add({(&place)[1].instruction - 1U});
  }
}

}  // namespace perfslice::model
