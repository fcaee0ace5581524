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

Core::Core(const Parameters& cpu, Space& space)
    : front_end_(cpu, space),
      pipeline_(cpu, space),
      memo_(space),
      memoises_(cpu.memoise != 0),
      left_(memoises_ ? kFirstStretch : INT64_MAX) {}

// The gaps are random, so that no loop keeps in step with them.
void Core::change_mode() {
  switch (mode_) {
    case Mode::kLearning:
      random_state_ = random_state_ * kFactor + 1;
      mode_ = Mode::kRecalling;
      left_ = kMeanGap / 2 + static_cast<int64_t>((random_state_ >> 32) % kMeanGap);
      return;
    case Mode::kRecalling:
      mode_ = Mode::kRefilling;
      left_ = kRefill;
      return;
    case Mode::kRefilling:
      mode_ = Mode::kLearning;
      left_ = kLesson;
  }
}

void Core::run(ReplayChunk& chunk) {
  chunk.executed_passages->base_time = part_of_cycle_;
  recalls() ? memo_.recall_stalls(chunk) : pipeline_.run(chunk, front_end_);
  if (mode_ == Mode::kLearning && memoises_) memo_.learn(chunk);
  part_of_cycle_ = chunk.end().base_time % kFineCycle;
  left_ -= chunk.end().instruction;
  if (left_ <= 0) change_mode();
}

}  // namespace perfslice::model
