#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <vector>

#include "engine/perf/records.h"
#include "os/clock.h"
#include "os/descriptor.h"
#include "os/mapping.h"

namespace perfslice {

// Appends all unread records of a mapped ring buffer to `words`, unwrapped, and advances data_tail.
// Returns how many bytes of the ring were free.
size_t drain_ring(std::span<std::byte> mapping, std::vector<uint64_t>& words);

// A perf_event ring buffer, and a backlog of records that were copied out but not yet handled.
class Ring {
 public:
  // `pages` is a power of two. If locked memory is short, the ring is smaller or does not exist.
  Ring(const Descriptor& event, size_t pages);

  bool exists() const { return static_cast<bool>(mapping_); }

  // Empties the ring into the backlog, and returns whether there was anything. It is safe while
  // the result of take() is in use.
  bool collect();
  size_t backlog_bytes() const { return backlog_.size() * sizeof(uint64_t); }
  // The backlog, valid until the next call.
  std::span<const uint64_t> take();

  // Whether the ring was last seen full, or is missing. The kernel reports a loss only with the
  // next record, which may never come.
  bool may_have_dropped() const { return may_have_dropped_; }

 private:
  Mapping mapping_;
  bool may_have_dropped_ = true;
  std::vector<uint64_t> backlog_;
  std::vector<uint64_t> taken_;
};

// One ring buffer per CPU for inherited groups, read as one stream in time order.
class CpuRings {
 public:
  using Handler = std::function<void(int32_t cpu, const ThreadRecord&)>;

  // The group must have GroupOptions::follows_threads, and outlive this object. Throws Error.
  void add(int32_t cpu, const Descriptor& leader, size_t pages, const Wakeups& wakeups);

  // As Ring::collect, up to a limit on the backlog.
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
