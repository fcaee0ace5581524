#pragma once

#include "cli/run_options.h"
#include "core/job.h"
#include "core/run_sink.h"

namespace perfslice {

// How the caveat of a run with --region begins. A recording has no other sign of it.
inline constexpr const char* kRegionCaveat = "only the function ";

// All the runs of one command, from the choice of engine to the exit status.
class Measurement {
 public:
  // Plans the job and runs the first --pre, or throws Error. It may continue in a child process, so
  // open output afterwards.
  explicit Measurement(const RunOptions& options);

  const Setup& setup() const { return setup_; }
  const Job& job() const { return job_; }

  // Runs the command into `out`, and ends that. Returns the status of the last run that failed.
  int run(RunSink& out) const;

 private:
  int run_once(RunSink& out) const;

  const RunOptions options_;
  Setup setup_;
  Job job_;
};

}  // namespace perfslice
