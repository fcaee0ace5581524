#include <fmt/core.h>
#include <unistd.h>

#include <csignal>

#include <algorithm>
#include <array>
#include "analysis/top_rows.h"
#include "cli/chart_options.h"
#include "cli/formulas.h"
#include "cli/path_reports.h"
#include "cli/presenter.h"
#include "cli/query_options.h"
#include "cli/report_tables.h"
#include "cli/subcommands.h"
#include "core/error.h"
#include "events/quantity.h"

namespace perfslice {
namespace {

constexpr const char* kReportFooter = R"(Examples:
  perfslice report run.slices --totals
  perfslice report run.slices -I 100M:instructions --format csv
  perfslice report run.slices --top 10 --by cycles --symbols
  perfslice report perf.data -I 10ms --metric ipc=instructions/cycles
  perfslice report run.slices --format html -o run.html
  perfslice report run.slices --plot --phases
  perfslice report run.*.slices
  perfslice report run.slices --simpoints run
  perfslice report run.trace --skip 1M --count 20 --disassemble

The exit status is 0, even for a file that is incomplete; 125 for one that is damaged.)";

// What to make of the rows.
struct ViewFlags {
  explicit ViewFlags(CommandLine& line) : charts(line) {
    line.flag("--summary", summary, "The minimum, median, p99 and maximum of each event and ratio");
    line.value("--top", top, "N", "Only the N highest rows, or functions");
    line.value("--by", by, "EVENT", "What ranks them: an event, a metric, a formula or ipc");
    line.flag("--symbols", symbols, "Add the function, file and source line at each boundary");
    line.flag("--by-function", by_function, "Sum the rows by that function");
    line.flag("--phases", phases, "The stretches of steady behaviour");
    line.flag("--regions", regions, "The totals of each region and mark that the program named");
    line.flag("--header", header, "What was recorded, where and how");
  }

  bool any() const {
    return summary || top || by || symbols || by_function || regions || header || phases ||
           charts.plot();
  }
  bool draws(Format format) const { return charts.plot() || is_drawn(format); }

  void check(bool totals, Format format) const {
    const bool lists_rows = (top || symbols) && !by_function;
    const std::array reports = {totals, summary, by_function, phases, regions, header, lists_rows};
    if (std::ranges::count(reports, true) > 1) {
      throw Error(
          "--totals, --summary, --by-function, --phases, --regions, --header and the rows of "
          "--top or --symbols are different reports",
          "ask for one at a time");
    }
    if (draws(format) && (summary || top || by_function || regions || header)) {
      throw Error("only rows can be drawn", "leave out --plot or --format, or the other report");
    }
    if (phases && format == Format::kPerfetto) {
      throw Error("--format perfetto has no phases", "use --format html");
    }
    if (by && !top && !by_function)
      throw Error("--by ranks nothing", "add --top N or --by-function");
  }

