#pragma once

#include <cstddef>
#include <cstdint>

#include "model/caches.h"
#include "model/counter.h"
#include "model/direction_predictor.h"
#include "model/fetch_work.h"
#include "model/parameters.h"
#include "model/sorted_branches.h"
#include "model/space.h"
#include "model/target_predictors.h"

namespace perfslice::model {

// The parts of the CPU that see only where control goes: the branch predictors and the instruction
// cache. They are about half of the simulation, and need nothing from the other half.
//
// Its work and all that it learns lie in `shared`. So two units over the same memory can take
// turns, even in two processes. Neither trusts that memory: garbage there gives only wrong misses.
class FetchUnit {
 public:
  // The chunks that may wait for it.
  static constexpr size_t kQueued = 8;

  FetchUnit(const Parameters& cpu, SimulatedParts parts, Space& shared, Space& own);

  struct Sizes {
    size_t shared;
    size_t own;
  };
  static Sizes sizes(const Parameters& cpu);

  // Chunks are numbered from 0, and must be run in that order.
  FetchWork& work(size_t number) const { return queue_[number % kQueued]; }
  void run(size_t number);

 private:
  struct Lasting {
    uint64_t path;
    uint64_t time;
  };
  class Sorter;
  class Fetcher;

  template <typename... Readers>
  static void read(const FetchWork& work, Readers... readers);
  void read_passages(FetchWork& work, bool branches);
  void fetch_lines(FetchWork& work, size_t passage, uint64_t now) const;

  SimulatedParts parts_;
  FetchWork* queue_;
  Lasting* lasting_;
  InnerCache cache_;
  TargetBuffer targets_;
  DirectionPredictor directions_;
  IndirectPredictor indirect_;
  ReturnStack returns_;
  SortedBranches* branches_;
};

}  // namespace perfslice::model
