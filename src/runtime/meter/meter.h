#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "runtime/meter/alarms.h"
#include "runtime/meter/counter_collector.h"
#include "runtime/meter/landmark_finder.h"
#include "runtime/meter/model_collector.h"
#include "runtime/meter/path_collector.h"
#include "runtime/meter/path_writer.h"
#include "runtime/meter/row_cutter.h"
#include "runtime/meter/row_writer.h"
#include "runtime/meter/thread_counts.h"
#include "runtime/meter/tool_link.h"
#include "runtime/translator/context.h"
#include "runtime/translator/counting_plan.h"
#include "wire/session.h"

namespace perfslice::runtime {

// Measures one thread. At each exit from translated code it has these parts do their jobs, and
// then chooses the next budget:
//
//   CounterCollector --+
//   ModelCollector   --+-> ThreadCounts -> RowCutter -> RowWriter -> the tool
//   PathCollector    --+
//
// A thread uses one collector, according to what its CountingPlan has translated code leave behind.
// A new kind of measurement is a new collector, with a case in collect() and in set_budget().
//
// The usual exit is one call of check(). Any other is pause(), then whatever the runtime has to do,
// then prepare() and resume().
class Meter {
 public:
  // What a thread needs from kTraceOffset on.
  static uint64_t bytes_needed(const wire::Config& config);

  // It starts paused, and the plan may change whenever it is. Without a channel it counts nothing,
  // and only sets budgets.
  void start(Context& context, const CountingPlans& plans, const ChannelClaim& claim,
             int session_fd, uint64_t lineage);

  // The tool has turned counting on or off, which takes effect after a pause.
  bool switch_pending() const {
    return channel_ != nullptr && session->counting.load(std::memory_order_relaxed) != switched_on_;
  }
  // The code that the thread runs, as of the latest prepare().
  Variant variant() const { return variant_; }
  bool wants_other_variant() const {
    return wanted_variant() != variant_ ||
           counts_[wire::kInstructions] >= counts_.sampler().end_of_stage();
  }
  bool in_scope() const { return in_scope_; }  // As of the latest prepare().
  // Instructions executed, whether or not they were being counted.
  uint64_t progress() const { return progress_; }
  // Takes small budgets for a while, to notice sooner a signal, or that a region has opened.
  void stay_alert();
  // The second tier takes some checks as samples. If the latest is one, this returns the
  // instructions since the one before, and else 0.
  uint64_t take_sample() { return std::exchange(sampled_work_, 0); }
  uint32_t& sampling_interval() { return sampling_interval_; }
  // The code that comes next has just been translated.
  void note_translation() { counts_.note_translation(); }

  // The budget was spent in `block`, where the thread will go on, at `pc`. Returns whether this
  // made a system call.
  bool check(CountedBlock block, uint64_t pc);
  // The thread has left translated code, and will not execute the rest of `block`. `counted` tells
  // whether the counters include that block.
  void pause(CountedBlock block = {}, bool counted = true);
  // Settles whether what comes next is counted. Returns whether an alarm needs it single-stepped.
  bool prepare(bool in_scope);
  void resume();

  // The rest need the meter to be paused.

  // An instruction that the runtime executes itself, such as `syscall`, is counted beforehand.
  // Afterwards it has either been executed, or must be taken back.
  void count_instruction(uint8_t events, uint8_t length);
  void instruction_executed() { path_.end_instruction(*context_); }
  void take_back_instruction(uint8_t events);
  // Counts a call of each of these functions.
  void count_calls(wire::Roles callees, bool in_scope);
  // Returns false if counting is off, so that the mark is dropped.
  bool mark(wire::MarkHeader::Kind kind, std::string_view name, uint16_t tie = 0);

  // For a thread that may not be back for long: brings the kernel's events up to date.
  void read_kernel_counts();
  bool counts_kernel_events() const { return counts_.has_kernel_events(); }
  // Tells the tool that the counts are exact as they stand.
  void publish();
  // Sends what has been held back of a trace, a block vector or the landmarks.
  void flush_path();
  // For landmarks, before and after a system call is counted and made.
  void note_system_call(uint32_t number);
  void note_outcome(uint64_t hash) { landmarks_.note_outcome(hash); }
  // For a profile. A fork is noted before its system call is counted.
  bool follows_stack() const { return path_.for_profile(); }
  void note_fork(uint64_t child_lineage);
  void note_handler(wire::HandlerEdge edge) {
    if (follows_stack()) path_.steps().note_handler(edge);
  }
  bool finds_landmarks() const { return landmarks_.active(); }

  const wire::Counts& counts() const { return counts_.all(); }
  void start_timing() { counts_.start_timing(); }
  AlarmSet& alarms() { return alarms_; }

 private:
  Variant wanted_variant() const {
    const Sampler& sampler = counts_.sampler();
    return sampler.active() && sampler.stage() != Sampler::Stage::kGap ? kWindowVariant
                                                                       : kMainVariant;
  }
  void set_stops(const wire::Channel& channel);
  void switch_counting(bool in_scope);
  bool poll();
  CountedBlock collect(CountedBlock block, bool goes_on);
  bool models_may_lag() const;
  void collect_trace(std::optional<uint32_t> not_executed);
  void note_sample();
  void set_budget();
  void publish_totals(CountedBlock block);

  Context* context_ = nullptr;
  const CountingPlans* current_plans_ = nullptr;
  Variant variant_ = kMainVariant;
  CountingPlan plan_;  // That of the code which the thread is running.
  wire::Channel* channel_ = nullptr;
  bool switched_on_ = false;
  bool in_scope_ = false;
  bool counting_ = false;

  uint64_t progress_ = 0;
  uint64_t alert_until_ = 0;  // A value of the progress.
  uint64_t next_totals_ = 0;  // The progress at which the tool must be sent totals again.
  // Short enough that the TickClock need not ask the kernel about preemption.
  uint64_t timed_budget_ = ~uint64_t{0};
  uint64_t latest_sample_ = 0;  // These two are values of the progress.
  uint64_t next_sample_ = 0;
  uint64_t sampled_work_ = 0;
  uint32_t sampling_interval_ = 0;

  CounterCollector counter_collector_;
  RowCutter rows_;
  RowWriter writer_;
  ThreadCounts counts_;
  AlarmSet alarms_;
  PathWriter path_;
  LandmarkFinder landmarks_;
  ModelCollector model_collector_;
  PathCollector path_collector_;
};

}  // namespace perfslice::runtime
