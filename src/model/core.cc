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
      lines_(space.table<Line>(kRecentLines)) {}

// Only the time in which nothing else could have retired is blamed on the cause.
void Core::stall(Flow& flow, Moment until, Counter cause, uint32_t instruction, Slice& slice) {
  if (until < flow.retired + kCycle) return;
  const uint64_t cycles = (until - flow.retired) / kCycle;
  slice.stalls.add({instruction, set_of(cause), cycles});
  stalled_cycles_ += cycles;
  flow.retired = until;
}

void Core::block(Flow& flow, Moment until, Counter cause, uint32_t instruction, Slice& slice) {
  if (until <= flow.dispatched) return;
  flow.retired = std::max(flow.retired, flow.dispatched);
  flow.dispatched = until;
  stall(flow, until, cause, instruction, slice);
}

// Returns when they have retired. There is no branch on their kind for the real CPU to miss.
template <bool kLinesInFlight>
[[gnu::always_inline]] inline Core::Moment Core::execute(std::span<const Op> ops,
                                                         const uint64_t* words, Flow flow) {
  Moment* const ready = ready_;
  for (const Op& op : ops) {
    const uint64_t address = words[op.word];
    const size_t cell = cell_of(address);
    Moment done =
        std::max(std::max(flow.dispatched, ready[op.sources[0]]),
                 std::max(ready[op.sources[1]], ready[op.sources[2] + (cell & op.load_mask)]));
    if constexpr (kLinesInFlight) {
      const Line& line = lines_[(address >> kLineBits) % kRecentLines];
      done = std::max(done,
                      line.arrival & -Moment{(line.number == address >> kLineBits) & op.load_mask});
    }
    done += op.latency;
    ready[op.result + (cell & op.store_mask)] = done;
    flow.retired = std::max(flow.retired, done);
  }
  return flow.retired;
}

void Core::miss_fetch(const Incident& miss, Flow& flow, Slice& slice) {
  const bool follows = miss.line == latest_fetch_miss_ + 1 && cpu_.prefetcher != 0;
  latest_fetch_miss_ = miss.line;
  const Time latency = follows ? miss.latency / kFetchesInFlight : miss.latency;
  block(flow, flow.dispatched + latency - kFetchAhead, kFrontendCycles, miss.instruction, slice);
}

// Misses overlap, as far as their addresses are known and there is room to track them.
void Core::miss_data(const Incident& miss, const Progress& progress, Flow& flow, Slice& slice) {
  if (miss.waiter == Waiter::kNobody && miss.busy == 0) return;
  const Moment room = arrivals_[(++misses_ - cpu_.outstanding_misses) % kMostQueued];
  const Moment known =
      std::max({flow.dispatched, ready_[progress.address[0]], ready_[progress.address[1]]});
  bus_free_ = std::max(bus_free_, flow.dispatched) + static_cast<Moment>(miss.busy);
  const Moment arrival = std::max(std::max(known, room) + miss.latency, bus_free_);
  arrivals_[misses_ % kMostQueued] = arrival;
  lines_[miss.line % kRecentLines] = {miss.line, arrival};
  last_arrival_ = std::max(last_arrival_, arrival);

  switch (miss.waiter) {
    case Waiter::kGather:
      ready_[kTemporary] = std::max(ready_[kTemporary], arrival);
      [[fallthrough]];
    case Waiter::kLoad:
      flow.retired = std::max(flow.retired, known);
      return stall(flow, arrival, kMemoryCycles, miss.instruction, slice);
    case Waiter::kStore:
      store_misses_done_ += store_misses_ - store_misses_done_ == kMostQueued;
      store_queue_[store_misses_++ % kMostQueued] = {stores_ + cpu_.store_queue, arrival};
      return;
    case Waiter::kString:
      return block(flow, arrival, kMemoryCycles, miss.instruction, slice);
    case Waiter::kNobody:
      return block(flow, room, kMemoryCycles, miss.instruction, slice);
  }
}

// Stores leave their queue in order, so one that misses holds up those behind it.
[[gnu::noinline]] void Core::wait_for_stores(uint32_t instruction, Flow& flow, Slice& slice) {
  for (; store_misses_done_ != store_misses_; ++store_misses_done_) {
    const StoreMiss& oldest = store_queue_[store_misses_done_ % kMostQueued];
    if (oldest.blocks_at > stores_ && oldest.arrival > flow.dispatched) return;
    block(flow, oldest.arrival, kMemoryCycles, instruction, slice);
  }
}

