#include "measure/measurement.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <memory>

#include "analysis/metrics/metric.h"
#include "analysis/rows/row_widths.h"
#include "core/error.h"
#include "core/text.h"
#include "engine/perf/perf_source.h"
#include "events/event_list.h"
#include "measure/callees.h"
#include "measure/code_namer.h"
#include "measure/cpu_model.h"
#include "measure/trace_namer.h"
#include "os/child.h"
#include "os/command.h"
#include "os/own_process.h"
#include "os/program_file.h"
#include "os/signals.h"
#include "os/timeout.h"
#include "plan/columns.h"
#include "plan/defaults.h"
#include "plan/plan.h"

#ifdef __x86_64__
#include "engine/native/native_source.h"
#include "engine/step/step_source.h"
#include "engine/translate/translate_source.h"
#endif

namespace perfslice {
namespace {

// Adds the events that the metrics name to the request, unless it has them already.
void add_metric_events(Request& request) {
  const auto find = [&](std::string_view name) -> std::optional<size_t> {
    const std::vector<Event> named = request.named_events();
    const std::optional<Event> event = single_event(name);
    const bool is_named = std::ranges::any_of(named, [&](const Event& other) {
      if (lowercase(other.full_name()) == lowercase(name)) return true;
      return event && other.canonical == event->canonical && event->scope.empty() &&
             name.find('/') == std::string_view::npos;
    });
    if (event && !is_named) request.events.push_back(*event);
    return event || is_named ? std::optional<size_t>(0) : std::nullopt;
  };
  const auto remedy = [](std::string_view) { return "`perfslice list` shows the events"; };
  for (const std::string& definition : request.metrics) {
    Metric::parse_definition(definition, {find, remedy});
  }
}

// Fills in what the plan cannot know without opening files.
void look_up_files(Job& job) {
  if (!job.program.argv.empty()) job.program = resolve_command(job.program.argv);
  if (job.region) job.region = find_callee(job.region->name, job.program);
  for (Column& column : job.layout.columns) {
    if (auto* callee = std::get_if<Callee>(&column.encoding)) {
      *callee = find_callee(callee->name, job.program);
    }
  }
  job.model = model_for(job.layout, job.cpu_model.value_or("host"));
  if (job.model) {
    job.caveats.push_back("model/ events are simulated, not measured: " + job.model->name);
  }
  if (job.engine == Engine::kStep && calls_ptrace(job.program.path)) {
    job.announcement =
        "the program may use ptrace, as debuggers do, and that fails under the step engine";
  }
}

std::unique_ptr<Source> make_source(const Job& job, [[maybe_unused]] Locator& locator) {
  if (job.engine == Engine::kPerf) return make_perf_source(job);
#ifdef __x86_64__
  if (job.engine == Engine::kStep) return make_step_source(job);
  const std::vector<HostedEvent> hosted = hosted_events(job.model.has_value());
  return job.native_passes ? make_native_source(job, hosted)
                           : make_translate_source(job, hosted, &locator);
#else
  throw Error("this build lacks that engine", "use --engine perf");
#endif
}

void run_hook(const Job& job, const char* option, const std::optional<std::string>& line) {
  if (!line) return;
  const std::string script = (job.takes_stdout ? "exec >&2; " : "") + *line;
  Child shell({.program = {"/bin/sh", {"sh", "-c", script}}});
  shell.exec();
  if (const int status = shell_status(shell.wait().wait_status)) {
    throw Error(fmt::format("{} {} ended with status {}", option, in_quotes(*line), status),
                "mend it, or end it with `|| true`");
  }
}

struct FirstColumnSum final : Sink {
  void thread_ended(const Thread& /*thread*/, const Snapshot& last) override {
    sum += last.counts[0];
  }

  uint64_t sum = 0;
};

}  // namespace

Measurement::Measurement(Request request) {
  add_topdown(request, {}, cpu_kind());
  add_model_defaults(request);
  add_metric_events(request);
  job_ = plan(request, probe_host(request));
#ifdef __x86_64__
  if (job_.native_passes) check_native_pass();
#endif
  run_hook(job_, "--pre", job_.pre);  // --pre may be what builds the program.
  look_up_files(job_);
  if (job_.engine == Engine::kStep || (job_.engine == Engine::kPerf && needs_survivor(job_))) {
    continue_as_survivor();
  }
}

int Measurement::run(Sink& out) const {
  if (!job_.trace || !job_.addresses) return run_all(out);
  TraceNamer namer(out);
  return run_all(namer);
}

int Measurement::run_all(Sink& out) const {
  int status = 0;
  std::optional<Error> failure;
  try {
    uint64_t done = 0;
    do {
      if (done != 0) run_hook(job_, "--pre", job_.pre);
      if (const int latest = run_once(out)) status = latest;
      run_hook(job_, "--post", job_.post);
    } while (++done != job_.runs && end_requests() == 0);
  } catch (const Error& error) {
    failure = error;
  }
  // The runs that ended before a failure still have their totals.
  out.end();
  if (failure) throw Error(*failure);
  return status;
}

int Measurement::run_once(Sink& out) const {
  CodeNamer namer(&out, true);
  const std::unique_ptr<Source> source = make_source(job_, namer.symbolizer());
  const int32_t pid = source->start();
  std::optional<Timeout> timeout;
  if (job_.timeout_ns != 0 && !job_.attached()) {
    timeout.emplace(pid, job_.deadline_ns(), job_.wait_for_all);
  }
  RowWidths sink(job_.layout, job_.profile ? namer : out);
  sink.run_began(pid);
  Outcome outcome = source->run(sink);
  if (timeout && timeout->cancel()) {
    outcome.omissions.push_back(fmt::format("--timeout cut the run short after {} ms",
                                            static_cast<double>(job_.timeout_ns) / 1e6));
  }
  if (outcome.limited && job_.limit) {
    outcome.exit.wait_status = W_EXITCODE(kStatusLimited, 0);
    outcome.notices.push_back(fmt::format("the program was ended at the limit of {} {}",
                                          job_.limit->count,
                                          job_.layout.columns[job_.limit->column].name));
  }
  // Native passes drop the one that is interrupted, and know whether others are left.
  if (!job_.native_passes) outcome.interrupted = end_requests() != 0;
  sink.run_ended(outcome);
  return shell_status(outcome.exit.wait_status);
}

std::string translator_failure() {
  try {
    Request request{.engine = Engine::kTranslate, .events = parse_events("instructions")};
    request.program.argv = {"true"};
    request.disk_cache = false;
    FirstColumnSum instructions;
    const int status = Measurement(request).run(instructions);
    if (status == 0 && instructions.sum != 0) return "";
    return fmt::format("`true` ended with status {} under it", status);
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace perfslice
