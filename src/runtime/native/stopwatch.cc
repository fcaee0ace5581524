#include "runtime/native/stopwatch.h"

#include <sys/mman.h>

#include <algorithm>
#include <utility>

#include "runtime/meter/calibration.h"
#include "runtime/meter/tool_link.h"
#include "runtime/native/patches.h"
#include "runtime/support/arena.h"

namespace perfslice::runtime {

void Stopwatch::start(Context& context, wire::Channel* channel, uint64_t lineage) {
  *this = {};
  constexpr uint64_t kCounterBytes = wire::kMostCounters * kPageSize;
  constexpr uint64_t kBytes = wire::kMostPlannedSites * (sizeof(int64_t) + sizeof(Cursor));
  // Mapped afresh, since an earlier thread's counters may lie there. A countdown that starts at 0
  // never gets back to it.
  const uint64_t memory = reserve_memory(kCounterBytes + kBytes, PROT_READ | PROT_WRITE,
                                         address_of(&context) + kCountdownsOffset, MAP_FIXED);
  Arena arena({memory, memory + kBytes});
  countdowns_ = arena.take<int64_t>(wire::kMostPlannedSites).data();
  cursors_ = arena.take<Cursor>(wire::kMostPlannedSites).data();
  if (channel == nullptr) return;

  active_ = context.is_timed = true;
  writer_ = RowWriter(*channel, session->config.events);
  writer_.append_packet(wire::Packet::kLife, {bytes_of(lineage)});
  const wire::NativePlan& plan = patches.plan();
  const auto life =
      std::ranges::lower_bound(plan.lives(), lineage, {}, &wire::NativePlan::Life::lineage);
  if (life != plan.lives().end() && life->lineage == lineage) {
    watches_ = plan.watches().subspan(life->first_watch, life->watch_count);
  }
  for (const wire::NativePlan::Watch& watch : watches_) {
    const wire::NativePlan::Due* first = plan.dues().data() + watch.first_due;
    cursors_[watch.site] = {.next = first, .end = first + watch.due_count};
    arm(watch.site);
  }
  open_counters(memory + kBytes);
  clock_ = TickClock(0, 0);
}

// The mapping keeps each event alive, so the program never sees its descriptor.
void Stopwatch::open_counters(uint64_t pages) {
  const wire::PassConfig& config = session->config.passes;
  for (const wire::CounterRequest& wanted :
       std::span(config.counters).first(config.counter_count)) {
    perf_event_attr attributes = {
        .type = wanted.type, .size = sizeof attributes, .config = wanted.config};
    attributes.config1 = wanted.config1;
    attributes.config2 = wanted.config2;
    attributes.pinned = attributes.exclude_kernel = attributes.exclude_hv = 1;
    const UniqueFd event(sys(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC));
    if (!event || map_pages(pages, kPageSize, PROT_READ, MAP_SHARED | MAP_FIXED, event.fd()) == 0) {
      session->passes.counters_failed = true;
      return;
    }
    counters_.add(pointer_to<perf_event_mmap_page>(std::exchange(pages, pages + kPageSize)));
  }
}

// The countdown is 0. If the site has no landmark left, it goes on below that.
void Stopwatch::arm(uint32_t site) {
  Cursor& cursor = cursors_[site];
  if (cursor.next == cursor.end) return;
  const uint64_t due = *cursor.next / 2;
  countdowns_[site] = static_cast<int64_t>(due - std::exchange(cursor.due, due));
}

bool Stopwatch::needs_trial(uint64_t exited_at) {
  constexpr uint32_t kCounterTrials = 8;
  if (!active_) return false;
  if (exit_cost.needs_trial(exited_at)) return true;
  if (!counters_.active() || trials_ > kCounterTrials) return false;
  if (trials_ != 0) counters_.end_trial();
  counters_.resume();
  return trials_++ != kCounterTrials;
}

void Stopwatch::resume() {
  if (!active_) return;
  if (outcome_ != 0) {
    writer_.append_packet(wire::Packet::kOutcome, {bytes_of(outcome_)});
    outcome_ = 0;
  }
  writer_.set_whole(false);
  clock_.resume();
  counters_.resume();
}

void Stopwatch::pause(uint64_t now, uint32_t flags, uint64_t overhead) {
  if (!active_) return;
  counters_.pause();
  if (counters_.failed()) session->passes.counters_failed = true;
  clock_.update(now - std::min(overhead, now - clock_.resumed_at()), TickClock::kUnknown);
  flags_ |= flags | (clock_.end_row() ? uint32_t{wire::kPreempted} : 0);
}

void Stopwatch::note_hit(uint32_t site) {
  Cursor& cursor = cursors_[site];
  if (countdowns_[site] != 0 || cursor.next == cursor.end) return;
  const bool checkpoint = *cursor.next++ % 2 != 0;
  if (checkpoint) send_counts();
  send_hit(site, checkpoint ? uint32_t{wire::kCheckpoint} : 0, cursor.due);
  arm(site);
}

void Stopwatch::note_checkpoint(uint32_t site) {
  if (!active_) return;
  send_counts();
  send_hit(site, wire::kCheckpoint, 0);
  writer_.set_whole(true);
}

void Stopwatch::send_counts() {
  std::array<wire::HitCount, 128> counts;
  size_t used = 0;
  const auto send = [&] {
    writer_.append_packet(wire::Packet::kHitCounts,
                          {std::as_bytes(std::span(counts).first(std::exchange(used, 0)))});
  };
  for (const wire::NativePlan::Watch& watch : watches_) {
    Cursor& cursor = cursors_[watch.site];
    const uint64_t hits = cursor.due - countdowns_[watch.site];
    if (hits != cursor.sent_hits) counts[used++] = {watch.site, 0, cursor.sent_hits = hits};
    if (used == counts.size()) send();
  }
  if (used != 0) send();
}

void Stopwatch::send_hit(uint32_t site, uint32_t flags, uint64_t ordinal) {
  wire::TimedHit hit = {
      site, flags | std::exchange(flags_, 0), ordinal, {clock_.cycles(), clock_.ticks()}};
  std::ranges::copy(counters_.counts(), hit.readings.begin() + wire::kFirstCounterReading);
  writer_.append_packet(wire::Packet::kTimedHit, {bytes_of(hit)});
}

}  // namespace perfslice::runtime
