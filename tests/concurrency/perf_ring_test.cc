#include <gtest/gtest.h>
#include <linux/perf_event.h>

#include <array>
#include <atomic>
#include <numeric>
#include <thread>
#include <vector>

#include "engine/perf/ring.h"

namespace perfslice::test {
namespace {

// A mapping whose records hold consecutive numbers. It waits for room where the kernel would drop.
struct NumberedRing {
  void write_record(size_t words) {
    uint64_t head = control.data_head;
    const std::atomic_ref tail(control.data_tail);
    while (head + words * sizeof head - tail.load(std::memory_order_acquire) > sizeof data) {
      std::this_thread::yield();
    }
    for (; words != 0; --words, head += sizeof head) {
      data[head / sizeof head % data.size()] = head / sizeof head;
    }
    std::atomic_ref(control.data_head).store(head, std::memory_order_release);
  }

  perf_event_mmap_page control = {.data_offset = sizeof control, .data_size = sizeof data};
  std::array<uint64_t, 4096> data = {};
};

TEST(PerfRing, RecordsThatWrapAroundAreDrainedWholeAndInOrder) {
  constexpr size_t kRecords = 20'000;
  constexpr size_t kRecordWords = 7;
  std::vector<uint64_t> expected(kRecords * kRecordWords);
  std::iota(expected.begin(), expected.end(), 0);

  NumberedRing ring;
  const std::jthread kernel([&] {
    for (size_t record = 0; record < kRecords; ++record) ring.write_record(kRecordWords);
  });
  std::vector<uint64_t> words;
  while (words.size() < expected.size()) {
    drain_ring(std::as_writable_bytes(std::span(&ring, 1)), words);
    EXPECT_EQ(words.size() % kRecordWords, 0U);
    std::this_thread::yield();
  }
  EXPECT_EQ(words, expected);
}

}  // namespace
}  // namespace perfslice::test
