// The predictors of branch targets.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "model/bit_tricks.h"
#include "model/fetch_work.h"
#include "model/parameters.h"
#include "model/sorted_branches.h"
#include "model/space.h"

namespace perfslice::model {

// The branch target buffer: the taken branches that fetch knows of. The oldest is evicted first.
class TargetBuffer {
 public:
  TargetBuffer(uint32_t entries, Space& space)
      : tables_(space.table<BufferTables>(1)), mask_(entries - 1) {}

  const uint8_t* known() const { return tables_->known.data(); }  // 0 or 1 for each site.
  void learn(uint16_t site) const {
    const size_t count = tables_->count++;
    uint16_t& oldest = tables_->sites[count & mask_];
    if (count > mask_) tables_->known[oldest] = 0;
    oldest = site;
    tables_->known[site] = 1;
  }

 private:
  struct BufferTables {
    std::array<uint8_t, kBranchSites> known;
    size_t count;
    std::array<uint16_t, kBranchSites> sites;
  };

  BufferTables* tables_;
  size_t mask_;
};

// The return address stack. Deep recursion overwrites its oldest entries.
class ReturnStack {
 public:
  ReturnStack(uint32_t entries, Space& space);

  void run(const SortedBranches& branches, FetchWork& work);

 private:
  struct Stack {
    uint8_t top;
    // The upper half takes a dummy write from each return, which saves a branch.
    std::array<uint32_t, 2 * kMostQueued> addresses;
  };

  Stack* stack_;
  // By the top: the next one after a call, and after a return.
  std::array<std::array<uint8_t, 2>, kMostQueued> moves_ = {};
};

// The last target of each indirect branch and, for those that have had several, its target after
// each of three lengths of history.
class IndirectPredictor {
 public:
  IndirectPredictor(uint32_t entries, Space& space);

  void run(const SortedBranches& branches, FetchWork& work);

 private:
  static constexpr size_t kTables = 3;
  static constexpr size_t kSites = 4096;

  struct Entry {
    uint32_t target;
    uint16_t tag;
    uint16_t confidence;
  };
  using TaggedEntries = std::array<Entry, kTables>;
  struct Lasting {
    std::array<Entry, kSites> latest;
    uint64_t targets;  // A hash of about the last 16 targets.
    TablePicker picker;
  };

  void correct(Entry& provider, const std::array<Entry*, kTables>& entries,
               const std::array<uint64_t, kTables>& hashes, uint32_t target);

  Lasting* lasting_;
  TaggedEntries* tagged_;
  int index_shift_;
};

}  // namespace perfslice::model
