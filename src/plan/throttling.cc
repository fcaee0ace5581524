#include "plan/throttling.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "plan/perf_checks.h"

namespace perfslice {
namespace {

// The most that a core sustains over a timer tick. Nothing is assumed of other events.
constexpr auto kMostPerCycle = std::to_array<std::pair<std::string_view, double>>({
    {"cycles", 1},
    {"ref-cycles", 1},
    {"bus-cycles", 1},
    {"stalled-cycles-frontend", 1},
    {"stalled-cycles-backend", 1},
    {"instructions", 8},
    {"branches", 2},
    {"branch-loads", 2},
    {"L1-dcache-loads", 4},
    {"dTLB-loads", 4},
    {"L1-dcache-stores", 2},
    {"dTLB-stores", 2},
    {"L1-icache-loads", 2},
    {"L1-dcache-load-misses", 0.5},
    {"cache-references", 0.5},
    {"LLC-loads", 0.1},
    {"branch-misses", 0.05},
    {"cache-misses", 0.05},
    {"LLC-load-misses", 0.05},
});

uint64_t events_hz(const Event& clock, uint64_t cycles_hz) {
  if (clock.unit == Unit::kNanoseconds) return 1'000'000'000;
  for (const auto& [name, per_cycle] : kMostPerCycle) {
    if (name == clock.canonical)
      return static_cast<uint64_t>(per_cycle * static_cast<double>(cycles_hz));
  }
  return 0;
}

// A thread that is stopped at each boundary is too slow to reach the limit.
bool is_limited(const Request& request, const HostCaps& host) {
  return request.interval.event && host.most_samples_hz != 0 && !stops_at_boundaries(request);
}

// The kernel steers the period only roughly towards a rate.
uint64_t highest_rate_hz(const HostCaps& host) {
  return std::max<uint64_t>(host.most_samples_hz * 9 / 10, 1);
}

std::string remedy_for(const Request& request, const HostCaps& host) {
  const Event& clock = *request.interval.event;
  if (host.x86_64 && clock.counted && request.interval.clock.rate_hz == 0 && !request.attached() &&
      !request.may_rerun) {
    return request.engine ? "; for finer rows, use --passes without --engine"
                          : "; for finer rows, add --passes";
  }
  return host.most_samples_hz < kDefaultSamplesHz ? "; `perfslice doctor` tells how to raise that"
                                                  : "";
}

}  // namespace

// With a tenth to spare, since the kernel counts by the tick; in two digits.
uint64_t shortest_period(uint64_t events_hz, uint64_t most_samples_hz) {
  const uint64_t period = (events_hz + events_hz / 10 + most_samples_hz - 1) / most_samples_hz;
  uint64_t unit = 1;
  while (period / unit >= 100) unit *= 10;
  return (period + unit - 1) / unit * unit;
}

uint64_t shortest_period(const Request& request, const HostCaps& host) {
  if (!is_limited(request, host)) return 0;
  return shortest_period(events_hz(*request.interval.event, host.cycles_hz), host.most_samples_hz);
}

bool is_too_fine_for_perf(const Request& request) {
  const HostCaps usual = {.most_samples_hz = kDefaultSamplesHz};
  const Clock& clock = request.interval.clock;
  if (!is_limited(request, usual)) return false;
  return clock.rate_hz != 0 ? clock.rate_hz > highest_rate_hz(usual)
                            : clock.period < shortest_period(request, usual);
}

std::string avoid_throttling(Request& request, const HostCaps& host) {
  if (!is_limited(request, host)) return "";
  Clock& clock = request.interval.clock;
  std::string change;
  if (clock.rate_hz > highest_rate_hz(host)) {
    change = fmt::format("-F is {} instead of {}", highest_rate_hz(host), clock.rate_hz);
    clock.rate_hz = highest_rate_hz(host);
  }
  if (const uint64_t shortest = shortest_period(request, host);
      clock.rate_hz == 0 && clock.period < shortest) {
    const uint64_t factor = (shortest + clock.period - 1) / clock.period;
    change = fmt::format("the interval is {}:{} instead of {}", factor * clock.period,
                         request.interval.event->full_name(), clock.period);
    clock.period *= factor;
  }
  if (change.empty()) return "";
  return fmt::format("{}, as the kernel allows only {} rows a second{}", change,
                     host.most_samples_hz, remedy_for(request, host));
}

}  // namespace perfslice
