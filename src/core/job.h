// A Job and its parts: the settings, the target, alarms and limits, and the counter groups.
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

// A signal that is sent to the command's first thread when its count of `column` reaches `count`.
//
// A repeating alarm fires at each multiple of `count`, and the handler's events count too. A
// multiple that passes while the handler runs (up to its sigreturn) is skipped, so that the program
// makes progress. SIGSTOP leaves the process stopped and untraced, and in its process group, since
// the caller goes on to wait for it. When continued, the process runs natively and uncounted.
struct Alarm {
  size_t column = 0;
  uint64_t count = 0;
  bool repeats = false;
  int signal = 0;
};

// When any one thread's count of `column` reaches `count`, all counted processes are killed, and
// the source sets Outcome::limited.
struct Limit {
  size_t column = 0;
  uint64_t count = 0;
};

// Events that the kernel schedules together, so that their counts cover the same time.
struct EventGroup {
  std::vector<size_t> columns;       // An event clock comes first.
  std::vector<PerfEncoding> events;  // One per column, then perhaps one that is not reported.
  std::vector<int32_t> cpus;         // CPUs on which it can count; empty for all.
};

// A group's variants: one copy for each core type of a hybrid CPU. A thread's counts are their sum.
using GroupVariants = std::vector<EventGroup>;

// How the perf engine spreads the columns of one run over the hardware.
struct CounterPlan {
  // With an event clock, the first group is always on the PMU, and any others are multiplexed.
  std::vector<GroupVariants> groups;
  bool multiplexed = false;
  // A non-sampling copy, which throttling cannot stop. Depending on the counters left, it copies
  // the first group, only the clock, or nothing.
  GroupVariants totals;
  uint64_t shortest_period = 0;  // Below it, the kernel may throttle a copy of the clock.
  bool fits_twice = false;       // There are enough counters to open every group twice.
};

// The first two arguments of execve.
struct Program {
  std::string path;
  std::vector<std::string> argv;
};

// What is counted. For any kind but kCommand, the program is optional and only sets the duration.
struct Target {
  enum class Kind : uint8_t { kCommand, kProcesses, kThreads, kCpus };

  Kind kind = Kind::kCommand;
  std::vector<int32_t> ids;
};

// --control: where the commands that switch counting on and off come from.
struct ControlChannel {
  std::string commands;
  std::string acks;          // May be empty.
  bool descriptors = false;  // True if the two strings are descriptor numbers, false if paths.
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
  std::vector<uint32_t> words;  // The same parameters, as the runtime reads them.
  // For --sample: the instructions that it takes to fill the outer caches and TLBs; 0 if the
  // job's events do not depend on those.
  uint32_t warm_up = 0;
};

// --valgrind-requests. The other two are callgrind's options of the same names.
struct ValgrindRequests {
  bool obeyed = false;
  bool instr_at_start = true;
  bool collect_at_start = true;
};

inline constexpr uint64_t kNoRowLimit = std::numeric_limits<uint64_t>::max();

// The options that pass from a Request to its Job as the user gave them.
struct RunSettings {
  Program program;  // The user gives only `argv`; src/measure resolves the path.
  Target target;
  // -D: counts, rows and times all start from 0 this long after the program starts. A thread that
  // ends earlier is not reported.
  uint64_t delay_ns = 0;
  std::optional<ControlChannel> control;
  // Nothing is counted until `control` sends `enable`. Wall time still runs from the start.
  bool start_disabled = false;
  bool reproducible = false;
  bool disk_cache = true;  // The translator loads and saves its code. No count depends on it.
  // When false, child processes run uncounted. The command's own threads are always counted.
  bool inherit = true;
  // The run lasts until every counted process has ended, or perfslice is asked to end. The status
  // is still the command's.
  bool wait_for_all = false;

  uint64_t runs = 1;                     // 0 repeats until interrupted.
  uint64_t timeout_ns = 0;               // From the end of the delay; 0 for none.
  std::optional<std::string> pre, post;  // Shell lines to run around each run.
  bool takes_stdout = false;  // Our output goes to stdout, so that of `pre` and `post` must not.
  uint64_t row_limit = kNoRowLimit;  // --interval-count.
  std::vector<std::string> metrics;  // Each as NAME=FORMULA.

  // Snapshots carry instruction addresses, and the source reports the mappings that contain them.
  // plan() turns this off unless there is an event clock, a trace or a profile.
  bool addresses = false;
  std::optional<TraceRequest> trace;  // A trace has no clock, and its counts mean nothing.

  // For the translate engine.
  bool block_vectors = false;
  bool profile = false;
  bool sampled = false;  // The models run only in windows, and their counts are estimates.
  ValgrindRequests valgrind;
  std::optional<Callee> region;          // Only this function and its callees are counted.
  std::optional<std::string> cpu_model;  // As --cpu-model names it.

  // For the perf engine.
  bool call_chains = false;
  bool exact = false;  // Single-step to each boundary.
  bool ptrace = true;  // Whether ptrace may be used to follow threads.

  // Whether the target is running processes, threads or CPUs. If so, the end of counting never cuts
  // a counted program short.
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
  std::optional<CpuModel> model;  // Set if any column is modelled.
  // For the translate engine, if any column is native: how often to run the command natively, or 0
  // for until it is interrupted. They all make one run, so `runs` is then 1.
  std::optional<uint64_t> native_passes;
  std::vector<CounterPlan> passes;  // For the perf engine, which runs the command once for each.

  std::vector<std::string> subject;  // As the summary names it: the command, or "process 4711".
  std::string announcement;  // Printed before the run, e.g. why perf is not used; may be empty.
  std::vector<std::string> caveats;  // How to read the numbers, for the summary.
};

// Sets each column's `estimation` from the engine and the passes. If the job has no passes, every
// event that needs a hardware counter is assumed to have been multiplexed.
void set_estimation(Job& job);

// The notice for a run that ended before Job::alarm was due.
std::string missed_alarm_notice(const Job& job);

}  // namespace perfslice
