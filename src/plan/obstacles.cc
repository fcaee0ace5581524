#include "plan/obstacles.h"

#include <fmt/core.h>

#include <algorithm>

namespace perfslice {
namespace {

using PerfAccess = HostCaps::PerfAccess;

Obstacle unsupported_obstacle(const Event& event, const HostCaps& host) {
  if (event.family == Family::kCore) {
    return {"this CPU has no such counter", "give its raw code as rNNNN"};
  }
  if (event.family == Family::kBreakpoint) {
    return {"the CPU cannot watch that", "align the address to the length; on x86, r needs w too"};
  }
  if (host.perf_access == PerfAccess::kUserOnly) return permission_obstacle(host, 1);
  return {"its PMU refuses it", "check its terms, drop its modifiers, or add -a"};
}

std::optional<Obstacle> perf_obstacle(const Event& event, const HostCaps& host) {
  if (!event.perf) return Obstacle{"the kernel has no such event", "leave it out"};
  if (event.native)
    return Obstacle{"it has no native pass", "ask for plain cycles, or use --engine translate"};
  if (host.perf_access == PerfAccess::kNone) return permission_obstacle(host, 2);
  if (event.family == Family::kCore && !host.has_pmu) {
    return Obstacle{host.pmu_reads_zero ? "this machine has no hardware counters that count"
                                        : "this machine has no hardware counters",
                    "use a machine that has them (`perfslice doctor` tells how)"};
  }
  if (std::ranges::count(host.unsupported, event.canonical) != 0) {
    return unsupported_obstacle(event, host);
  }
  // Without the right to count in the kernel, a context switch would silently read 0.
  const bool needs_kernel = event.scope.empty() ? event.kernel_only : !event.perf->exclude_kernel;
  if (host.perf_access == PerfAccess::kUserOnly && needs_kernel) {
    Obstacle obstacle = permission_obstacle(host, 1);
    obstacle.reason.insert(0, "it is counted in the kernel, and ");
    return obstacle;
  }
  return std::nullopt;
}

// :u is accepted, as perf accepts it on task-clock. The column name drops it, and a caveat says so.
std::optional<Obstacle> translated_obstacle(const Event& event, Engine engine) {
  if (engine == Engine::kStep) {
    return Obstacle{"each step takes time and a context switch of its own",
                    event.perf ? "use --engine perf or translate" : "use --engine translate"};
  }
  if ((!event.scope.empty() && !event.scope.starts_with('u')) ||
      event.flags.find('G') != std::string::npos) {
    return Obstacle{"it cannot tell the kernel's share, or a guest's, from the rest",
                    "drop the modifier, or use --engine perf"};
  }
  return std::nullopt;
}

std::optional<Obstacle> counting_obstacle(const Event& event, Engine engine, const HostCaps& host) {
  if (!host.x86_64) return Obstacle{"it runs on x86-64 only", "use --engine perf"};
  if (event.translated) return translated_obstacle(event, engine);
  const bool by_counter = event.family == Family::kCore && host.reads_counters &&
                          std::ranges::count(host.unsupported, event.canonical) == 0;
  const bool by_translator = event.modelled || !event.callee.empty() || by_counter;
  const bool possible = event.counted || (by_translator && engine == Engine::kTranslate);
  if (!possible && !event.callee.empty()) {
    return Obstacle{"it does not follow functions", "use --engine translate"};
  }
  if (!possible && event.modelled) return Obstacle{"it has no models", "use --engine translate"};
  if (!possible && event.family == Family::kCore) {
    return Obstacle{"that takes a hardware counter",
                    "leave it out, or use --engine perf on a machine that has them"};
  }
  if (!possible) return Obstacle{"only the kernel counts it", "use --engine perf for it"};
  if ((!event.scope.empty() && event.scope != "u") || event.flags.find('G') != std::string::npos) {
    return Obstacle{"it sees user code only", "drop the modifier, or use --engine perf"};
  }
  if (engine == Engine::kStep && is_timed(event.counted)) {
    return Obstacle{"time means nothing while single-stepping", "use --engine translate"};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Obstacle> obstacle(const Event& event, Engine engine, const HostCaps& host) {
  return engine == Engine::kPerf ? perf_obstacle(event, host)
                                 : counting_obstacle(event, engine, host);
}

Obstacle permission_obstacle(const HostCaps& host, int needed_level) {
  if (host.paranoid.value_or(needed_level) > needed_level) {
    return {fmt::format("kernel.perf_event_paranoid is {}", *host.paranoid),
            fmt::format("run `sudo sysctl kernel.perf_event_paranoid={}`", needed_level)};
  }
  return {"perf_event_open is blocked here", "in a container, add --cap-add PERFMON"};
}

}  // namespace perfslice
