#include "cli/measurement.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <optional>

#include "analysis/row_widths.h"
#include "cli/callees.h"
#include "cli/cpu_model.h"
#include "cli/engines.h"
#include "cli/hooks.h"
#include "core/error.h"
#include "core/estimation.h"
#include "core/text.h"
#include "engine/perf/perf_source.h"
#include "events/quantity.h"
#include "os/child.h"
#include "os/command.h"
#include "os/cpu.h"
#include "os/ptrace_conflict.h"
#include "os/signals.h"
#include "os/survivor.h"
#include "os/timeout.h"
#include "plan/plan.h"

namespace perfslice {
namespace {

// What the summary says was counted.
std::vector<std::string> subject_of(const RunOptions& options) {
  const Target& target = options.request.target;
  if (target.kind == Target::Kind::kCommand) return options.command;
  if (target.kind == Target::Kind::kCpus) return {"CPU", format_ranges(target.ids)};
  std::vector<std::string> words = {target.kind == Target::Kind::kProcesses ? "process" : "thread"};
  for (const int32_t id : target.ids) words.push_back(std::to_string(id));
  return words;
}

// 0 for none.
uint64_t timeout_from_start(const RunOptions& options) {
  if (options.timeout_ns == 0) return 0;
  return std::min(options.delay_ns + options.timeout_ns, kLargestQuantity);
}

void add_control(const RunOptions& options, const StopColumns& columns, Job& job) {
  const Request& request = options.request;
  if (request.alarm) {
    job.alarm = {columns.alarm, request.alarm->count, options.signal_repeats, options.signal};
  }
  if (request.limit) job.limit = {columns.limit, request.limit->count};
  if (options.region) job.region = find_callee(*options.region, job.program);
  for (Column& column : job.columns) {
    if (auto* callee = std::get_if<Callee>(&column.encoding)) {
      *callee = find_callee(callee->name, job.program);
    }
  }
}

}  // namespace

Measurement::Measurement(const RunOptions& options) : options_(options) {
  const Plan chosen = plan(options.request, probe_host(options.request));
  // It may be what builds the program.
  run_hook("--pre", options.pre, options.takes_stdout);
  const bool has_places = options.trace || chosen.layout.clock.kind == Clock::Kind::kEvent;
  job_ = {.program = options.command.empty() ? Program{} : resolve_command(options.command),
          .columns = chosen.layout.columns,
          .clock = chosen.layout.clock,
          .delay_ns = options.delay_ns,
          .reproducible = options.reproducible,
          .inherit = options.inherit,
          .wait_for_all = options.wait_for_all,
          .per_thread = chosen.layout.per_thread,
          .addresses = options.addresses && has_places,
          .control = options.control,
          .start_disabled = options.start_disabled,
          .trace = options.trace,
          .block_vectors = options.block_vectors,
          .target = options.request.target,
          .duration_ns = options.request.target.kind != Target::Kind::kCommand
                             ? timeout_from_start(options)
                             : 0,
          .passes = chosen.passes,
          .exact = options.request.exact,
          .ptrace = options.request.ptrace};
  add_control(options, chosen.stop_columns, job_);
  job_.model = model_for(chosen.layout, options.cpu_model);
  setup_ = {.command = subject_of(options),
            .engine = chosen.engine,
            .attached = job_.target.kind != Target::Kind::kCommand,
            .layout = chosen.layout,
            .announcement = chosen.announcement,
            .caveats = chosen.caveats,
            .delay_ns = options.delay_ns,
            .row_limit = options.row_limit,
            .reproducible = options.reproducible,
            .model = job_.model,
            .block_vectors = job_.block_vectors,
            .trace = job_.trace};
  set_estimation(setup_.layout, chosen.engine, chosen.passes);
  if (job_.region) {
    setup_.caveats.push_back(kRegionCaveat + in_quotes(job_.region->name) +
                             " and what it calls are counted");
  }
  if (job_.model)
    setup_.caveats.push_back("model/ events are simulated, not measured: " + job_.model->name);
  if (chosen.engine == Engine::kStep && calls_ptrace(job_.program.path)) {
    setup_.announcement =
        "the program may use ptrace, as debuggers do, and that fails under the step engine";
  }
  if (chosen.engine == Engine::kStep || (chosen.engine == Engine::kPerf && needs_survivor(job_))) {
    continue_as_survivor();
  }
}

int Measurement::run(RunSink& out) const {
  int status = 0;
  std::optional<Error> failure;
  try {
    uint64_t done = 0;
    do {
      if (done != 0) run_hook("--pre", options_.pre, options_.takes_stdout);
      if (const int latest = run_once(out)) status = latest;
      run_hook("--post", options_.post, options_.takes_stdout);
    } while (++done != options_.runs && end_requests() == 0);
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
  const int32_t pid = source->start();
  std::optional<Timeout> timeout;
  if (options_.timeout_ns != 0 && job_.target.kind == Target::Kind::kCommand) {
    timeout.emplace(pid, timeout_from_start(options_), job_.wait_for_all);
  }
  RowWidths sink(setup_.layout, out.run_began(pid));
  out.on_stall([&source] { source->sink_stalled(); });
  Outcome outcome = source->run(sink);
  if (timeout && timeout->cancel()) {
    outcome.omissions.push_back(fmt::format("--timeout cut the run short after {} ms",
                                            static_cast<double>(options_.timeout_ns) / 1e6));
  }
  if (outcome.limited && job_.limit) {
    outcome.exit.wait_status = W_EXITCODE(kStatusLimited, 0);
    outcome.notices.push_back(fmt::format("the program was ended at the limit of {} {}",
                                          job_.limit->count,
                                          job_.columns[job_.limit->column].name));
  }
  sink.add_remarks(outcome.remarks);
  out.on_stall({});
  out.run_ended(outcome, end_requests() != 0);
  return shell_status(outcome.exit.wait_status);
}

}  // namespace perfslice
