#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "model/bit_tricks.h"
#include "model/replay_chunk.h"
#include "model/space.h"

namespace perfslice::model {

// TAGE: of the tables that know a branch after its history, that with the longest history predicts.
//
// Most branches go the same way nearly always. Those are predicted to go on so, and stay out of the
// tables and the history, which is faster to simulate and makes the history reach further.
class DirectionPredictor {
 public:
  DirectionPredictor(uint32_t entries, Space& space);

  void run(ReplayChunk& chunk);

 private:
  static constexpr size_t kTables = 4;
  static_assert(kMostDirectionEntries == kBranchSites);
  static constexpr size_t kTableStride = kMostDirectionEntries;

  struct Entry {
    uint16_t tag;
    uint16_t state;
  };
  // Of the doubtful branches.
  struct History {
    uint64_t recent;  // It moves up a bit for each.
    uint64_t all;
    uint8_t count;
  };
  // At fixed distances, so that one register reaches them all.
  struct PredictorTables {
    std::array<Entry, (1 + kTables) * kTableStride> entries;  // The first table has no tags.
    std::array<uint8_t, kBranchSites> streaks;
    std::array<uint64_t, 256> earlier;  // History::all, as it was.
  };

  static uint32_t hash(size_t table, const PredictorTables& tables, const History& history,
                       uint64_t point);
  size_t keep_doubtful(std::span<Conditional> branches) const;
  void predict(std::span<const Conditional> branches, ReplayChunk& chunk);
  void miss(Conditional branch, const Entry* provider, uint64_t point, ReplayChunk& chunk);

  PredictorTables* tables_;
  int index_shift_;
  TablePicker picker_;
  History history_ = {};
};

}  // namespace perfslice::model
