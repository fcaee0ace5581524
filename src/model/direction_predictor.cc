#include "model/direction_predictor.h"

#include <algorithm>

namespace perfslice::model {
namespace {

constexpr size_t kTables = 4;

// The longest history is exact, as the difference of two polynomials.
constexpr uint8_t kLongest = 132;
constexpr uint64_t kWeight = [] {
  uint64_t weight = 1;
  for (int step = 0; step < kLongest; ++step) weight *= kFactor;
  return weight;
}();

// A streak is twice the repeats that it still takes to be steady, plus the last direction. This
// gives the next one, by the streak and the outcome.
constexpr std::array<uint8_t, 512> kNextStreak = [] {
  constexpr int kRepeatsToBeSteady = 127;
  std::array<uint8_t, 512> next = {};
  for (int streak = 0; streak < 256; ++streak) {
    const int repeated = streak % 2;
    next[2 * streak + repeated] = streak < 2 ? streak : streak - 2;
    next[2 * streak + 1 - repeated] = 2 * kRepeatsToBeSteady + 1 - repeated;
  }
  return next;
}();

// A state is a counter from -4 to 3 in three bits, taken from 0 up, and its usefulness above them.
constexpr uint8_t kNotTaken = 4;
constexpr uint8_t kUseful = 8;
constexpr uint8_t kWrong = 0x80;

// By the outcome, the base's state and the provider's: its next state, and kWrong.
constexpr size_t verdict_index(size_t taken, size_t base, size_t provider) {
  return (taken * 8 + base) * 32 + provider;
}
constexpr std::array<uint8_t, 512> kVerdicts = [] {
  std::array<uint8_t, 512> verdicts = {};
  for (int index = 0; index < 512; ++index) {
    const bool taken = index >= 256;
    const bool base = (index / 32 & kNotTaken) == 0;
    int counter = (index & 3) - (index & kNotTaken);
    int useful = index / kUseful & 3;
    const bool own = counter >= 0;
    const bool untried = useful == 0 && (counter == 0 || counter == -1);
    if (own != base) useful = own == taken ? useful + (useful < 3) : useful - (useful > 0);
    counter = taken ? counter + (counter < 3) : counter - (counter > -4);
    verdicts[index] =
        useful * kUseful + (counter & 7) + ((untried ? base : own) == taken ? 0 : kWrong);
  }
  return verdicts;
}();

// An entry is a tag, the table's rank and a state. With the tag that is looked for taken out, the
// least entry is the provider, which is found without a branch for the real CPU to miss.
constexpr int kRankShift = 8;
constexpr int kTagShift = 16;
constexpr uint64_t kBaseRank = (kTables + 1) << kRankShift;

uint32_t placed_tag(uint64_t hash) { return uint32_t{tag_of(hash)} << kTagShift; }

}  // namespace

DirectionPredictor::DirectionPredictor(uint32_t entries, Space& space)
    : streaks_(space.table<uint8_t>(kBranchSites)),
      base_(space.table<uint8_t>(kBranchSites)),
      tagged_(space.table<uint32_t>(kTables * entries)),
      index_shift_(index_shift(entries)),
      earlier_(space.table<uint64_t>(256)) {}

void DirectionPredictor::run(Slice& slice) {
  const std::span<Conditional> branches(slice.conditionals, slice.conditional_count);
  predict(branches.first(keep_doubtful(branches)), slice);
}

[[gnu::noinline]] size_t DirectionPredictor::keep_doubtful(std::span<Conditional> branches) const {
  uint8_t* const streaks = streaks_;
  size_t kept = 0;
#pragma GCC unroll 2
  for (const Conditional branch : branches) {
    const size_t streak = streaks[branch.site()];
    const size_t outcome = branch.outcome();
    streaks[branch.site()] = kNextStreak[2 * streak + outcome % 2];
    branches[kept] = branch;
    kept += (streak ^ outcome) != 0;
  }
  return kept;
}

[[gnu::noinline]] void DirectionPredictor::predict(std::span<const Conditional> branches,
                                                   Slice& slice) {
  const Place* const places = slice.places;
  uint8_t* const bases = base_;
  uint32_t* const tagged = tagged_;
  uint64_t* const earlier = earlier_;
  const int shift = index_shift_;
  auto [shortest, shorter, longer, all] = history_;
  uint8_t count = count_;

  for (const Conditional branch : branches) {
    const uint64_t point = (Path::recent(places[branch.place()].path) + branch.site()) * kFactor;
    const std::array<uint64_t, kTables> hashes = {
        shortest + point, shorter + point, longer + point,
        all + point - earlier[static_cast<uint8_t>(count - kLongest)]};
    const size_t taken = branch.outcome() % 2;
    const uint64_t step = point << taken;
    shortest = (shortest + step) << 9;
    shorter = (shorter + step) << 3;
    longer = (longer + step) << 1;
    all = (all + step) * kFactor;
    earlier[++count] = all * kWeight;

    uint8_t& base = bases[branch.site()];
    uint64_t best = (kBaseRank + base) << 32 |
                    static_cast<uint32_t>(&base - reinterpret_cast<uint8_t*>(tagged));
#pragma GCC unroll 4
    for (size_t table = 0; table < kTables; ++table) {
      const size_t index = (hashes[table] >> shift) * kTables + table;
      best = std::min(best, uint64_t{tagged[index] ^ placed_tag(hashes[table])} << 32 | 4 * index);
    }
    const size_t verdict = kVerdicts[verdict_index(taken, base, best >> 32 & 31)];
    reinterpret_cast<uint8_t*>(tagged)[static_cast<int32_t>(best)] = verdict % kWrong;
    if (verdict < kWrong && !branch.unknown()) [[likely]]
      continue;

    const Place& place = places[branch.place()];
    slice.branch[Slice::kConditional].add(
        {place.instruction + place.segment->instruction_of(branch),
         set_of(kBranchMisses, kConditionalMisses)});
    if (verdict < kWrong) continue;
    const size_t first_longer = kTables + 1 - (best >> (32 + kRankShift));
    if (first_longer != 0) base = kVerdicts[verdict_index(taken, base, base)] % kUseful;
    for (size_t table = allocator_.first_table(first_longer, kTables); table < kTables; ++table) {
      uint32_t& entry = tagged[(hashes[table] >> shift) * kTables + table];
      if (entry % 32 < kUseful) {
        entry = placed_tag(hashes[table]) | (kTables - table) << kRankShift | (taken != 0 ? 0 : 7);
        break;
      }
      entry -= kUseful;
    }
  }
  history_ = {shortest, shorter, longer, all};
  count_ = count;
}

}  // namespace perfslice::model
