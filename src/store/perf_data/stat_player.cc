#include "store/perf_data/stat_player.h"

#include <algorithm>
#include <utility>

namespace perfslice {

StatPlayer::StatPlayer(const std::vector<Attribute>& events,
                       const std::vector<EventColumns>& columns, size_t width)
    : columns_(columns), counts_(width), times_(width) {
  for (size_t event = 0; event < events.size(); ++event) {
    for (const uint64_t id : events[event].ids) events_by_id_[id] = event;
  }
}

bool StatPlayer::configure(PerfRecord record) {
  constexpr uint64_t kInterval = 1;
  constexpr uint64_t kNsPerMs = 1'000'000;
  ByteReader& body = record.body;
  if (record.type == kRecordThreadMap && body.u64() != 0) {
    thread_.pid = thread_.tid = std::max(static_cast<int32_t>(body.u64()), 0);
  }
  for (uint64_t left = record.type == kRecordStatConfig ? body.u64() : 0; left != 0; --left) {
    const uint64_t tag = body.u64();
    const uint64_t value = body.u64();
    if (tag == kInterval) interval_ns_ = static_cast<uint32_t>(value) * kNsPerMs;
  }
  return record.type != kRecordStat;
}

void StatPlayer::play(PerfRecord record, Sink& out) {
  ByteReader& body = record.body;
  if (record.type == kRecordStat) {
    const auto event = events_by_id_.find(body.u64());
    const uint32_t cpu = body.u32();
    const uint32_t thread = body.u32();
    if (event == events_by_id_.end())
      throw Malformed("it is a count of an event that the file does not describe");
    within(counters_.size(), kMostPerfIds, "the number of counters");
    if (const std::optional<size_t> column = columns_[event->second].counts) {
      counters_[{*column, cpu, thread}].events[event->second] = {body.u64(),
                                                                 {body.u64(), body.u64()}};
    }
  } else if (record.type == kRecordStatRound) {
    body.u64();  // Whether it is the last.
    const uint64_t time_ns = body.u64();
    const uint64_t earlier_ns = std::exchange(now_ns_, std::max(now_ns_, time_ns));
    if (time_ns <= earlier_ns || interval_ns_ == 0) return;
    // Only now is it known that the round before was not the last, which is partial.
    if (earlier_ns != 0) out.tick(earlier_ns);
    Batch batch(counts_.size());
    batch.thread() = thread_;
    batch.append(settle());
    out.snapshots(batch);
  }
}

// Scales what each counter has added since the last time, as `perf stat -I` does.
Snapshot StatPlayer::settle() {
  Notes notes = 0;
  for (auto& [key, counter] : counters_) {
    Reading now;
    for (const auto& [event, reading] : counter.events) {
      now.value += reading.value;
      now.time = {std::max(now.time.enabled_ns, reading.time.enabled_ns),
                  now.time.running_ns + reading.time.running_ns};
    }
    const auto step = [](uint64_t later, uint64_t earlier) {
      return later - std::min(later, earlier);
    };
    const uint64_t added = step(now.value, counter.settled.value);
    const uint64_t enabled_ns = step(now.time.enabled_ns, counter.settled.time.enabled_ns);
    const uint64_t running_ns = step(now.time.running_ns, counter.settled.time.running_ns);
    // The kinds of core are read one after another, so their times do not quite add up.
    const bool is_shared =
        running_ns + (counter.events.size() > 1 ? enabled_ns / 100 : 0) < enabled_ns;
    const size_t column = std::get<0>(key);
    if (is_shared) notes |= kNoteEstimated;
    // Without a turn there is no rate, so the time is carried over.
    if (is_shared && running_ns == 0) continue;
    counts_[column] +=
        !is_shared ? added
                   : static_cast<uint64_t>(std::min(
                         static_cast<long double>(added) * enabled_ns / running_ns, 0x1p63L));
    times_[column].enabled_ns += enabled_ns;
    times_[column].running_ns += is_shared ? running_ns : enabled_ns;
    counter.settled = now;
  }
  took_turns_ |= notes != 0;
  for (size_t column = 0; column < counts_.size(); ++column) {
    if (times_[column].running_ns == 0) notes |= kLacking.on(column);
  }
  const uint64_t enabled_ns = std::ranges::max(times_, {}, &CounterTime::enabled_ns).enabled_ns;
  return {counts_, notes, {enabled_ns, enabled_ns}};
}

void StatPlayer::finish(Outcome outcome, Sink& out) {
  const Snapshot last = settle();
  out.thread_ended(thread_, last);
  if ((last.notes & kLacking.on_any()) != 0)
    outcome.notices.emplace_back("an event is marked lost if perf did not count it");
  if (took_turns_) outcome.column_times = times_;
  outcome.exit.elapsed_ns = now_ns_;
  outcome.timed = false;
  out.run_ended(outcome);
}

}  // namespace perfslice
