#pragma once

#include <cstdint>

#include "model/direction_predictor.h"
#include "model/parameters.h"
#include "model/replay_chunk.h"
#include "model/target_predictors.h"

namespace perfslice::model {

// Predicts every branch of a chunk. It sorts them by kind, so that each predictor is one tight
// loop.
class BranchUnit {
 public:
  BranchUnit(const Parameters& cpu, Space& space)
      : targets_(cpu.target_entries, space),
        directions_(cpu.direction_entries, space),
        indirect_(cpu.indirect_entries, space),
        returns_(cpu.return_entries) {}

  void run(ReplayChunk& chunk);

 private:
  void sort_branches(ReplayChunk& chunk);
  void meet_unknown(ReplayChunk& chunk, ExecutedPassage& executed, Conditional* last_conditional);

  uint64_t path_ = 0;
  TargetBuffer targets_;
  DirectionPredictor directions_;
  IndirectPredictor indirect_;
  ReturnStack returns_;
};

}  // namespace perfslice::model
