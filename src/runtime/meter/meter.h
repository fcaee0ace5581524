#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/boundaries.h"
#include "runtime/meter/alarms.h"
#include "runtime/meter/kernel_counts.h"
#include "runtime/meter/path_buffer.h"
#include "runtime/meter/path_writer.h"
#include "runtime/meter/row_writer.h"
#include "runtime/meter/tick_clock.h"
#include "runtime/meter/tick_pacer.h"
#include "runtime/meter/tool_link.h"
#include "runtime/meter/trace_reader.h"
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
  // Without a channel it only keeps the budget going. It starts paused. The plan may change
  // while it is.
  void start(Context& context, const CountingPlan& plan, wire::Channel* channel);

  // The tool has turned counting on or off, which takes a pause.
  bool switch_pending() const {
    return has_channel_ && session->counting.load(std::memory_order_relaxed) != switched_on_;
  }
  // Instructions executed, whether or not they were being counted.
  uint64_t progress() const { return progress_; }

  // Takes small budgets for a while, to notice sooner a signal, or that a region has opened.
  void stay_alert();

  // A budget was spent in `stretch`, and the thread will go on there, at `pc`. Returns whether it
  // made a system call.
  bool check(CountedBlock block, uint64_t pc);

  // The thread leaves translated code, with the rest of `stretch` not executed.
  void pause(CountedBlock block = {}, bool counted = true);
  // While paused: an instruction that the runtime executes, and the undoing of that.
  void retire(uint8_t events, uint8_t length);
  void take_back(uint8_t events);
  // While paused: brings the kernel's events up to date, as the thread may not come back for long.
  void read_kernel_counts();
  bool counts_kernel_events() const { return kernel_.active(); }
  // While paused: tells the tool that the counts are exact as they stand.
  void publish();
  // While paused: a call of each of these functions, and a mark.
  void count_calls(wire::Roles callees, bool in_scope);
  // Returns false if counting is off, so that the mark is dropped.
  bool mark(wire::MarkHeader::Kind kind, std::string_view name, uint16_t tie = 0);
  // Settles whether what comes next is counted. Returns whether it must be a single instruction.
  bool prepare(bool in_scope);
  void resume();

  // They are exact while it is paused.
  const wire::Counts& counts() const { return counts_; }
  AlarmSet& alarms() { return alarms_; }
  void start_timing();
  PathWriter& path() { return path_; }

 private:
  void set_stops(const wire::Channel& channel);
  void switch_counting(bool in_scope);
  void collect();
  void add(EventSums sums, uint32_t instructions, int sign);
  void cut_rows(CountedBlock block);
  void cut_counted_rows(CountedBlock block);
  void cut_tick_row(CountedBlock block);
  void cut_kernel_row(CountedBlock block);
  // The clock is read at visits to the runtime, and no instruction makes it reach a boundary.
  bool clock_is_read() const { return clock_ == wire::kTicks || wire::is_kernel_event(clock_); }
  uint64_t instructions_past_boundary(CountedBlock block) const;
  uint64_t next_boundary() const {
    return clock_ == wire::kTicks ? pacer_.deadline() : boundaries_.next();
  }
  void rewind_rows();
  void set_budget();
  bool read_ticks();
  void publish_totals(CountedBlock block);
  uint64_t reported_address();

  template <typename CountOf>
  void append_row(uint64_t flags, CountOf count_of) {
    if (path_.counts()) path_.flush();
    if (!timed_rows_ && !kernel_.active()) flags &= ~wire::kRowEstimated;
    if (ticks_.end_row() && timed_rows_) flags |= wire::kRowEstimated;
    if (addresses_) flags |= reported_address() << wire::kRowFlagBits;
    if (!kernel_.active()) return rows_.append(flags, count_of);

    kernel_.end_row(count_of(wire::kTicks), counts_, ticks_.ticks());
    rows_.append(flags, [&](wire::Event event) {
      return wire::is_kernel_event(event) ? kernel_.at_end_of_row(event) : count_of(event);
    });
  }

  static constexpr uint64_t kInstructionsPerWord = 8;  // Roughly.
  // The time is read once for a whole trace, and shared out. A row that is not this many times as
  // long is count_of_event for that.
  static constexpr uint64_t kNegligibleShare = 100;
  // Code that traces is counted after the event. `not_executed` is of the block in which the thread
  // has stopped, and nothing at a check.
  void read_trace(std::optional<uint32_t> not_executed);
  void replay(std::span<uint64_t>& trace);
  void cut_replayed_rows(model::CountCursor& cursor, uint64_t clock_events, uint64_t ticks);
  void count_replayed_blocks(const model::ReplayChunk& chunk, size_t end);
  void follow_path(std::optional<uint32_t> not_executed);
  void count_passages(std::span<const uint32_t> labels);
  void step_through(uint32_t label, size_t instructions, size_t timed_together);
  void announce_instruction(uint8_t events, uint8_t length);

  Context* context_ = nullptr;
  const CountingPlan* current_plan_ = nullptr;
  CountingPlan plan_;
  wire::Event clock_ = wire::kInstructions;
  bool has_channel_ = false;
  bool switched_on_ = false;
  bool counting_ = false;
  bool timed_ = false;
  bool timed_rows_ = false;  // Ticks are a column, not only the library's.
  bool addresses_ = false;
  Boundaries boundaries_;  // Unless the clock is ticks.

  uint64_t progress_ = 0;
  uint64_t alert_until_ = 0;              // A value of the progress.
  uint64_t next_totals_ = 0;              // The progress at which the tool must be told again.
  uint64_t timed_budget_ = ~uint64_t{0};  // It keeps the tick clock from asking the kernel.
  uint64_t counter_start_ = 0;
  uint64_t clock_counter_start_ = 0;

  // The counts at the previous visit.
  uint64_t previous_instructions_ = 0;
  uint64_t previous_ticks_ = 0;

  uint64_t row_start_ = 0;  // In instructions with models, or in events of a clock with a rate.
  uint64_t address_ = 0;
  size_t code_words_sent_ = 0;

  TickClock ticks_;
  TickPacer pacer_;
  KernelCounts kernel_;
  RowWriter rows_;
  wire::Counts counts_ = {};  // As charged.
  AlarmSet alarms_;
  TraceReader trace_;
  PathBuffer path_buffer_;
  PathWriter path_;
  size_t blocks_counted_ = 0;  // The instructions of the chunk that `path_` has had.
};

}  // namespace perfslice::runtime
