#include "model/core.h"

#include <algorithm>

#include "model/bit_tricks.h"

namespace perfslice::model {
namespace {

// Fetch runs ahead of dispatch, which hides this much of a miss.
constexpr Time kFetchAhead = 4 * kCycle;
// The lines after one that was missing from the instruction cache are already on their way.
constexpr Time kFetchesInFlight = 4;

size_t cell_of(uint64_t address) {
  return (address * kFactor >> (64 - kCellBits)) + kRegisterCount;
}

}  // namespace

Core::Core(const Parameters& cpu, Space& space)
    : cpu_(cpu),
      near_targets_(cpu.near_target_entries, space),
      decoded_(cpu.op_cache, space),
      decode_time_(kCycle / cpu.decode_width),
      ready_(space.table<Moment>(kRegisterCount + (1 << kCellBits))),
      retired_(space.table<Moment>(kGroups)),
      arrivals_(space.table<Moment>(kMostQueued)),
      store_queue_(space.table<StoreMiss>(kMostQueued)),
      lines_(space.table<LineInFlight>(kRecentLines)) {}

// Only the time in which nothing else could have retired is blamed on the cause.
void Core::stall(PipelineTimes& times, Moment until, Counter cause, uint32_t instruction,
                 ReplayChunk& chunk) {
  if (until < times.retired + kCycle) return;
  const uint64_t cycles = (until - times.retired) / kCycle;
  chunk.stalls.add({instruction, set_of(cause), cycles});
  stalled_cycles_ += cycles;
  times.retired = until;
}

void Core::block(PipelineTimes& times, Moment until, Counter cause, uint32_t instruction,
                 ReplayChunk& chunk) {
  if (until <= times.dispatched) return;
  times.retired = std::max(times.retired, times.dispatched);
  times.dispatched = until;
  stall(times, until, cause, instruction, chunk);
}

// Returns when the ops have retired. It treats all kinds of op alike, to avoid unpredictable
// branches.
template <bool kLinesInFlight>
[[gnu::always_inline]] inline Core::Moment Core::execute(std::span<const Op> ops,
                                                         const uint64_t* words,
                                                         PipelineTimes times) {
  Moment* const ready = ready_;
  for (const Op& op : ops) {
    const uint64_t address = words[op.word];
    const size_t cell = cell_of(address);
    Moment done =
        std::max(std::max(times.dispatched, ready[op.sources[0]]),
                 std::max(ready[op.sources[1]], ready[op.sources[2] + (cell & op.load_mask)]));
    if constexpr (kLinesInFlight) {
      const LineInFlight& line = lines_[(address >> kLineBits) % kRecentLines];
      done = std::max(done,
                      line.arrival & -Moment{(line.number == address >> kLineBits) & op.load_mask});
    }
    done += op.latency;
    ready[op.result + (cell & op.store_mask)] = done;
    times.retired = std::max(times.retired, done);
  }
  return times.retired;
}

void Core::miss_fetch(const Incident& miss, PipelineTimes& times, ReplayChunk& chunk) {
  const bool follows = miss.line == latest_fetch_miss_ + 1 && cpu_.prefetcher != 0;
  latest_fetch_miss_ = miss.line;
  const Time latency = follows ? miss.latency / kFetchesInFlight : miss.latency;
  block(times, times.dispatched + latency - kFetchAhead, kFrontendCycles, miss.instruction, chunk);
}

// Misses overlap, as far as their addresses are known and there is room to track them.
void Core::miss_data(const Incident& miss, const ScheduleEntry& entry, PipelineTimes& times,
                     ReplayChunk& chunk) {
  if (miss.waiter == Waiter::kNobody && miss.busy == 0) return;
  const Moment room = arrivals_[(++misses_ - cpu_.outstanding_misses) % kMostQueued];
  const Moment known =
      std::max({times.dispatched, ready_[entry.address[0]], ready_[entry.address[1]]});
  bus_free_ = std::max(bus_free_, times.dispatched) + static_cast<Moment>(miss.busy);
  const Moment arrival = std::max(std::max(known, room) + miss.latency, bus_free_);
  arrivals_[misses_ % kMostQueued] = arrival;
  lines_[miss.line % kRecentLines] = {miss.line, arrival};
  last_arrival_ = std::max(last_arrival_, arrival);

  switch (miss.waiter) {
    case Waiter::kGather:
      ready_[kTemporary] = std::max(ready_[kTemporary], arrival);
      [[fallthrough]];
    case Waiter::kLoad:
      times.retired = std::max(times.retired, known);
      return stall(times, arrival, kMemoryCycles, miss.instruction, chunk);
    case Waiter::kStore:
      store_misses_done_ += store_misses_ - store_misses_done_ == kMostQueued;
      store_queue_[store_misses_++ % kMostQueued] = {stores_ + cpu_.store_queue, arrival};
      return;
    case Waiter::kString:
      return block(times, arrival, kMemoryCycles, miss.instruction, chunk);
    case Waiter::kNobody:
      return block(times, room, kMemoryCycles, miss.instruction, chunk);
  }
}

// Stores leave their queue in order, so one that misses holds up those behind it.
[[gnu::noinline]] void Core::wait_for_stores(uint32_t instruction, PipelineTimes& times,
                                             ReplayChunk& chunk) {
  for (; store_misses_done_ != store_misses_; ++store_misses_done_) {
    const StoreMiss& oldest = store_queue_[store_misses_done_ % kMostQueued];
    if (oldest.blocks_at > stores_ && oldest.arrival > times.dispatched) return;
    block(times, oldest.arrival, kMemoryCycles, instruction, chunk);
  }
}

uint32_t Core::next_incident() const {
  uint32_t next = std::min(fetch_->instruction, data_->instruction);
  for (const Incident* branch : branch_) next = std::min(next, branch->instruction);
  return next;
}

[[gnu::noinline]] Core::PipelineTimes Core::execute_eventful(const ExecutedPassage& executed,
                                                             PipelineTimes times,
                                                             ReplayChunk& chunk) {
  const ModelledPassage& passage = *executed.passage;
  const StraightCode& straight_code = *passage.straight_code;
  ScheduleEntry done = {};
  const auto advance_to = [&](const ScheduleEntry& next) {
    times.retired = execute<true>({straight_code.ops + done.ops, straight_code.ops + next.ops},
                                  chunk.words + executed.word, times);
    times.dispatched += next.dispatch - done.dispatch;
    done = next;
  };

  for (uint32_t instruction = next_incident(); instruction < (&executed)[1].instruction;
       instruction = next_incident()) {
    const size_t at = instruction - executed.instruction;
    const ScheduleEntry& entry = straight_code.schedule[at];
    if (at != 0) advance_to(straight_code.schedule[at - 1]);
    while (fetch_->instruction == instruction) miss_fetch(*fetch_++, times, chunk);
    while (data_->instruction == instruction) miss_data(*data_++, entry, times, chunk);
    advance_to(entry);

    for (const Incident*& next : branch_) {
      if (next->instruction != instruction) continue;
      if (next++->counters == 0) {
        block(times, times.dispatched + cpu_.unknown_target, kFrontendCycles, instruction, chunk);
        continue;
      }
      const Moment resolved =
          std::max({times.dispatched, ready_[entry.deciders[0]], ready_[entry.deciders[1]]});
      block(times, resolved + cpu_.mispredict, kBranchCycles, instruction, chunk);
    }
  }
  advance_to(straight_code.schedule[passage.instructions - 1]);
  return times;
}

// The least time that fetch takes to get to the next passage.
[[gnu::always_inline]] inline Time Core::gap_after(const ModelledPassage& passage) {
  const Time decoding = decoded_.misses(passage.taken_site, passage.instructions) *
                        passage.instructions * decode_time_;
  if (passage.taken == Transfer::kNone) return decoding;
  const Time bubble =
      select(near_targets_.misses(passage.taken_site, 1), cpu_.far_taken, cpu_.near_taken);
  // The decoders' last cycle before a taken branch is half empty, on average.
  return std::max({bubble, decoding + kCycle / 2, passage.calls_or_returns * cpu_.call_taken,
                   passage.indirect * cpu_.indirect_taken});
}

void Core::run(ReplayChunk& chunk) {
  std::ranges::transform(chunk.branch, branch_.begin(), &Incidents::begin);
  fetch_ = chunk.fetch.begin();
  data_ = chunk.data.begin();
  uint32_t eventful = next_incident();
  PipelineTimes times = times_;
  uint64_t* base = chunk.base_time;
  *base = times.retired - stalled_cycles_ * kCycle;

  for (const ExecutedPassage& executed : chunk.passages()) {
    const ModelledPassage& passage = *executed.passage;
    const uint32_t end = (&executed)[1].instruction;
    const uint64_t count = instructions_ + end;
    const Moment window_open =
        retired_[(instructions_ + executed.instruction - cpu_.window) / kGroup % kGroups];
    const Moment began = times.dispatched;
    times.dispatched = std::max(began, window_open);

    const std::span<const Op> ops(passage.straight_code->ops, passage.ops);
    if (eventful < end) {
      times = execute_eventful(executed, times, chunk);
      eventful = next_incident();
    } else {
      const uint64_t* words = chunk.words + executed.word;
      times.retired = times.dispatched < last_arrival_ ? execute<true>(ops, words, times)
                                                       : execute<false>(ops, words, times);
      times.dispatched += passage.dispatch;
    }
    stores_ += passage.sums.stores;
    if (store_misses_done_ != store_misses_) {
      times_ = times;
      wait_for_stores(end - 1, times_, chunk);
      times = times_;
    }

    times.retired = std::max(times.retired, times.dispatched);
    times.dispatched = std::max(times.dispatched, began + gap_after(passage));
    if (times.dispatched >= times.retired + kCycle) {
      times_ = times;
      stall(times_, times.dispatched, kFrontendCycles, end - 1, chunk);
      times = times_;
    }

    retired_[count / kGroup % kGroups] = times.retired;
    for (size_t skipped = kGroup; skipped < passage.instructions; skipped += kGroup) {
      retired_[(count - skipped) / kGroup % kGroups] = times.retired;
    }
    *++base = times.retired - stalled_cycles_ * kCycle;
  }
  instructions_ += chunk.end().instruction;
  times_ = times;
}

}  // namespace perfslice::model
