#include "plan/host_caps.h"

#include <linux/perf_event.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <iterator>

#include "events/pmu.h"
#include "events/topdown.h"
#include "os/cpu.h"
#include "os/mapping.h"
#include "os/perf_event.h"
#include "os/proc.h"
#include "plan/defaults.h"
#include "plan/engine_choice.h"

namespace perfslice {
namespace {

constexpr uint64_t kBothTimes = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;

struct TimedCount {
  uint64_t count, enabled_ns, running_ns;
};

std::optional<TimedCount> read_event(const Descriptor& event) {
  std::array<uint64_t, 3> words{};
  if (!read_perf_event(event, words)) return std::nullopt;
  return TimedCount{words[0], words[1], words[2]};
}

// These need no counter, so probes skip them; closing a tracepoint takes tens of milliseconds.
bool is_free(const PerfEncoding& event) {
  return event.type == PERF_TYPE_SOFTWARE || event.type == PERF_TYPE_TRACEPOINT;
}

// Opens the group's events that need a counter, leader first. Returns nullopt if one is refused.
std::optional<std::vector<Descriptor>> open_costly(const EventGroup& group) {
  std::vector<Descriptor> opened;
  for (const PerfEncoding& event : group.events) {
    if (is_free(event)) continue;
    perf_event_attr attributes = perf_attributes(event);
    attributes.read_format = kBothTimes;
    attributes.disabled = opened.empty();
    attributes.exclusive =
        opened.empty() && std::ranges::any_of(group.events, &PerfEncoding::exclusive);
    opened.push_back(open_perf_event(attributes, {}, opened.empty() ? -1 : opened[0].get()));
    if (!opened.back()) return std::nullopt;
  }
  return opened;
}

// The kernel checks a group against an empty PMU, but the NMI watchdog and other users hold
// counters too. So only running the groups tells whether they fit.
bool run_together(const std::vector<EventGroup>& groups) {
  const auto particular =
      std::ranges::find_if(groups, [](const EventGroup& group) { return !group.cpus.empty(); });
  const Confinement confinement(
      0, particular != groups.end() ? particular->cpus : std::vector<int32_t>{});
  // If we cannot run on those CPUs, neither can the program.
  if (!confinement.holds()) return true;

  std::vector<std::vector<Descriptor>> opened;
  for (const EventGroup& group : groups) {
    auto events = open_costly(group);
    if (!events) return false;
    if (!events->empty()) opened.push_back(std::move(*events));
  }
  for (const auto& events : opened) switch_perf_event(events[0], true);
  return std::ranges::all_of(opened, [](const auto& events) {
    const auto reading = read_event(events[0]);
    return reading && reading->running_ns == reading->enabled_ns;
  });
}

// Whether the event gets a counter on one of `cpus`, and that counts nothing in a busy loop.
bool reads_zero(const PerfEncoding& event, const std::vector<int32_t>& cpus) {
  const Confinement confinement(0, cpus);
  perf_event_attr attributes = perf_attributes(event);
  attributes.read_format = kBothTimes;
  const Descriptor counter = open_perf_event(attributes, {});
  for (int turn = 0; turn < 100'000; ++turn) asm volatile("");
  const auto reading = read_event(counter);
  return reading && reading->running_ns != 0 && reading->count == 0;
}

using PerfAccess = HostCaps::PerfAccess;

constexpr PerfEncoding kNoSuchEvent{PERF_TYPE_SOFTWARE, ~uint64_t{0}};
constexpr PerfEncoding kCycles{PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, false, true, true};

// Returns 0 or errno.
int try_open(const PerfEncoding& encoding, bool user_only, Place place = {},
             const std::optional<PerfEncoding>& leader = {}) {
  const auto open = [&](PerfEncoding event, int leader_fd) {
    if (user_only) {
      event.exclude_user = false;
      event.exclude_kernel = event.exclude_hypervisor = true;
    }
    perf_event_attr attributes = perf_attributes(event);
    attributes.disabled = 1;
    return open_perf_event(attributes, place, leader_fd);
  };
  const Descriptor first = leader ? open(*leader, -1) : Descriptor();
  return open(encoding, first.get()) ? 0 : errno;
}

// The kernel checks permissions before it looks the event up, so opening a nonexistent event tests
// them without the cost of setting up a counter.
PerfAccess probe_access() {
  const auto allowed = [](int error) { return error == 0 || error == ENOENT; };
  if (allowed(try_open(kNoSuchEvent, false))) return PerfAccess::kFull;
  if (allowed(try_open(kNoSuchEvent, true))) return PerfAccess::kUserOnly;
  return PerfAccess::kNone;
}

// Empty unless the CPU is hybrid and the kernel can direct a generic event at one core type, which
// it cannot on Arm before Linux 6.6.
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
  host.pmu_reads_zero = first != nullptr
                            ? reads_zero(*first->encode(kCycles, host.core_types), first->cpus)
                            : reads_zero(kCycles, {});
  host.has_pmu = !host.pmu_reads_zero;
  host.cycles_hz = top_speed_hz().value_or(host.cycles_hz);
}

bool may_read_counters() {
  const Descriptor event = open_perf_event(perf_attributes(kCycles), {});
  const Mapping page(event.get(), sizeof(perf_event_mmap_page));
  return page &&
         reinterpret_cast<const perf_event_mmap_page*>(page.bytes().data())->cap_user_rdpmc != 0;
}

// Some events open only behind the `leader` of their group.
bool probe_event(const Event& event, const Event* leader, const Request& request, HostCaps& host) {
  const bool user_only = host.perf_access == PerfAccess::kUserOnly;
  if (event.family == Family::kCore && !host.core_types.empty()) {
    bool anywhere = false;
    for (CoreType& type : host.core_types) {
      const auto encoding = type.encode(*event.perf, host.core_types);
      const bool opens =
          encoding &&
          (try_open(*encoding, user_only) == 0 ||
           (leader != nullptr &&
            try_open(*encoding, user_only, {}, type.encode(*leader->perf, host.core_types)) == 0));
      if (!opens) type.unsupported.push_back(event.canonical);
      anywhere |= opens;
    }
    return anywhere;
  }
  const bool on_cpu = request.target.kind == Target::Kind::kCpus && host.counts_cpus;
  const Place place = on_cpu ? Place{-1, request.target.ids[0]} : Place{};
  return try_open(*event.perf, user_only, place) == 0 ||
         (leader != nullptr && try_open(*event.perf, user_only, place, leader->perf) == 0);
}

}  // namespace

std::optional<PerfEncoding> CoreType::encode(PerfEncoding event,
                                             const std::vector<CoreType>& all) const {
  if (event.type == PERF_TYPE_HARDWARE || event.type == PERF_TYPE_HW_CACHE) {
    event.config |= uint64_t{type} << PERF_PMU_TYPE_SHIFT;
    return event;
  }
  // On Intel, PERF_TYPE_RAW is the big cores' PMU. On Arm, raw codes apply to every core type.
  if (std::ranges::count(all, event.type, &CoreType::type) == 0) event.type = type;
  if (event.type != type) return std::nullopt;
  return event;
}

HostCaps probe_host(const Request& request) {
  HostCaps host;
#ifndef __x86_64__
  host.x86_64 = false;
#endif
  const Engine engine = required_engine(request).value_or(Engine::kPerf);
  if (engine == Engine::kStep || (engine == Engine::kTranslate && !request.may_rerun)) return host;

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
  host.reads_counters = request.may_rerun && host.x86_64 && host.has_pmu &&
                        host.core_types.empty() && may_read_counters();
  lead_with_slots(events);
  const Event* leader = nullptr;
  for (const Event& event : events) {
    if (!event.joins_previous) leader = event.perf ? &event : nullptr;
    const bool doubtful = (event.family == Family::kCore && host.has_pmu) ||
                          event.family == Family::kBreakpoint || event.family == Family::kOtherPmu;
    if (doubtful && !probe_event(event, event.joins_previous ? leader : nullptr, request, host))
      host.unsupported.push_back(event.canonical);
  }
  return host;
}

}  // namespace perfslice
