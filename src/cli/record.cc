#include <fmt/core.h>

#include <algorithm>

#include "cli/formulas.h"
#include "cli/host_facts.h"
#include "cli/measurement.h"
#include "cli/metric_options.h"
#include "cli/reading.h"
#include "cli/recorder.h"
#include "cli/subcommands.h"
#include "events/event_list.h"

namespace perfslice {
namespace {

constexpr const char* kRecordExamples = R"(Examples:
  perfslice record -- python3 job.py
  perfslice record -I 1M:instructions -e cycles -o run.slices -- python3 job.py
  perfslice record --bbv -I 100M:instructions -e model/cycles/ -- ./solver
  mpirun -n 4 perfslice record -I 10M:instructions -o 'run.%h.%r.slices' -- ./solver
)";

void ask_for_vectors(RunOptions& run) {
  Request& request = run.request;
  if (request.interval.clock.kind != Clock::Kind::kEvent) {
    throw Error("--bbv needs an event clock", "add one, as in -I 10M:instructions");
  }
  if (request.engine.value_or(Engine::kTranslate) != Engine::kTranslate ||
      request.target.kind != Target::Kind::kCommand) {
    throw Error("--bbv needs the translate engine, and a command for it to run",
                "leave out --engine, -p, -t, -a and -C");
  }
  if (run.runs != 1) throw Error("--bbv stores the vectors of one run", "leave out -r");
  run.block_vectors = true;
  request.engine = Engine::kTranslate;
  // With nothing named, the engine's own set has instructions.
  const Event instructions = parse_events("instructions")[0];
  if (!request.events.empty() &&
      std::ranges::count(request.named_events(), instructions.counted, &Event::counted) == 0) {
    request.events.push_back(instructions);
  }
}

}  // namespace

int run_record(const Arguments& arguments) {
  CommandLine line({"record", "[--] COMMAND [ARGUMENT...]",
                    "Runs a command, and stores its counts for `perfslice report` and `diff`.",
                    fmt::format("{}\n{}\n{}", kEventsHelp, kRecordExamples, kStatusHelp)},
                   CommandLine::Operands::kCommand);
  RunFlags run_flags(line, RunFlags::Use::kRecord);
  std::optional<std::string> output;
  bool keep_symbols = false;
  bool vectors = false;
  bool quiet = false;
  line.value("-o,--output", output, "FILE",
             "Write to FILE (run.slices), or - for stdout. %h is the host, %r the\n"
             "MPI or Slurm rank, %p a pid. An earlier FILE is kept as FILE.old");
  MetricFlags metric_flags(line, "Count its events, and have `report` print it");
  line.flag("--symbols", keep_symbols,
            "Store the names of functions, so that they outlast the binaries");
  line.flag("--bbv", vectors,
            "Store each row's basic-block vector, for `report --format bbv` and\n"
            "`report --simpoints`");
  line.flag("-q,--quiet", quiet, "Print only what went wrong");
  line.refuse({"--format", "-x", "--field-separator", "-j", "--json-output", "--summary", "-B",
               "--big-num", "--no-big-num", "--append", "--log-fd"},
              "a recording has one format, so give that to `perfslice report`");
  if (!line.parse(arguments)) return 0;
  if (output == "--" || output == "") throw Error("-o has no file name", "give one");

  const std::string path = expand_output_name(output.value_or(kDefaultRecording));
  RunOptions run = run_flags.options();
  run.addresses = true;
  run.takes_stdout = path == "-";
  const std::vector<std::string> metrics = metric_flags.definitions();
  add_metric_events(metrics, run.request);
  if (vectors) ask_for_vectors(run);
  const Measurement measurement(run);
  if (keep_symbols && !measurement.job().addresses) {
    throw Error("--symbols needs an event clock", "add one, as in -I 100k:instructions");
  }
  // A clock that we chose must not rule out a formula with time-ns, which the totals can show.
  Layout as_asked = measurement.setup().layout;
  as_asked.clock = run.request.interval.clock;
  parse_metrics(metrics, as_asked);

  RecordingFile file(path, measurement.job().program.path);
  Recorder recorder({measurement.setup(), metrics, host_facts()}, file, keep_symbols, quiet);
  return measurement.run(recorder);
}

}  // namespace perfslice
