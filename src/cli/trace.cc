#include <fmt/core.h>

#include "cli/host_facts.h"
#include "cli/measurement.h"
#include "cli/output_setup.h"
#include "cli/recorder.h"
#include "cli/subcommands.h"
#include "cli/trace_listing.h"
#include "cli/trace_namer.h"
#include "cli/trace_options.h"
#include "core/text.h"
#include "events/event_list.h"

namespace perfslice {
namespace {

constexpr const char* kTraceExamples = R"(Examples:
  perfslice trace --skip 1M --count 50 --disassemble --symbols -- ./parser input.txt
  perfslice trace --what calls --symbols --format csv -o - -- ls | grep malloc
  perfslice trace --what branches -o run.trace -- bzip2 -9 -k corpus.txt
  perfslice report run.trace --skip 10M --count 20 --symbols
)";

Engine tracing_engine(const std::string& name, const TraceRequest& request) {
  const auto engine = choose<Engine>("--engine", name,
                                     {{"auto", Engine::kTranslate},
                                      {"perf", Engine::kPerf},
                                      {"translate", Engine::kTranslate},
                                      {"step", Engine::kStep}});
  if (engine == Engine::kPerf) {
    throw Error("the perf engine cannot trace, as counters do not tell the order of instructions",
                "use --engine translate or step");
  }
  if (engine == Engine::kStep && request.what == Traced::kMemory) {
    throw Error("the step engine cannot trace memory", "use --engine translate");
  }
  return engine;
}

// Nothing means the stored form.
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

Threshold parse_instruction_limit(const std::string& text) {
  const Threshold limit = parse_threshold(text, "--limit");
  if (limit.event.counted == CountedEvent::kInstructions) return limit;
  throw Error("--limit: a trace counts only instructions", "write it like --limit 1G:instructions");
}

int run_named(const Measurement& measurement, RunSink& out) {
  TraceNamer namer(out);
  return measurement.run(namer);
}

}  // namespace

int run_trace(const Arguments& arguments) {
  CommandLine line({"trace", "[--] COMMAND [ARGUMENT...]",
                    "Runs a command, and lists every instruction of each thread in order, or only\n"
                    "its branches, calls, memory accesses or system calls.",
                    fmt::format("{}\n{}", kTraceExamples, kStatusHelp)},
                   CommandLine::Operands::kCommand);
  TraceFlags trace_flags(line);
  std::optional<std::string> format_name;
  std::optional<std::string> engine;
  std::optional<std::string> limit;
  OutputOptions output;
  RunOptions run;
  bool symbols = false;
  bool quiet = false;
  line.flag("--symbols", symbols, "Add the function, its file, and the offset in that");
  line.value("--format", format_name, "NAME",
             "table (the default), csv or jsonl; or trace, the compact form that\n"
             "`perfslice report` expands, and the default for a FILE.trace");
  line.value("-o,--output", output.path, "FILE",
             "Write to FILE, or - for stdout, rather than stderr");
  line.value("--engine", engine, "NAME", "translate (the default), or step, which is far slower");
  line.value("--region", run.region, "SYMBOL", "Trace only inside this function and what it calls");
  line.value("--limit", limit, "COUNT:instructions",
             "End the program, with status 124, when a thread has run so many");
  line.flag("-i,--no-inherit", run.inherit, "Leave child processes untraced", false);
  line.flag("--wait-all", run.wait_for_all,
            "Go on until every child has ended too, as for a daemon");
  line.flag("--reproducible", run.reproducible,
            "Fix addresses, stack layout, AT_RANDOM and getrandom, so that the\n"
            "trace repeats. Never use it on a program that makes secrets");
  line.flag("-q,--quiet", quiet, "Print only what went wrong");
  line.refuse(
      {"-I", "--interval-print", "-e", "--event", "-x", "--field-separator", "-j", "--json-output"},
      "that is for `perfslice stat`; here use --what, and --format csv or jsonl");
  if (!line.parse(arguments)) return 0;
  if (output.path == "--" || output.path == "") {
    throw Error("-o has no file name", "give one, or - for stdout");
  }

  const std::optional<TraceFormat> format = trace_format(format_name, output.path);
  if (!format && !output.path) throw Error("--format trace needs a file", "add -o FILE.trace");
  run.trace = trace_flags.request({});
  run.request = {.engine = tracing_engine(engine.value_or("auto"), *run.trace),
                 .events = parse_events("instructions"),
                 .region = run.region.has_value()};
  if (limit) run.request.limit = parse_instruction_limit(*limit);
  run.addresses = symbols || !format;
  run.command = line.operands();
  if (run.command.empty()) {
    throw Error("no command to run", "give one last: " + line.name() + " -- COMMAND");
  }
  const Measurement measurement(run);
  const std::string& program = measurement.job().program.path;

  if (!format) {
    RecordingFile file(expand_output_name(*output.path), program);
    Recorder recorder({measurement.setup(), {}, host_facts()}, file, false, quiet);
    return run_named(measurement, recorder);
  }
  TraceListing listing(output,
                       {.request = *run.trace, .style = trace_flags.style(*format, symbols)});
  check_spares_program(listing.file(), program);
  return symbols ? run_named(measurement, listing) : measurement.run(listing);
}

}  // namespace perfslice