  ChartFlags charts;
  std::optional<std::string> top, by;
  bool summary = false;
  bool symbols = false;
  bool by_function = false;
  bool phases = false;
  bool regions = false;
  bool header = false;
};

size_t parse_top(const std::string& text) {
  const uint64_t count = parse_count(text, "--top");
  if (count != 0 && count <= TopRows::kMost) return count;
  throw Error(fmt::format("--top: {} is not from 1 to {}", count, TopRows::kMost),
              "sort the output of --format csv for more");
}

void check_rows(const Reading& reading, const ViewFlags& view, bool has_interval, bool draws) {
  const Clock::Kind clock = reading.layout().clock.kind;
  if ((view.symbols || view.by_function) && clock != Clock::Kind::kEvent) {
    throw Error("only rows that an event cuts have an address",
                reading.header().sampled
                    ? "leave out times in -I, --from and --to"
                    : "record with an event clock, as in -I 100k:instructions");
  }
  const bool needs_rows = view.summary || view.phases || (view.top && !view.by_function);
  if (!needs_rows && !draws) return;
  if (clock == Clock::Kind::kNone && needs_rows)
    throw Error(reading.name() + " holds only totals", "record it again, without --totals");
  if (reading.header().sampled && !has_interval) {
    throw Error(reading.name() + " holds samples, not rows", "add an interval, as in -I 10ms");
  }
}

void rank(const ViewFlags& view, const Layout& layout, const OutputOptions& output, Query& query) {
  if (view.top) query.top = parse_top(*view.top);
  if (!view.top && !view.by_function) return;
  // Rows are all as long on their clock, so that would not rank them.
  const bool skips_clock =
      !view.by_function && layout.clock.kind == Clock::Kind::kEvent && layout.columns.size() > 1;
  query.by = view.by ? parse_key(*view.by, layout, output.metrics, "--by")
                     : Metric::of_column(skips_clock ? 1 : 0);
}

void report_rows(Reading& reading, const Query& query, const OutputOptions& output) {
  Locator* locator = output.places ? &reading.locate_code(true) : nullptr;
  if (locator == nullptr && (output.phases || output.format == Format::kHtml))
    locator = reading.locate_functions();
  Presenter presenter(reading.setup(), query, output, locator);
  reading.protect_from(presenter.file());
  // A bar would break into the rows, or into a pager's screen.
  const bool rows_elsewhere =
      presenter.file().is_regular_file() || presenter.file().is_same_file("/dev/null");
  reading.replay(presenter, presenter.tally(), query,
                 rows_elsewhere || query.totals || query.top != 0 ||
                     (output.plot && output.format == Format::kTable));
  presenter.end();
  reading.check_readable();
}

void report_one(const std::string& path, const QueryFlags& query_flags, const ViewFlags& view,
                const PathReports& path_reports, const std::vector<std::string>& metrics,
                OutputOptions output) {
  Reading reading(path);
  const Header& header = reading.header();
  output.started = reading.started();
  if (view.header) return report_header(reading, output);
  if (path_reports.apply(reading)) {
    ViewFlags others = view;
    others.symbols = false;
    return path_reports.report(
        reading, query_flags,
        {view.symbols, others.any() || is_drawn(output.format) || !metrics.empty()}, output);
  }

  Query query = query_flags.query(reading);
  query.totals |= header.sampled && !query_flags.has_interval() && !view.any();
  const bool draws = view.draws(output.format);
  query.sums_rows = view.summary || view.by_function || view.phases || draws;
  check_rows(reading, view, query_flags.has_interval(), draws && !query_flags.wants_totals());
  const Layout layout = result_layout(reading.layout(), query);
  output.metrics = parse_metrics(with_recorded(header.metrics, metrics, layout), layout);
  output.places = view.symbols;
  output.phases = view.phases;
  output.input = path == "-" ? "" : path;
  output.facts = facts_of(reading);
  view.charts.apply(layout, output);
  rank(view, layout, output, query);

  if (view.phases && !draws) return report_phases(reading, query, output);
  if (view.summary) return report_statistics(reading, query, output);
  if (view.regions) return report_regions(reading, query, output);
  if (view.by_function) return report_functions(reading, query, output);
  report_rows(reading, query, output);
}

}  // namespace

int run_report(const Arguments& arguments) {
  CommandLine line(
      {"report", "[FILE...]",
       "Prints what `stat` would have, or another view, from a recording or perf.data.\n"
       "Of many files, it prints the totals of each and their imbalance.",
       kReportFooter},
      CommandLine::Operands::kWords);
  std::vector<std::string> paths;
  line.values("-i,--input", paths, "FILE", "The same as FILE: run.slices by default, - for stdin");
  QueryFlags query_flags(line);
  ViewFlags view(line);
  PathReports path_reports(line);
  OutputFlags output_flags(line,
                           "table (perf's, the default), csv, jsonl or wide; html, svg or\n"
                           "perfetto for charts; markdown for the other reports; bbv for SimPoint");
  if (!line.parse(arguments)) return 0;

  // There is no program to see to its end, so `report | head` may end as any filter does.
  std::signal(SIGPIPE, SIG_DFL);
  path_reports.take_format(output_flags);
  OutputOptions output = output_flags.options();
  if (!output.path && !output.fd) output.path = "-";
  view.check(query_flags.wants_totals(), output.format);
  paths.insert(paths.end(), line.operands().begin(), line.operands().end());
  if (paths.size() <= 1) {
    report_one(paths.empty() ? kDefaultRecording : paths[0], query_flags, view, path_reports,
               output_flags.metrics(), output);
  } else if (view.any() || path_reports.any() || query_flags.has_interval() ||
             query_flags.narrows()) {
    throw Error("of many files, report gives only the totals", "name one file for anything else");
  } else {
    report_ranks(paths, output_flags.metrics(), output);
  }
  return 0;
}

}  // namespace perfslice
