#include "plan/trial.h"

#include <algorithm>
#include <array>

#include "os/clock.h"
#include "os/cpu.h"
#include "os/perf_event.h"

namespace perfslice {
namespace {

constexpr uint64_t kBothTimes = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;

struct Reading {
  uint64_t count, enabled_ns, running_ns;
};

std::optional<Reading> read_event(const Descriptor& event) {
  std::array<uint64_t, 3> words{};
  if (!read_perf_event(event, words)) return std::nullopt;
  return Reading{words[0], words[1], words[2]};
}

// They take no counter, and a tracepoint takes tens of milliseconds to close.
bool is_free(const PerfEncoding& event) {
  return event.type == PERF_TYPE_SOFTWARE || event.type == PERF_TYPE_TRACEPOINT;
}

// The leader first. Nothing if the kernel refuses one.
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

}  // namespace

bool run_together(const std::vector<EventGroup>& groups) {
  const auto particular =
      std::ranges::find_if(groups, [](const EventGroup& group) { return !group.cpus.empty(); });
  const Confinement confinement(
      0, particular != groups.end() ? particular->cpus : std::vector<int32_t>{});
  // Where we cannot run, nor can the program.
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

std::optional<uint64_t> measure_rate(const PerfEncoding& event, const std::vector<int32_t>& cpus) {
  constexpr uint64_t kLengthNs = 200'000;
  const Confinement confinement(0, cpus);
  perf_event_attr attributes = perf_attributes(event);
  attributes.read_format = kBothTimes;
  const Descriptor counter = open_perf_event(attributes, {});
  const auto before = read_event(counter);
  for (const uint64_t start_ns = monotonic_ns(); monotonic_ns() - start_ns < kLengthNs;) {
    // Where reading the time is a system call, this keeps the loop in user code.
    for (int turn = 0; turn < 20'000; ++turn) asm volatile("");
  }
  const auto after = read_event(counter);
  if (!before || !after || after->running_ns == before->running_ns) return std::nullopt;
  return static_cast<uint64_t>(1e9 * static_cast<double>(after->count - before->count) /
                               static_cast<double>(after->running_ns - before->running_ns));
}

}  // namespace perfslice
