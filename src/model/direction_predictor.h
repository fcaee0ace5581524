#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "model/history.h"
#include "model/space.h"

namespace perfslice::model {

// TAGE: of the tables that know a branch after its history, that with the longest history predicts.
//
// Most branches go the same way nearly always. Those are predicted to go on so, and stay out of the
// tables and the history, which is faster to simulate and makes the history reach further.
class DirectionPredictor {
 public:
  DirectionPredictor(uint32_t entries, Space& space)
      : streaks_(space.table<Streak>(kSites)),
        base_(space.table<Lean>(kSites)),
        tagged_(space.table<Entry>(kTables * entries)),
        entries_(entries),
        index_shift_(64 - std::countr_zero(entries)) {}

  bool is_steady(uint32_t key, bool taken) const {
    return streaks_[static_cast<uint16_t>(key)].state == taken;
  }

  // For a branch that is not steady. Learns the outcome, and returns whether it was foreseen.
  bool predict(uint32_t key, bool taken, History& history) {
    Streak& streak = streaks_[static_cast<uint16_t>(key)];
    const bool surprise = streak.state < 2;
    streak.state = (streak.state & 1) == taken ? streak.state - 2 : kNewStreak + taken;

    const uint64_t point = history.point(key);
    const std::array<uint64_t, kTables> hashes = {
        history.window<3>(point), history.window<10>(point), history.window<32>(point),
        history.window<132>(point)};
    history.add(point, taken);

    Lean& base = base_[static_cast<uint16_t>(key)];
    Lean* provider = &base;
    Lean* alternative = &base;
    size_t longer = 0;
#pragma GCC unroll 4
    for (size_t table = 0; table < kTables; ++table) {
      Entry& entry = entry_for(table, hashes[table]);
      const bool knows = entry.tag == tag_of(hashes[table]);
      alternative = choose(knows, provider, alternative);
      provider = choose(knows, &entry.lean, provider);
      longer = choose(knows, table + 1, longer);
    }

    const Verdict verdict = kVerdicts[provider->state << 2 | alternative->taken() << 1 | taken];
    provider->state = verdict.state;
    if (verdict.provider_wrong) {
      if (!verdict.foreseen) allocate(longer, hashes, taken);
      if (alternative != provider)
        alternative->state = kVerdicts[alternative->state << 2 | 3 * taken].state;
    }
    return verdict.foreseen && !surprise;
  }

 private:
  static constexpr size_t kTables = 4;
  static constexpr size_t kSites = 65536;

  // Twice the repeats that it still takes to be steady, plus the last direction.
  struct Streak {
    uint8_t state;
  };
  static constexpr uint8_t kNewStreak = 2 * 127;

  // A counter from -4 to 3 in the low three bits, taken from 0 up, and its usefulness above them.
  struct Lean {
    static constexpr uint8_t kUseful = 8;
    uint8_t state;

    bool taken() const { return (state & 4) == 0; }
  };
  struct Entry {
    uint16_t tag;
    Lean lean;
  };

  struct Verdict {
    uint8_t state : 5;
    bool provider_wrong : 1;
    bool foreseen : 1;
  };
  // By the provider's state, the alternative's prediction and the outcome.
  static constexpr std::array<Verdict, 128> kVerdicts = [] {
    std::array<Verdict, 128> verdicts = {};
    for (int index = 0; index < 128; ++index) {
      const bool taken = (index & 1) != 0;
      const bool alternative = (index & 2) != 0;
      int counter = (index >> 2 & 3) - (index >> 2 & 4);
      int useful = index >> 5;
      const bool own = counter >= 0;
      const bool untried = useful == 0 && (counter == 0 || counter == -1);
      if (own != alternative) useful = own == taken ? useful + (useful < 3) : useful - (useful > 0);
      counter = taken ? counter + (counter < 3) : counter - (counter > -4);
      verdicts[index] = {static_cast<uint8_t>(useful * Lean::kUseful + (counter & 7)), own != taken,
                         (untried ? alternative : own) == taken};
    }
    return verdicts;
  }();

  // The compiler would branch, and the real CPU would miss.
  template <typename T>
  static T choose(bool first, T if_so, T if_not) {
    return __builtin_expect_with_probability(first, true, 0.5) ? if_so : if_not;
  }

  Entry& entry_for(size_t table, uint64_t hash) const {
    return tagged_[(hash >> index_shift_) + table * entries_];
  }
  static uint16_t tag_of(uint64_t hash) { return static_cast<uint16_t>(hash >> 30); }

  void allocate(size_t first_table, const std::array<uint64_t, kTables>& hashes, bool taken) {
    for (size_t table = first_table; table < kTables; ++table) {
      Entry& entry = entry_for(table, hashes[table]);
      if (entry.lean.state < Lean::kUseful) {
        entry = {tag_of(hashes[table]), {static_cast<uint8_t>(taken ? 0 : 7)}};
        return;
      }
      entry.lean.state -= Lean::kUseful;
    }
  }

  Streak* streaks_;
  Lean* base_;
  Entry* tagged_;
  size_t entries_;
  int index_shift_;
};

}  // namespace perfslice::model
