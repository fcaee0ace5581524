#include <fmt/core.h>

#include "cli/options/output_options.h"
#include "cli/options/run_options.h"
#include "cli/options/trace_options.h"
#include "cli/subcommands.h"
#include "core/error.h"
#include "core/text.h"
#include "measure/measurement.h"
#include "measure/recorder.h"

namespace perfslice {
namespace {

constexpr const char* kTraceExamples = R"(Examples:
  perfslice trace --skip 1M --count 50 --disassemble --symbols -- ./parser input.txt
  perfslice trace --what calls --symbols --format csv -o - -- ls | grep malloc
  perfslice trace --what branches -o run.trace -- bzip2 -9 -k corpus.txt
  perfslice report run.trace --skip 10M --count 20 --symbols
)";

// nullopt means the binary .trace format.
std::optional<TraceFormat> trace_format(const std::optional<std::string>& name,
                                        const std::optional<std::string>& path) {
  const bool stores = path && lowercase(*path).ends_with(".trace");
  return choose<std::optional<TraceFormat>>("--format", name.value_or(stores ? "trace" : "table"),
                                            {{"table", TraceFormat::kTable},
                                             {"wide", TraceFormat::kTable},
                                             {"csv", TraceFormat::kCsv},
                                             {"jsonl", TraceFormat::kJsonLines},
                                             {"trace", std::nullopt}});
}

}  // namespace

int run_trace(const Arguments& arguments) {
  CommandLine line({"trace", "[--] COMMAND [ARGUMENT...]",
                    "Runs a command, and lists every instruction of each thread in order, or only\n"
                    "its branches, calls, memory accesses or system calls.",
                    fmt::format("{}\n{}", kTraceExamples, kStatusHelp)},
                   CommandLine::Operands::kCommand);
  Request request;
  TraceSelection selection;
  Output output;
  std::optional<std::string> format_name;
  bool symbols = false;
  bool quiet = false;
  add_trace_options(line, selection);
  line.flag("--symbols", "Add the function, its file, and the offset in that", symbols);
  line.value("--format", "NAME",
             "table (the default), csv or jsonl; or trace, the compact form that\n"
             "`perfslice report` expands, and the default for a FILE.trace",
             format_name);
  line.value("-o,--output", "FILE", "Write to FILE, or - for stdout, rather than stderr",
             [&](const std::string& text) { output.path = output_name(text); });
  add_engine_option(line, request, "translate (the default), or step, which is far slower");
  add_region_option(line, request, "Trace only inside this function and what it calls");
  add_limit_option(line, request, "COUNT:instructions",
                   "End the program, with status 124, when a thread has run so many");
  line.flag("-i,--no-inherit", "Leave child processes untraced", request.inherit, false);
  add_wait_option(line, request);
  line.flag("--reproducible",
            "Fix addresses, stack layout, AT_RANDOM and getrandom, so that the\n"
            "trace repeats. Never use it on a program that makes secrets",
            request.reproducible);
  line.flag("-q,--quiet", "Print only what went wrong", quiet);
  line.refuse(
      {"-I", "--interval-print", "-e", "--event", "-x", "--field-separator", "-j", "--json-output"},
      "that is for `perfslice stat`; here use --what, and --format csv or jsonl");
  if (!line.parse(arguments)) return 0;
  const std::optional<TraceFormat> format = trace_format(format_name, output.path);
  if (!format && !output.path) throw Error("--format trace needs a file", "add -o FILE.trace");
  take_command(line, request);
  request.trace = selection.request({});
  request.addresses = symbols || !format;

  const Measurement measurement(request);
  const Job& job = measurement.job();
  if (!format) {
    Recorder recorder(job, {.path = expand_output_name(*output.path), .quiet = quiet});
    return measurement.run(recorder);
  }
  TraceListing listing(output, {.request = *job.trace, .style = selection.style(*format, symbols)});
  listing.file().check_spares(job.program.path);
  if (!job.announcement.empty() && !quiet) listing.tell(job.announcement);
  return measurement.run(listing);
}

}  // namespace perfslice
