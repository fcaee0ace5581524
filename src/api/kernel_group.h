#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "core/column.h"
#include "core/snapshot.h"
#include "os/descriptor.h"

namespace perfslice::api {

// A group of kernel counters for the calling thread, which count only while it is outside the
// library. Only the constructor allocates. Call every function from inside the library.
class KernelGroup {
 public:
  // With a period, the first event overflows. Throws Error.
  explicit KernelGroup(std::span<const Column> columns, uint64_t period = 0);

  const Descriptor& leader() const { return events_.front(); }

  // Returns false if the thread has too many groups running.
  bool start();
  void stop();

  // Brings count() and time() up to date. Returns false if the kernel has lost the counters.
  bool update();
  // Cumulative, minus the library's own instructions and branches. It can decrease, if a caller's
  // way in and out is shorter than the calibrated one.
  int64_t count(size_t event) const;
  CounterTime time() const { return {words_[1], words_[2]}; }

 private:
  static constexpr size_t kHeaderWords = 3;

  // The library's overhead in one event, per exit and per neighbour; see CounterSwitch.
  struct Toll {
    uint64_t exit = 0;
    uint64_t neighbour = 0;
  };

  void calibrate(std::span<const Column> columns);
  std::vector<uint64_t> least_counts_of_an_exit(size_t groups);
  void pay_tolls();

  std::vector<Descriptor> events_;
  std::vector<uint64_t> words_;
  std::vector<Toll> tolls_;
  std::vector<uint64_t> own_;  // The library's share of each count.
  bool running_ = false;
  uint64_t paid_exits_ = 0;
  uint64_t paid_neighbours_ = 0;
};

}  // namespace perfslice::api
