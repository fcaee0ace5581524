#pragma once

#include <string>

#include "core/job.h"
#include "core/source.h"
#include "plan/request.h"

namespace perfslice {

// All the runs of one command, from the plan to the exit status.
class Measurement {
 public:
  // Plans the job, runs the first --pre, and finds the program and its functions; or throws Error.
  // It may return in a child process (see continue_as_survivor), so open the output afterwards.
  explicit Measurement(Request request);

  const Job& job() const { return job_; }

  // Sends every run to `out`, then calls its end(). Returns the last failed run's status, or 0.
  int run(Sink& out) const;

 private:
  int run_all(Sink& out) const;
  int run_once(Sink& out) const;

  Job job_;
};

// For `doctor`: why the translator cannot run `true`; empty if it can.
std::string translator_failure();

}  // namespace perfslice
