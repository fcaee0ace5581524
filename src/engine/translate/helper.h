#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <stop_token>
#include <thread>
#include <vector>

#include "model/fetch_unit.h"
#include "wire/fetch_queue.h"

namespace perfslice {

// A thread that runs the FetchUnit for one of the program's (wire/fetch_queue.h).
//
// It polls, so that the other need make no system call. That does harm if the two do not run at
// the same time, or if the program pauses often. So it works in *spells*, and rests for longer
// after each that has not paid.
class Helper {
 public:
  // It adds the chunks that it runs to `chunks`. Throws std::system_error.
  Helper(const model::Parameters& cpu, model::CounterSet counters, wire::FetchQueue& queue,
         std::span<std::byte> seat, std::atomic<uint64_t>& chunks);

 private:
  void work(const std::stop_token& stop);
  bool serve(const std::stop_token& stop);

  std::vector<std::byte> own_memory_;
  model::Space own_;
  model::Space seat_;
  model::FetchUnit unit_;
  wire::FetchQueue& queue_;
  std::atomic<uint64_t>& chunks_;
  std::jthread thread_;
};

}  // namespace perfslice
