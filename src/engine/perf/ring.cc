#include "engine/perf/ring.h"

#include <linux/perf_event.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <utility>

#include "core/error.h"
#include "os/clock.h"
#include "os/perf_event.h"

namespace perfslice {

size_t drain_ring(std::span<std::byte> mapping, std::vector<uint64_t>& words) {
  auto& control = *reinterpret_cast<perf_event_mmap_page*>(mapping.data());
  const std::span<std::byte> data = mapping.subspan(control.data_offset, control.data_size);
  // Acquire, so that the records up to the head are seen whole.
  const uint64_t head = std::atomic_ref(control.data_head).load(std::memory_order_acquire);
  const size_t size = head - control.data_tail;
  if (size == 0) return data.size();

  const size_t start = control.data_tail % data.size();
  const size_t before_wrap = std::min(size, data.size() - start);
  const size_t old_words = words.size();
  words.resize(old_words + size / sizeof(uint64_t));
  auto* out = reinterpret_cast<std::byte*>(&words[old_words]);
  std::memcpy(out, &data[start], before_wrap);
  std::memcpy(out + before_wrap, data.data(), size - before_wrap);
  // Release, so that the kernel overwrites nothing before it is copied.
  std::atomic_ref(control.data_tail).store(head, std::memory_order_release);
  return data.size() - size;
}

Ring::Ring(const Descriptor& event, size_t pages) {
  const auto page_size = static_cast<size_t>(getpagesize());
  for (; pages != 0 && !mapping_; pages /= 2) mapping_ = {event.get(), (1 + pages) * page_size};
  may_have_dropped_ = !mapping_;
}

bool Ring::collect() {
  // The size of a sample with the most events that a run may have.
  constexpr size_t kLargestSampleBytes = 320;
  if (!mapping_) return false;
  const size_t before = backlog_.size();
  const size_t free_bytes = drain_ring(mapping_.bytes(), backlog_);
  if (backlog_.size() == before) return false;
  may_have_dropped_ = free_bytes <= kLargestSampleBytes;
  return true;
}

std::span<const uint64_t> Ring::take() {
  taken_.clear();
  taken_.swap(backlog_);
  return taken_;
}

void CpuRings::add(int32_t cpu, const Descriptor& leader, size_t pages, const Wakeups& wakeups) {
  const auto found = cpus_.find(cpu);
  const bool mapped =
      found != cpus_.end()
          ? share_perf_ring(leader, *found->second.owner)
          : cpus_.emplace(cpu, OnCpu{&leader, Ring(leader, pages)}).first->second.ring.exists();
  if (!mapped) {
    throw Error::from_errno("cannot map a ring for each CPU", errno,
                            "raise `ulimit -l` or kernel.perf_event_mlock_kb");
  }
  wakeups.add(leader.get());
}

void CpuRings::collect() {
  constexpr size_t kLargestBacklogBytes = size_t{64} << 20;
  for (auto& [cpu, each] : cpus_) {
    if (each.ring.backlog_bytes() < kLargestBacklogBytes / cpus_.size()) each.ring.collect();
  }
}

void CpuRings::deliver(const Handler& handle) {
  // Later records are held back: an earlier one may yet arrive in a ring that was already read.
  const uint64_t cutoff_ns = monotonic_ns();
  for (auto& [cpu, each] : cpus_) each.ring.collect();

  std::vector<std::vector<uint64_t>> owned;
  std::vector<std::pair<int32_t, ThreadRecord>> records;
  for (auto& [cpu, each] : cpus_) {
    std::vector<uint64_t>& words = owned.emplace_back(std::exchange(each.later, {}));
    const auto fresh = each.ring.take();
    words.insert(words.end(), fresh.begin(), fresh.end());
    for (std::span<const uint64_t> rest = words, from = rest; const auto record = take_record(rest);
         from = rest) {
      const auto parsed = parse_thread_record(*record);
      if (parsed && parsed->time_ns > cutoff_ns) {
        each.later.assign(from.begin(), from.end());
        break;
      }
      if (parsed) records.emplace_back(cpu, *parsed);
    }
  }
  std::ranges::stable_sort(records, {}, [](const auto& each) { return each.second.time_ns; });
  for (const auto& [cpu, record] : records) handle(cpu, record);
}

bool CpuRings::may_have_dropped() const {
  return std::ranges::any_of(cpus_,
                             [](const auto& each) { return each.second.ring.may_have_dropped(); });
}

}  // namespace perfslice
