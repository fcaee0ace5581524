#include "plan/host_caps.h"

#include <linux/perf_event.h>

#include <algorithm>
#include <cerrno>
#include <iterator>

#include "events/pmu.h"
#include "os/cpu.h"
#include "os/perf_event.h"
#include "os/proc.h"
#include "plan/defaults.h"
#include "plan/trial.h"

namespace perfslice {
namespace {

using PerfAccess = HostCaps::PerfAccess;

constexpr PerfEncoding kNoSuchEvent{PERF_TYPE_SOFTWARE, ~uint64_t{0}};
constexpr PerfEncoding kCycles{PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, false, true, true};

// 0 or errno.
int try_open(PerfEncoding encoding, bool user_only, Place place = {}) {
  if (user_only) {
    encoding.exclude_user = false;
    encoding.exclude_kernel = encoding.exclude_hypervisor = true;
  }
  perf_event_attr attributes = perf_attributes(encoding);
  attributes.disabled = 1;
  return open_perf_event(attributes, place) ? 0 : errno;
}

// The kernel checks permissions before it looks the event up, so one that does not exist tells
// them without the cost of setting a counter up.
PerfAccess probe_access() {
  const auto allowed = [](int error) { return error == 0 || error == ENOENT; };
  if (allowed(try_open(kNoSuchEvent, false))) return PerfAccess::kFull;
  if (allowed(try_open(kNoSuchEvent, true))) return PerfAccess::kUserOnly;
  return PerfAccess::kNone;
}

// None either if the kernel cannot aim a generic event at one type, as on Arm before Linux 6.6.
std::vector<CoreType> probe_core_types() {
  std::vector<CoreType> types;
  for (const Pmu& pmu : find_pmus({})) {
    if (pmu.family == Family::kCore && !pmu.cpus.empty()) {
      types.push_back({pmu.name, pmu.type, pmu.cpus});
    }
  }
  const auto refused = [&](const CoreType& type) {
    return try_open(*type.encode(kCycles, types), true) != 0;
  };
  if (types.size() < 2 || std::ranges::any_of(types, refused)) return {};
  return types;
}

void probe_pmu(HostCaps& host) {
  if (try_open(kCycles, true) != 0) return;
  host.core_types = probe_core_types();
  const CoreType* first = host.core_types.empty() ? nullptr : host.core_types.data();
  const auto rate_hz = first != nullptr
                           ? measure_rate(*first->encode(kCycles, host.core_types), first->cpus)
                           : measure_rate(kCycles, {});
  host.pmu_reads_zero = rate_hz == 0;
  host.has_pmu = !host.pmu_reads_zero;
  host.cycles_hz = rate_hz.value_or(0);
}

bool probe_event(const Event& event, const Request& request, HostCaps& host) {
  const bool user_only = host.perf_access == PerfAccess::kUserOnly;
  if (event.family == Family::kCore && !host.core_types.empty()) {
    bool anywhere = false;
    for (CoreType& type : host.core_types) {
      const auto encoding = type.encode(*event.perf, host.core_types);
      const bool opens = encoding && try_open(*encoding, user_only) == 0;
      if (!opens) type.unsupported.push_back(event.canonical);
      anywhere |= opens;
    }
    return anywhere;
  }
  const bool on_cpu = request.target.kind == Target::Kind::kCpus && host.counts_cpus;
  return try_open(*event.perf, user_only, on_cpu ? Place{-1, request.target.ids[0]} : Place{}) == 0;
}

}  // namespace

std::optional<PerfEncoding> CoreType::encode(PerfEncoding event,
                                             const std::vector<CoreType>& all) const {
  if (event.type == PERF_TYPE_HARDWARE || event.type == PERF_TYPE_HW_CACHE) {
    event.config |= uint64_t{type} << PERF_PMU_TYPE_SHIFT;
    return event;
  }
  // Intel's raw codes are the big cores'. Arm's are the architecture's.
  if (std::ranges::count(all, event.type, &CoreType::type) == 0) event.type = type;
  if (event.type != type) return std::nullopt;
  return event;
}

HostCaps probe_host(const Request& request) {
  HostCaps host;
#ifndef __x86_64__
  host.x86_64 = false;
#endif
  if (request.engine && request.engine != Engine::kPerf) return host;

  host.fits = run_together;
  host.perf_access = probe_access();
  host.paranoid = kernel_setting("perf_event_paranoid");
  host.most_samples_hz = kernel_setting("perf_event_max_sample_rate").value_or(0);
  if (request.target.kind == Target::Kind::kCpus) {
    constexpr PerfEncoding kDummy{PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY};
    host.counts_cpus = try_open(kDummy, true, {-1, request.target.ids[0]}) == 0;
  }
  if (host.perf_access == PerfAccess::kNone) return host;

  std::vector<Event> events = request.named_events();
  if (request.events.empty()) {
    std::ranges::move(default_events(Engine::kPerf, request), std::back_inserter(events));
  }
  std::ranges::move(detail_events(request), std::back_inserter(events));
  if (std::ranges::count(events, Family::kCore, &Event::family) != 0) probe_pmu(host);
  for (const Event& event : events) {
    const bool doubtful = (event.family == Family::kCore && host.has_pmu) ||
                          event.family == Family::kBreakpoint || event.family == Family::kOtherPmu;
    if (doubtful && !probe_event(event, request, host)) host.unsupported.push_back(event.canonical);
  }
  return host;
}

}  // namespace perfslice
