#include <fmt/core.h>

#include "cli/formulas.h"
#include "cli/host_facts.h"
#include "cli/measurement.h"
#include "cli/reading.h"
#include "cli/recorder.h"
#include "cli/subcommands.h"

namespace perfslice {
namespace {

constexpr const char* kRecordExamples = R"(Examples:
  perfslice record -I 1M:instructions -e cycles -o run.slices -- python3 job.py
  mpirun -n 4 perfslice record -I 10M:instructions -o 'run.%h.%r.slices' -- ./solver
)";

}  // namespace

int run_record(const Arguments& arguments) {
  CommandLine line({"record", "[--] COMMAND [ARGUMENT...]",
                    "Runs a command, and stores its counts for `perfslice report` and `diff`.",
                    fmt::format("{}\n{}\n{}", kEventsHelp, kRecordExamples, kStatusHelp)},
                   CommandLine::Operands::kCommand);
  RunFlags run_flags(line);
  std::optional<std::string> output;
  std::vector<std::string> metrics;
  bool keep_symbols = false;
  bool quiet = false;
  line.value("-o,--output", output, "FILE",
             "Write to FILE (run.slices), or - for stdout. %h is the host, %r the\n"
             "MPI or Slurm rank, %p a pid. An earlier FILE is kept as FILE.old");
  line.values("--metric", metrics, "NAME=FORMULA", "Count its events, and have `report` print it");
  line.flag("--symbols", keep_symbols,
            "Store the names of functions, so that they outlast the binaries");
  line.flag("-q,--quiet", quiet, "Print only what went wrong");
  line.refuse({"--format", "-x", "--field-separator", "-j", "--json-output", "--summary", "-B",
               "--big-num", "--no-big-num", "--append", "--log-fd"},
              "a recording has one format, so give that to `perfslice report`");
  if (!line.parse(arguments)) return 0;
  if (output == "--" || output == "") throw Error("-o has no file name", "give one");

  const std::string path = expand_output_name(output.value_or(kDefaultRecording));
  RunOptions run = run_flags.options();
  run.addresses = run.request.interval.clock.kind == Clock::Kind::kEvent;
  if (keep_symbols && !run.addresses) {
    throw Error("--symbols needs an event clock", "add one, as in -I 100k:instructions");
  }
  add_metric_events(metrics, run.request);
  const Measurement measurement(run);
  parse_metrics(metrics, measurement.setup().layout);

  RecordingFile file(path, measurement.job().program.path);
  Recorder recorder({measurement.setup(), metrics, host_facts()}, file, keep_symbols, quiet);
  return measurement.run(recorder);
}

}  // namespace perfslice
