#pragma once

#include <cstdint>

#include "model/front_end.h"
#include "model/parameters.h"
#include "model/pipeline.h"
#include "model/replay_chunk.h"
#include "model/timing_memo.h"

namespace perfslice::model {

// The Pipeline takes the start of a thread, and then a short stretch every so often. The rest
// reuses what it found there. The stretches are set by the count of instructions, so the times do
// not depend on where chunks end.
class TimingStretches {
 public:
  enum class Mode : uint8_t {
    kLearning,
    kRecalling,
    kTiming,  // Without learning from it, as while the Pipeline fills again.
  };

  explicit TimingStretches(const Parameters& cpu);

  Mode mode() const { return mode_; }
  // The next chunk ends with the passage that reaches so many instructions, or sooner.
  uint64_t left() const { return left_; }
  void advance(uint64_t instructions);

 private:
  Mode mode_;
  int64_t left_;
  uint64_t random_state_ = 0;
};

// Gives a chunk its times, after the branch and memory models.
class Core {
 public:
  Core(const Parameters& cpu, Space& space)
      : front_end_(cpu, space), pipeline_(cpu, space), memo_(space) {}

  void run(ReplayChunk& chunk, TimingStretches::Mode mode);

 private:
  FrontEnd front_end_;
  Pipeline pipeline_;
  TimingMemo memo_;
  uint64_t part_of_cycle_ = 0;
};

}  // namespace perfslice::model
