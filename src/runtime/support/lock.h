#pragma once

#include <atomic>
#include <cstdint>

#include "runtime/support/cpu.h"
#include "runtime/support/system.h"

namespace perfslice::runtime {

inline void raise_to(std::atomic<uint32_t>& highest, uint32_t value) {
  for (uint32_t seen = highest; seen < value && !highest.compare_exchange_weak(seen, value);) {
  }
}

// A mutex that a forked child may unlock. Use it with std::lock_guard.
class Lock {
 public:
  // After each second of waiting, `on_long_wait` is given the holder's GS base (or 0), and for how
  // many seconds nobody has let go.
  explicit constexpr Lock(void (*on_long_wait)(uint64_t, int)) : on_long_wait_(on_long_wait) {}

  void lock() {
    acquire();
    holder_.store(read_gs_base(), std::memory_order_relaxed);
  }

  bool try_lock() {
    uint32_t expected = kFree;
    if (!state_.compare_exchange_strong(expected, kHeld, std::memory_order_acquire)) return false;
    holder_.store(read_gs_base(), std::memory_order_relaxed);
    return true;
  }

  void unlock() {
    holder_.store(0, std::memory_order_relaxed);
    if (state_.exchange(kFree, std::memory_order_release) == kContended) futex_wake_one(&state_);
  }

 private:
  void acquire() {
    for (int spin = 0; spin < kSpins; ++spin) {
      uint32_t expected = kFree;
      if (state_.load(std::memory_order_relaxed) == kFree &&
          state_.compare_exchange_strong(expected, kHeld, std::memory_order_acquire)) {
        return;
      }
      __builtin_ia32_pause();
    }
    int seconds = 0;
    while (state_.exchange(kContended, std::memory_order_acquire) != kFree) {
      seconds = futex_wait(&state_, kContended, kLongWaitNs) ? 0 : seconds + 1;
      if (seconds != 0) on_long_wait_(holder_, seconds);
    }
  }

  static constexpr uint32_t kFree = 0;
  static constexpr uint32_t kHeld = 1;
  static constexpr uint32_t kContended = 2;
  static constexpr int kSpins = 100;  // About as long as one translation.
  static constexpr uint64_t kLongWaitNs = 1'000'000'000;

  std::atomic<uint32_t> state_ = kFree;
  std::atomic<uint64_t> holder_ = 0;
  void (*on_long_wait_)(uint64_t, int);
};

}  // namespace perfslice::runtime
