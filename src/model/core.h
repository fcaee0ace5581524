#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "model/parameters.h"
#include "model/slice.h"
#include "model/target_predictors.h"

namespace perfslice::model {

// An out-of-order core. Instructions flow at the full width until something gets in the way: a
// dependency or a miss that fills the window, a busy unit, or a bubble in fetch. Nothing is
// simulated cycle by cycle; each instruction gets its times from those before it.
class Core {
 public:
  Core(const Parameters& cpu, Space& space);

  // After the other models. Adds the stalls to the slice.
  void run(Slice& slice);

  // When this many instructions of the latest slice had retired.
  uint64_t cycles_after(size_t instructions) const {
    return retired_[(slice_start_ + instructions - 1) % kRemembered] / kCycle;
  }

 private:
  using Moment = uint64_t;

  static constexpr size_t kRemembered = 8192;
  static_assert(kRemembered > Slice::kMostInstructions && kRemembered > kMostWindow);
  static constexpr size_t kRecentStores = 512;
  static constexpr size_t kRecentLines = 256;

  struct Pending {
    uint64_t address;
    Moment ready;
  };
  // What changes with every instruction, so that it can stay in registers.
  struct Flow {
    uint64_t count = 0;
    Moment dispatched = 0;
    Moment retired = 0;
    Moment done = 0;
  };

  void execute(Flow& flow, const Op& op, const uint64_t* words, Slice& slice);
  Moment load(Flow& flow, const Op& op, uint64_t address, Slice& slice);
  void store(Flow& flow, uint64_t address, Slice& slice);
  void take_branch(Flow& flow, const Segment& segment, Slice& slice);
  void execute_eventful(Flow& flow, const Op& op, const uint64_t* words, Slice& slice);
  void request_line(Flow& flow, const Op& op, const Incident& miss, Slice& slice);
  void delay_dispatch(Flow& flow, Moment until, Counter cause, uint64_t instruction, Slice& slice);
  void delay_retirement(Flow& flow, Moment until, Counter cause, uint64_t instruction,
                        Slice& slice);
  uint32_t next_incident() const;

  const Parameters cpu_;
  const Time load_interval_;
  const Time store_interval_;
  const Time retire_interval_;

  Flow flow_;
  uint64_t slice_start_ = 0;
  const Incident* branch_ = nullptr;
  const Incident* fetch_ = nullptr;
  const Incident* data_ = nullptr;

  std::array<Moment, kRegisterCount> ready_ = {};
  std::array<Moment, kUnitCount> unit_free_ = {};
  Moment load_port_free_ = 0;
  Moment bus_free_ = 0;
  Moment last_arrival_ = 0;
  Moment fetched_ = 0;  // The target of the latest taken branch.
  Moment committed_ = 0;
  uint64_t store_count_ = 0;
  uint64_t miss_count_ = 0;
  uint64_t latest_fetch_miss_ = 0;

  TargetBuffer near_targets_;
  Moment* retired_;
  Moment* store_commits_;
  Moment* miss_arrivals_;
  Pending* stores_;
  Pending* lines_;
};

}  // namespace perfslice::model
