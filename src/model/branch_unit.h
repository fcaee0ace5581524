#pragma once

#include <cstdint>

#include "model/direction_predictor.h"
#include "model/parameters.h"
#include "model/slice.h"
#include "model/target_predictors.h"

namespace perfslice::model {

// Predicts every branch of a slice. It sorts them by kind, so that each predictor is one tight
// loop.
class BranchUnit {
 public:
  BranchUnit(const Parameters& cpu, Space& space)
      : targets_(cpu.target_entries, space),
        directions_(cpu.direction_entries, space),
        indirect_(cpu.indirect_entries, space),
        returns_(cpu.return_entries) {}

  void run(Slice& slice);

 private:
  void sort_branches(Slice& slice);
  void meet_unknown(Slice& slice, Place& place, Conditional* last_conditional);

  uint64_t path_ = 0;
  TargetBuffer targets_;
  DirectionPredictor directions_;
  IndirectPredictor indirect_;
  ReturnStack returns_;
};

}  // namespace perfslice::model
