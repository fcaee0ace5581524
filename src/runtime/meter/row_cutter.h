#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "core/boundaries.h"
#include "runtime/meter/path_writer.h"
#include "runtime/meter/row_writer.h"
#include "runtime/meter/thread_counts.h"
#include "runtime/meter/tick_pacer.h"
#include "wire/session.h"

namespace perfslice::runtime {

// Follows a thread's clock, the event of `-I`, and writes a row at each of its boundaries.
//
// Translated code counts a whole block before all of it has run. A row that ends in the part still
// to run stays unconfirmed until the next exit, because a fault may yet take it back.
class RowCutter {
 public:
  RowCutter() = default;
  // The block vector that `path` has gathered is sent before each row.
  RowCutter(const wire::Config& config, ThreadCounts& counts, RowWriter& writer, PathWriter& path);

  wire::Event clock() const { return clock_; }
  // Time and the kernel's events. No instruction can be said to reach a boundary of those.
  bool clock_is_polled() const { return wire::is_time(clock_) || wire::is_kernel_event(clock_); }
  // The clock's count at the end of this row. Not for a clock of ticks.
  uint64_t boundary() const { return boundaries_.next(); }
  bool boundary_reached() const {
    return (*counts_)[clock_] >= (wire::is_time(clock_) ? pacer_.deadline() : boundaries_.next());
  }

  // Writes a row for each boundary that the counts have reached. `block` is the last in them.
  void cut(CountedBlock block) {
    if (!boundary_reached()) return;
    if (!clock_is_polled()) return cut_counted_rows(block);
    wire::is_time(clock_) ? cut_tick_row(block) : cut_kernel_row(block);
  }
  // After counts have been taken back: drops the unconfirmed rows that lie beyond them.
  void rewind();

  // Where a collector that reads a trace has found the boundary.
  struct TracedBoundary {
    uint64_t clock_count;
    uint64_t instructions;
    uint64_t timed_together;  // The instructions that share one reading of the time.
    uint64_t address;
  };
  // Writes and confirms that row. `count_of(event)` gives each of its cumulative counts.
  template <typename CountOf>
  void cut_at(const TracedBoundary& end, CountOf count_of);

  // For a clock of ticks: the instructions to run before the time is read again.
  uint64_t paced_budget();
  // Call it before translated code goes on. Rows share out the time from here on by length.
  void remember_counts();
  uint64_t previous_cycles() const { return previous_cycles_; }

  bool wants_addresses() const { return addresses_; }
  // Where the thread is, for the next rows and totals.
  void set_address(uint64_t pc) { address_ = pc; }
  // That address, once the tool has been told what is mapped there; 0 if it cannot be.
  uint64_t report_address();
  // Sends the tool what it has yet to see of the CodeLog.
  void send_mappings();

 private:
  // A row's share of a reading of the time is exact enough if the row is this many times as long.
  static constexpr uint64_t kNegligibleShare = 100;

  void cut_counted_rows(CountedBlock block);
  void cut_tick_row(CountedBlock block);
  void cut_kernel_row(CountedBlock block);
  uint64_t instructions_past_boundary(CountedBlock block) const;
  template <typename CountOf>
  void append_row(uint64_t flags, CountOf count_of);

  ThreadCounts* counts_ = nullptr;
  RowWriter* writer_ = nullptr;
  PathWriter* path_ = nullptr;
  wire::Event clock_ = wire::kInstructions;
  bool addresses_ = false;
  Boundaries boundaries_{~uint64_t{0}, 0, 0};
  TickPacer pacer_;  // It has the boundaries if the clock is ticks.

  uint64_t previous_instructions_ = 0;
  uint64_t previous_cycles_ = 0;
  uint64_t previous_clock_ = 0;
  uint64_t row_start_ = 0;  // In Config::rate_clock if there is one, else in instructions.
  uint64_t address_ = 0;
  size_t mapping_words_sent_ = 0;
};

template <typename CountOf>
void RowCutter::cut_at(const TracedBoundary& end, CountOf count_of) {
  boundaries_.advance();
  uint64_t flags = 0;
  if (end.clock_count >= boundaries_.next()) {
    flags = wire::kRowLate;
    boundaries_.advance_past(end.clock_count);
  }
  const uint64_t width = end.instructions - std::exchange(row_start_, end.instructions);
  if (counts_->timed() && width < kNegligibleShare * end.timed_together) {
    flags |= wire::kRowEstimated;
  }
  address_ = end.address;
  append_row(flags, count_of);
  writer_->confirm();
}

template <typename CountOf>
[[gnu::always_inline]] inline void RowCutter::append_row(uint64_t flags, CountOf count_of) {
  if (path_->counts_rows()) path_->flush();
  flags = counts_->end_row(flags);
  if (addresses_) flags |= report_address() << wire::kRowFlagBits;
  const uint64_t ticks = counts_->ticks_at(count_of(wire::kCycles));
  const KernelCounts* kernel =
      counts_->has_kernel_events() ? &counts_->end_kernel_row(ticks) : nullptr;
  writer_->append(flags, [&](wire::Event event) {
    if (event == wire::kTicks) return ticks;
    return wire::is_kernel_event(event) ? kernel->at_end_of_row(event) : count_of(event);
  });
}

}  // namespace perfslice::runtime
