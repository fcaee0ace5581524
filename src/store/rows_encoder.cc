#include "store/rows_encoder.h"

#include <numeric>

namespace perfslice {
namespace {

// Differences wrap around, so any sequence comes back as it was.
template <typename Element, typename Value>
void append_increases(std::span<const Element> elements, Value value_of, uint64_t& latest,
                      Series& series) {
  const size_t start = series.size();
  series.resize(start + elements.size());
  uint64_t* increases = &series[start];
  increases[0] = value_of(elements[0]) - latest;
  for (size_t at = 1; at < elements.size(); ++at) {
    increases[at] = value_of(elements[at]) - value_of(elements[at - 1]);
  }
  latest = value_of(elements.back());
}

}  // namespace

RowsEncoder::RowsEncoder(size_t columns)
    : columns_(columns), single_(columns), series_(columns + kTimeValues + 1) {}

bool RowsEncoder::has_room(size_t snapshots) const {
  constexpr size_t kLongestScript = size_t{1} << 20;
  return addresses_.size() + snapshots <= kMostSnapshots && entries_.size() < kMostEntries &&
         steps_ < kMostSteps && script_.size() < kLongestScript;
}

size_t RowsEncoder::add(const Batch& batch) {
  const Thread& thread = batch.thread();
  LiveThread& live = live_[{thread.tid, thread.cpu}];
  live.values.resize(columns_ + kTimeValues);
  if (!live.entry || entries_[*live.entry].thread.name != thread.name ||
      entries_[*live.entry].thread.pid != thread.pid) {
    live.entry = entries_.size();
    entries_.push_back({.thread = thread, .before = live.values});
  }

  for (size_t column = 0; column < columns_; ++column) {
    append_increases(batch.counts(column), std::identity(), live.values[column], series_[column]);
  }
  append_increases(
      batch.times(), [](const CounterTime& time) { return time.enabled_ns; }, live.values[columns_],
      series_[columns_]);
  append_increases(
      batch.times(), [](const CounterTime& time) { return time.running_ns; },
      live.values[columns_ + 1], series_[columns_ + 1]);
  series_.back().insert(series_.back().end(), batch.notes().begin(), batch.notes().end());
  addresses_.insert(addresses_.end(), batch.addresses().begin(), batch.addresses().end());

  ThreadEntry& entry = entries_[*live.entry];
  const Notes all =
      std::reduce(batch.notes().begin(), batch.notes().end(), entry.notes, std::bit_or<>());
  entry.notes = (all & ~kLacking.on_any()) | batch.notes().back();
  entry.last = live.values;
  return *live.entry;
}

void RowsEncoder::begin_step(Step step) {
  put_varint(script_, static_cast<uint64_t>(step));
  ++steps_;
}

void RowsEncoder::snapshots(const Batch& batch) {
  begin_step(Step::kSnapshots);
  put_varint(script_, add(batch));
  put_varint(script_, batch.size());
}

void RowsEncoder::thread_ended(const Thread& thread, const Snapshot& last) {
  single_.clear();
  single_.thread() = thread;
  single_.append(last);
  const size_t entry = add(single_);
  entries_[entry].ended = true;
  live_.erase({thread.tid, thread.cpu});
  begin_step(Step::kThreadEnded);
  put_varint(script_, entry);
}

void RowsEncoder::tick(uint64_t time_ns) {
  begin_step(Step::kTick);
  put_varint(script_, time_ns);
}

void RowsEncoder::code_mapped(const CodeMapping& mapping) {
  begin_step(Step::kCodeMapped);
  put_id(script_, mapping.pid);
  for (const uint64_t number : {mapping.start, mapping.end, mapping.offset}) {
    put_varint(script_, number);
  }
  put_text(script_, mapping.path);
  put_text(script_, mapping.identity);
}

std::string RowsEncoder::entry_table() const {
  std::string table;
  put_varint(table, entries_.size());
  for (const ThreadEntry& entry : entries_) {
    for (const int32_t id : {entry.thread.pid, entry.thread.tid, entry.thread.cpu}) {
      put_id(table, id);
    }
    put_text(table, entry.thread.name);
    put_varint(table, entry.notes);
    put_varint(table, entry.ended ? 1 : 0);
    for (size_t value = 0; value < entry.last.size(); ++value) {
      put_varint(table, entry.before[value]);
      put_varint(table, entry.last[value] - entry.before[value]);
    }
  }
  return table;
}

std::string RowsEncoder::take() {
  std::string payload;
  put_varint(payload, addresses_.size());
  blocks_.put(payload, entry_table());
  blocks_.put(payload, script_);
  planes_.put(payload, series_, blocks_);
  planes_.put(payload, {&addresses_, 1}, blocks_);

  for (auto& [key, live] : live_) live.entry.reset();
  entries_.clear();
  script_.clear();
  steps_ = 0;
  for (Series& series : series_) series.clear();
  addresses_.clear();
  return payload;
}

}  // namespace perfslice
