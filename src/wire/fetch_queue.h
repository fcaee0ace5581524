// How a thread hands chunks of its trace to a *helper*, a thread of the tool's that runs the
// model::FetchUnit for it. That unit's work and tables lie in the thread's *seat*, a part of the
// shared file. Without a helper the thread runs the same unit itself, so the counts are the same.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace perfslice::wire {

// Only so many channels have a seat.
inline constexpr size_t kMostSeats = 256;

struct FetchQueue {
  enum Holder : uint32_t { kNobody, kThread, kHelper };

  // Only the holder runs the unit. A helper holds it for as long as chunks keep coming.
  alignas(64) std::atomic<Holder> holder;
  std::atomic<bool> wants_helper;
  std::atomic<bool> thread_sleeps;  // On `done`, which is a futex.
  // These two count chunks, and wrap around.
  alignas(64) std::atomic<uint32_t> submitted;
  alignas(64) std::atomic<uint32_t> done;

  bool try_hold(Holder who) {
    Holder expected = kNobody;
    return holder.load(std::memory_order_relaxed) == kNobody &&
           holder.compare_exchange_strong(expected, who, std::memory_order_acquire);
  }
  void let_go() { holder.store(kNobody, std::memory_order_release); }
};

}  // namespace perfslice::wire
