#include "runtime/meter/fetch_link.h"

#include "runtime/meter/tool_link.h"
#include "runtime/support/system.h"

namespace perfslice::runtime {

// The queue's counts go on across an execve.
FetchLink::FetchLink(const model::FetchUnit& unit, wire::FetchQueue* shared)
    : unit_(unit),
      queue_(shared != nullptr ? *shared : own_queue_),
      added_(queue_.submitted),
      published_(added_),
      done_(added_),
      taken_(added_) {}

void FetchLink::publish() {
  asm volatile("sfence" ::: "memory");
  queue_.submitted.store(published_ = added_, std::memory_order_release);
}

const model::FetchWork& FetchLink::take() {
  if (done_ == taken_) wait_or_run();
  if (done_ != taken_ + 1) model::prefetch_lines(&unit_.work(taken_ + 1).miss_count, 6);
  return unit_.work(taken_++);
}

void FetchLink::wait_or_run() {
  // About 100 microseconds, or many times what a running helper takes for a chunk. The program may
  // have turned the time-stamp counter off.
  constexpr int kSpins = 4000;
  constexpr uint64_t kNapNs = 1'000'000;
  for (int64_t spins = 0; (done_ = queue_.done.load(std::memory_order_acquire)) == taken_;
       ++spins) {
    if (queue_.try_hold(wire::FetchQueue::kThread)) {
      publish();
      for (done_ = queue_.done; done_ != added_; ++done_) unit_.run(done_);
      queue_.done.store(done_, std::memory_order_relaxed);
      return queue_.let_go();
    }
    if (published_ == taken_) publish();
    __builtin_ia32_pause();
    if (spins < kSpins) continue;
    if (!tool_alive()) queue_.let_go();
    queue_.thread_sleeps = called_kernel_ = true;
    if (has_helper()) futex_wait(&queue_.done, taken_, kNapNs);
    queue_.thread_sleeps = false;
  }
}

}  // namespace perfslice::runtime
