#include <fmt/core.h>

#include "cli/options/output_options.h"
#include "cli/options/run_options.h"
#include "cli/subcommands.h"
#include "core/error.h"
#include "measure/measurement.h"
#include "measure/recorder.h"
#include "report/formulas.h"

namespace perfslice {
namespace {

constexpr const char* kRecordExamples = R"(Examples:
  perfslice record -- python3 job.py
  perfslice record -I 1M:instructions -e cycles -o run.slices -- python3 job.py
  perfslice record --profile -I 10M:instructions -e branch-misses -- ./solver
  perfslice record --bbv -I 100M:instructions -e model/cycles/ -- ./solver
  mpirun -n 4 perfslice record -I 10M:instructions -o 'run.%h.%r.slices' -- ./solver
)";

}  // namespace

int run_record(const Arguments& arguments) {
  CommandLine line({"record", "[--] COMMAND [ARGUMENT...]",
                    "Runs a command, and stores its counts for `perfslice report` and `diff`.",
                    fmt::format("{}\n{}\n{}", kEventsHelp, kRecordExamples, kStatusHelp)},
                   CommandLine::Operands::kCommand);
  Request request{.wants_rows = true};
  request.addresses = true;
  Recorder::Options recording{kDefaultRecording};
  add_interval_option(line, request, "thousands of rows a second");
  line.flag("--totals", "Store only the totals, and no rows", request.wants_rows, false);
  for (const char* period : {"-I", "-c", "-F"}) {
    line.exclusive({"--totals", period}, "--totals stores no rows for -I, -c or -F to cut");
  }
  add_run_options(line, request);
  add_row_options(line, request, "--detailed");  // To `perf record`, -d means something else.
  line.value(
      "-o,--output", "FILE",
      "Write to FILE (run.slices), or - for stdout. %h is the host, %r the\n"
      "MPI or Slurm rank, %p a pid. An earlier FILE is kept as FILE.old",
      [&](const std::string& text) { recording.path = expand_output_name(output_name(text)); });
  add_metric_options(line, request.metrics, "Count its events, and have `report` print it");
  line.flag("--symbols",
            "Store the names of functions, so that they outlast the binaries (default)",
            recording.keep_symbols);
  line.flag("--no-symbols", "Do not; `report` then needs the same binaries", recording.keep_symbols,
            false);
  line.flag("--profile",
            "Store exact counts by instruction and by call stack, for each row.\nWithout -I, one "
            "profile of the whole run",
            request.profile);
  line.flag(
      "-g",
      "Store call stacks: the kernel's samples under the perf engine, and\notherwise as --profile",
      request.call_chains);
  line.flag("--bbv",
            "Store each row's basic-block vector, for `report --format bbv` and\n"
            "`report --simpoints`",
            request.block_vectors);
  line.flag("-q,--quiet", "Print only what went wrong", recording.quiet);
  line.refuse({"--format", "-x", "--field-separator", "--json-output", "--summary", "--big-num",
               "--no-big-num", "--append", "--log-fd"},
              "a recording has one format, so give that to `perfslice report`");
  if (!line.parse(arguments)) return 0;
  take_command(line, request);
  request.takes_stdout = recording.path == "-";

  const Measurement measurement(request);
  const Job& job = measurement.job();
  // A default event clock must not rule out a formula with time-ns, which totals can still show.
  Layout as_asked = job.layout;
  as_asked.clock = request.interval.clock;
  parse_metrics(job.metrics, as_asked);
  Recorder recorder(job, recording);
  return measurement.run(recorder);
}

}  // namespace perfslice
