#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "core/column.h"
#include "core/layout.h"
#include "core/trace.h"

namespace perfslice {

inline constexpr int kStatusLimited = 124;

// A signal for the command's first thread, as soon as its count of a column is `count`.
//
// If it repeats, it comes at each multiple, and its handler's events count too. A multiple that
// passes while that handler runs (up to its sigreturn) is skipped, so that the program gets on.
// SIGSTOP leaves the process stopped and untraced, and in its process group, since the caller goes
// on to wait for it. When continued it runs natively, uncounted.
struct Alarm {
  size_t column = 0;
  uint64_t count = 0;
  bool repeats = false;
  int signal = 0;
};

// As soon as any one thread's count of a column is `count`, all counted processes are killed, and
// the source sets Outcome::limited.
struct Limit {
  size_t column = 0;
  uint64_t count = 0;
};

// Events that the kernel schedules together, so that their counts cover the same stretch.
struct EventGroup {
  std::vector<size_t> columns;       // With an event clock, that comes first.
  std::vector<PerfEncoding> events;  // One per column, then perhaps one that is not reported.
  std::vector<int32_t> cpus;         // Where it can count; empty for everywhere.
};

// The same group once for each type of core. A thread's counts are their sum.
using GroupVariants = std::vector<EventGroup>;

// How the perf engine spreads the columns of one run over the hardware.
struct CounterPlan {
  // With an event clock, the first is always on the counters, and any others take turns.
  std::vector<GroupVariants> groups;
  bool multiplexed = false;
  // A copy that does not sample, so that throttling cannot stop it: of the first group, of its
  // clock, or of nothing, as far as there are counters.
  GroupVariants totals;
  bool fits_twice = false;  // There are counters for a copy of every group.
};

// The first two arguments of execve.
struct Program {
  std::string path;
  std::vector<std::string> argv;
};

// What is counted. With any but kCommand, a program only says for how long, and may be missing.
struct Target {
  enum class Kind : uint8_t { kCommand, kProcesses, kThreads, kCpus };

  Kind kind = Kind::kCommand;
  std::vector<int32_t> ids;
};

// Where commands to switch counting on and off come from.
struct ControlChannel {
  std::string commands;
  std::string acks;          // May be empty.
  bool descriptors = false;  // Whether those are the numbers of open descriptors, or paths.
};

enum class Engine : uint8_t { kPerf, kTranslate, kStep };

inline constexpr std::array kEngineNames = {"perf", "translate", "step"};

inline const char* engine_name(Engine engine) {
  return kEngineNames.at(static_cast<size_t>(engine));
}

// The CPU to simulate.
struct CpuModel {
  std::string name;             // With the model's version: "zen4, version 1".
  std::string json;             // Its parameters, as --cpu-model reads them.
  std::vector<uint32_t> words;  // The same, as the runtime reads them.
};

inline constexpr uint64_t kNoRowLimit = std::numeric_limits<uint64_t>::max();

// The options that reach a run as the user gave them. A Request and a Job both have these.
struct RunSettings {
  Program program;  // Only `argv` is given; measure finds the path.
  Target target;
  // Counts, rows and times all start from 0 this long after the program does. A thread that ends
  // earlier is not reported.
  uint64_t delay_ns = 0;
  std::optional<ControlChannel> control;
  // Nothing is counted until `control` says so. Wall time runs from the start all the same.
  bool start_disabled = false;
  bool reproducible = false;
  // When false, child processes run uncounted. The command's own threads are always counted.
  bool inherit = true;
  // The run lasts until every counted process has ended, or perfslice is asked to end. The status
  // is still the command's.
  bool wait_for_all = false;

  uint64_t runs = 1;                     // 0 repeats until interrupted.
  uint64_t timeout_ns = 0;               // From the end of the delay; 0 for none.
  std::optional<std::string> pre, post;  // Shell lines to run around each run.
  bool takes_stdout = false;             // Our output goes there, so theirs must not.
  uint64_t row_limit = kNoRowLimit;      // --interval-count.
  std::vector<std::string> metrics;      // Each as NAME=FORMULA.

  // Snapshots carry addresses, and the source reports the mappings that hold them. The plan turns
  // this off unless there is an event clock or a trace.
  bool addresses = false;
  std::optional<TraceRequest> trace;  // Then there is no clock, and the counts mean nothing.

  // For the translate engine.
  bool block_vectors = false;
  std::optional<Callee> region;          // Nothing is counted outside it and what it calls.
  std::optional<std::string> cpu_model;  // As --cpu-model names it.

  // For the perf engine.
  bool exact = false;  // Single-step to each boundary.
  bool ptrace = true;  // May be used to follow threads.

  // To running processes or to CPUs. However counting then ends, no command is cut short.
  bool attached() const { return target.kind != Target::Kind::kCommand; }
  // The timeout from the start of the program; 0 for none.
  uint64_t deadline_ns() const;
};

// A planned measurement: what an engine needs to run it, and what a reader needs to understand its
// numbers. A recording keeps the second part; see store/descriptions.cc.
struct Job : RunSettings {
  Engine engine = Engine::kPerf;
  Layout layout;
  std::optional<Alarm> alarm;
  std::optional<Limit> limit;
  std::optional<CpuModel> model;    // If a column is modelled.
  std::vector<CounterPlan> passes;  // For the perf engine, which runs the command once for each.

  std::vector<std::string> subject;  // As the summary names it: the command, or "process 4711".
  std::string announcement;          // What to know before the run, such as why not perf; or empty.
  std::vector<std::string> caveats;  // How to read the numbers, for the summary.
};

// Sets each column's `estimation` from the engine and its passes. Without passes, any event that
// needs a hardware counter is taken to have shared it.
void set_estimation(Job& job);

// The notice for a run that ended before Job::alarm was due.
std::string missed_alarm_notice(const Job& job);

}  // namespace perfslice
