#include <fmt/core.h>

#include <csignal>
#include <utility>

#include "cli/options/output_options.h"
#include "cli/options/trace_options.h"
#include "cli/subcommands.h"
#include "core/error.h"
#include "core/text.h"
#include "events/quantity.h"
#include "report/report.h"

namespace perfslice {
namespace {

constexpr const char* kReportFooter = R"(Examples:
  perfslice report run.slices --totals
  perfslice report run.slices -I 100M:instructions --format csv
  perfslice report run.slices --bottom 10 --by ipc --symbols
  perfslice report run.slices --by-function --from 200M --to 300M
  perfslice report run.slices --format folded | flamegraph.pl >run.svg
  perfslice report perf.data -I 10ms --metric ipc=instructions/cycles
  perfslice report run.slices --format html -o run.html
  perfslice report run.slices --plot --phases
  perfslice report run.*.slices
  perfslice report run.slices --simpoints run
  perfslice report run.trace --skip 1M --count 20 --disassemble

The exit status is 0, even for a file that is incomplete; 125 for one that is damaged.)";

size_t parse_up_to(const std::string& text, const char* option, size_t most, const char* remedy) {
  const uint64_t count = parse_count(text, option);
  if (count != 0 && count <= most) return count;
  throw Error(fmt::format("{}: {} is not from 1 to {}", option, count, most), remedy);
}

void add_selection_options(CommandLine& line, Selection& selection) {
  line.value("-I,--interval-print", "COUNT:EVENT|TIME",
             "Merge the rows into coarser ones, on any recorded event", selection.interval);
  line.flag("--totals", "Totals only, as from `stat` without -I", selection.totals);
  line.value("--from", "POSITION",
             "Begin here on each thread's clock: 5M, 1G:cycles, or 2s in wall time",
             selection.from);
  line.value("--to", "POSITION", "End here", selection.to);
  line.values("-p,--pid", "PIDS", "Only these processes",
              [&](const Arguments& lists) { selection.pids = parse_ids(lists, "--pid"); });
  line.values("-t,--tid", "TIDS", "Only these threads",
              [&](const Arguments& lists) { selection.tids = parse_ids(lists, "--tid"); });
  line.flag("--per-thread", "Name threads, and give rows and totals for each",
            selection.per_thread);
}

void add_view_options(CommandLine& line, ReportRequest& request) {
  line.flag("--summary", "The minimum, median, p99 and maximum of each event and ratio",
            request.statistics);
  const auto parse_top = [&request](const std::string& text, const char* option) {
    request.top =
        parse_up_to(text, option, TopRows::kMost, "sort the output of --format csv for more");
  };
  line.value("--top", "N", "Only the N highest rows, functions, lines or stacks",
             [=](const std::string& text) { parse_top(text, "--top"); });
  line.value("--bottom", "N", "Only the N lowest full rows; by default in IPC",
             [=, &request](const std::string& text) {
               parse_top(text, "--bottom");
               request.lowest = true;
             });
  line.exclusive({"--top", "--bottom"}, "--top and --bottom rank in opposite orders");
  line.value("--by", "EVENT", "What ranks them: an event, a metric, a formula or ipc", request.by);
  line.flag("--symbols", "Add the function, file and source line at each boundary",
            request.symbols);
  line.flag("--by-function",
            "The counts of each function: exact after `record --profile`, and\notherwise by where "
            "each row ended",
            request.by_function);
  line.flag("--by-line", "The same for each source line", request.profile.by_line);
  line.value("--callers", "FUNCTION", "Who called it, how often, and what that took",
             request.profile.callers);
  line.value("--annotate", "FUNCTION",
             "Its source lines with their counts; with --disassemble, its instructions",
             request.profile.annotate);
  line.flag("--phases", "The stretches of steady behaviour", request.phases);
  line.flag("--regions", "The totals of each region and mark that the program named",
            request.regions);
  line.flag("--header", "What was recorded, where and how", request.header);
}

// Returns whether `name` is that of another tool's format.
bool choose_export(const std::string& name, ReportRequest& request) {
  using enum ProfileRequest::Export;
  request.vectors = name == "bbv";
  request.profile.format = name == "folded"      ? kFolded
                           : name == "callgrind" ? kCallgrind
                           : name == "pprof"     ? kPprof
                                                 : kNone;
  request.benchmark = name == "bencher"            ? BenchmarkFormat::kBencher
                      : name == "github-benchmark" ? BenchmarkFormat::kGithubAction
                                                   : BenchmarkFormat::kNone;
  return request.vectors || request.profile.format != kNone ||
         request.benchmark != BenchmarkFormat::kNone;
}

void add_simpoint_options(CommandLine& line, SimPointRequest& request) {
  constexpr size_t kMostPoints = 100;
  line.value("--simpoints", "PREFIX",
             "Cluster the vectors of `record --bbv`, and write PREFIX.simpoints\n"
             "and PREFIX.weights",
             [&](const std::string& prefix) {
               if (prefix.empty() || prefix.starts_with('-') || prefix.ends_with('/')) {
                 throw Error(
                     "--simpoints: " + in_quotes(prefix) + " is not the start of a file's name",
                     "write it like --simpoints out/gcc");
               }
               request.prefix = prefix;
             });
  line.then([&] {
    if (!request.prefix && (line.has("--max-k") || line.has("--seed") || request.code_only)) {
      throw Error("--max-k, --code-only and --seed are for --simpoints", "add --simpoints PREFIX");
    }
  });
  line.value("--max-k", "N", "At most this many SimPoints (30)", [&](const std::string& text) {
    request.most = parse_up_to(text, "--max-k", kMostPoints, "give a number like 30");
  });
  line.flag("--code-only", "Choose them by the vectors alone, not by model/cycles/ too",
            request.code_only);
  line.value("--seed", "N", "For the clustering; the same seed gives the same SimPoints",
             [&](const std::string& text) { request.seed = parse_count(text, "--seed"); });
}

}  // namespace

int run_report(const Arguments& arguments) {
  CommandLine line(
      {"report", "[FILE...]",
       "Prints what `stat` would have, or another view, from a recording or perf.data.\n"
       "Of many files, it prints the totals of each and their imbalance.",
       kReportFooter},
      CommandLine::Operands::kWords);
  ReportRequest request;
  std::vector<std::string>& paths = request.paths;
  line.values("-i,--input", "FILE", "The same as FILE: run.slices by default, - for stdin", paths);
  add_selection_options(line, request.selection);
  add_timeline_options(line, request.output);
  add_view_options(line, request);
  add_trace_options(line, request.trace);
  add_simpoint_options(line, request.simpoints);
  add_output_options(
      line, request.output,
      "table (perf's, the default), csv, jsonl or wide; html, svg or\n"
      "perfetto for charts; markdown for the other reports; bbv for SimPoint;\n"
      "folded, callgrind or pprof for profiles; bencher or github-benchmark for totals",
      [&](const std::string& name) { return choose_export(name, request); });
  if (!line.parse(arguments)) return 0;
  if (request.profile.annotate)
    request.profile.disassemble = std::exchange(request.trace.disassemble, false);
  paths.insert(paths.end(), line.operands().begin(), line.operands().end());
  if (paths.empty()) paths = {kDefaultRecording};
  if (!request.output.path && !request.output.fd) request.output.path = "-";

  // No measured program must run to its end, so `report | head` may die of SIGPIPE as usual.
  std::signal(SIGPIPE, SIG_DFL);
  report(request);
  return 0;
}

}  // namespace perfslice
