#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/column.h"
#include "core/counter_plan.h"
#include "core/stops.h"
#include "core/trace_request.h"

namespace perfslice {

// The first two arguments of execve.
struct Program {
  std::string path;
  std::vector<std::string> argv;
};

// What cuts the run into rows.
struct Clock {
  enum class Kind : uint8_t { kNone, kEvent, kWallTime };

  Kind kind = Kind::kNone;
  uint64_t period = 0;  // Events, or nanoseconds of wall time; from 1 to 2^63 - 1.
  // A width may differ from the period by this much; see Boundaries.
  uint64_t jitter = 0;
  uint64_t seed = 0;
  // If not 0, the period is 1 and means nothing: the source chooses widths that give this many rows
  // in a second of the thread's running time. Event clocks only, and never with jitter.
  uint64_t rate_hz = 0;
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

// The CPU to simulate.
struct CpuModel {
  std::string name;             // With the model's version: "zen4, version 1".
  std::string json;             // Its parameters, as --cpu-model reads them.
  std::vector<uint32_t> words;  // The same, as the runtime reads them.
};

// Everything that an engine needs for one run.
struct Job {
  Program program;
  // No two have the same encoding. An event clock is the first; wall time is not a column.
  std::vector<Column> columns;
  Clock clock;
  // Counts, rows and times all start from 0 this long after the program does. A thread that ends
  // earlier is not reported.
  uint64_t delay_ns = 0;
  bool reproducible = false;
  // When false, child processes run uncounted. The command's own threads are always counted.
  bool inherit = true;
  // The run lasts until every counted process has ended, or we are asked to end. The status is
  // still the command's.
  bool wait_for_all = false;
  // When false and there is no event clock, a source may report all threads as one.
  bool per_thread = false;
  // Snapshots carry addresses, and the source reports the mappings that hold them.
  bool addresses = false;
  std::optional<CpuModel> model;  // If a column is modelled.
  std::optional<ControlChannel> control;
  // Nothing is counted until `control` says so. Wall time runs from the start all the same.
  bool start_disabled = false;
  std::optional<Alarm> alarm;
  std::optional<Limit> limit;
  std::optional<TraceRequest> trace;  // Then there is no clock, and the counts mean nothing.

  // These are for the translate engine.
  bool block_vectors = false;
  std::optional<Callee> region;  // Nothing is counted outside it and what it calls.

  // The rest is for the perf engine.
  Target target;
  uint64_t duration_ns = 0;         // If not 0, the longest that another target is counted.
  std::vector<CounterPlan> passes;  // The command runs once for each.
  bool exact = false;               // Single-step to each boundary.
  bool ptrace = true;               // May be used to follow threads.
};

}  // namespace perfslice
