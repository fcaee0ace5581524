// Reads hardware counters from user code, as perf_event_open(2) describes under "MMAP layout".
#pragma once

#include <linux/perf_event.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "wire/landmarks.h"

namespace perfslice::runtime {

// The only thing that needs real hardware. Tests pass a fake in its place.
struct Rdpmc {
  uint64_t operator()(uint32_t counter) const {
    return __builtin_ia32_rdpmc(static_cast<int>(counter));
  }
};

// Counts the events of the program's own code: those between each resume() and the next pause().
template <typename Read>
class HardwareCounters {
 public:
  using Page = const volatile perf_event_mmap_page;
  using Counts = std::array<uint64_t, wire::kMostCounters>;

  HardwareCounters() = default;
  explicit HardwareCounters(Read read) : read_(read) {}

  void add(Page* page) { pages_[count_++] = page; }
  bool active() const { return count_ != 0; }
  // Once one has been without a counter, the counts are worthless.
  bool failed() const { return failed_; }
  const Counts& counts() const { return counts_; }

  void resume() {
    for (size_t at = 0; at < count_; ++at) resumed_at_[at] = read(*pages_[at]);
  }
  void pause() {
    for (size_t at = 0; at < count_; ++at) {
      const uint64_t gap = read(*pages_[at]) - resumed_at_[at];
      counts_[at] += gap - std::min(gap, cost_[at]);
    }
  }
  // In place of pause(), after a gap in which only the way out of the runtime and back has run.
  // Later gaps are shortened by the least of those.
  void end_trial() {
    for (size_t at = 0; at < count_; ++at) {
      const uint64_t gap = read(*pages_[at]) - resumed_at_[at];
      cost_[at] = tried_ ? std::min(cost_[at], gap) : gap;
    }
    tried_ = true;
  }

 private:
  uint64_t read(Page& page) {
    for (;;) {
      const uint32_t version = page.lock;
      std::atomic_signal_fence(std::memory_order_seq_cst);
      const uint32_t index = page.cap_user_rdpmc != 0 ? page.index : 0;
      const int unused_bits = 64 - page.pmc_width;
      uint64_t count = page.offset;
      if (index != 0) count += static_cast<int64_t>(read_(index - 1) << unused_bits) >> unused_bits;
      std::atomic_signal_fence(std::memory_order_seq_cst);
      if (page.lock != version) continue;
      failed_ |= index == 0;
      return count;
    }
  }

  Read read_;
  std::array<Page*, wire::kMostCounters> pages_ = {};
  size_t count_ = 0;
  Counts resumed_at_ = {};
  Counts cost_ = {};
  Counts counts_ = {};
  bool tried_ = false;
  bool failed_ = false;
};

}  // namespace perfslice::runtime
