#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <utility>

#include "wire/channel.h"
#include "wire/path.h"

namespace perfslice::runtime {

template <typename T>
std::span<const std::byte> bytes_of(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

// Writes a thread's rows and totals to its channel. A full ring blocks, so nothing is lost.
class RowWriter {
 public:
  RowWriter() = default;
  RowWriter(wire::Channel& channel, wire::EventSet events);

  std::span<const wire::Event> events() const { return {events_.data(), event_count_}; }
  // The channel's totals: where the thread had got to before execve, or zeros.
  wire::Counts totals() const;

  // `count_of(event)` gives each cumulative count. The tool does not see the row until it is
  // confirmed.
  template <typename CountOf>
  void append(uint64_t flags, CountOf count_of) {
    if (written_ >= next_look_) make_room();
    uint64_t* word = row_at(written_);
    *word = flags;
    for (const wire::Event event : events()) *++word = count_of(event);
    written_ += row_words_;
    channel_->written.store(written_, std::memory_order_release);
  }

  // A row for each word, shown at once. All earlier rows are confirmed with them.
  void append_words(uint64_t flags, std::span<const uint64_t> words);

  // The tool sees it at once, so all rows must be confirmed. It must fit an eighth of the ring.
  void append_packet(wire::Packet kind, std::initializer_list<std::span<const std::byte>> parts);

  // Has the tool read now, rather than when the ring is half full.
  void wake_reader();
  // Returns when the tool has read all confirmed rows, or has died.
  void wait_until_read();

  bool all_confirmed() const { return written_ == published_; }
  // Lets the tool see all rows so far.
  void confirm() {
    published_ = written_;
    channel_->published.store(published_, std::memory_order_release);
  }
  // Takes back the unconfirmed rows that end after this many instructions, and confirms the rest.
  void keep_up_to(uint64_t instructions);

  template <typename CountOf>
  void set_totals(uint64_t address, CountOf count_of) {
    channel_->address.store(address, std::memory_order_relaxed);
    auto& totals = channel_->totals[++version_ % 2];
    for (const wire::Event event : events()) {
      totals[event].store(count_of(event), std::memory_order_relaxed);
    }
    channel_->version.store(version_, std::memory_order_release);
  }
  void set_whole(bool whole) { channel_->whole.store(whole, std::memory_order_release); }

  // Whether it has made a system call since it was last asked.
  bool take_called_kernel() { return std::exchange(called_kernel_, false); }

 private:
  uint64_t* row_at(uint64_t position) const {
    return &channel_->ring[position % wire::Channel::kRingWords];
  }
  void make_room();

  wire::Channel* channel_ = nullptr;
  uint64_t written_ = 0;
  uint64_t published_ = 0;
  uint64_t next_look_ = 0;  // The position at which to see how far the tool has read.
  uint64_t version_ = 0;
  bool called_kernel_ = false;
  uint8_t row_words_ = 0;
  uint8_t instructions_word_ = 0;
  uint8_t event_count_ = 0;
  std::array<wire::Event, wire::kEventCount> events_ = {};
};

}  // namespace perfslice::runtime
