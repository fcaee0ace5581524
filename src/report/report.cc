#include "report/report.h"

#include <algorithm>
#include <array>

#include "analysis/metrics/ratio.h"
#include "core/error.h"
#include "report/formulas.h"
#include "report/row_printer.h"
#include "report/tables.h"
#include "report/vectors.h"

namespace perfslice {
namespace {

// Whether the request wants more from the counts than their plain rows and totals.
bool has_view(const ReportRequest& request) {
  return request.statistics || request.top != 0 || request.by || request.by_function ||
         request.regions || request.header || request.phases || request.output.plot ||
         request.profile.any() || request.benchmark != BenchmarkFormat::kNone;
}

// Whether the request is about the code that ran (vectors, SimPoints, a trace), not about counts.
bool asks_for_paths(const ReportRequest& request) {
  return request.vectors || request.simpoints.prefix || request.trace.any();
}

// Whether --top and --by rank something other than rows.
bool ranks_code(const ReportRequest& request) {
  return request.by_function || request.profile.any() ||
         request.benchmark != BenchmarkFormat::kNone;
}

bool draws(const Output& output) { return output.plot || is_drawn(output.style.format); }

void check_views(const ReportRequest& request) {
  const bool lists_rows = (request.top != 0 || request.symbols) && !ranks_code(request);
  const ProfileRequest& profile = request.profile;
  const std::array views = {
      request.selection.totals,
      request.statistics,
      request.by_function,
      request.phases,
      request.regions,
      request.header,
      lists_rows,
      profile.by_line,
      profile.callers.has_value(),
      profile.annotate.has_value(),
      profile.format != ProfileRequest::Export::kNone,
      request.benchmark != BenchmarkFormat::kNone && !request.selection.totals};
  if (std::ranges::count(views, true) > 1) {
    throw Error(
        "--totals, --summary, --by-function, --by-line, --callers, --annotate, --phases, "
        "--regions, --header, the formats of other tools, and the rows of "
        "--top or --symbols are different reports",
        "ask for one at a time");
  }
  if (draws(request.output) && (request.statistics || request.top != 0 || ranks_code(request) ||
                                request.regions || request.header)) {
    throw Error("only rows can be drawn", "leave out --plot or --format, or the other report");
  }
  if (request.phases && request.output.style.format == Format::kPerfetto) {
    throw Error("--format perfetto has no phases", "use --format html");
  }
  if (request.lowest && !lists_rows)
    throw Error("--bottom lists rows", "use --top for this report");
  if (request.by && request.top == 0 && !ranks_code(request) && !request.regions) {
    throw Error("--by ranks nothing", "add --top N or --by-function");
  }
}

void check_has_rows(const Recording& recording, const ReportRequest& request) {
  const Clock::Kind clock = recording.layout().clock.kind;
  const bool samples_code =
      (request.by_function || request.profile.any()) && !recording.job().profile;
  if ((request.symbols || samples_code) && clock != Clock::Kind::kEvent) {
    throw Error("only rows that an event cuts have an address",
                recording.header().sampled
                    ? "leave out times in -I, --from and --to"
                    : "record with an event clock, as in -I 100k:instructions");
  }
  const bool needs_rows =
      request.statistics || request.phases || (request.top != 0 && !ranks_code(request));
  if (!needs_rows && (!draws(request.output) || request.selection.totals)) return;
  if (clock == Clock::Kind::kNone && needs_rows) {
    throw Error(recording.name() + " holds only totals", "record it again, without --totals");
  }
  if (recording.header().sampled && !request.selection.interval) {
    throw Error(recording.name() + " holds samples, not rows", "add an interval, as in -I 10ms");
  }
}

Metric ranking(const ReportRequest& request, const Layout& layout, const Style& style) {
  if (request.by) return parse_key(*request.by, layout, style.metrics, "--by");
  // A dip is what people look for.
  if (request.lowest && Ratio::instructions_per_cycle(layout.columns))
    return parse_key("ipc", layout, style.metrics, "--bottom");
  // All rows have the same width on their clock, so the clock cannot rank them.
  const bool skips_clock =
      !request.by_function && layout.clock.kind == Clock::Kind::kEvent && layout.columns.size() > 1;
  return Metric::of_column(skips_clock ? 1 : 0);
}

void report_rows(Recording& recording, Query query, const Output& output) {
  const Style& style = output.style;
  Locator* locator = style.places ? &recording.locate_code(true) : nullptr;
  const bool has_addresses = recording.layout().clock.kind == Clock::Kind::kEvent;
  if (style.format == Format::kHtml && has_addresses) {
    locator = &recording.locate_code(true);
    query.profiles = !query.every && !query.totals;
    if (query.profiles) recording.read_profiles();
  } else if (locator == nullptr && style.phases) {
    locator = recording.locate_functions();
  }
  RowPrinter printer(recording.job(), query, output, locator);
  recording.protect_from(printer.file());
  // A progress bar would garble the rows on a terminal, or a pager's screen.
  const bool rows_elsewhere =
      printer.file().is_regular_file() || printer.file().is_same_file("/dev/null");
  recording.replay(printer, printer.pipeline(), query,
                   rows_elsewhere || query.totals || query.top != 0 ||
                       (output.plot && style.format == Format::kTable));
  printer.end();
  recording.check_readable();
}

void report_counts(Recording& recording, const ReportRequest& request) {
  const Header& header = recording.header();
  Query query = query_for(request.selection, recording);
  const bool of_profile = request.profile.any() ||
                          (request.by_function && (header.job.profile || header.job.call_chains));
  if (of_profile) query.every.reset();
  query.totals |=
      header.sampled && !request.selection.interval && !has_view(request) && !request.symbols;
  query.sums_rows =
      request.statistics || ranks_code(request) || request.phases || draws(request.output);
  check_has_rows(recording, request);
  const Layout layout = result_layout(recording.layout(), query);

  Output output = request.output;
  output.started = recording.started();
  output.metric_definitions = with_recorded(header.job.metrics, output.metric_definitions, layout);
  output.style.places = request.symbols;
  output.style.phases = request.phases;
  output.style.has_profile = header.job.profile;
  output.style.input = request.paths[0] == "-" ? "" : request.paths[0];
  output.style.facts = facts_of(recording);
  fit_to_columns(output, layout);
  query.top = request.top;
  query.lowest = request.lowest;
  if (request.benchmark != BenchmarkFormat::kNone)
    return report_benchmark(recording, query, request.benchmark, output);
  if (of_profile) {
    if (request.by) query.by = ranking(request, layout, output.style);
    return report_profile(recording, query, request.profile, output);
  }
  if (request.top != 0 || request.by_function || request.by)
    query.by = ranking(request, layout, output.style);

  if (request.phases && !draws(output)) return report_phases(recording, query, output);
  if (request.statistics) return report_statistics(recording, query, output);
  if (request.regions) return report_regions(recording, query, output);
  if (request.by_function) return report_functions(recording, query, output);
  report_rows(recording, query, output);
}

void report_paths(Recording& recording, const ReportRequest& request) {
  const Selection& selection = request.selection;
  const Output& output = request.output;
  const bool asks_for_counts =
      has_view(request) || is_drawn(output.style.format) || !output.metric_definitions.empty();
  if (recording.job().trace) {
    if (asks_for_counts || request.vectors || request.simpoints.prefix || selection.interval ||
        selection.totals || selection.has_range()) {
      throw Error(recording.name() + " holds a trace, which has no counts or vectors",
                  "narrow it with --what, --skip, --count, --pid and --tid");
    }
    return report_trace(recording, request.trace, query_for(selection, recording), request.symbols,
                        output);
  }
  if (request.trace.any()) {
    throw Error("--what, --skip, --count and --disassemble are for a trace, and " +
                    recording.name() + " holds counts",
                "store one with `perfslice trace -o FILE.trace`");
  }
  if (request.symbols || asks_for_counts || (request.vectors && request.simpoints.prefix)) {
    throw Error("--format bbv and --simpoints are reports of their own", "ask for one at a time");
  }
  const Query query = query_for(selection, recording);
  request.vectors ? report_vectors(recording, query, output)
                  : report_simpoints(recording, query, request.simpoints, output);
}

}  // namespace

void report(const ReportRequest& request) {
  check_views(request);
  if (request.paths.size() > 1) {
    if (has_view(request) || request.symbols || asks_for_paths(request) ||
        request.selection.interval || request.selection.narrows()) {
      throw Error("of many files, report gives only the totals", "name one file for anything else");
    }
    return report_ranks(request.paths, request.output);
  }
  Recording recording(request.paths.at(0));
  if (request.header) return report_header(recording, request.output);
  if (asks_for_paths(request) || recording.job().trace) return report_paths(recording, request);
  report_counts(recording, request);
}

}  // namespace perfslice
