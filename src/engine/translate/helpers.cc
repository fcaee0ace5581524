#include "engine/translate/helpers.h"

#include <algorithm>
#include <bit>
#include <exception>
#include <utility>

#include "os/cpu.h"

namespace perfslice {

Helpers::Helpers(const wire::Config& config, SharedSession& session)
    : config_(config),
      session_(session),
      cpus_(session->seats_in_file != 0 ? usable_cpu_count() : 0) {}

void Helpers::add(size_t channel) {
  if (cpus_ > 1) threads_.try_emplace(channel);
}

void Helpers::review(uint64_t now_ns) {
  constexpr uint64_t kReviewNs = 5'000'000;
  constexpr int kEnoughReviews = 2;
  if (now_ns < next_review_ns_) return;
  next_review_ns_ = now_ns + kReviewNs;
  size_t spare = cpus_;
  for (auto& [channel, thread] : threads_) {
    const uint64_t version = session_.channel(channel).version;
    const bool busy = std::exchange(thread.version, version) != version;
    thread.busy_reviews = busy ? std::min(thread.busy_reviews + 1, kEnoughReviews) : 0;
    spare -= busy && spare != 0 ? 1 : 0;
  }
  for (auto& [channel, thread] : threads_) {
    if (spare != 0 && thread.busy_reviews == kEnoughReviews &&
        session_.channel(channel).fetches.wants_helper) {
      --spare;
      if (!thread.helper) start_helper(channel, thread);
    } else {
      thread.helper.reset();
      thread.seat = {};
    }
  }
}

void Helpers::start_helper(size_t channel, Candidate& thread) {
  thread.seat = session_.map_seat(channel);
  if (!thread.seat) return;
  try {
    thread.helper.emplace(std::bit_cast<model::Parameters>(config_.cpu_model),
                          config_.modelled_counters(), session_.channel(channel).fetches,
                          thread.seat.bytes(), chunks_);
  } catch (const std::exception&) {
    // Under `ulimit -u` or `ulimit -v`, the thread goes on doing the work itself.
  }
}

}  // namespace perfslice