uint32_t Core::next_incident() const {
  uint32_t next = std::min(fetch_->instruction, data_->instruction);
  for (const Incident* branch : branch_) next = std::min(next, branch->instruction);
  return next;
}

[[gnu::noinline]] Core::Flow Core::execute_eventful(const Place& place, Flow flow, Slice& slice) {
  const Segment& segment = *place.segment;
  const Run& run = *segment.run;
  Progress done = {};
  const auto advance_to = [&](const Progress& next) {
    flow.retired =
        execute<true>({run.ops + done.ops, run.ops + next.ops}, slice.words + place.word, flow);
    flow.dispatched += next.dispatch - done.dispatch;
    done = next;
  };

  for (uint32_t instruction = next_incident(); instruction < (&place)[1].instruction;
       instruction = next_incident()) {
    const size_t at = instruction - place.instruction;
    const Progress& progress = run.progress[at];
    if (at != 0) advance_to(run.progress[at - 1]);
    while (fetch_->instruction == instruction) miss_fetch(*fetch_++, flow, slice);
    while (data_->instruction == instruction) miss_data(*data_++, progress, flow, slice);
    advance_to(progress);

    for (const Incident*& next : branch_) {
      if (next->instruction != instruction) continue;
      if (next++->counters == 0) {
        block(flow, flow.dispatched + cpu_.unknown_target, kFrontendCycles, instruction, slice);
        continue;
      }
      const Moment resolved =
          std::max({flow.dispatched, ready_[progress.deciders[0]], ready_[progress.deciders[1]]});
      block(flow, resolved + cpu_.mispredict, kBranchCycles, instruction, slice);
    }
  }
  advance_to(run.progress[segment.instructions - 1]);
  return flow;
}

// The least time that fetch takes to get to the next segment.
[[gnu::always_inline]] inline Time Core::gap_after(const Segment& segment) {
  const Time decoding = decoded_.misses(segment.taken_site, segment.instructions) *
                        segment.instructions * decode_time_;
  if (segment.taken == Transfer::kNone) return decoding;
  const Time bubble =
      select(near_targets_.misses(segment.taken_site, 1), cpu_.far_taken, cpu_.near_taken);
  // The decoders' last cycle before a taken branch is half empty, on average.
  return std::max({bubble, decoding + kCycle / 2, segment.calls_or_returns * cpu_.call_taken,
                   segment.indirect * cpu_.indirect_taken});
}

void Core::run(Slice& slice) {
  std::ranges::transform(slice.branch, branch_.begin(), &Incidents::begin);
  fetch_ = slice.fetch.begin();
  data_ = slice.data.begin();
  uint32_t eventful = next_incident();
  Flow flow = flow_;
  uint64_t* base = slice.base_time;
  *base = flow.retired - stalled_cycles_ * kCycle;

  for (const Place& place : slice.segments()) {
    const Segment& segment = *place.segment;
    const uint32_t end = (&place)[1].instruction;
    const uint64_t count = instructions_ + end;
    const Moment window_open =
        retired_[(instructions_ + place.instruction - cpu_.window) / kGroup % kGroups];
    const Moment began = flow.dispatched;
    flow.dispatched = std::max(began, window_open);

    const std::span<const Op> ops(segment.run->ops, segment.ops);
    if (eventful < end) {
      flow = execute_eventful(place, flow, slice);
      eventful = next_incident();
    } else {
      const uint64_t* words = slice.words + place.word;
      flow.retired = flow.dispatched < last_arrival_ ? execute<true>(ops, words, flow)
                                                     : execute<false>(ops, words, flow);
      flow.dispatched += segment.dispatch;
    }
    stores_ += segment.sums.stores;
    if (store_misses_done_ != store_misses_) {
      flow_ = flow;
      wait_for_stores(end - 1, flow_, slice);
      flow = flow_;
    }

    flow.retired = std::max(flow.retired, flow.dispatched);
    flow.dispatched = std::max(flow.dispatched, began + gap_after(segment));
    if (flow.dispatched >= flow.retired + kCycle) {
      flow_ = flow;
      stall(flow_, flow.dispatched, kFrontendCycles, end - 1, slice);
      flow = flow_;
    }

    retired_[count / kGroup % kGroups] = flow.retired;
    for (size_t skipped = kGroup; skipped < segment.instructions; skipped += kGroup) {
      retired_[(count - skipped) / kGroup % kGroups] = flow.retired;
    }
    *++base = flow.retired - stalled_cycles_ * kCycle;
  }
  instructions_ += slice.end().instruction;
  flow_ = flow;
}

}  // namespace perfslice::model
