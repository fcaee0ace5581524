#include "plan/perf_checks.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/column.h"
#include "core/error.h"
#include "core/text.h"
#include "os/cpu.h"
#include "os/perf_event.h"

namespace perfslice {
namespace {

// 0 if it cannot be foreseen. Instructions are taken to be one a cycle.
uint64_t events_hz(const Event& clock, const HostCaps& host) {
  if (clock.unit == Unit::kNanoseconds) return 1'000'000'000;
  const std::string& name = clock.canonical;
  return name == "cycles" || name == "ref-cycles" || name == "instructions" ? host.cycles_hz : 0;
}

void check_target(const Request& request, const std::vector<Event>& events, const HostCaps& host) {
  const bool of_cpus = request.target.kind == Target::Kind::kCpus;
  if (of_cpus && !host.counts_cpus) {
    const Obstacle denied = permission_obstacle(host, 0);
    throw Error("cannot count whole CPUs: " + denied.reason, denied.remedy);
  }
  for (const Event& event : events) {
    if (event.family != Family::kUncore) continue;
    const std::string subject =
        in_quotes(event.full_name()) + " counts for a whole socket or device";
    if (!of_cpus) throw Error(subject, "add -a");
    if (request.interval.event) {
      throw Error(subject + ", so an event clock cannot read it", "cut by time, as in -I 100");
    }
    const auto& cpus = request.target.ids;
    if (!event.cpus.empty() && std::ranges::find_first_of(cpus, event.cpus) == cpus.end()) {
      throw Error(subject, "add CPU " + format_ranges(event.cpus) + " to -C");
    }
  }
}

void check_stops(const Request& request, const Event& clock) {
  const std::string subject =
      fmt::format("{} on {} stops each thread at each boundary",
                  request.exact ? "--exact" : "--jitter", in_quotes(clock.name));
  if (request.target.kind == Target::Kind::kCpus) throw Error(subject, "leave out -a and -C");
  if (!request.ptrace) throw Error(subject, "leave out --no-ptrace, or use --engine translate");
  if (clock.unit != Unit::kNanoseconds && clock.scope != "u") {
    throw Error(subject + ", which is safe only in user code", "give the clock :u");
  }
}

void check_alarm_and_limit(const Request& request) {
  if (!request.alarm && !request.limit) return;
  const std::string subject = request.alarm ? "--signal" : "--limit";
  if (!request.ptrace) {
    throw Error(subject + " stops threads with ptrace",
                "leave out --no-ptrace, or use --engine translate");
  }
}

void check_passes(const Request& request) {
  if (const auto found = obstacle_to_passes(request)) throw Error(found->reason, found->remedy);
}

}  // namespace

bool stops_at_boundaries(const Request& request) {
  const auto& clock = request.interval.event;
  return clock && clock->perf && !overflows_exactly(*clock->perf) &&
         (request.exact || request.interval.clock.jitter != 0);
}

bool is_stepped_to(const Event& event, const Request& request) {
  if (!is_repeatable(event.canonical)) return false;
  return (request.alarm && request.alarm->event.canonical == event.canonical) ||
         (request.limit && request.limit->event.canonical == event.canonical);
}

// With a tenth to spare, since the kernel counts by the tick; in two digits.
uint64_t shortest_period(uint64_t events_hz, uint64_t most_samples_hz) {
  const uint64_t period = (events_hz + events_hz / 10 + most_samples_hz - 1) / most_samples_hz;
  uint64_t unit = 1;
  while (period / unit >= 100) unit *= 10;
  return (period + unit - 1) / unit * unit;
}

std::optional<Obstacle> rate_limit(const Request& request, const HostCaps& host) {
  const auto& [clock, event] = request.interval;
  if (!event || host.most_samples_hz == 0 || stops_at_boundaries(request)) return std::nullopt;
  const std::string reason =
      fmt::format("the kernel allows only {} rows a second", host.most_samples_hz);
  const auto or_sysctl = [](uint64_t rate_hz) {
    return fmt::format(", or run `sudo sysctl kernel.perf_event_max_sample_rate={}`", rate_hz);
  };
  if (clock.rate_hz > host.most_samples_hz) {
    return Obstacle{reason,
                    fmt::format("use -F {}", host.most_samples_hz) + or_sysctl(clock.rate_hz)};
  }
  const uint64_t clock_hz = events_hz(*event, host);
  const uint64_t shortest = shortest_period(clock_hz, host.most_samples_hz);
  if (clock.rate_hz != 0 || clock.period >= shortest) return std::nullopt;
  return Obstacle{reason,
                  fmt::format("use an interval of at least {}:{}", shortest, event->full_name()) +
                      or_sysctl(shortest_period(clock_hz, clock.period))};
}

void check_perf_request(const Request& request, const std::vector<Event>& events,
                        const HostCaps& host) {
  check_target(request, events, host);
  if (stops_at_boundaries(request)) check_stops(request, events[0]);
  check_alarm_and_limit(request);
  if (request.may_rerun) check_passes(request);
  if (request.interval.clock.rate_hz == 0) return;
  if (const auto limit = rate_limit(request, host)) throw Error(limit->reason, limit->remedy);
}

std::optional<Obstacle> obstacle_to_passes(const Request& request) {
  if (request.alarm || request.limit) {
    return Obstacle{std::string(request.alarm ? "--signal" : "--limit") + " is for a single run",
                    "leave out --passes"};
  }
  if (request.attached()) {
    return Obstacle{"--passes runs a command several times", "leave out -p, -t, -a and -C"};
  }
  const auto& [clock, event] = request.interval;
  const bool repeats = event && clock.rate_hz == 0 &&
                       (is_repeatable(event->canonical) || overflows_exactly(*event->perf));
  if (clock.kind == Clock::Kind::kNone || repeats) return std::nullopt;
  return Obstacle{"--passes joins rows on a clock that is the same in every run",
                  "give one, as in -I 1M:instructions or -I 100:page-faults; or leave out -I"};
}

}  // namespace perfslice
