#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "core/job.h"
#include "core/layout.h"
#include "core/source.h"

namespace perfslice {

inline constexpr uint64_t kNoRowLimit = std::numeric_limits<uint64_t>::max();

// What is known of a measurement before its first run. A recording stores it.
struct Setup {
  std::vector<std::string> command;  // As the summary names it.
  Engine engine = Engine::kPerf;
  bool attached = false;  // To processes or CPUs. However counting ends, it cuts nothing short.
  Layout layout;
  std::string announcement;          // Why auto did not take perf, or empty. Not stored.
  std::vector<std::string> caveats;  // How to read the numbers, for the summary.
  uint64_t delay_ns = 0;
  uint64_t row_limit = kNoRowLimit;
  bool reproducible = false;
  std::optional<CpuModel> model;
  bool block_vectors = false;
  std::optional<TraceRequest> trace;
};

// Receives all the runs of one command, live or from a file: `stat` and `report` print them, and
// `record` stores them.
class RunSink {
 public:
  virtual ~RunSink() = default;

  // The program has really started, so output may be overwritten. The sink lasts for the run.
  virtual Sink& run_began(int32_t command_pid) = 0;
  // `interrupted`: perfslice itself was asked to end.
  virtual void run_ended(const Outcome& outcome, bool interrupted) = 0;
  // Comes last, after a failure too, when a run may be left open. Throws Error if output was lost.
  virtual void end() = 0;

  // `action`, which may be empty, is to be called while output waits for a slow reader.
  virtual void on_stall(std::function<void()> /*action*/) {}
};

}  // namespace perfslice
