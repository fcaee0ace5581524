// The meter of a thread that is modelled. All its counts come from the trace, after the event, so
// rows end at the exact instruction whatever the clock is.
#include <algorithm>

#include "runtime/meter/meter.h"

namespace perfslice::runtime {
namespace {

using model::CountCursor;
using wire::kInstructions;
using wire::kTicks;

constexpr wire::Event kModelledCycles = wire::modelled(model::kCycles);

// Since the start of the chunk.
uint64_t count_in(const CountCursor& cursor, wire::Event event) {
  if (event >= wire::kFirstModelled) {
    return cursor.count(static_cast<model::Counter>(event - wire::kFirstModelled));
  }
  if (event >= kTicks) return 0;
  return event == kInstructions ? cursor.instructions() : cursor.count_of_event(event);
}

// Moves up to the instruction with which the count reaches `goal`.
void advance_to_before(CountCursor& cursor, wire::Event event, uint64_t goal) {
  size_t step = 1;
  for (bool growing = true; step != 0; step = growing ? 2 * step : step / 2) {
    CountCursor further = cursor;
    further.advance_to(std::min(cursor.instructions() + step, cursor.chunk_instructions()));
    if (count_in(further, event) < goal) {
      cursor = further;
    } else {
      growing = false;
    }
  }
}

// The counts at a cycle between the retirement of two instructions.
uint64_t count_between(const CountCursor& before, const CountCursor& after, uint64_t cycle,
                       wire::Event event) {
  if (event == kModelledCycles) return cycle;
  uint64_t waited = cycle - before.count(model::kCycles);
  for (const model::Counter part :
       {model::kFrontendCycles, model::kBaseCycles, model::kMemoryCycles, model::kBranchCycles}) {
    const uint64_t share = std::min(waited, after.count(part) - before.count(part));
    if (event == wire::modelled(part)) return before.count(part) + share;
    waited -= share;
  }
  return count_in(before, event);
}

}  // namespace

void Meter::read_trace(std::optional<uint32_t> not_executed) {
  if (!plan_.models) return follow_path(not_executed);
  replay(not_executed ? trace_.take_all(*not_executed) : trace_.take_so_far());
}

void Meter::count_replayed_blocks(const model::ReplayChunk& chunk, size_t end) {
  if (!path_.counts()) return;
  reported_address();
  path_.count(chunk, std::exchange(blocks_counted_, end), end);
}

void Meter::replay(std::span<uint64_t>& trace) {
  const uint64_t all_words = trace.size();
  const uint64_t end_ticks =
      std::exchange(counts_[kTicks], std::min(previous_ticks_, counts_[kTicks]));
  const uint64_t all_ticks = end_ticks - counts_[kTicks];
  while (model::Simulator::has_work(trace)) {
    const CountCursor start = trace_.simulator().run(trace);
    progress_ += start.chunk_instructions();
    if (!counting_) continue;

    const uint64_t ticks = end_ticks - all_ticks * trace.size() / all_words - counts_[kTicks];
    CountCursor whole = start;
    blocks_counted_ = 0;
    if (clock_ == kInstructions) {
      // There is no need to go over the chunk twice.
      cut_replayed_rows(whole, start.chunk_instructions(), ticks);
      whole.advance_to(start.chunk_instructions());
    } else {
      whole.advance_to(start.chunk_instructions());
      CountCursor cursor = start;
      if (!clock_is_read()) cut_replayed_rows(cursor, count_in(whole, clock_), ticks);
    }
    count_replayed_blocks(start.chunk(), start.chunk_instructions());
    for (const wire::Event event : rows_.events()) counts_[event] += count_in(whole, event);
    counts_[kTicks] += ticks;
  }
  counts_[kTicks] = end_ticks;
}

void Meter::cut_replayed_rows(CountCursor& cursor, uint64_t clock_events, uint64_t ticks) {
  while (counts_[clock_] + clock_events >= boundaries_.next()) {
    const uint64_t goal = boundaries_.next() - counts_[clock_];
    clock_ == kInstructions ? cursor.advance_to(goal - 1) : advance_to_before(cursor, clock_, goal);
    CountCursor after = cursor;
    after.advance_to(cursor.instructions() + 1);
    const bool in_stall = clock_ == kModelledCycles && count_in(after, clock_) > goal;

    boundaries_.advance();
    const uint64_t reached = counts_[clock_] + (in_stall ? goal : count_in(after, clock_));
    uint64_t flags = reached >= boundaries_.next() ? wire::kRowLate : 0;
    if (flags != 0) boundaries_.advance_past(reached);

    const uint64_t instructions = counts_[kInstructions] + after.instructions();
    const uint64_t width = instructions - std::exchange(row_start_, instructions);
    if (timed_ && width < kNegligibleShare * cursor.chunk_instructions())
      flags |= wire::kRowEstimated;

    count_replayed_blocks(cursor.chunk(), (in_stall ? cursor : after).instructions());
    if (addresses_) address_ = after.address();
    append_row(flags, [&](wire::Event event) {
      if (event == kTicks)
        return counts_[event] + ticks * after.instructions() / after.chunk_instructions();
      return counts_[event] +
             (in_stall ? count_between(cursor, after, goal, event) : count_in(after, event));
    });
    rows_.confirm();
  }
}

}  // namespace perfslice::runtime
