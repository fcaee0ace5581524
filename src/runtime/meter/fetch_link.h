#pragma once

#include <cstdint>
#include <utility>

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

  void ask_for_helper() {
    if (!queue_.wants_helper.load(std::memory_order_relaxed)) queue_.wants_helper = true;
  }
  bool has_helper() const {
    return queue_.holder.load(std::memory_order_relaxed) == wire::FetchQueue::kHelper;
  }

  // The chunks that have been added and not taken back.
  uint32_t waiting() const { return added_ - taken_; }
  model::FetchWork& next() const { return unit_.work(added_); }
  void add() { ++added_; }
  // Lets the helper see those. It waits for their stores, so it costs least a while after add().
  void publish();
  // Returns the oldest of those, once it has been run.
  const model::FetchWork& take();
  // Whether it has made a system call since it was last asked.
  bool take_called_kernel() { return std::exchange(called_kernel_, false); }

 private:
  void wait_or_run();

  model::FetchUnit unit_;
  wire::FetchQueue own_queue_ = {};
  wire::FetchQueue& queue_;
  uint32_t added_;
  uint32_t published_;
  uint32_t done_;  // As last seen.
  uint32_t taken_;
  bool called_kernel_ = false;
};

}  // namespace perfslice::runtime
