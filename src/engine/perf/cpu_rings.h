#pragma once

#include <functional>
#include <map>
#include <vector>

#include "engine/perf/records.h"
#include "engine/perf/ring.h"
#include "os/wakeups.h"

namespace perfslice {

// A ring on each CPU for groups that new threads inherit, read as one in the order of time.
class CpuRings {
 public:
  using Handler = std::function<void(int32_t cpu, const ThreadRecord&)>;

  // The group has GroupOptions::follows_threads, and outlives this. Throws Error.
  void add(int32_t cpu, const Descriptor& leader, size_t pages, const Wakeups& wakeups);

  // As Ring::collect, within a limit.
  void collect();
  void deliver(const Handler& handle);

  bool may_have_dropped() const;

 private:
  struct OnCpu {
    const Descriptor* owner;
    Ring ring;
    std::vector<uint64_t> later;  // Records that were too new to be put in order.
  };

  std::map<int32_t, OnCpu> cpus_;
};

}  // namespace perfslice
