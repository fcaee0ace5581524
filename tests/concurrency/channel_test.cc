// The runtime's end of a channel on one thread, and the tool's on another.
#include <gtest/gtest.h>

#include <atomic>
#include <memory>
#include <numeric>
#include <thread>
#include <vector>

#include "engine/translate/channel_reader.h"
#include "runtime/meter/row_writer.h"

namespace perfslice::test {
namespace {

using Words = std::vector<uint64_t>;

constexpr wire::EventSet kCounted = bit(wire::kInstructions) | bit(wire::kBranches);
constexpr uint64_t kRowsInRing = wire::Channel::kRingWords / wire::row_words(kCounted);
constexpr uint64_t kRows = 20 * kRowsInRing;

// The counts of a row fit only each other, so that a torn one shows.
auto counts_at(uint64_t instructions) {
  return
      [=](wire::Event event) { return event == wire::kBranches ? 3 * instructions : instructions; };
}

Words from_one_to(uint64_t last) {
  Words numbers(last);
  std::iota(numbers.begin(), numbers.end(), 1);
  return numbers;
}

struct RowLog : Sink {
  void snapshots(const Batch& batch) override {
    for (size_t row = 0; row < batch.size(); ++row) {
      instructions.push_back(batch.counts(0)[row]);
      if (batch.counts(1)[row] != 3 * instructions.back()) ++torn;
    }
  }
  void thread_ended(const Thread& /*thread*/, const Snapshot& /*last*/) override {}

  Words instructions;
  size_t torn = 0;
};

// Keeps each packet, after the number of rows that came before it.
class PacketLog : public PathReader {
 public:
  PacketLog(const RowLog& rows, std::vector<Words>& packets) : rows_(rows), packets_(packets) {}

  void take(wire::Packet kind, PacketFields fields, const Context& /*context*/) override {
    if (kind == wire::Packet::kFiller) return;
    fields.take_into(packets_.emplace_back(Words{rows_.instructions.size()}));
  }

 private:
  const RowLog& rows_;
  std::vector<Words>& packets_;
};

class Channel : public testing::Test {
 protected:
  // The reader starts late, so that the writer has to wait for room.
  template <typename Write>
  void drain_while(Write write) {
    RowFormat format(job_, kCounted, nullptr);
    format.make_path_reader = [&] { return std::make_unique<PacketLog>(rows_, packets_); };
    ChannelReader reader(*channel_, format, 1, mappings_.reader_for(1));
    const std::jthread writer = start(write);
    while (channel_->waiting_for_room == 0 && !done_) std::this_thread::yield();
    EXPECT_FALSE(done_) << "the ring never filled";
    while (!done_) {
      if (!reader.drain(batch_, rows_)) std::this_thread::yield();
    }
    reader.finish(ChannelReader::Fate::kEnded, batch_, rows_);
  }

  template <typename Write>
  std::jthread start(Write write) {
    return std::jthread([this, write] {
      runtime::RowWriter writer(*channel_, kCounted);
      write(writer);
      done_ = true;
    });
  }

  const Job job_ = {.layout = {.columns = {{.encoding = CountedEvent::kInstructions},
                                           {.encoding = CountedEvent::kBranches}}}};
  const std::unique_ptr<wire::Channel> channel_ = std::make_unique<wire::Channel>();
  std::atomic<bool> done_ = false;
  KnownMappings mappings_;
  Batch batch_{job_.layout.columns.size()};
  RowLog rows_;
  std::vector<Words> packets_;
};

TEST_F(Channel, RowsPassThroughAFullRingWholeAndInOrder) {
  drain_while([](runtime::RowWriter& writer) {
    for (uint64_t row = 1; row <= kRows; ++row) {
      writer.append(0, counts_at(row));
      writer.confirm();
    }
  });
  EXPECT_EQ(rows_.torn, 0U);
  EXPECT_EQ(rows_.instructions, from_one_to(kRows));
}

TEST_F(Channel, RowsThatAreTakenBackAreNeverRead) {
  drain_while([](runtime::RowWriter& writer) {
    for (uint64_t row = 1; row <= kRows; ++row) {
      for (uint64_t ahead = 0; ahead <= row % 3; ++ahead) writer.append(0, counts_at(row + ahead));
      writer.keep_up_to(row);
    }
  });
  EXPECT_EQ(rows_.torn, 0U);
  EXPECT_EQ(rows_.instructions, from_one_to(kRows));
}

TEST_F(Channel, PacketsOfEverySizeKeepTheirPlaceAmongTheRows) {
  constexpr uint64_t kPackets = 400;
  constexpr uint64_t kLongest = wire::Channel::kRingWords / 8 - 1;
  std::vector<Words> sent;
  for (uint64_t row = 1; row <= kPackets; ++row) {
    sent.emplace_back(1 + (row == 1 ? kLongest : row * 997 % kLongest), row);
  }
  drain_while([&](runtime::RowWriter& writer) {
    for (const Words& packet : sent) {
      writer.append(0, counts_at(packet[0]));
      writer.confirm();
      writer.append_packet(wire::Packet::kPath, {std::as_bytes(std::span(packet).subspan(1))});
    }
  });
  EXPECT_EQ(rows_.instructions, from_one_to(kPackets));
  EXPECT_EQ(packets_, sent);
}

TEST_F(Channel, TotalsAreReadWholeWhileTheyChange) {
  const RowFormat format(job_, kCounted, nullptr);
  ChannelReader reader(*channel_, format, 1, mappings_.reader_for(1));
  const std::jthread changer = start([](runtime::RowWriter& writer) {
    for (uint64_t count = 1; count <= kRows; ++count) writer.set_totals(0, counts_at(count));
  });
  while (!done_) reader.sample(batch_, rows_);
  reader.sample(batch_, rows_);
  EXPECT_EQ(rows_.torn, 0U);
  EXPECT_EQ(rows_.instructions.back(), kRows);
}

}  // namespace
}  // namespace perfslice::test
