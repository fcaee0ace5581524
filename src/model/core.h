#pragma once

#include <cstdint>

#include "model/front_end.h"
#include "model/parameters.h"
#include "model/pipeline.h"
#include "model/replay_chunk.h"
#include "model/timing_memo.h"

namespace perfslice::model {

// Gives a chunk its times. The Pipeline takes the start of a thread, and then a short stretch every
// so often. The rest reuses what it found there. The stretches are set by the count of
// instructions, so the times do not depend on where chunks end.
class Core {
 public:
  Core(const Parameters& cpu, Space& space);

  // The next chunk ends with the passage that reaches so many instructions, or sooner.
  uint64_t most_instructions() const { return left_; }
  // If so, the next chunk must be read by a recaller().
  bool recalls() const { return mode_ == Mode::kRecalling; }
  TimingMemo::Recaller recaller(ReplayChunk& chunk) {
    chunk.executed_passages->base_time = part_of_cycle_;
    return {memo_, front_end_, chunk};
  }
  // Runs after the branch and memory models.
  void run(ReplayChunk& chunk);

 private:
  enum class Mode : uint8_t { kLearning, kRecalling, kRefilling };

  void change_mode();

  FrontEnd front_end_;
  Pipeline pipeline_;
  TimingMemo memo_;
  bool memoises_;
  Mode mode_ = Mode::kLearning;
  int64_t left_;  // The instructions of this mode.
  uint64_t random_state_ = 0;
  uint64_t part_of_cycle_ = 0;
};

}  // namespace perfslice::model
