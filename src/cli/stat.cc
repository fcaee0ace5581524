#include <fmt/core.h>

#include "cli/options/output_options.h"
#include "cli/options/run_options.h"
#include "cli/subcommands.h"
#include "core/error.h"
#include "measure/measurement.h"
#include "os/command.h"
#include "report/formulas.h"
#include "report/row_printer.h"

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
  Request request;
  Output output{.live = true};
  add_interval_option(line, request, "totals");
  add_run_options(line, request);
  add_row_options(line, request, "-d,--detailed");
  add_output_options(line, output,
                     "table (perf's, the default), csv, jsonl or wide; html, svg or perfetto");
  add_timeline_options(line, output);
  line.flag("--summary", "Totals too: after the rows of -x and -j; on stderr for --format",
            output.style.summary_lines);
  if (!line.parse(arguments)) return 0;
  take_command(line, request);
  check_not_perf_subcommand(request.program.argv);
  request.takes_stdout = output.path == "-";
  request.metrics = output.metric_definitions;

  const Measurement measurement(request);
  const Job& job = measurement.job();
  output.metric_definitions = job.metrics;
  fit_to_columns(output, job.layout);
  const Query everything;
  RowPrinter printer(job, everything, output);
  printer.file().check_spares(job.program.path);
  return measurement.run(printer);
}

}  // namespace perfslice
