#include "engine/translate/channel_reader.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "engine/translate/configuration.h"
#include "engine/translate/shared_session.h"

namespace perfslice {
namespace {

constexpr size_t kRingWords = wire::Channel::kRingWords;

Notes notes_of(uint64_t flags) {
  return ((flags & wire::kRowLate) != 0 ? kNoteLate : 0) |
         ((flags & wire::kRowEstimated) != 0 ? kNoteEstimated : 0);
}

}  // namespace

RowFormat::RowFormat(const Job& job, wire::EventSet counted) : words(wire::row_words(counted)) {
  for (const Column& column : job.columns) {
    const wire::Event event = wire_event(column);
    events.push_back(event);
    positions.push_back(1 + std::popcount(counted & (bit(event) - 1U)));
  }
}

ChannelReader::ChannelReader(wire::Channel& channel, const RowFormat& format, int32_t tid)
    : channel_(channel),
      format_(format),
      thread_{channel.pid, tid},
      latest_(format.events.size()) {}

bool ChannelReader::drain(Batch& batch, Sink& sink) {
  const uint64_t end = channel_.published.load(std::memory_order_acquire);
  const bool filling = end - consumed_ >= kRingWords / 2;
  drain_up_to(end, batch, sink);
  return filling;
}

void ChannelReader::drain_up_to(uint64_t end, Batch& batch, Sink& sink) {
  if (end - consumed_ < format_.words || end - consumed_ > kRingWords) return;
  refresh_name();
  batch.thread() = thread_;
  const size_t stride = format_.words;
  while (end - consumed_ >= stride) {
    const size_t first = consumed_ % kRingWords;
    const size_t count =
        std::min(std::min(end - consumed_, kRingWords - first) / stride, Batch::kCapacity);
    const uint64_t* rows = &channel_.ring[first];
    batch.clear();
    batch.resize(count);
    for (size_t row = 0; row < count; ++row) batch.notes()[row] = notes_of(rows[row * stride]);
    for (size_t column = 0; column < latest_.size(); ++column) {
      const std::span<uint64_t> counts = batch.counts(column);
      const uint64_t* words = rows + format_.positions[column];
      for (size_t row = 0; row < count; ++row) counts[row] = words[row * stride];
      latest_[column] = counts.back();
    }

    channel_.consumed = consumed_ += count * stride;
    if (channel_.waiting_for_room != 0 && end - consumed_ <= kRingWords / 2) {
      channel_.waiting_for_room = 0;
      wake_all(&channel_.waiting_for_room);
    }
    sink.snapshots(batch);
  }
}

wire::Counts ChannelReader::read_totals() const {
  wire::Counts counts = {};
  for (uint64_t version = channel_.version;;) {
    for (const wire::Event event : format_.events)
      counts[event] = channel_.totals[version % 2][event];
    const uint64_t after = channel_.version;
    if (std::exchange(version, after) == after) return counts;
  }
}

// Totals lag behind the latest row, and step back if a system call turns out not to have started.
void ChannelReader::advance_to(const wire::Counts& totals) {
  for (size_t column = 0; column < latest_.size(); ++column) {
    latest_[column] = std::max(latest_[column], totals[format_.events[column]]);
  }
}

void ChannelReader::sample(Batch& batch, Sink& sink) {
  advance_to(read_totals());
  refresh_name();
  batch.thread() = thread_;
  batch.clear();
  batch.append({latest_});
  sink.snapshots(batch);
}

void ChannelReader::finish(Fate fate, Batch& batch, Sink& sink) {
  // They are read before the rows, so that no boundary below them is missing.
  const wire::Counts totals = read_totals();
  const bool whole = fate != Fate::kRunning && channel_.whole;
  drain_up_to(whole ? channel_.written : channel_.published, batch, sink);
  advance_to(totals);
  refresh_name();
  sink.thread_ended(thread_, {latest_, fate == Fate::kKilled && !whole ? kNoteLost : Notes{0}});
}

void ChannelReader::refresh_name() { thread_.name = text_of(channel_.name); }

}  // namespace perfslice
