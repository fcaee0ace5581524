#pragma once

#include <cstdint>

#include "runtime/meter/row_writer.h"
#include "runtime/meter/tick_clock.h"
#include "runtime/meter/tick_pacer.h"
#include "runtime/meter/tool_link.h"
#include "runtime/translator/context.h"
#include "runtime/translator/counting_plan.h"
#include "wire/session.h"

namespace perfslice::runtime {

// One thread's counts. It empties the counters of translated code, cuts rows, and sets the next
// budget.
//
// Code charges a whole block at once, before all of it has run. A row that ends in the part still
// to run stays unconfirmed until the next visit, because a fault may yet take it back.
class Meter {
 public:
  // Without a channel it only keeps the budget going. It starts paused.
  void start(Context& context, const CountingPlan& plan, wire::Channel* channel);

  // The tool has turned counting on or off, which takes a pause.
  bool switch_pending() const {
    return has_channel_ && session->counting.load(std::memory_order_relaxed) != counting_;
  }
  // Instructions executed, whether or not they were being counted.
  uint64_t progress() const { return progress_; }

  // The thread gets signals, so it takes small budgets for a while, to notice them sooner.
  void expect_signals();

  // A budget was spent in `stretch`, and the thread will go on there. Returns whether it made a
  // system call.
  bool check(Stretch stretch);

  // The thread leaves translated code, with the rest of `stretch` not executed.
  void pause(Stretch stretch = {}, bool charged = true);
  // While paused: an instruction that the engine executes, and the undoing of that.
  void retire(uint8_t events);
  void take_back(uint8_t events);
  // While paused: tells the tool that the counts are exact as they stand.
  void publish();
  void resume();

 private:
  void collect();
  void add(EventSums sums, uint32_t instructions, int sign);
  void cut_rows(Stretch stretch);
  void cut_counted_rows(Stretch stretch);
  void cut_tick_row(Stretch stretch);
  uint64_t instructions_past_boundary(Stretch stretch) const;
  void rewind_rows();
  void set_budget();

  Context* context_ = nullptr;
  CountingPlan plan_;
  wire::Event clock_ = wire::kInstructions;
  bool has_channel_ = false;
  bool counting_ = false;
  bool timed_ = false;
  uint64_t period_ = 0;
  uint64_t next_boundary_ = 0;

  wire::Counts counts_ = {};  // As charged.
  uint64_t progress_ = 0;
  uint64_t alert_until_ = 0;  // A value of the progress.
  uint64_t next_totals_ = 0;  // The progress at which the tool must be told again.
  uint64_t counter_start_ = 0;
  uint64_t clock_counter_start_ = 0;

  // The counts at the previous visit.
  uint64_t previous_instructions_ = 0;
  uint64_t previous_ticks_ = 0;

  TickClock ticks_;
  TickPacer pacer_;
  RowWriter rows_;
};

}  // namespace perfslice::runtime
