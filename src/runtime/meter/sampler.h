#pragma once

#include <array>
#include <cstdint>

#include "wire/events.h"
#include "wire/sampling.h"

namespace perfslice::runtime {

// For --sample: takes a thread through its gaps, warm-ups and windows. In a window the models add
// to the counts. Elsewhere the modelled events go on at the rates of the latest window. The gaps
// are random, so that no loop of the program keeps in step with them.
class Sampler {
 public:
  enum class Stage : uint8_t {
    kWindow,
    kGap,
    kWarmingMemory,  // Without the predictors and the core, which take half the time.
    kWarmingAll,
  };

  Sampler() = default;  // Its first window never ends.
  // `counts` are the thread's so far.
  Sampler(wire::SamplingPlan plan, wire::EventSet events, const wire::Counts& counts, uint64_t seed,
          wire::SamplingSums& sums);

  bool active() const { return sums_ != nullptr; }
  Stage stage() const { return stage_; }
  uint64_t end_of_stage() const { return end_of_stage_; }  // A count of instructions.

  // What a modelled event has gained since the counts were last settled.
  uint64_t unsettled(wire::Event event, uint64_t instructions) const;
  void settle(wire::Counts& counts);
  // For when the stage has ended.
  void advance(wire::Counts& counts);

 private:
  static constexpr int kFractionBits = 24;
  __extension__ using Fixed = unsigned __int128;

  struct Trend {
    uint64_t rate;      // For each instruction, in fixed point.
    uint64_t fraction;  // What settle() has left over.
    uint64_t at_start_of_window;
  };

  template <typename Visit>
  void for_each_event(Visit visit);
  Fixed gain(wire::Event event, uint64_t instructions) const;
  void start_window(const wire::Counts& counts);
  void end_window(const wire::Counts& counts);

  wire::SamplingPlan plan_ = {};
  wire::EventSet events_ = 0;
  wire::SamplingSums* sums_ = nullptr;
  uint64_t random_state_ = 0;
  Stage stage_ = Stage::kWindow;
  uint64_t end_of_stage_ = UINT64_MAX;
  // These are counts of instructions too.
  uint64_t first_ = 0;
  uint64_t settled_at_ = 0;
  uint64_t window_start_ = 0;
  uint64_t window_end_ = 0;
  std::array<Trend, wire::kModelledEvents> trends_ = {};
};

}  // namespace perfslice::runtime
