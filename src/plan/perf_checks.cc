#include "plan/perf_checks.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/column.h"
#include "core/error.h"
#include "core/text.h"
#include "events/topdown.h"
#include "os/cpu.h"
#include "os/perf_event.h"

namespace perfslice {
namespace {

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

void check_perf_request(const Request& request, const std::vector<Event>& events,
                        const HostCaps& host) {
  check_target(request, events, host);
  const auto share = std::ranges::find_if(events, needs_slots);
  if (share != events.end() && request.interval.event) {
    throw Error(in_quotes(share->full_name()) +
                    " must be in a group that `slots` leads, so no event can be the clock",
                "cut by time, as in -I 10; or use --topdown, which takes other events then");
  }
  if (stops_at_boundaries(request)) check_stops(request, events[0]);
  check_alarm_and_limit(request);
  if (request.may_rerun) check_passes(request);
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
