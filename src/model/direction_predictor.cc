#include "model/direction_predictor.h"

#include <algorithm>

#include "model/bit_tricks.h"

namespace perfslice::model {
namespace {

constexpr uint64_t kOtherFactor = 0xbf58'476d'1ce4'e5b9;

// The longest history is a rolling hash: the hash of all branches, less that of kLongest branches
// ago times kWeight.
constexpr uint8_t kLongest = 132;
constexpr uint64_t kWeight = [] {
  uint64_t weight = 1;
  for (int step = 0; step < kLongest; ++step) weight *= kFactor;
  return weight;
}();

// A branch's streak is twice the repeats that it still needs to count as steady, plus its last
// direction. This table gives the next streak, by the streak and the outcome.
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

// An entry's state is a 3-bit counter from -4 to 3, which predicts taken from 0 up, with TAGE's
// usefulness in the bits above.
constexpr uint8_t kNotTaken = 4;
constexpr uint8_t kUseful = 8;
constexpr uint8_t kWrong = 0x80;

// kVerdicts gives the provider's next state, plus kWrong if it mispredicted. Its index is the
// outcome, the base entry's state and the provider's.
constexpr size_t verdict_index(size_t taken, size_t base, size_t provider) {
  return (taken * 8 + base % 8) * 32 + provider % 32;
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

}  // namespace

DirectionPredictor::DirectionPredictor(uint32_t entries, Space& space)
    : tables_(space.table<PredictorTables>(1)), index_mask_(entries - 1) {}

void DirectionPredictor::run(SortedBranches& branches, FetchWork& work) {
  std::array<Keys, kBatch> keys;
  for (std::span<const Conditional> rest = keep_doubtful(branches); !rest.empty();) {
    const std::span batch = rest.first(std::min(rest.size(), kBatch));
    rest = rest.subspan(batch.size());
    hash(batch, branches.paths.data(), keys.data());
    predict(batch, keys.data(), work);
  }
}

[[gnu::noinline]] std::span<const Conditional> DirectionPredictor::keep_doubtful(
    SortedBranches& branches) const {
  uint8_t* const streaks = tables_->streaks.data();
  const size_t count = branches.conditional_count;
  size_t kept = 0;
#pragma GCC unroll 2
  for (size_t at = 0; at < count; ++at) {
    const Conditional branch = {branches.sites[at], branches.details[at]};
    const size_t streak = streaks[branch.site];
    const size_t outcome = branch.outcome();
    streaks[branch.site] = kNextStreak[2 * streak + outcome % 2];
    branches.doubtful[kept] = branch;
    kept += (streak ^ outcome) != 0;
  }
  return {branches.doubtful.data(), kept};
}

[[gnu::noinline]] void DirectionPredictor::hash(std::span<const Conditional> branches,
                                                const uint64_t* paths, Keys* keys) const {
  PredictorTables& tables = *tables_;
  // Two keys are made at once, from the upper halves of two hashes.
  const uint64_t upper_mask = (index_mask_ << 16 | 0xffff) << 32;
  uint64_t recent = tables.history.recent;
  uint64_t all = tables.history.all;
  uint8_t count = tables.history.count;
  for (const Conditional& branch : branches) {
    const uint64_t point =
        (PathHistory::recent(paths[branch.passage()]) + branch.site) * kOtherFactor;
    const auto put = [&](size_t table, uint64_t past, uint64_t longer_past) {
      const uint64_t two = ((past * kFactor + point) & upper_mask) >> 32 |
                           ((longer_past * kFactor + point) & upper_mask);
      __builtin_memcpy(&(*keys)[table], &two, sizeof two);
    };
    put(0, static_cast<uint8_t>(recent), recent & 0xf'ffff);
    put(2, recent << 16 >> 16, all - tables.earlier[static_cast<uint8_t>(count - kLongest)]);
    ++keys;

    const uint64_t taken = branch.outcome() % 2;
    recent = (recent << 1) ^ (point >> 61) ^ taken;
    all = (all + point + taken) * kFactor;
    tables.earlier[++count] = all * kWeight;
  }
  tables.history = {recent, all, count};
}

[[gnu::noinline]] void DirectionPredictor::predict(std::span<const Conditional> branches,
                                                   const Keys* keys, FetchWork& work) const {
  Entry* const entries = tables_->entries.data();
  for (const Conditional& branch : branches) {
    Entry* provider = &entries[branch.site];
    const size_t row = verdict_index(branch.outcome() % 2, provider->state, 0);
#pragma GCC unroll 4
    for (size_t table = 0; table < kTables; ++table) {
      Entry* const entry = &entries[(table + 1) * kTableStride + (*keys)[table].index];
      provider = select(entry->tag == (*keys)[table].tag, entry, provider);
    }
    const uint8_t verdict = kVerdicts[row + verdict_index(0, 0, provider->state)];
    provider->state = verdict % kWrong;
    if (verdict >= kWrong || branch.unknown()) [[unlikely]] {
      work.add(FetchMiss::kConditional, branch.passage(), branch.ordinal());
      if (verdict >= kWrong) allocate(branch, *keys, provider);
    }
    ++keys;
  }
}

// `provider` was wrong, so a table with a longer history gets an entry.
[[gnu::noinline]] void DirectionPredictor::allocate(Conditional branch, const Keys& keys,
                                                    const Entry* provider) const {
  PredictorTables& tables = *tables_;
  const size_t taken = branch.outcome() % 2;
  const size_t first_longer = static_cast<size_t>(provider - tables.entries.data()) / kTableStride;
  uint16_t& base = tables.entries[branch.site].state;
  base = select<uint16_t>(first_longer != 0, kVerdicts[verdict_index(taken, base, base)] % kUseful,
                          base);
  for (size_t table = tables.picker.first_table(first_longer, kTables); table < kTables; ++table) {
    Entry& entry = tables.entries[(table + 1) * kTableStride + keys[table].index];
    if (entry.state < kUseful) {
      entry = {keys[table].tag, static_cast<uint16_t>(taken != 0 ? 0 : 7)};
      return;
    }
    entry.state -= kUseful;
  }
}

}  // namespace perfslice::model
