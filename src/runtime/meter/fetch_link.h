#pragma once

#include <cstdint>

#include "model/fetch_unit.h"
#include "wire/fetch_queue.h"

namespace perfslice::runtime {

// A thread's end of its wire::FetchQueue. It has each chunk run by a helper, or else runs it.
class FetchLink {
 public:
  // `shared` is null if the unit's memory is not a seat, so that no helper can come.
  FetchLink(const model::FetchUnit& unit, wire::FetchQueue* shared);
  FetchLink(const FetchLink&) = delete;
  FetchLink& operator=(const FetchLink&) = delete;

  void ask_for_helper() { queue_.wants_helper.store(true, std::memory_order_relaxed); }
  bool has_helper() const {
    return queue_.holder.load(std::memory_order_relaxed) == wire::FetchQueue::kHelper;
  }

  // The chunks that have been submitted and not taken back.
  uint32_t waiting() const { return submitted_ - taken_; }
  model::FetchWork& next() const { return unit_.work(submitted_); }
  void submit() { queue_.submitted.store(++submitted_, std::memory_order_release); }
  // Returns the oldest of those, once it has been run.
  const model::FetchWork& take();

 private:
  void wait_or_run();

  model::FetchUnit unit_;
  wire::FetchQueue own_queue_ = {};
  wire::FetchQueue& queue_;
  uint32_t submitted_;
  uint32_t done_;  // As last seen.
  uint32_t taken_;
};

}  // namespace perfslice::runtime
