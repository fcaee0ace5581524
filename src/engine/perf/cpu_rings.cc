#include "engine/perf/cpu_rings.h"

#include <algorithm>
#include <cerrno>
#include <utility>

#include "core/error.h"
#include "os/clock.h"
#include "os/perf_event.h"

namespace perfslice {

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
  // A newer record may have a predecessor in a ring that has been emptied already.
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
