#include "engine/perf/perf_source.h"

#include "core/error.h"
#include "core/text.h"
#include "os/command.h"

namespace perfslice {

std::unique_ptr<Source> make_perf_source(const Job& job) {
  if (gains_privileges(job.program.path)) {
    throw Error(
        "the kernel stops counting " + in_quotes(job.program.path) +
            ", as it is setuid or otherwise privileged",
        "run perfslice as the program's user and group (sudo perfslice ...), or count a copy");
  }
  const bool needs_tracer =
      job.clock.kind == Clock::Kind::kEvent || job.per_thread || job.reproducible;
  return needs_tracer ? make_traced_source(job) : make_inherited_source(job);
}

}  // namespace perfslice
