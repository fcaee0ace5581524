#include "engine/perf/calibration.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <csignal>

#include "core/column.h"
#include "engine/perf/counter_group.h"
#include "engine/perf/group_sum.h"
#include "engine/perf/pilot.h"
#include "os/clock.h"
#include "os/cpu.h"
#include "os/tracer.h"

namespace perfslice {
namespace {

constexpr int kOverflows = 48;
constexpr int kSteps = 96;
constexpr uint64_t kTrialPeriod = 20'000;
// More skid than any known CPU has; an emulator may wait for the next timer tick.
constexpr uint64_t kHopelessSkid = 30'000;

#ifdef __x86_64__
constexpr uint64_t kLoopLength = 2;
[[noreturn]] void count_for_ever(uint64_t* turns) {
  asm volatile("1: incq (%0); jmp 1b" : : "r"(turns) : "memory", "cc");
  __builtin_unreachable();
}
#else
constexpr uint64_t kLoopLength = 3;
[[noreturn]] void count_for_ever(uint64_t* turns) {
  asm volatile("mov x9, 0; 1: add x9, x9, 1; str x9, [%0]; b 1b" : : "r"(turns) : "x9", "memory");
  __builtin_unreachable();
}
#endif

// A child that spins in a loop with one branch, and counts its iterations in shared memory.
class Spinner {
 public:
  Spinner()
      : turns_(static_cast<uint64_t*>(mmap(nullptr, sizeof *turns_, PROT_READ | PROT_WRITE,
                                           MAP_SHARED | MAP_ANONYMOUS, -1, 0))),
        pid_(turns_ != MAP_FAILED ? fork() : -1) {
    if (pid_ < 0) throw Error::from_errno("cannot fork", errno, "raise `ulimit -u`");
    if (pid_ == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      count_for_ever(turns_);
    }
    while (turns() == 0 && waitpid(pid_, nullptr, WNOHANG) == 0) usleep(50);
  }
  Spinner(const Spinner&) = delete;
  Spinner& operator=(const Spinner&) = delete;
  ~Spinner() {
    kill(pid_, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
    munmap(turns_, sizeof *turns_);
  }

  pid_t pid() const { return pid_; }
  uint64_t turns() const { return *static_cast<volatile uint64_t*>(turns_); }

 private:
  uint64_t* turns_;
  pid_t pid_;
};

// Measures skid and overcount for one variant of the group, on its core type.
class Trial {
 public:
  Trial(const Job& job, const EventGroup& group)
      : job_(job),
        variants_{group},
        confinement_(spinner_.pid(), group.cpus),
        tracer_({Target::Kind::kThreads, {spinner_.pid()}}, false, nullptr),
        counters_(job, group, {}, {spinner_.pid()}),
        sum_(variants_, job.layout.columns.size()) {
    Tracer::interrupt(spinner_.pid());
    await(TraceEvent::Kind::kPaused);
    counters_.enable(true);
  }

  bool can_run() const { return confinement_.holds(); }

  std::vector<uint64_t> step_excess() {
    const Reading start = read();
    for (int step = 0; step < kSteps; ++step) {
      tracer_.advance(spinner_.pid());
      await(TraceEvent::Kind::kStepped);
    }
    return excess(start, kSteps);
  }

  struct Overflows {
    double events_per_trigger = 1;
    uint64_t worst_skid = 0;  // In the clock's events.
    std::vector<uint64_t> excess;
  };

  // Returns nullopt if the skid is hopeless.
  std::optional<Overflows> overflows(const EventGroup& trigger_event, bool is_clock) {
    CounterGroup trigger = open_trigger(job_, trigger_event, spinner_.pid(), kTrialPeriod, false);
    trigger.enable(true);
    const Reading start = read();
    std::vector<uint64_t> skids;
    uint64_t position = 0;
    while (skids.size() < kOverflows) {
      set_perf_period(trigger.leader(), kTrialPeriod);
      tracer_.resume(spinner_.pid());
      if (!await(TraceEvent::Kind::kOverflow)) return std::nullopt;
      const auto values = trigger.read();
      const uint64_t width = values ? raise_to(position, values->count(0)) : 0;
      skids.push_back(width - std::min(width, kTrialPeriod));
      if (std::ranges::count_if(skids, [](uint64_t skid) { return skid > kHopelessSkid; }) > 2)
        return std::nullopt;
    }
    Overflows result{.excess = excess(start, kOverflows)};
    if (!is_clock) {
      result.events_per_trigger = static_cast<double>(read().counts[0] - start.counts[0]) /
                                  static_cast<double>(std::max<uint64_t>(position, 1));
    }
    std::erase_if(skids, [](uint64_t skid) { return skid > kHopelessSkid; });
    result.worst_skid = static_cast<uint64_t>(static_cast<double>(std::ranges::max(skids)) *
                                              result.events_per_trigger);
    return result;
  }

 private:
  struct Reading {
    std::vector<uint64_t> counts;
    uint64_t turns;
  };

  Reading read() {
    if (const auto values = counters_.read()) sum_.update(0, *values);
    return {{sum_.counts().begin(), sum_.counts().end()}, spinner_.turns()};
  }

