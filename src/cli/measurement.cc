#include "cli/measurement.h"

#include <optional>

#include "cli/cpu_model.h"
#include "cli/engines.h"
#include "core/error.h"
#include "os/child.h"
#include "os/command.h"
#include "os/signals.h"
#include "os/survivor.h"
#include "plan/plan.h"

namespace perfslice {

Measurement::Measurement(const RunOptions& options) : runs_(options.runs) {
  const Plan chosen = plan(options.request, probe_host(options.request));
  job_ = {.program = resolve_command(options.command),
          .columns = chosen.layout.columns,
          .clock = chosen.layout.clock,
          .delay_ns = options.delay_ns,
          .reproducible = options.reproducible,
          .inherit = options.inherit,
          .per_thread = chosen.layout.per_thread,
          .addresses = options.addresses};
  job_.model = model_for(chosen.layout, options.cpu_model);
  setup_ = {.command = options.command,
            .engine = chosen.engine,
            .layout = chosen.layout,
            .announcement = chosen.announcement,
            .caveats = chosen.caveats,
            .delay_ns = options.delay_ns,
            .row_limit = options.row_limit,
            .reproducible = options.reproducible,
            .model = job_.model};
  if (job_.model)
    setup_.caveats.push_back("model/ events are simulated, not measured: " + job_.model->name);
  if (chosen.engine == Engine::kStep) continue_as_survivor();
}

int Measurement::run(RunSink& out) const {
  int status = 0;
  std::optional<Error> failure;
  try {
    uint64_t done = 0;
    do {
      if (const int latest = run_once(out)) status = latest;
    } while (++done != runs_ && end_requests() == 0);
  } catch (const Error& error) {
    out.on_stall({});
    failure = error;
  }
  // The runs that ended before a failure still have their totals.
  out.end();
  if (failure) throw Error(*failure);
  return status;
}

int Measurement::run_once(RunSink& out) const {
  const std::unique_ptr<Source> source = make_source(setup_.engine, job_);
  Sink& sink = out.run_began(source->start());
  out.on_stall([&source] { source->sink_stalled(); });
  const Outcome outcome = source->run(sink);
  out.on_stall({});
  out.run_ended(outcome, end_requests() != 0);
  return shell_status(outcome.exit.wait_status);
}

}  // namespace perfslice
