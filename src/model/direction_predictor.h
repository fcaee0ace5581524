#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "model/hashing.h"
#include "model/slice.h"
#include "model/space.h"

namespace perfslice::model {

// TAGE: of the tables that know a branch after its history, that with the longest history predicts.
//
// Most branches go the same way nearly always. Those are predicted to go on so, and stay out of the
// tables and the history, which is faster to simulate and makes the history reach further.
class DirectionPredictor {
 public:
  DirectionPredictor(uint32_t entries, Space& space);

  void run(Slice& slice);

 private:
  size_t keep_doubtful(std::span<Conditional> branches) const;
  void predict(std::span<const Conditional> branches, Slice& slice);

  uint8_t* streaks_;
  uint8_t* base_;
  uint32_t* tagged_;
  int index_shift_;
  Allocator allocator_;

  // Hashes of the doubtful branches so far: about the last 5, 16 and 50 of them, and all.
  std::array<uint64_t, 4> history_ = {};
  uint64_t* earlier_;  // The last of those, as it was.
  uint8_t count_ = 0;
};

}  // namespace perfslice::model
