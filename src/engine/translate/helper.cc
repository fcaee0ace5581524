#include "engine/translate/helper.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "engine/translate/shared_session.h"
#include "os/clock.h"
#include "os/signals.h"

namespace perfslice {
namespace {

// A thread that sends nothing for this long is in the kernel, or waits for a CPU.
constexpr uint64_t kHelpersPatienceNs = 100'000;

// The time that a spell has saved the thread, less the time that it has cost.
class Credit {
 public:
  bool spent() const { return ns_ < 0; }
  bool paid() const { return ns_ > kFirstNs; }

  void note_sleep(uint64_t ns) { ns_ -= static_cast<int64_t>(ns); }
  // A thread that awaits a chunk, as at a system call, has awaited the one before it too.
  void note_chunk(uint64_t ns, bool awaited) {
    const int64_t previous_ns = std::exchange(previous_ns_, awaited ? 0 : ns);
    ns_ = std::min(ns_ + (awaited ? -kRoundTripNs : previous_ns), kMostNs);
  }

 private:
  static constexpr int64_t kRoundTripNs = 1'000;
  static constexpr int64_t kFirstNs = 200'000;
  static constexpr int64_t kMostNs = 5'000'000;  // So that old savings lapse.

  int64_t ns_ = kFirstNs;
  int64_t previous_ns_ = 0;
};

}  // namespace

Helper::Helper(const model::Parameters& cpu, model::CounterSet counters, wire::FetchQueue& queue,
               std::span<std::byte> seat, std::atomic<uint64_t>& chunks)
    : own_memory_(model::FetchUnit::sizes(cpu).own),
      own_(reinterpret_cast<uintptr_t>(own_memory_.data())),
      seat_(reinterpret_cast<uintptr_t>(seat.data())),
      unit_(cpu, model::SimulatedParts(counters), seat_, own_),
      queue_(queue),
      chunks_(chunks) {
  const AllSignalsBlocked blocked;
  thread_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
}

void Helper::work(const std::stop_token& stop) {
  constexpr std::chrono::microseconds kShortestRest(200);
  constexpr std::chrono::microseconds kLongestRest(20'000);
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any alarm;
  uint32_t seen = queue_.submitted;
  for (std::chrono::microseconds rest = kShortestRest; !stop.stop_requested();) {
    if (queue_.submitted != seen) {
      rest = serve(stop) ? kShortestRest : std::min(2 * rest, kLongestRest);
      seen = queue_.submitted;
    }
    alarm.wait_for(lock, stop, rest, [] { return false; });
  }
}

// One spell. Returns whether it has paid.
bool Helper::serve(const std::stop_token& stop) {
  uint64_t now_ns = monotonic_ns();
  for (const uint64_t start_ns = now_ns; !queue_.try_hold(wire::FetchQueue::kHelper);) {
    if ((now_ns = monotonic_ns()) - start_ns > kHelpersPatienceNs) return false;
  }
  Credit credit;
  const uint32_t first = queue_.done;
  uint32_t done = first;
  uint32_t submitted = done;
  for (uint64_t latest_ns = now_ns; !credit.spent() && !stop.stop_requested();) {
    if (submitted == done) submitted = queue_.submitted.load(std::memory_order_acquire);
    const bool has_work = submitted != done;
    const bool awaited = has_work && unit_.work(done).request.for_later == 0;
    if (has_work) {
      unit_.run(done);
      queue_.done.store(++done, std::memory_order_release);
    } else {
      __builtin_ia32_pause();
    }
    const uint64_t before_ns = std::exchange(now_ns, monotonic_ns());
    if (has_work) latest_ns = now_ns;
    if (queue_.thread_sleeps) {
      wake_all(&queue_.done);
      credit.note_sleep(now_ns - before_ns);
    } else if (has_work) {
      credit.note_chunk(now_ns - before_ns, awaited);
    } else if (now_ns - latest_ns > kHelpersPatienceNs) {
      break;
    }
  }
  queue_.let_go();
  wake_all(&queue_.done);
  chunks_ += done - first;
  return credit.paid();
}

}  // namespace perfslice
