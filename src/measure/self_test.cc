#include "measure/self_test.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <functional>
#include <numeric>

#include "core/error.h"
#include "events/event_list.h"
#include "measure/known_program.h"
#include "measure/measurement.h"

namespace perfslice {
namespace {

constexpr uint64_t kTurns = 20'000'000;
constexpr uint64_t kPeriod = 2'000'000;

// One run of a program with one thread.
struct Observed final : Sink {
  void snapshots(const Batch& batch) override {
    for (size_t row = 0; row < batch.size(); ++row) {
      positions.push_back(batch.counts(0)[row]);
      notes |= batch.notes()[row];
    }
  }
  void thread_ended(const Thread& /*thread*/, const Snapshot& last) override {
    totals.assign(last.counts.begin(), last.counts.end());
    notes |= last.notes;
  }
  void run_ended(const Outcome& outcome) override { elapsed_ns = outcome.exit.elapsed_ns; }

  // x86 counts an instruction for each interrupt and page fault.
  uint64_t overcount() const { return 50 + 2 * positions.size() + elapsed_ns / 100'000; }

  Job job;
  int status = 0;
  std::vector<uint64_t> positions;
  std::vector<uint64_t> totals;
  Notes notes = 0;
  uint64_t elapsed_ns = 0;
};

void observe(const KnownProgram& program, Request request, Observed& seen) {
  request.engine = Engine::kPerf;
  request.program.argv = {program.path()};
  const Measurement measurement(request);
  seen.job = measurement.job();
  seen.status = measurement.run(seen);
  if (seen.totals.empty()) throw Error("nothing was counted");
}

uint64_t gap(uint64_t one, uint64_t other) { return std::max(one, other) - std::min(one, other); }

using Verdict = std::pair<bool, std::string>;

Verdict known_counts() {
  const KnownProgram program(kTurns);
  Observed seen;
  observe(program, {.events = parse_events("instructions:u,cycles:u")}, seen);
  // No core retires more than this many a cycle.
  constexpr uint64_t kWidest = 16;
  return {gap(seen.totals[0], program.instructions()) <= seen.overcount() &&
              seen.totals[1] >= program.instructions() / kWidest,
          fmt::format("{} instructions of {}, in {} cycles", seen.totals[0], program.instructions(),
                      seen.totals[1])};
}

Verdict skid() {
  const KnownProgram program(5 * kTurns);
  Observed seen;
  observe(program,
          {.interval = parse_interval(fmt::format("{}:cycles:u", kPeriod)),
           .events = parse_events("instructions:u")},
          seen);
  const uint64_t period = seen.job.layout.clock.period;
  std::vector<uint64_t> skids;
  for (const uint64_t position : seen.positions)
    skids.push_back(gap(position, (skids.size() + 1) * period));
  if (skids.empty()) return {false, "no overflow came"};
  std::ranges::sort(skids);
  const uint64_t median = skids[skids.size() / 2];
  return {median < period / 10 && gap(skids.size(), seen.totals[0] / period) <= 1 &&
              gap(seen.totals[1], program.instructions()) <= seen.overcount(),
          fmt::format("{} rows of {} cycles, with a median skid of {} and a worst of {}; they hold "
                      "{} instructions of {}",
                      skids.size(), period, median, skids.back(), seen.totals[1],
                      program.instructions())};
}

Verdict exact_rows() {
  const KnownProgram program(kTurns / 4);
  Observed seen;
  observe(program,
          {{.exact = true},
           {},
           parse_interval(fmt::format("{}:instructions", kPeriod)),
           parse_events("instructions")},
          seen);
  const auto exact = std::ranges::count_if(
      seen.positions, [](uint64_t position) { return position % kPeriod == 0; });
  return {exact == std::ssize(seen.positions) &&
              seen.positions.size() == program.instructions() / kPeriod &&
              gap(seen.totals[0], program.instructions()) <= seen.overcount(),
          fmt::format("{} of {} rows end on their boundary; they hold {} instructions of {}", exact,
                      program.instructions() / kPeriod, seen.totals[0], program.instructions())};
}

Verdict exact_signal() {
  constexpr uint64_t kTurnsBefore = 500'099;
  const KnownProgram program(kTurns);
  Request request{.events = parse_events("instructions"), .signal = SIGUSR1};
  request.alarm = parse_threshold(
      fmt::format("{}:instructions", KnownProgram::kPrologue + 2 * kTurnsBefore), "--at");
  Observed seen;
  observe(program, request, seen);
  // The status tells only the low byte. Interrupts and page faults make a signal a little early on
  // x86.
  const int early = 2 * static_cast<int8_t>(seen.status - (kTurns - kTurnsBefore));
  constexpr int kMostEarly = 32;
  const bool came = gap(seen.totals[0], request.alarm->count) < kTurnsBefore;
  if (!came)
    return {false, fmt::format("the signal for instruction {} came after {}", request.alarm->count,
                               seen.totals[0])};
  return {early >= 0 && early <= kMostEarly,
          fmt::format("the program saw the signal {} instructions {}", std::abs(early),
                      early < 0 ? "late" : "early")};
}

// It does not provoke throttling, which has crashed kernels.
Verdict throttling() {
  const KnownProgram program(5 * kTurns);
  Observed seen;
  observe(program,
          {.interval = parse_interval("1000:cycles:u"), .events = parse_events("instructions:u")},
          seen);
  const bool throttled = (flags_of(seen.notes) & kNoteThrottled) != 0;
  return {!throttled && !seen.positions.empty() &&
              gap(seen.totals[1], program.instructions()) <= seen.overcount(),
          fmt::format("at the shortest interval, {} cycles, {} rows were {}throttled, and hold {} "
                      "instructions of {}",
                      seen.job.layout.clock.period, seen.positions.size(), throttled ? "" : "not ",
                      seen.totals[1], program.instructions())};
}

Verdict multiplexing() {
  // More than any CPU has counters.
  constexpr uint64_t kCopies = 24;
  const KnownProgram program(25 * kTurns);
  Request request;
  for (uint64_t copy = 0; copy < kCopies; ++copy) {
    request.events.push_back(parse_events(fmt::format("instructions/name=i{}/u", copy))[0]);
    // The kernel ignores it, and the planner takes the copy for another event.
    request.events.back().perf.value().config2 = copy;
  }
  Observed seen;
  observe(program, request, seen);
  double worst = 0;
  for (const uint64_t total : seen.totals) {
    worst = std::max(worst, static_cast<double>(gap(total, program.instructions())) /
                                static_cast<double>(program.instructions()));
  }
  const bool marked = (seen.notes & kNoteEstimated) != 0;
  return {
      worst < 0.2 && marked == seen.job.passes[0].multiplexed,
      fmt::format("{} counts in {} groups are {}marked estimated, and at worst {:.1f}% off",
                  kCopies, seen.job.passes[0].groups.size(), marked ? "" : "not ", 100 * worst)};
}

}  // namespace

std::vector<TestResult> run_self_test(bool ptrace_works) {
  using enum TestResult::Status;
  std::vector<TestResult> results;
  const auto check = [&](const char* name, Verdict (*test)(), bool can_run = true) {
    if (!can_run) return results.push_back({name, kSkipped, "it needs ptrace"});
    try {
      const auto [passed, detail] = test();
      results.push_back({name, passed ? kPassed : kFailed, detail});
    } catch (const Error& error) {
      results.push_back({name, kFailed, error.what()});
    }
  };
  check("known-counts", known_counts);
  check("skid", skid);
  check("exact-rows", exact_rows, ptrace_works);
  check("exact-signal", exact_signal, ptrace_works);
  check("throttling", throttling);
  check("multiplexing", multiplexing);
  return results;
}

}  // namespace perfslice
