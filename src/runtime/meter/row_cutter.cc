#include "runtime/meter/row_cutter.h"

#include <algorithm>

#include "runtime/meter/code_log.h"
#include "runtime/meter/tool_link.h"

namespace perfslice::runtime {

using wire::kInstructions;

RowCutter::RowCutter(const wire::Config& config, ThreadCounts& counts, RowWriter& writer,
                     PathWriter& path)
    : counts_(&counts),
      writer_(&writer),
      path_(&path),
      clock_(config.clock),
      addresses_(config.addresses),
      row_start_(counts[config.for_rate ? config.rate_clock : kInstructions]) {
  if (config.period != 0) boundaries_ = Boundaries(config.period, config.jitter, config.seed);
  boundaries_.advance_past(counts[clock_]);
  if (wire::is_time(clock_)) pacer_ = TickPacer(boundaries_);
  remember_counts();
}

void RowCutter::rewind() {
  const ThreadCounts& counts = *counts_;
  writer_->keep_up_to(counts[kInstructions]);
  if (clock_is_polled()) return;
  while (boundaries_.next() - boundaries_.width() > counts[clock_]) boundaries_.retreat();
  previous_instructions_ = std::min(previous_instructions_, counts[kInstructions]);
}

void RowCutter::cut_kernel_row(CountedBlock block) {
  const ThreadCounts& counts = *counts_;
  boundaries_.advance();
  const bool late = counts[clock_] >= boundaries_.next();
  append_row(late ? wire::kRowLate : 0, counts.executed(block));
  boundaries_.advance_past(counts[clock_]);
  writer_->confirm();
}

void RowCutter::cut_tick_row(CountedBlock block) {
  const wire::Config& config = session->config;
  const ThreadCounts& counts = *counts_;
  const bool late = pacer_.end_row(counts[clock_]) && !config.for_rate;
  const auto count_of = counts.executed(block);
  if (config.for_rate) {
    const uint64_t position = count_of(config.rate_clock);
    if (std::exchange(row_start_, position) == position) return;
  }
  append_row(late ? wire::kRowLate : 0, count_of);
  writer_->confirm();
}

uint64_t RowCutter::instructions_past_boundary(CountedBlock block) const {
  uint64_t excess = (*counts_)[clock_] - boundaries_.next();
  if (clock_ >= kInstructions) return excess;
  uint32_t at = block.size - 1;
  while ((block.events[at] & bit(clock_)) == 0 || excess-- != 0) --at;
  return block.size - 1 - at;
}

void RowCutter::cut_counted_rows(CountedBlock block) {
  const ThreadCounts& counts = *counts_;
  // One reading of the time cannot tell several boundaries apart, so they share it by length.
  bool estimated = false;
  while (counts[clock_] >= boundaries_.next()) {
    const uint64_t past = instructions_past_boundary(block);
    const uint32_t first_past = block.size - std::min<uint64_t>(past, block.size);
    boundaries_.advance();
    estimated |= counts.timed() && counts[clock_] >= boundaries_.next();

    uint64_t cycles = counts[wire::kCycles];
    if (estimated) {
      const uint64_t span = counts[kInstructions] - previous_instructions_;
      cycles -= (cycles - previous_cycles_) * std::min(past, span) / std::max<uint64_t>(span, 1);
    }
    EventSums later = EventSums::from(block, first_past);
    // With CountingPlan::alternates the boundary may lie in the block before, which had no check.
    // That block's only branch is its last instruction.
    if (past > block.size) later.add(bit(wire::kBranches));
    append_row(estimated ? wire::kRowEstimated : 0, counts.before(later, past, cycles));
    if (first_past <= block.executed) writer_->confirm();
  }
  remember_counts();
}

uint64_t RowCutter::paced_budget() {
  const ThreadCounts& counts = *counts_;
  const uint64_t instructions =
      counts[kInstructions] - std::min(counts[kInstructions], previous_instructions_);
  return pacer_.budget(counts[clock_], instructions, counts[clock_] - previous_clock_);
}

void RowCutter::remember_counts() {
  previous_instructions_ = (*counts_)[kInstructions];
  previous_cycles_ = (*counts_)[wire::kCycles];
  previous_clock_ = (*counts_)[clock_];
}

uint64_t RowCutter::report_address() {
  send_mappings();
  return code_log.overflowed() ? 0 : address_;
}

// Nothing can follow rows that may be taken back, but the mappings were sent just before those.
void RowCutter::send_mappings() {
  const std::span<const uint64_t> log = code_log.words();
  if (mapping_words_sent_ == log.size() || !writer_->all_confirmed()) return;
  writer_->append_words(wire::kRowOfMapping,
                        log.subspan(std::exchange(mapping_words_sent_, log.size())));
}

}  // namespace perfslice::runtime
