#include "model/core.h"

#include <algorithm>

namespace perfslice::model {
namespace {

// Fetch runs this far ahead of dispatch at most, which hides a part of its bubbles.
constexpr Time kFetchAhead = 8 * kCycle;

}  // namespace

Core::Core(const Parameters& cpu, Space& space)
    : cpu_(cpu),
      load_interval_(kCycle / cpu.loads_per_cycle),
      store_interval_(kCycle / cpu.stores_per_cycle),
      retire_interval_(kCycle / (2 * cpu.width)),
      near_targets_(cpu.near_target_entries, space),
      retired_(space.table<Moment>(kRemembered)),
      store_commits_(space.table<Moment>(kMostQueued)),
      miss_arrivals_(space.table<Moment>(kMostQueued)),
      stores_(space.table<Pending>(kRecentStores)),
      lines_(space.table<Pending>(kRecentLines)) {}

// Only the time in which nothing else could retire is blamed on the cause.
[[gnu::always_inline]] inline void Core::delay_retirement(Flow& flow, Moment until, Counter cause,
                                                          uint64_t instruction, Slice& slice) {
  if (until < flow.retired + kCycle) return;
  const uint64_t cycles = (until - flow.retired) / kCycle;
  slice.stalls.add({static_cast<uint32_t>(instruction - slice_start_), set_of(cause), cycles});
  retired_[instruction % kRemembered] = flow.retired = until;
}

[[gnu::always_inline]] inline void Core::delay_dispatch(Flow& flow, Moment until, Counter cause,
                                                        uint64_t instruction, Slice& slice) {
  if (until <= flow.dispatched) return;
  flow.dispatched = until;
  delay_retirement(flow, until, cause, instruction, slice);
}

[[gnu::always_inline]] inline Core::Moment Core::load(Flow& flow, const Op& op, uint64_t address,
                                                      Slice& slice) {
  load_port_free_ = std::max(load_port_free_ + load_interval_, flow.dispatched);
  const Moment issued = std::max({load_port_free_, ready_[op.address[0]], ready_[op.address[1]]});
  const Moment hit = issued + cpu_.l1d.line.latency;
  if (hit < last_arrival_) {
    const Pending& line = lines_[(address >> kLineBits) % kRecentLines];
    if (line.address == address >> kLineBits && line.ready > hit) {
      flow.retired = std::max(flow.retired, hit);
      delay_retirement(flow, line.ready, kMemoryCycles, flow.count, slice);
      return line.ready;
    }
  }
  const Pending& stored = stores_[(address >> 2) % kRecentStores];
  const Moment forwarded = stored.address == address ? stored.ready : 0;
  return forwarded > flow.dispatched ? std::max(issued, forwarded) + cpu_.store_forwarding : hit;
}

// A store leaves the queue in order, once it has retired and its line has arrived.
[[gnu::always_inline]] inline void Core::store(Flow& flow, uint64_t address, Slice& slice) {
  stores_[(address >> 2) % kRecentStores] = {address, flow.done};
  const Pending& line = lines_[(address >> kLineBits) % kRecentLines];
  const Moment arrival = line.address == address >> kLineBits ? line.ready : 0;
  committed_ = std::max({committed_ + store_interval_, flow.retired, arrival});
  const Moment room = store_commits_[(++store_count_ - cpu_.store_queue) % kMostQueued];
  store_commits_[store_count_ % kMostQueued] = committed_;
  delay_dispatch(flow, room, kMemoryCycles, flow.count, slice);
}

[[gnu::always_inline]] inline void Core::execute(Flow& flow, const Op& op, const uint64_t* words,
                                                 Slice& slice) {
  flow.dispatched =
      std::max(flow.dispatched + op.dispatch, retired_[(flow.count - cpu_.window) % kRemembered]);
  const Moment turn = std::max(unit_free_[op.unit], flow.dispatched);
  unit_free_[op.unit] = turn + op.busy;
  Moment start =
      std::max({turn, ready_[op.sources[0]], ready_[op.sources[1]], ready_[op.sources[2]]});
  if (op.load_word != 0) start = std::max(start, load(flow, op, words[op.load_word], slice));

  ready_[op.results[0]] = ready_[op.results[1]] = flow.done = start + op.latency;
  flow.retired = std::max(flow.retired + retire_interval_, flow.done);
  if (op.store_word != 0) store(flow, words[op.store_word], slice);
  retired_[flow.count++ % kRemembered] = flow.retired;
}

[[gnu::always_inline]] inline void Core::take_branch(Flow& flow, const Segment& segment,
                                                     Slice& slice) {
  const bool indirect =
      segment.taken == Transfer::kIndirectJump || segment.taken == Transfer::kIndirectCall;
  Time gap = near_targets_.knows(segment.key) ? cpu_.near_taken : cpu_.far_taken;
  if (indirect) gap = std::max(gap, cpu_.indirect_taken);
  fetched_ = std::max(fetched_ + kFetchAhead, flow.dispatched) - kFetchAhead + gap;
  delay_dispatch(flow, fetched_, kFrontendCycles, flow.count - 1, slice);
}

// Misses overlap, as far as their addresses are known and there is room to track them.
void Core::request_line(Flow& flow, const Op& op, const Incident& miss, Slice& slice) {
  if (miss.latency == 0 && miss.busy == 0) return;
  const Moment dispatched =
      std::max(flow.dispatched, retired_[(flow.count - cpu_.window) % kRemembered]);
  const Moment room = miss_arrivals_[(++miss_count_ - cpu_.outstanding_misses) % kMostQueued];
  const Moment sent = std::max({dispatched, room, ready_[op.address[0]], ready_[op.address[1]]});
  bus_free_ = std::max(bus_free_, dispatched) + miss.busy;
  const Moment arrival = std::max(sent + cpu_.l1d.line.latency + miss.latency, bus_free_);

  miss_arrivals_[miss_count_ % kMostQueued] = arrival;
  lines_[miss.line % kRecentLines] = {miss.line, arrival};
  last_arrival_ = std::max(last_arrival_, arrival);
  if (op.sources.back() == Op::kGathered) {
    ready_[Op::kGathered] = std::max(ready_[Op::kGathered], arrival);
    delay_retirement(flow, arrival, kMemoryCycles, flow.count, slice);
  } else if (miss.line == 0) {
    // A whole string.
    delay_dispatch(flow, bus_free_, kMemoryCycles, flow.count, slice);
  }
}

[[gnu::noinline]] void Core::execute_eventful(Flow& flow, const Op& op, const uint64_t* words,
                                              Slice& slice) {
  const uint64_t instruction = flow.count - slice_start_;
  for (; fetch_->instruction == instruction; ++fetch_) {
    // The line after a missing one is already on its way.
    const bool follows = fetch_->line == latest_fetch_miss_ + 1 && cpu_.prefetcher != 0;
    latest_fetch_miss_ = fetch_->line;
    fetched_ = std::max(fetched_ + kFetchAhead, flow.dispatched) - kFetchAhead +
               (follows ? fetch_->latency / 4 : fetch_->latency);
    delay_dispatch(flow, fetched_, kFrontendCycles, flow.count, slice);
  }
  for (; data_->instruction == instruction; ++data_) request_line(flow, op, *data_, slice);

  execute(flow, op, words, slice);
  if (branch_->instruction != instruction) return;
  const bool mispredicted = branch_++->counters != 0;
  fetched_ = mispredicted ? flow.done + cpu_.mispredict : flow.dispatched + cpu_.unknown_target;
  delay_dispatch(flow, fetched_, mispredicted ? kBranchCycles : kFrontendCycles, flow.count - 1,
                 slice);
}

uint32_t Core::next_incident() const {
  return std::min({branch_->instruction, fetch_->instruction, data_->instruction});
}

void Core::run(Slice& slice) {
  Flow flow = flow_;
  slice_start_ = flow.count;
  branch_ = slice.branch.begin();
  fetch_ = slice.fetch.begin();
  data_ = slice.data.begin();
  uint64_t eventful = slice_start_ + next_incident();

  for (const Place& place : slice.segments()) {
    const Segment& segment = *place.segment;
    const uint64_t* words = slice.words + place.word;
    for (const Op& op : std::span(segment.run->ops, segment.instructions)) {
      if (flow.count != eventful) [[likely]] {
        execute(flow, op, words, slice);
        continue;
      }
      flow_ = flow;
      execute_eventful(flow_, op, words, slice);
      flow = flow_;
      eventful = slice_start_ + next_incident();
    }
    if (segment.taken != Transfer::kNone) take_branch(flow, segment, slice);
  }
  flow_ = flow;
}

}  // namespace perfslice::model
