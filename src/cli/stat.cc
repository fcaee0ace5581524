#include <fmt/core.h>

#include "cli/chart_options.h"
#include "cli/formulas.h"
#include "cli/measurement.h"
#include "cli/output_setup.h"
#include "cli/presenter.h"
#include "cli/subcommands.h"
#include "core/error.h"
#include "core/text.h"
#include "os/command.h"

namespace perfslice {
namespace {

constexpr const char* kStatExamples = R"(Examples:
  perfslice stat -I 10k:cycles -e instructions,branches -- bzip2 -9 -k corpus.txt
  perfslice stat -I 1M:instructions -e cycles --format csv -o ipc.csv -- python3 job.py
  perfslice stat -I 1M:instructions -e cycles --plot -- xz -k corpus.txt
  perfslice stat -I 100 -x, -e task-clock,page-faults -- make
)";

void check_not_perf_subcommand(const std::vector<std::string>& command) {
  if (command.empty() || (command[0] != "record" && command[0] != "report")) return;
  try {
    resolve_command(command);
  } catch (const Error& error) {
    throw Error("perf's `stat " + command[0] + "` does not exist here",
                "use `perfslice " + command[0] + " --totals`", error.status());
  }
}

}  // namespace

int run_stat(const Arguments& arguments) {
  CommandLine line(
      {"stat", "[--] COMMAND [ARGUMENT...]",
       "Runs a command, and prints its counts on stderr at every interval of any event.",
       fmt::format("{}\n{}\n{}", kEventsHelp, kStatExamples, kStatusHelp)},
      CommandLine::Operands::kCommand);
  RunFlags run_flags(line, RunFlags::Use::kStat);
  OutputFlags output_flags(
      line, "table (perf's, the default), csv, jsonl or wide; html, svg or perfetto");
  ChartFlags chart_flags(line);
  bool summary = false;
  line.flag("--summary", summary,
            "Totals too: after the rows of -x and -j; on stderr for --format");
  if (!line.parse(arguments)) return 0;

  OutputOptions output = output_flags.options();
  output.summary = summary;
  RunOptions run = run_flags.options();
  check_not_perf_subcommand(run.command);
  run.takes_stdout = output.path == "-";
  add_metric_events(output_flags.metrics(), run.request);
  const Measurement measurement(run);
  output.metrics = parse_metrics(output_flags.metrics(), measurement.setup().layout);
  chart_flags.apply(measurement.setup().layout, output);
  output.live = true;
  const Query everything;
  Presenter presenter(measurement.setup(), everything, output);
  check_spares_program(presenter.file(), measurement.job().program.path);
  return measurement.run(presenter);
}

}  // namespace perfslice
