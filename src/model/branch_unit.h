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

  // A reader of passages (see Simulator). It writes each to every list, whose end moves on only if
  // it belongs there, as the host would mispredict a branch on that.
  class Sorter {
   public:
    Sorter(BranchUnit& unit, ReplayChunk& chunk)
        : unit_(unit),
          chunk_(chunk),
          known_(unit.targets_.known()),
          conditionals_(chunk.conditionals),
          calls_and_returns_(chunk.calls_and_returns),
          indirect_(chunk.indirect),
          path_(unit.path_) {}

    [[gnu::always_inline]] void read(ExecutedPassage& executed, const ModelledPassage& passage) {
      constexpr uint64_t kNextPassage = (uint64_t{1} << 32 | 1) << Conditional::kPassageShift;
      for (size_t first = 0; first < kMostPassageConditionals; first += 2) {
        uint64_t pair = 0;
        __builtin_memcpy(&pair, &passage.conditionals[first], sizeof pair);
        pair += index_twice_;
        __builtin_memcpy(conditionals_ + first, &pair, sizeof pair);
      }
      conditionals_ += passage.conditional_count;
      index_twice_ += kNextPassage;
      *calls_and_returns_ = *indirect_ = &executed;
      calls_and_returns_ += passage.calls_or_returns;
      indirect_ += passage.indirect;
      executed.path = path_;
      if (!passage.jumps) [[unlikely]]
        return;
      path_ = PathHistory::extended(path_, passage.taken_site);
      if (!known_[passage.taken_site]) [[unlikely]]
        unit_.meet_unknown(chunk_, executed, conditionals_ - 1);
    }

    void finish() {
      unit_.path_ = path_;
      chunk_.conditional_count = conditionals_ - chunk_.conditionals;
      chunk_.call_and_return_count = calls_and_returns_ - chunk_.calls_and_returns;
      chunk_.indirect_count = indirect_ - chunk_.indirect;
    }

   private:
    BranchUnit& unit_;
    ReplayChunk& chunk_;
    const bool* known_;
    Conditional* conditionals_;
    const ExecutedPassage** calls_and_returns_;
    const ExecutedPassage** indirect_;
    uint64_t path_;
    uint64_t index_twice_ = 0;
  };

  // For a chunk that a Sorter has read.
  void run(ReplayChunk& chunk);

 private:
  void meet_unknown(ReplayChunk& chunk, ExecutedPassage& executed, Conditional* last_conditional);

  uint64_t path_ = 0;
  TargetBuffer targets_;
  DirectionPredictor directions_;
  IndirectPredictor indirect_;
  ReturnStack returns_;
};

}  // namespace perfslice::model
