#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "model/parameters.h"
#include "model/schedule.h"
#include "model/space.h"

namespace perfslice::model {

// What the core ran while it waited for a mispredicted branch. The trace holds only the right path,
// but often the wrong one merely skips some of that, or makes a short detour. From where the two
// join they run the same loads, and those that need nothing from the code in between have their
// misses started early.
//
// So this runs the right path's ops a second time, on the clock of the wrong one.
class WrongPath {
 public:
  static constexpr Moment kNever = Moment{1} << 62;

  // `ready` is when each register and cell has its value on the right path.
  WrongPath(const Parameters& cpu, const Moment* ready, Space& space)
      : window_(cpu.wrong_path != 0 ? cpu.window : 0),
        ready_(ready),
        values_(space.table<EarlyValue>(kPlaces)) {}

  bool active() const { return left_ != 0; }
  Moment dispatched() const { return joins_at_ == 0 ? dispatched_ : kNever; }

  // The wrong path went to `predicted_pc`, and goes on if the right one gets there.
  void skip_to(uint64_t predicted_pc, Moment dispatched, Moment resolved) {
    if (!branch_off(dispatched, resolved)) return;
    joins_at_ = predicted_pc;
    skipped_ = 0;
  }
  // It ran these ops, and then went where the right one goes at once.
  void make_detour(std::span<const Op> ops, Moment dispatched, Moment resolved) {
    if (!branch_off(dispatched, resolved)) return;
    for (const Op& op : ops) {
      if (op.result != kNoRegister) set_ready(op.result, kNever);
    }
    left_ -= std::min<size_t>(left_, ops.size());
  }
  void end() { left_ = 0; }

  // Comes before each instruction.
  void reach(uint64_t pc, Time dispatch) {
    constexpr uint32_t kMostSkipped = 64;
    if (pc == joins_at_) joins_at_ = 0;
    if (joins_at_ == 0) {
      dispatched_ += dispatch;
      left_ = dispatched_ < resolved_ ? left_ - 1 : 0;
    } else if (++skipped_ > kMostSkipped) {
      end();
    }
  }

  // When an op with these sources could start; kNever if the branch is resolved before.
  Moment start(size_t first, size_t second, size_t third = kNoRegister) const {
    const Moment time = std::max({dispatched(), ready(first), ready(second), ready(third)});
    return time < resolved_ ? time : kNever;
  }
  void set_ready(size_t place, Moment time) { values_[place] = {time, number_}; }

 private:
  struct EarlyValue {
    Moment ready;
    uint64_t number;  // It holds only on this wrong path.
  };

  // Returns whether this branch is on a wrong path, or starts one that is long enough to matter.
  bool branch_off(Moment dispatched, Moment resolved) {
    constexpr Moment kShortestWait = 40 * kCycle;
    if (active()) return joins_at_ == 0;
    if (resolved < dispatched + kShortestWait) return false;
    ++number_;
    left_ = window_;
    joins_at_ = 0;
    dispatched_ = dispatched;
    resolved_ = resolved;
    return true;
  }

  Moment ready(size_t place) const {
    return values_[place].number == number_ ? values_[place].ready : ready_[place];
  }

  uint32_t window_;
  const Moment* ready_;
  EarlyValue* values_;
  uint64_t number_ = 0;
  uint32_t left_ = 0;  // The instructions that still fit the window.
  uint32_t skipped_ = 0;
  uint64_t joins_at_ = 0;  // 0 while the paths are the same.
  Moment dispatched_ = 0;
  Moment resolved_ = 0;
};

}  // namespace perfslice::model
