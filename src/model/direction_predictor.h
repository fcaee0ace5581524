#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "model/bit_tricks.h"
#include "model/fetch_work.h"
#include "model/sorted_branches.h"
#include "model/space.h"

namespace perfslice::model {

// A TAGE predictor: of the tables that have an entry for a branch and its history, the one with the
// longest history provides the prediction.
//
// Most branches are *steady*: they go the same way nearly always. Those are predicted to go on so,
// and stay out of the tables and the history, which is faster to simulate and makes the history
// reach further. The rest are *doubtful*.
class DirectionPredictor {
 public:
  DirectionPredictor(uint32_t entries, Space& space);

  void run(SortedBranches& branches, FetchWork& work);

 private:
  static constexpr size_t kTables = 4;
  static_assert(kMostDirectionEntries == kBranchSites);
  static constexpr size_t kTableStride = kMostDirectionEntries;

  struct Entry {
    uint16_t tag;
    uint16_t state;
  };
  // The history of the doubtful branches.
  struct History {
    uint64_t recent;  // Shifted left by a bit for each branch.
    uint64_t all;
    uint8_t count;
  };
  // One struct, so that one base register reaches all the tables.
  struct PredictorTables {
    std::array<Entry, (1 + kTables) * kTableStride> entries;  // The first table has no tags.
    std::array<uint8_t, kBranchSites> streaks;
    std::array<uint64_t, 256> earlier;  // Past values of History::all, by History::count.
    History history;
    TablePicker picker;
  };

  // Where a branch with its history lies in one tagged table.
  struct Key {
    uint16_t tag;
    uint16_t index;
  };
  using Keys = std::array<Key, kTables>;
  // So many branches are hashed, and then predicted. Apart, the two loops keep their values in
  // registers, and the host recovers sooner from each miss.
  static constexpr size_t kBatch = 256;

  std::span<const Conditional> keep_doubtful(SortedBranches& branches) const;
  void hash(std::span<const Conditional> branches, const uint64_t* paths, Keys* keys) const;
  void predict(std::span<const Conditional> branches, const Keys* keys, FetchWork& work) const;
  void allocate(Conditional branch, const Keys& keys, const Entry* provider) const;

  PredictorTables* tables_;
  size_t index_mask_;
};

}  // namespace perfslice::model
