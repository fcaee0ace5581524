#include "store/rows_chunk.h"

#include <algorithm>
#include <numeric>

namespace perfslice {
namespace {

// Differences wrap modulo 2^64, so even a decreasing sequence is restored exactly.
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

// Flags that a later version adds are dropped.
Notes known_notes(uint64_t flags) { return flags & (kAllFlags | kLacking.on_any()); }

bool has_snapshots(RowsCall step) {
  return step == RowsCall::kSnapshots || step == RowsCall::kThreadEnded;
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

void RowsEncoder::begin_step(RowsCall step) {
  put_varint(script_, static_cast<uint64_t>(step));
  ++steps_;
}

void RowsEncoder::snapshots(const Batch& batch) {
  begin_step(RowsCall::kSnapshots);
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
  begin_step(RowsCall::kThreadEnded);
  put_varint(script_, entry);
}

void RowsEncoder::tick(uint64_t time_ns) {
  begin_step(RowsCall::kTick);
  put_varint(script_, time_ns);
}

void RowsEncoder::code_mapped(const CodeMapping& mapping) {
  begin_step(RowsCall::kCodeMapped);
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

RowsDecoder::RowsDecoder(size_t columns)
    : columns_(columns), batch_(columns), series_(columns + kTimeValues + 1) {}

void RowsDecoder::replay(std::string_view payload, Detail detail, std::span<const StoredMark> marks,
                         Sink& sink) {
  ByteReader chunk(payload);
  const size_t snapshots = within(chunk.varint(), kMostSnapshots, "the number of snapshots");
  read_entries(blocks_.read(chunk));
  // Marks need the script: only it tells apart two threads that had the same tid.
  if (detail == Detail::kTotals && marks.empty()) return replay_ends(sink);

  read_script(blocks_.read(chunk), snapshots);
  ByteReader planes = blocks_.read(chunk);
  for (Series& series : series_) read_series(planes, snapshots, series);
  addresses_.clear();
  if (detail == Detail::kAddresses || detail == Detail::kProfiles) {
    planes = blocks_.read(chunk);
    read_series(planes, snapshots, addresses_);
  }
  check_sums();
  replay_script(marks, sink);
}

void RowsDecoder::read_entries(ByteReader table) {
  entries_.resize(within(table.varint(), kMostEntries, "the number of threads"));
  for (ThreadEntry& entry : entries_) {
    for (int32_t* id : {&entry.thread.pid, &entry.thread.tid, &entry.thread.cpu}) *id = table.id();
    entry.thread.name = table.bytes(within(table.varint(), kLongestName, "the length of a name"));
    entry.notes = known_notes(table.varint());
    entry.ended = table.varint() != 0;
    entry.before.clear();
    entry.last.clear();
    for (size_t value = 0; value < columns_ + kTimeValues; ++value) {
      entry.before.push_back(table.varint());
      entry.last.push_back(entry.before.back() + table.varint());
    }
  }
}

void RowsDecoder::read_script(ByteReader script, size_t snapshots) {
  calls_.clear();
  mappings_.clear();
  while (!script.empty()) {
    within(calls_.size() + 1, kMostSteps, "the number of steps");
    Call call{static_cast<RowsCall>(within(
        script.varint(), static_cast<uint64_t>(RowsCall::kCodeMapped), "the kind of a step"))};
    if (has_snapshots(call.step)) {
      call.index = script.varint();
      call.value = call.step == RowsCall::kSnapshots ? script.varint() : 1;
      if (call.index >= entries_.size()) throw Malformed("a step has no thread");
      snapshots -= within(call.value, std::min(snapshots, Batch::kCapacity), "a step's length");
    } else if (call.step == RowsCall::kTick) {
      call.value = script.varint();
    } else {
      call.index = mappings_.size();
      mappings_.push_back({script.id(), script.varint(), script.varint(), script.varint(),
                           std::string(script.text()), std::string(script.text())});
    }
    calls_.push_back(call);
  }
}

// Totals come from the entries and rows from the series, so the two must agree.
void RowsDecoder::check_sums() const {
  std::vector<uint64_t> sums(entries_.size());
  for (size_t value = 0; value < columns_ + kTimeValues; ++value) {
    std::ranges::fill(sums, 0);
    const uint64_t* next = series_[value].data();
    for (const Call& call : calls_) {
      if (!has_snapshots(call.step)) continue;
      sums[call.index] += std::reduce(next, next + call.value);
      next += call.value;
    }
    for (size_t index = 0; index < entries_.size(); ++index) {
      if (entries_[index].before[value] + sums[index] != entries_[index].last[value]) {
        throw Malformed("its rows do not add up to its totals");
      }
    }
  }
}

Snapshot RowsDecoder::snapshot_of(const std::vector<uint64_t>& values, Notes notes) const {
  return {{values.data(), columns_}, notes, {values[columns_], values[columns_ + 1]}};
}

void RowsDecoder::replay_ends(Sink& sink) {
  for (const ThreadEntry& entry : entries_) {
    const Snapshot last = snapshot_of(entry.last, entry.notes);
    if (entry.ended) {
      sink.thread_ended(entry.thread, last);
      continue;
    }
    batch_.clear();
    batch_.thread() = entry.thread;
    batch_.append(last);
    sink.snapshots(batch_);
  }
}

// Fills `batch_` with `count` snapshots, and advances the entry's `before` to the last of them.
void RowsDecoder::fill_batch(ThreadEntry& entry, size_t first, size_t count) {
  batch_.clear();
  batch_.resize(count);
  batch_.thread() = entry.thread;
  for (size_t column = 0; column < columns_; ++column) {
    const uint64_t* increases = series_[column].data() + first;
    uint64_t sum = entry.before[column];
    for (uint64_t& cumulative : batch_.counts(column)) cumulative = sum += *increases++;
    entry.before[column] = sum;
  }
  CounterTime time = {entry.before[columns_], entry.before[columns_ + 1]};
  const uint64_t* enabled = series_[columns_].data() + first;
  const uint64_t* running = series_[columns_ + 1].data() + first;
  for (CounterTime& each : batch_.times()) {
    each = time = {time.enabled_ns + *enabled++, time.running_ns + *running++};
  }
  entry.before[columns_] = time.enabled_ns;
  entry.before[columns_ + 1] = time.running_ns;
  const uint64_t* notes = series_.back().data() + first;
  std::transform(notes, notes + count, batch_.notes().begin(), known_notes);
  if (!addresses_.empty())
    std::copy_n(addresses_.data() + first, count, batch_.addresses().begin());
}

void RowsDecoder::replay_script(std::span<const StoredMark> marks, Sink& sink) {
  const auto replay_marks = [&](size_t steps) {
    for (; !marks.empty() && marks[0].steps_before <= steps; marks = marks.subspan(1)) {
      sink.marked(marks[0].thread, marks[0].mark);
    }
  };
  size_t next = 0;
  size_t steps = 0;
  for (const Call& call : calls_) {
    replay_marks(steps++);
    if (call.step == RowsCall::kTick) sink.tick(call.value);
    if (call.step == RowsCall::kCodeMapped) sink.code_mapped(mappings_[call.index]);
    if (!has_snapshots(call.step)) continue;
    ThreadEntry& entry = entries_[call.index];
    fill_batch(entry, next, call.value);
    next += call.value;
    if (call.step == RowsCall::kSnapshots) {
      sink.snapshots(batch_);
    } else {
      Snapshot last = snapshot_of(entry.before, batch_.notes()[0]);
      last.address = batch_.addresses()[0];
      sink.thread_ended(entry.thread, last);
    }
  }
  replay_marks(SIZE_MAX);
}

}  // namespace perfslice