  // The overcount per stop. The true count is known only for instructions and branches.
  std::vector<uint64_t> excess(const Reading& start, int stops) {
    const Reading end = read();
    std::vector<uint64_t> result(end.counts.size());
    for (size_t column = 0; column < result.size(); ++column) {
      const std::string& event = job_.layout.columns[column].event;
      if (!is_repeatable(event)) continue;
      const uint64_t truth = (end.turns - start.turns) * (event == "branches" ? 1 : kLoopLength);
      const uint64_t counted = end.counts[column] - start.counts[column];
      result[column] = static_cast<uint64_t>(
          std::lround(static_cast<double>(counted - std::min(counted, truth)) / stops));
    }
    return result;
  }

  // Waits for the next stop, and returns whether it is `wanted`. The thread stays stopped.
  bool await(TraceEvent::Kind wanted) {
    constexpr uint64_t kPatienceNs = 2'000'000'000;
    std::vector<pollfd> nothing_else;
    for (const uint64_t start_ns = monotonic_ns(); !tracer_.threads().empty();) {
      for (const TraceEvent& event : tracer_.collect()) return event.kind == wanted;
      if (monotonic_ns() - start_ns > kPatienceNs) Tracer::interrupt(spinner_.pid());
      tracer_.wait(nothing_else, kPatienceNs / 10);
    }
    throw Error("the calibration for --exact was killed", "run it again");
  }

  const Job& job_;
  const GroupVariants variants_;
  Spinner spinner_;
  Confinement confinement_;
  Tracer tracer_;
  CounterGroup counters_;
  GroupSum sum_;
};

// The trigger with its event replaced by cycles, on the same core type.
EventGroup cycles_like(EventGroup trigger) {
  trigger.events[0].config &= ~uint64_t{PERF_HW_EVENT_MASK};
  trigger.events[0].config |= PERF_COUNT_HW_CPU_CYCLES;
  return trigger;
}

// Where core types differ, keep the smaller overcount, so that no corrected count is too low.
void keep_least(std::vector<uint64_t>& kept, const std::vector<uint64_t>& more) {
  if (kept.empty()) kept = more;
  for (size_t column = 0; column < kept.size(); ++column)
    kept[column] = std::min(kept[column], more[column]);
}

}  // namespace

// These are the skids that rr allows, in conditional branches. No one loop shows the worst.
uint64_t known_margin(const std::string& maker, const std::string& event) {
  constexpr uint64_t kOfIntel = 125;
  constexpr uint64_t kOfZen = 10'000;
  const uint64_t branches = maker == "GenuineIntel"                              ? kOfIntel
                            : maker == "AuthenticAMD" || maker == "HygonGenuine" ? kOfZen
                                                                                 : 0;
  // In usual code, there are so many of each for a conditional branch.
  return branches * (event == "branches" ? 2 : 6);
}

Calibration without_stepping(const Job& job, const CounterPlan& plan) {
  Calibration result{.step_excess = std::vector<uint64_t>(job.layout.columns.size()),
                     .stop_excess = std::vector<uint64_t>(job.layout.columns.size())};
  for (const EventGroup& group : plan.groups[0]) {
    PerfEncoding clock = group.events[0];
    // A signal that is raised in the kernel could cut a system call short.
    clock.exclude_user = false;
    clock.exclude_kernel = clock.exclude_hypervisor = true;
    // Pinned, so it is scheduled first and gets the fixed counter, which has the least skid.
    clock.pinned = true;
    // A software event is the same on every kind of core.
    if (!result.trigger.empty() && result.trigger[0].events[0] == clock) break;
    result.trigger.push_back({{0}, {clock}, group.cpus});
  }
  return result;
}

Calibration calibrate(const Job& job, const CounterPlan& plan) {
  Calibration result{.trigger = without_stepping(job, plan).trigger};
  for (size_t variant = 0; variant < result.trigger.size(); ++variant) {
    Trial trial(job, plan.groups[0][variant]);
    if (!trial.can_run()) continue;
    EventGroup& trigger = result.trigger[variant];
    auto overflows = trial.overflows(trigger, true);
    if (!overflows) {
      trigger = cycles_like(trigger);
      overflows = trial.overflows(trigger, false);
      if (!overflows || overflows->events_per_trigger == 0) {
        throw Error("this CPU's overflows come too late for --exact",
                    "leave it out, or use --engine translate");
      }
      // Other code may run twice as fast as the loop, so aim each overflow at half the distance.
      result.trigger_scale = std::min(result.trigger_scale, 0.5 / overflows->events_per_trigger);
    }
    // The loop is not the worst case, and a wider margin costs only steps.
    result.margin = std::max({result.margin, 2 * overflows->worst_skid + 32,
                              known_margin(cpu_maker(), job.layout.columns[0].event)});
    keep_least(result.stop_excess, overflows->excess);
    keep_least(result.step_excess, trial.step_excess());
  }
  if (result.margin == 0)
    throw Error("--exact cannot run on a CPU that has its clock", "widen the affinity");
  return result;
}

// Threads must also run unstepped, since an LL/SC atomic sequence never succeeds when stepped.
void require_free_runs(const Calibration& calibration, uint64_t narrowest, const char* option) {
  const uint64_t shortest = 2 * calibration.most_steps();
  if (narrowest >= shortest) return;
  throw Error(fmt::format("{} needs an interval of at least {} on this CPU", option, shortest),
              "give a longer one, or use --engine translate");
}

}  // namespace perfslice
