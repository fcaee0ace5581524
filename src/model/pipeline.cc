#include "model/pipeline.h"

#include <algorithm>
#include <utility>

#include "model/bit_tricks.h"

namespace perfslice::model {
namespace {

// Fetch runs ahead of dispatch, which hides this much of a miss.
constexpr Time kFetchAhead = 4 * kCycle;
// The lines after one that was missing from the instruction cache are already on their way.
constexpr Time kFetchesInFlight = 4;
// A store reaches the cache this long after it retires.
constexpr Time kStoreCommit = 4 * kCycle;

}  // namespace

Pipeline::Pipeline(const Parameters& cpu, Space& space)
    : cpu_(cpu),
      ready_(space.table<Moment>(kPlaces)),
      group_retired_(space.table<Moment>(kGroups)),
      schedulers_{{{space.table<Moment>(kMostQueued), cpu.scheduler},
                   {space.table<Moment>(kMostQueued), cpu.vector_scheduler}}},
      arrivals_(space.table<Moment>(kMostQueued)),
      store_queue_(space.table<StoreMiss>(kMostQueued)),
      recent_stores_(space.table<QueuedStore>(kRecentStores)),
      lines_(space.table<LineInFlight>(kRecentLines)),
      wrong_path_(cpu, ready_, space) {}

// Returns the cycles in which nothing else could have retired. Only those are blamed on the cause.
uint64_t Pipeline::stall(Moment until) {
  if (until < retired_ + kCycle) return 0;
  const uint64_t cycles = (until - std::exchange(retired_, until)) / kCycle;
  stalled_cycles_ += cycles;
  return cycles;
}

uint64_t Pipeline::block(Moment until) {
  if (until <= dispatched_) return 0;
  retired_ = std::max(retired_, std::exchange(dispatched_, until));
  return stall(until);
}

// When a load that could start at `start` can: its line may be on the way, or a store may hold only
// a part of its bytes.
[[gnu::always_inline]] inline Moment Pipeline::data_present(const Op& op, uint64_t address,
                                                            Moment start) const {
  const LineInFlight& line = lines_[(address >> kLineBits) % kRecentLines];
  start = std::max(start, select<Moment>(line.number == address >> kLineBits, line.arrival, 0));
  const QueuedStore& store = recent_stores_[address / 16 % kRecentStores];
  const uint64_t end = address + op.bytes;
  const bool fails = (address < store.end) & (store.begin < end) &
                     ((address < store.begin) | (store.end < end)) &
                     (start < store.retired + kStoreCommit);
  if (!fails) [[likely]]
    return start;
  return std::max(start, store.executed) + cpu_.failed_forwarding - cpu_.l1d.line.latency;
}

// Searching every slot would be slow, and the first few seldom miss a free one.
[[gnu::always_inline]] inline Moment Pipeline::IssueQueue::enter(Moment dispatched, Moment start) {
  constexpr int kTries = 4;
  const auto after = [&](size_t slot) { return slot + 1 == slots ? 0 : slot + 1; };
  size_t best = next;
  if (free[best] > dispatched) [[unlikely]] {
    for (size_t slot = best, tries = 1; tries < kTries; ++tries) {
      slot = after(slot);
      if (free[slot] < free[best]) best = slot;
    }
  }
  next = after(best);
  return std::max(dispatched, std::exchange(free[best], start));
}

[[gnu::always_inline]] inline void Pipeline::execute(std::span<const Op> ops,
                                                     const uint64_t* words) {
  Moment* const ready = ready_;
  for (const Op& op : ops) {
    const uint64_t address = words[op.word];
    const size_t cell = cell_of(address);
    Moment start =
        std::max(std::max(dispatched_, ready[op.sources[0]]),
                 std::max(ready[op.sources[1]], ready[op.sources[2] + (cell & op.load_mask)]));
    if (op.load_mask != 0) start = data_present(op, address, start);
    if (start > dispatched_) dispatched_ = schedulers_[op.vector].enter(dispatched_, start);
    const Moment done = start + op.latency;
    ready[op.result + (cell & op.store_mask)] = done;
    retired_ = std::max(retired_, done);
    if (op.store_mask != 0)
      recent_stores_[address / 16 % kRecentStores] = {address, address + op.bytes, start, retired_};
  }
}

void Pipeline::execute_early(std::span<const Op> ops, const uint64_t* words) {
  for (const Op& op : ops) {
    const uint64_t address = words[op.word];
    const size_t cell = cell_of(address);
    Moment start =
        wrong_path_.start(op.sources[0], op.sources[1], op.sources[2] + (cell & op.load_mask));
    if (op.load_mask != 0) start = data_present(op, address, start);
    wrong_path_.set_ready(op.result + (cell & op.store_mask), start + op.latency);
  }
}

void Pipeline::miss_fetch(Incident& miss) {
  const bool follows = miss.line == latest_fetch_miss_ + 1 && cpu_.prefetcher != 0;
  latest_fetch_miss_ = miss.line;
  const Time latency = follows ? miss.latency / kFetchesInFlight : miss.latency;
  miss.stall = block(dispatched_ + latency - kFetchAhead);
}

// Misses overlap, as far as their addresses are known and there is room to track them.
void Pipeline::miss_data(Incident& miss, const ScheduleEntry& entry) {
  if (miss.waiter == Waiter::kNobody && miss.busy == 0) return;
  const Moment room = arrivals_[(++misses_ - cpu_.outstanding_misses) % kMostQueued];
  Moment asked = dispatched_;
  Moment known = std::max({dispatched_, ready_[entry.address[0]], ready_[entry.address[1]]});
  if (wrong_path_.active() && miss.waiter == Waiter::kLoad) {
    const Moment early = wrong_path_.start(entry.address[0], entry.address[1]);
    if (early < known) asked = known = early;
  }
  bus_free_ = std::max(bus_free_, std::min(asked, dispatched_)) + static_cast<Moment>(miss.busy);
  const Moment arrival = std::max(std::max(known, room) + miss.latency, bus_free_);
  arrivals_[misses_ % kMostQueued] = arrival;
  lines_[miss.line % kRecentLines] = {miss.line, arrival};

  switch (miss.waiter) {
    case Waiter::kGather:
      ready_[kTemporary] = std::max(ready_[kTemporary], arrival);
      [[fallthrough]];
    case Waiter::kLoad:
      retired_ = std::max(retired_, known);
      miss.stall = stall(arrival);
      return;
    case Waiter::kStore:
      store_misses_done_ += store_misses_ - store_misses_done_ == kMostQueued;
      store_queue_[store_misses_++ % kMostQueued] = {stores_ + cpu_.store_queue, arrival};
      miss.stall = std::exchange(stall_for_stores_, 0);
      return;
    case Waiter::kString:
      miss.stall = block(arrival);
      return;
    case Waiter::kNobody:
      miss.stall = block(room);
  }
}

Moment Pipeline::resolution(const ScheduleEntry& branch) const {
  return std::max({dispatched_, ready_[branch.deciders[0]], ready_[branch.deciders[1]]});
}

void Pipeline::go_wrong_way(const ModelledPassage& passage, size_t at, uint64_t next_pc) {
  const StraightCode& code = *passage.straight_code;
  const ScheduleEntry& branch = code.schedule[at];
  const bool taken = at + 1 == passage.instructions && passage.taken() != Transfer::kNone;
  if (branch.detour_begin == branch.detour_end || taken == (branch.displacement < 0)) {
    return wrong_path_.skip_to(taken ? next_pc : next_pc + branch.displacement, dispatched_,
                               resolution(branch));
  }
  const auto ops_before = [&](size_t index) {
    return code.ops + (index != 0 ? code.schedule[index - 1].ops : 0);
  };
  wrong_path_.make_detour({ops_before(branch.detour_begin), ops_before(branch.detour_end)},
                          dispatched_, resolution(branch));
}

// Stores leave their queue in order, so one that misses holds up those behind it.
void Pipeline::wait_for_stores() {
  for (; store_misses_done_ != store_misses_; ++store_misses_done_) {
    const StoreMiss& oldest = store_queue_[store_misses_done_ % kMostQueued];
    if (oldest.blocks_at > stores_ && oldest.arrival > dispatched_) return;
    stall_for_stores_ += block(oldest.arrival);
  }
}

void Pipeline::find_next_incident() {
  uint32_t next = Incidents::kNever;
  for (const Incident* incident : incidents_) next = std::min(next, incident->instruction);
  next_incident_ = next;
}

[[gnu::noinline]] void Pipeline::execute_eventful(const ExecutedPassage& executed,
                                                  const uint64_t* words) {
  using enum ReplayChunk::List;
  const ModelledPassage& passage = *executed.passage;
  const StraightCode& code = *passage.straight_code;
  ScheduleEntry done = {};
  uint64_t pc = passage.pc;
  for (uint32_t at = 0; at < passage.instructions; done = code.schedule[at++]) {
    const ScheduleEntry& entry = code.schedule[at];
    const uint32_t instruction = executed.instruction + at;
    const auto take = [&](size_t list) {
      return incidents_[list]->instruction == instruction ? incidents_[list]++ : nullptr;
    };
    if (wrong_path_.active()) wrong_path_.reach(pc, entry.dispatch - done.dispatch);
    pc += code.summaries[at].length;
    if (instruction == next_incident_) {
      while (Incident* miss = take(kFetch)) miss_fetch(*miss);
      while (Incident* miss = take(kData)) miss_data(*miss, entry);
    }
    const std::span ops(code.ops + done.ops, code.ops + entry.ops);
    if (wrong_path_.active()) execute_early(ops, words);
    execute(ops, words);
    dispatched_ += entry.dispatch - done.dispatch;
    if (instruction != next_incident_) continue;

    for (const size_t list : {kConditional, kReturn, kIndirect}) {
      Incident* miss = take(list);
      if (miss == nullptr) continue;
      list == kConditional ? go_wrong_way(passage, at, pc) : wrong_path_.end();
      miss->stall = block(resolution(entry) + cpu_.mispredict);
    }
    if (Incident* redirect = take(kRedirect))
      redirect->stall = block(dispatched_ + cpu_.unknown_target);
    find_next_incident();
  }
}

void Pipeline::run(ReplayChunk& chunk, FrontEnd& front_end) {
  for (size_t list = 0; list < incidents_.size(); ++list)
    incidents_[list] = chunk.incidents[list].begin();
  find_next_incident();
  const auto base_time = [this] { return (retired_ - stalled_cycles_ * kCycle) << kFineBits; };
  const uint64_t base_offset = chunk.executed_passages->base_time - base_time();

  for (ExecutedPassage& executed : std::span(chunk.executed_passages, chunk.passage_count)) {
    const ModelledPassage& passage = *executed.passage;
    const uint32_t end = (&executed)[1].instruction;
    const uint64_t* words = chunk.words + executed.word;
    const Moment began = dispatched_;
    dispatched_ = std::max(began, group_retired_[(instructions_ - cpu_.window) / kGroup % kGroups]);
    if (next_incident_ < end || wrong_path_.active()) {
      execute_eventful(executed, words);
    } else {
      const ScheduleEntry& whole = passage.straight_code->schedule[passage.instructions - 1];
      execute({passage.straight_code->ops, whole.ops}, words);
      dispatched_ += whole.dispatch;
    }
    stores_ += passage.sums.stores;
    wait_for_stores();

    const FrontEnd::Supply supply = front_end.fetch(passage.timing_site, passage.instructions);
    executed.decodes = supply.decodes;
    retired_ = std::max(retired_, dispatched_);
    dispatched_ = std::max(dispatched_, began + FrontEnd::gap_after(passage, supply, cpu_));
    if (const uint64_t cycles = stall(dispatched_))
      chunk.incidents[ReplayChunk::kBubble].add({.instruction = end - 1, .stall = cycles});

    instructions_ += passage.instructions;
    for (size_t back = 0; back < passage.instructions; back += kGroup)
      group_retired_[(instructions_ - back) / kGroup % kGroups] = retired_;
    (&executed)[1].base_time = base_offset + base_time();
  }
}

}  // namespace perfslice::model
