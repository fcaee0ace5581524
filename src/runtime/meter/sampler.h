#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "runtime/meter/code_rates.h"
#include "wire/events.h"
#include "wire/sampling.h"

namespace perfslice::runtime {

// For --sample: takes a thread through its gaps, warm-ups and windows. In a window the models add
// to the counts. Elsewhere the modelled events go on at the rates that the running code had in
// recent windows. The gaps are random, so that no loop of the program keeps in step with them.
class Sampler {
 public:
  enum class Stage : uint8_t {
    kWindow,
    kGap,
    kWarmingMemory,  // Without the predictors and the core, which take half the time.
    kWarmingAll,
  };

  Sampler() = default;  // Its first window never ends.
  // `counts` are the thread's so far. `memory` holds CodeRates::kBytes.
  Sampler(wire::SamplingPlan plan, wire::EventSet events, const wire::Counts& counts, uint64_t seed,
          wire::SamplingSums& sums, uint64_t memory);

  bool active() const { return sums_ != nullptr; }
  Stage stage() const { return stage_; }
  // These two are counts of instructions. The thread must exit to the runtime by the second.
  uint64_t end_of_stage() const { return end_of_stage_; }
  uint64_t next_exit() const {
    return stage_ == Stage::kGap ? std::min(next_visit_, end_of_stage_) : end_of_stage_;
  }
  // The thread is at `pc`. That place stands for the instructions since the last visit if this is
  // a window, and otherwise for those up to the next.
  void visit(wire::Counts& counts, uint64_t pc) {
    if (counts[wire::kInstructions] >= next_visit_) visit_now(counts, pc);
  }

  // What a modelled event has gained since the counts were last settled.
  uint64_t unsettled(wire::Event event, uint64_t instructions) const;
  void settle(wire::Counts& counts);
  // For when the stage has ended.
  void advance(wire::Counts& counts);

 private:
  static constexpr int kFractionBits = CodeRates::kFractionBits;
  __extension__ using Fixed = unsigned __int128;

  struct Trend {
    uint64_t rate;  // For each instruction, in fixed point, as are the next two.
    uint64_t window_rate;
    uint64_t fraction;  // What settle() has left over.
    uint64_t at_start_of_window;
    uint64_t at_visit;
  };

  template <typename Visit>
  void for_each_event(Visit visit);
  Fixed gain(wire::Event event, uint64_t instructions) const;
  void visit_now(wire::Counts& counts, uint64_t pc);
  void learn(const wire::Counts& counts, uint64_t pc);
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
  uint64_t visited_at_ = 0;
  uint64_t next_visit_ = UINT64_MAX;
  uint64_t window_start_ = 0;
  uint64_t window_end_ = 0;
  std::array<Trend, wire::kModelledEvents> trends_ = {};
  CodeRates rates_;
};

}  // namespace perfslice::runtime
