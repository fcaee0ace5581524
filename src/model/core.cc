#include "model/core.h"

#include "model/bit_tricks.h"

namespace perfslice::model {
namespace {

// In instructions.
constexpr int64_t kFirstStretch = 1 << 20;
constexpr int64_t kRefill = 128;
constexpr int64_t kLesson = 384;
constexpr int64_t kMeanGap = 20000;

}  // namespace

TimingStretches::TimingStretches(const Parameters& cpu)
    : mode_(cpu.memoise != 0 ? Mode::kLearning : Mode::kTiming),
      left_(cpu.memoise != 0 ? kFirstStretch : INT64_MAX) {}

// The gaps are random, so that no loop keeps in step with them.
void TimingStretches::advance(uint64_t instructions) {
  left_ -= static_cast<int64_t>(instructions);
  if (left_ > 0) return;
  switch (mode_) {
    case Mode::kLearning:
      random_state_ = random_state_ * kFactor + 1;
      mode_ = Mode::kRecalling;
      left_ = kMeanGap / 2 + static_cast<int64_t>((random_state_ >> 32) % kMeanGap);
      return;
    case Mode::kRecalling:
      mode_ = Mode::kTiming;
      left_ = kRefill;
      return;
    case Mode::kTiming:
      mode_ = Mode::kLearning;
      left_ = kLesson;
  }
}

void Core::run(ReplayChunk& chunk, TimingStretches::Mode mode) {
  using enum TimingStretches::Mode;
  if (mode == kTiming) front_end_.start_again_if_old();
  chunk.executed_passages->base_time = part_of_cycle_;
  mode == kRecalling ? memo_.recall(chunk, front_end_) : pipeline_.run(chunk, front_end_);
  chunk.incidents[ReplayChunk::kBubble].close();
  if (mode == kLearning) memo_.learn(chunk);
  part_of_cycle_ = chunk.end().base_time % kFineCycle;
}

}  // namespace perfslice::model
