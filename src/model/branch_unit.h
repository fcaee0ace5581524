#pragma once

#include "model/direction_predictor.h"
#include "model/history.h"
#include "model/parameters.h"
#include "model/slice.h"
#include "model/target_predictors.h"

namespace perfslice::model {

// Predicts every branch of a slice. An incident without counters is a direct branch that only the
// decoder saw coming.
class BranchUnit {
 public:
  BranchUnit(const Parameters& cpu, Space& space)
      : directions_(cpu.direction_entries, space),
        targets_(cpu.target_entries, space),
        indirect_(cpu.indirect_entries, space),
        returns_(cpu.return_entries) {}

  void run(Slice& slice);

 private:
  CounterSet misses_of_taken(const Segment& segment, uint64_t target, bool known);

  DirectionPredictor directions_;
  TargetBuffer targets_;
  IndirectPredictor indirect_;
  ReturnStack returns_;
  History history_;
};

}  // namespace perfslice::model
