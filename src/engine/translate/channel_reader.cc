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

RowFormat::RowFormat(const Job& job, wire::EventSet counted, Locator* locator)
    : words(wire::row_words(counted)),
      addresses(job.addresses),
      event_clock(job.layout.clock.kind == Clock::Kind::kEvent),
      every_note(job.sampled ? kNoteEstimated : 0),
      make_path_reader(path_readers(job, locator)) {
  for (size_t column = 0; column < job.layout.columns.size(); ++column) {
    const wire::Event event = column_event(job, column);
    events.push_back(event);
    positions.push_back(1 + std::popcount(counted & (bit(event) - 1U)));
  }
}

ChannelReader::ChannelReader(wire::Channel& channel, const RowFormat& format, int32_t tid,
                             MappingReader mappings)
    : channel_(channel),
      format_(format),
      thread_{channel.pid, tid},
      mappings_(std::move(mappings)),
      path_(format.make_path_reader()),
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
  while (consumed_ + stride <= end) {
    const size_t first = consumed_ % kRingWords;
    const size_t count =
        std::min(std::min(end - consumed_, kRingWords - first) / stride, Batch::kCapacity);
    channel_.consumed = consumed_ += take_rows(&channel_.ring[first], count, batch, sink) * stride;
    if (channel_.waiting_for_room != 0 && end - consumed_ <= kRingWords / 2) {
      channel_.waiting_for_room = 0;
      wake_all(&channel_.waiting_for_room);
    }
    if (batch.empty()) continue;
    mappings_.announce(sink);
    path_->rows_coming(batch, {thread_, mappings_, sink});
    sink.snapshots(batch);
  }
  // Announce mappings at once, so that a file is identified before it can be replaced.
  mappings_.announce(sink);
}

void ChannelReader::pass_mark(const uint64_t* row, Sink& sink) {
  std::vector<uint64_t> counts;
  counts.reserve(format_.positions.size());
  for (const size_t position : format_.positions) counts.push_back(row[position]);
  for (const Mark& mark : marks_.finish(format_.origin_ns, std::move(counts), format_.event_clock))
    sink.marked(thread_, mark);
}

// Returns how many rows of the ring the packet occupies.
size_t ChannelReader::take_packet(const uint64_t* rows, Sink& sink) {
  const uint64_t header = rows[0];
  const auto room = static_cast<size_t>(channel_.ring.data() + kRingWords - rows - 1);
  const size_t bytes = std::min(header >> wire::kPacketSizeShift, room * sizeof header);
  path_->take(static_cast<wire::Packet>(header >> wire::kRowFlagBits),
              PacketFields({reinterpret_cast<const std::byte*>(rows + 1), bytes}),
              {thread_, mappings_, sink});
  return wire::packet_words(bytes, format_.words) / format_.words;
}

// Takes one mapping, mark or packet, or else consecutive rows of counts. Returns the rows consumed.
size_t ChannelReader::take_rows(const uint64_t* rows, size_t count, Batch& batch, Sink& sink) {
  constexpr uint64_t kOtherRows =
      wire::kRowOfMapping | wire::kRowOfMarkWord | wire::kRowOfMark | wire::kRowOfPacket;
  const size_t stride = format_.words;
  batch.clear();
  if ((rows[0] & wire::kRowOfPacket) != 0) return take_packet(rows, sink);
  if ((rows[0] & wire::kRowOfMapping) != 0) mappings_.take(rows[1]);
  if ((rows[0] & wire::kRowOfMarkWord) != 0) marks_.take(rows[1]);
  if ((rows[0] & wire::kRowOfMark) != 0) pass_mark(rows, sink);
  if ((rows[0] & kOtherRows) != 0) return 1;
  for (size_t row = 1; row < count; ++row) {
    if ((rows[row * stride] & kOtherRows) != 0) count = row;
  }

  batch.resize(count);
  for (size_t row = 0; row < count; ++row)
    batch.notes()[row] = notes_of(rows[row * stride]) | format_.every_note;
  for (size_t row = 0; format_.addresses && row < count; ++row) {
    batch.addresses()[row] = rows[row * stride] >> wire::kRowFlagBits;
  }
  for (size_t column = 0; column < latest_.size(); ++column) {
    const std::span<uint64_t> counts = batch.counts(column);
    const uint64_t* words = rows + format_.positions[column];
    for (size_t row = 0; row < count; ++row) counts[row] = words[row * stride];
    latest_[column] = counts.back();
  }
  return count;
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
  const uint64_t address = channel_.address;
  drain(batch, sink);
  refresh_name();
  batch.thread() = thread_;
  batch.clear();
  batch.append({.counts = latest_, .notes = format_.every_note, .address = address});
  sink.snapshots(batch);
}

void ChannelReader::finish(Fate fate, Batch& batch, Sink& sink) {
  // Read the totals before the rows, so that every boundary below the totals has its row.
  const wire::Counts totals = read_totals();
  const bool whole = fate != Fate::kRunning && channel_.whole;
  drain_up_to(whole ? channel_.written : channel_.published, batch, sink);
  advance_to(totals);
  refresh_name();
  mappings_.announce(sink);
  path_->end_at(channel_.moment);
  path_->thread_ending(latest_, {thread_, mappings_, sink});
  sink.thread_ended(thread_, {.counts = latest_,
                              .notes = format_.every_note |
                                       (fate == Fate::kKilled && !whole ? kNoteLost : Notes{0}),
                              .address = channel_.address});
}

void ChannelReader::refresh_name() { thread_.name = text_of(channel_.name); }

}  // namespace perfslice
