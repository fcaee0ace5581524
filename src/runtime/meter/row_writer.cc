#include "runtime/meter/row_writer.h"

#include "runtime/meter/tool_link.h"
#include "runtime/support/system.h"

namespace perfslice::runtime {

RowWriter::RowWriter(wire::Channel& channel, wire::EventSet events)
    : channel_(&channel),
      written_(channel.written),
      published_(channel.published),
      version_(channel.version),
      row_words_(wire::row_words(events)) {
  for (uint8_t index = 0; index < wire::kEventCount; ++index) {
    const auto event = static_cast<wire::Event>(index);
    if ((events & bit(event)) == 0) continue;
    events_[event_count_++] = event;
    if (event == wire::kInstructions) instructions_word_ = event_count_;
  }
}

wire::Counts RowWriter::totals() const {
  wire::Counts counts = {};
  for (const wire::Event event : events()) counts[event] = channel_->totals[version_ % 2][event];
  return counts;
}

void RowWriter::append_words(uint64_t flags, std::span<const uint64_t> words) {
  for (const uint64_t word : words) {
    append(flags, [&](wire::Event) { return word; });
    confirm();
  }
}

void RowWriter::append_packet(wire::Packet kind,
                              std::initializer_list<std::span<const std::byte>> parts) {
  const auto begin = [&](wire::Packet which, uint64_t bytes) {
    uint64_t* row = row_at(written_);
    *row = wire::kRowOfPacket | static_cast<uint64_t>(which) << wire::kRowFlagBits |
           bytes << wire::kPacketSizeShift;
    written_ += wire::packet_words(bytes, row_words_);
    return reinterpret_cast<std::byte*>(row + 1);
  };
  size_t bytes = 0;
  for (const auto part : parts) bytes += part.size();
  const size_t words = wire::packet_words(bytes, row_words_);
  const size_t before_end = wire::Channel::kRingWords - written_ % wire::Channel::kRingWords;
  if (written_ + 2 * words > next_look_) make_room();
  if (words > before_end) begin(wire::Packet::kFiller, (before_end - 1) * sizeof(uint64_t));

  std::byte* next = begin(kind, bytes);
  for (const auto part : parts) {
    if (!part.empty()) __builtin_memcpy(next, part.data(), part.size());
    next += part.size();
  }
  channel_->written.store(written_, std::memory_order_release);
  confirm();
}

void RowWriter::wake_reader() {
  wake_tool();
  called_kernel_ = true;
}

void RowWriter::wait_until_read() {
  constexpr uint64_t kPatienceNs = 1'000'000;
  wake_reader();
  while (tool_alive()) {
    channel_->waiting_for_room = 1;
    if (channel_->consumed == published_) break;
    futex_wait(&channel_->waiting_for_room, 1, kPatienceNs);
  }
  channel_->waiting_for_room = 0;
}

void RowWriter::keep_up_to(uint64_t instructions) {
  while (written_ != published_ &&
         row_at(written_ - row_words_)[instructions_word_] > instructions) {
    written_ -= row_words_;
  }
  channel_->written.store(written_, std::memory_order_release);
  confirm();
}

void RowWriter::make_room() {
  constexpr uint64_t kQuarter = wire::Channel::kRingWords / 4;
  constexpr uint64_t kPatienceNs = 100'000'000;
  next_look_ = written_ + kQuarter;
  if (written_ - channel_->consumed < 2 * kQuarter) return;

  if (tool_alive()) wake_tool();
  while (tool_alive()) {
    channel_->waiting_for_room = 1;
    if (next_look_ - channel_->consumed <= wire::Channel::kRingWords) break;
    futex_wait(&channel_->waiting_for_room, 1, kPatienceNs);
  }
  channel_->waiting_for_room = 0;
  called_kernel_ = true;
}

}  // namespace perfslice::runtime
