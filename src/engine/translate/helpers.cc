#include "engine/translate/helpers.h"

#include <pthread.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "model/fetch_unit.h"
#include "os/clock.h"
#include "os/cpu.h"
#include "os/signals.h"

namespace perfslice {
namespace {

using wire::FetchQueue;

constexpr uint64_t kReviewNs = 5'000'000;
// A thread that sends nothing for this long is in the kernel, or waits for a CPU.
constexpr uint64_t kPatienceNs = 100'000;
constexpr uint64_t kShortestRestNs = 200'000;
constexpr uint64_t kLongestRestNs = 50'000'000;

}  // namespace

// It polls, so that the thread need make no system call. That is a waste if the two do not run at
// the same time, so it rests for longer after each spell that has done more harm than good.
class Helpers::Helper {
 public:
  // Throws std::system_error.
  Helper(const wire::Config& config, FetchQueue& queue, Mapping seat)
      : cpu_(std::bit_cast<model::Parameters>(config.cpu_model)),
        own_(model::FetchUnit::sizes(cpu_).own),
        seat_(std::move(seat)),
        unit_(make_unit(config)),
        queue_(queue) {
    const AllSignalsBlocked blocked;
    thread_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
  }

 private:
  model::FetchUnit make_unit(const wire::Config& config) {
    model::Space shared(reinterpret_cast<uintptr_t>(seat_.bytes().data()));
    model::Space own(reinterpret_cast<uintptr_t>(own_.data()));
    const auto counters = static_cast<model::CounterSet>(config.events >> wire::kFirstModelled);
    return {cpu_, model::SimulatedParts(counters), shared, own};
  }

  void work(const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any never;
    uint32_t seen = queue_.submitted;
    for (uint64_t rest_ns = kShortestRestNs; !stop.stop_requested();) {
      if (queue_.submitted != seen) {
        rest_ns = serve(stop) ? kShortestRestNs : std::min(2 * rest_ns, kLongestRestNs);
        seen = queue_.submitted;
      }
      never.wait_for(lock, stop, std::chrono::nanoseconds(rest_ns), [] { return false; });
    }
  }

  // Returns whether this spell has saved the thread time.
  bool serve(const std::stop_token& stop) {
    uint64_t now_ns = monotonic_ns();
    for (const uint64_t start_ns = now_ns; !queue_.try_hold(FetchQueue::kHelper);) {
      if ((now_ns = monotonic_ns()) - start_ns > kPatienceNs) return false;
    }
    // The time worked, less the time for which the thread has slept on us. Old credit lapses.
    constexpr int64_t kMostCreditNs = 5'000'000;
    int64_t credit_ns = 0;
    uint32_t done = queue_.done;
    uint32_t submitted = done;
    for (uint64_t latest_ns = now_ns; credit_ns >= 0 && !stop.stop_requested();) {
      if (submitted == done) submitted = queue_.submitted.load(std::memory_order_acquire);
      const bool has_work = submitted != done;
      if (has_work) {
        unit_.run(done);
        queue_.done.store(++done, std::memory_order_release);
      } else {
        __builtin_ia32_pause();
      }
      const uint64_t before_ns = std::exchange(now_ns, monotonic_ns());
      const auto spent_ns = static_cast<int64_t>(now_ns - before_ns);
      if (queue_.thread_sleeps) {
        wake_all(&queue_.done);
        credit_ns -= spent_ns;
      } else if (has_work) {
        credit_ns = std::min(credit_ns + spent_ns, kMostCreditNs);
      } else if (now_ns - latest_ns > kPatienceNs) {
        break;
      }
      if (has_work) latest_ns = now_ns;
    }
    queue_.let_go();
    wake_all(&queue_.done);
    return credit_ns > static_cast<int64_t>(kPatienceNs);
  }

  model::Parameters cpu_;
  std::vector<std::byte> own_;
  Mapping seat_;
  model::FetchUnit unit_;
  FetchQueue& queue_;
  std::jthread thread_;
};

Helpers::Helpers(const wire::Config& config, SharedSession& session)
    : config_(config),
      session_(session),
      cpus_(session->seats_in_file != 0 ? usable_cpu_count() : 0) {}

Helpers::~Helpers() = default;

void Helpers::add(size_t channel) {
  if (cpus_ > 1) threads_.try_emplace(channel);
}

void Helpers::remove(size_t channel) { threads_.erase(channel); }

void Helpers::review(uint64_t now_ns) {
  if (now_ns < next_review_ns_) return;
  next_review_ns_ = now_ns + kReviewNs;
  size_t spare = cpus_;
  for (auto& [channel, thread] : threads_) {
    const uint64_t version = session_.channel(channel).version;
    const bool busy = std::exchange(thread.version, version) != version;
    thread.busy_reviews = busy ? std::min(thread.busy_reviews + 1, 2) : 0;
    spare -= busy && spare != 0 ? 1 : 0;
  }
  for (auto& [channel, thread] : threads_) {
    FetchQueue& queue = session_.channel(channel).fetches;
    if (spare == 0 || thread.busy_reviews < 2 || !queue.wants_helper) {
      thread.helper.reset();
      continue;
    }
    --spare;
    if (thread.helper) continue;
    try {
      if (Mapping seat = session_.map_seat(channel))
        thread.helper = std::make_unique<Helper>(config_, queue, std::move(seat));
    } catch (const std::exception&) {
      // Under `ulimit -u` or `ulimit -v`, the thread does the work itself.
    }
  }
}

}  // namespace perfslice
