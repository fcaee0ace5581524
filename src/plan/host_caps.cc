#include "plan/host_caps.h"

#include <linux/perf_event.h>

#include <array>
#include <cerrno>
#include <cstdlib>

#include "events/event_list.h"
#include "os/descriptor.h"
#include "os/perf_event.h"

namespace perfslice {
namespace {

// 0 or errno.
int try_open(PerfEncoding encoding, bool user_only) {
  if (user_only) encoding = {encoding.type, encoding.config, false, true, true};
  perf_event_attr attributes = perf_attributes(encoding);
  attributes.disabled = 1;
  return open_perf_event(attributes, 0) ? 0 : errno;
}

// The kernel checks permissions before it looks the event up, so one that does not exist tells
// them without the cost of setting a counter up.
HostCaps::PerfAccess probe_access() {
  constexpr PerfEncoding kNoSuchEvent{PERF_TYPE_SOFTWARE, ~uint64_t{0}};
  const auto allowed = [](int error) { return error == 0 || error == ENOENT; };
  if (allowed(try_open(kNoSuchEvent, false))) return HostCaps::PerfAccess::kFull;
  if (allowed(try_open(kNoSuchEvent, true))) return HostCaps::PerfAccess::kUserOnly;
  return HostCaps::PerfAccess::kNone;
}

// Some hypervisors offer counters that open and always read 0.
bool probe_pmu() {
  perf_event_attr attributes =
      perf_attributes({PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, false, true, true});
  attributes.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
  const Descriptor counter = open_perf_event(attributes, 0);
  std::array<uint64_t, 2> count_and_time{};
  return counter && read_perf_event(counter, count_and_time) &&
         (count_and_time[0] != 0 || count_and_time[1] == 0);
}

}  // namespace

HostCaps probe_host(const Request& request) {
  HostCaps host;
#ifndef __x86_64__
  host.x86_64 = false;
#endif
  if (request.engine && request.engine != Engine::kPerf) return host;

  host.perf_access = probe_access();
  if (host.perf_access != HostCaps::PerfAccess::kFull) {
    if (const auto level = read_file("/proc/sys/kernel/perf_event_paranoid", 16)) {
      host.paranoid = static_cast<int>(std::strtol(level->c_str(), nullptr, 10));
    }
  }
  std::vector<Event> events = request.named_events();
  if (request.events.empty()) {
    for (Event& event : default_perf_events()) events.push_back(std::move(event));
  }
  std::erase_if(events, [](const Event& event) { return !needs_pmu(event); });
  host.has_pmu = host.perf_access != HostCaps::PerfAccess::kNone && !events.empty() && probe_pmu();
  if (!host.has_pmu) return host;

  for (const Event& event : events) {
    if (try_open(*event.perf, host.perf_access == HostCaps::PerfAccess::kUserOnly) != 0) {
      host.unsupported.push_back(event.canonical);
    }
  }
  return host;
}

std::vector<Event> default_perf_events() {
  return parse_events(
      "task-clock,context-switches,cpu-migrations,page-faults,"
      "cycles,instructions,branches,branch-misses");
}

bool needs_pmu(const Event& event) { return event.perf && event.perf->type != PERF_TYPE_SOFTWARE; }

}  // namespace perfslice
