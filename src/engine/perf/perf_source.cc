#include "engine/perf/perf_source.h"

namespace perfslice {

std::unique_ptr<Source> make_perf_source(const Job& job) {
  const bool needs_tracer =
      job.clock.kind == Clock::Kind::kEvent || job.per_thread || job.reproducible;
  return needs_tracer ? make_traced_source(job) : make_inherited_source(job);
}

}  // namespace perfslice
