#include "cli/engines.h"

#include "core/error.h"
#include "engine/perf/perf_source.h"
#include "plan/columns.h"

#ifdef __x86_64__
#include "engine/step/step_source.h"
#include "engine/translate/translate_source.h"
#endif

namespace perfslice {

std::unique_ptr<Source> make_source(Engine engine, const Job& job) {
  if (engine == Engine::kPerf) return make_perf_source(job);
#ifdef __x86_64__
  if (engine == Engine::kStep) return make_step_source(job);
  if (engine == Engine::kTranslate) {
    return make_translate_source(job, hosted_events(job.model.has_value()));
  }
#endif
  throw Error("this build lacks that engine", "use --engine perf");
}

}  // namespace perfslice
