// The predictors of branch targets.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "model/bit_tricks.h"
#include "model/parameters.h"
#include "model/replay_chunk.h"
#include "model/space.h"

namespace perfslice::model {

// The branch target buffer: the taken branches that fetch knows of. The oldest is evicted first.
class TargetBuffer {
 public:
  TargetBuffer(uint32_t entries, Space& space)
      : known_(space.table<bool>(kBranchSites)),
        sites_(space.table<uint32_t>(entries)),
        mask_(entries - 1) {}

  const bool* known() const { return known_; }
  void learn(uint16_t site) {
    uint32_t& oldest = sites_[count_++ & mask_];
    if (oldest != 0) known_[oldest - 1] = false;
    oldest = site + 1;
    known_[site] = true;
  }

 private:
  bool* known_;
  uint32_t* sites_;
  size_t mask_;
  size_t count_ = 0;
};

// The return address stack. Deep recursion overwrites its oldest entries.
class ReturnStack {
 public:
  explicit ReturnStack(uint32_t entries);

  void run(ReplayChunk& chunk);

 private:
  size_t top_ = 0;
  // By `top_`: the next top after a call, and after a return.
  std::array<std::array<uint8_t, 2>, kMostQueued> moves_ = {};
  // The upper half takes a dummy write from each return, which saves a branch.
  std::array<uint64_t, 2 * kMostQueued> addresses_ = {};
};

// The last target of each indirect branch and, for those that have had several, its target after
// each of three lengths of history.
class IndirectPredictor {
 public:
  IndirectPredictor(uint32_t entries, Space& space);

  void run(ReplayChunk& chunk);

 private:
  static constexpr size_t kTables = 3;
  static constexpr size_t kSites = 4096;

  struct Entry {
    uint32_t target;
    uint16_t tag;
    uint16_t confidence;
  };
  using TaggedEntries = std::array<Entry, kTables>;

  void correct(Entry& provider, const std::array<Entry*, kTables>& entries,
               const std::array<uint64_t, kTables>& hashes, uint32_t target);

  Entry* latest_;
  TaggedEntries* tagged_;
  int index_shift_;
  TablePicker picker_;
  uint64_t targets_ = 0;  // A hash of about the last 16 targets.
};

}  // namespace perfslice::model
