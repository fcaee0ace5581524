#include "report/tables.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/metrics/ratio.h"
#include "analysis/metrics/row_statistics.h"
#include "analysis/profile/profile.h"
#include "analysis/rows/column_notes.h"
#include "core/column.h"
#include "core/text.h"
#include "output/fields.h"
#include "output/grids.h"
#include "report/output.h"
#include "report/trace_listing.h"
#include "symbols/debug_package.h"

namespace perfslice {
namespace {

std::vector<Cell> statistics_of(RowStatistics::Series& series, Cell overall, Notes notes) {
  Distribution& values = series.distribution;
  std::vector<Cell> cells = {series.name, values.size()};
  if (values.size() != 0) {
    for (const double value :
         {values.minimum(), values.percentile(50), values.percentile(99), values.maximum()}) {
      const bool fits = series.is_count && value < 0x1p64;
      cells.push_back(fits ? Cell(static_cast<uint64_t>(value)) : Cell(value));
    }
  }
  cells.resize(6);
  cells.push_back(std::move(overall));
  cells.emplace_back(note_text(notes | (values.exact() ? 0 : kNoteEstimated)));
  return cells;
}

std::vector<FunctionTotal> ranked(std::vector<FunctionTotal> functions, const Metric& by,
                                  size_t top) {
  std::ranges::stable_sort(functions, std::greater(), [&](const FunctionTotal& each) {
    return by.of(each.total.row(0)).value_or(-HUGE_VAL);
  });
  if (top != 0 && top < functions.size()) functions.resize(top);
  return functions;
}

}  // namespace

void finish_report(GridPrinter& printer, const RowPipeline& pipeline, const Recording& recording) {
  if (is_for_people(printer.format())) {
    for (const std::string& caveat : pipeline.caveats()) printer.note(caveat);
  }
  for (const std::string& notice : pipeline.summary().notices) printer.note(notice);
  printer.finish();
  recording.check_readable();
}

Facts facts_of(const Recording& recording) {
  const Header& header = recording.header();
  const Job& job = header.job;
  Facts facts;
  const auto add = [&](const std::string& key, const std::string& value) {
    facts.emplace_back(key, value);
  };
  add("command", joined(job.subject));
  add("engine", engine_name(job.engine));
  add("interval", clock_text(header));
  for (const Column& column : job.layout.columns) {
    if (!column.counts_samples) add("event", origin_text(header, column));
  }
  for (const std::string& metric : header.job.metrics) add("metric", metric);
  if (job.trace) add("trace", trace_text(*job.trace));
  if (job.region) add("region", job.region->name);
  if (!job.inherit) add("children", "not counted");
  if (job.profile) add("profile", "yes");
  if (job.call_chains) add("call chains", "yes");
  if (job.valgrind.obeyed) add("valgrind requests", "obeyed");
  if (job.block_vectors) add("block vectors", "yes");
  if (job.reproducible) add("reproducible", "yes");
  if (job.model) {
    add("model", job.model->name);
    std::string parameters = job.model->json;
    std::erase_if(parameters, [](char letter) { return letter == ' ' || letter == '\n'; });
    add("parameters", parameters);
  }
  for (const auto& [key, value] : header.facts) {
    add(key,
        key == fact::kStarted && recording.started() ? local_date(*recording.started()) : value);
  }
  return facts;
}

void report_header(const Recording& recording, const Output& output) {
  GridPrinter printer(output);
  recording.protect_from(printer.file());
  Grid grid{{"key", "value"}};
  for (const auto& [key, value] : facts_of(recording)) grid.rows.push_back({key, value});
  printer.put(grid);
  printer.finish();
}

void report_statistics(Recording& recording, const Query& query, const Output& output) {
  const Layout layout = result_layout(recording.layout(), query);
  GridPrinter printer(output);
  recording.protect_from(printer.file());
  RowStatistics statistics(layout, output.style.metrics);
  RowPipeline pipeline(recording.job(), query, statistics);
  recording.replay(pipeline, query);

  const Summary summary = pipeline.summary();
  const Row whole = summary.totals.overall.row(summary.totals.wall_ns);
  Grid grid{{"event", "rows", "min", "median", "p99", "max", "overall", "note"}};
  for (RowStatistics::Series& series : statistics.series()) {
    const size_t column = grid.rows.size();
    const Cell overall = series.is_count && whole.has_count(column)
                             ? Cell(whole.counts[column])
                             : cell_of(series.value_of(whole));
    grid.rows.push_back(statistics_of(series, overall,
                                      notes_on(statistics.notes(), layout.columns, series.parts) |
                                          notes_on(whole, layout.columns, series.parts)));
  }
  printer.say("The rows of " + in_quotes(summary.command) + ":");
  printer.put(grid);
  if (statistics.partial_rows() != 0 && is_for_people(printer.format())) {
    printer.note(fmt::format("partial rows ({}) count only in the overall figures",
                             statistics.partial_rows()));
  }
  finish_report(printer, pipeline, recording);
}

void report_phases(Recording& recording, const Query& query, const Output& output) {
  const Layout layout = result_layout(recording.layout(), query);
  GridPrinter printer(output);
  recording.protect_from(printer.file());
  Overview overview(layout, {}, {.phases = true});
  RowPipeline pipeline(recording.job(), query, overview, recording.locate_functions());
  recording.replay(pipeline, query);

  constexpr uint64_t kLeastPart = 100;
  const Track* busiest = overview.busiest();
  std::vector<const Track*> tracks;
  for (const Track& track : overview.tracks()) {
    if (!query.tids.empty() || track.work >= busiest->work / kLeastPart) tracks.push_back(&track);
  }
  const bool by_event = layout.clock.kind == Clock::Kind::kEvent;
  printer.say(fmt::format("The phases of {}, in {}:", in_quotes(pipeline.summary().command),
                          by_event ? layout.columns[0].name : "ns"));
  printer.put(phase_grid(tracks, layout, output.style.metrics, is_for_people(printer.format())));
  if (const size_t idle = overview.tracks().size() - tracks.size()) {
    printer.note(
        fmt::format("threads with under 1% of the busiest one's work ({}) are left out; "
                    "--tid selects them",
                    idle));
  }
  for (const std::string& notice : overview.notices()) printer.note(notice);
  finish_report(printer, pipeline, recording);
}

void report_regions(Recording& recording, Query query, const Output& output) {
  query.totals = true;
  GridPrinter printer(output);
  recording.protect_from(printer.file());
  RowSink no_rows;
  RowPipeline pipeline(recording.job(), query, no_rows);
  recording.replay(pipeline, query);

  const Summary summary = pipeline.summary();
  printer.say("The regions and marks of " + in_quotes(summary.command) +
              (summary.runs > 1 ? ", in its last run:" : ":"));
  printer.put(
      region_grid(summary.totals, result_layout(recording.layout(), query), output.style.metrics));
  const auto repeated = std::ranges::find_if(summary.totals.regions, [](const RegionTotal& each) {
    return each.times > 1 && each.slowest.to != 0;
  });
  if (repeated != summary.totals.regions.end() && is_for_people(printer.format()) &&
      recording.layout().clock.kind == Clock::Kind::kEvent) {
    printer.note(fmt::format(
        "for the functions of the slowest {}, give --by-function --tid {} --from {} --to {}",
        in_quotes(repeated->name), repeated->slowest.tid, repeated->slowest.from,
        repeated->slowest.to));
  }
  if (summary.totals.regions.empty()) printer.note("there are none; libperfslice makes them");
  finish_report(printer, pipeline, recording);
}

void report_functions(Recording& recording, Query query, const Output& output) {
  const Layout layout = result_layout(recording.layout(), query);
  const size_t top = std::exchange(query.top, 0);
  GridPrinter printer(output);
  recording.protect_from(printer.file());
  FunctionTotals totals;
  RowPipeline pipeline(recording.job(), query, totals, &recording.locate_code(false));
  recording.replay(pipeline, query);

  const std::optional<size_t> key = query.by->single_column();
  double key_sum = 0;
  for (const FunctionTotal& each : totals.functions()) {
    key_sum += static_cast<double>(each.total.counts[key.value_or(0)]);
  }
  const CountCells counts(layout, output.style.metrics);
  const bool for_people = is_for_people(printer.format());
  const TimeCells time(layout.columns, key.value_or(0));
  std::vector<uint64_t> whole(layout.columns.size());
  for (const FunctionTotal& each : totals.functions()) add_counts(each.total.counts, whole);
  Grid grid{{"share"}};
  if (for_people) time.add_names(true, grid.header);
  grid.header.emplace_back("rows");
  counts.add_names(grid.header);
  grid.header.emplace_back("note");
  // Names can be very long, so people get them last.
  grid.header.insert(for_people ? grid.header.end() : grid.header.begin(), {"function", "file"});
  if (!for_people) time.add_names(false, grid.header);

  const Summary summary = pipeline.summary();
  for (const FunctionTotal& each : ranked(totals.functions(), *query.by, top)) {
    const Total& total = each.total;
    const Function* function = each.function;
    const auto part = static_cast<double>(total.counts[key.value_or(0)]);
    std::vector<Cell> cells = {key_sum != 0 ? Cell(Percent{100 * part / key_sum}) : Cell()};
    if (for_people) time.add(total.counts, whole, cells);
    cells.emplace_back(each.rows);
    counts.add(total.row(0), cells);
    const Notes notes = each.notes(layout.columns) | summary.totals.ending_notes;
    cells.emplace_back(for_people ? scoped_note_text(notes, layout.columns) : note_text(notes));
    cells.insert(for_people ? cells.end() : cells.begin(),
                 {function->name, for_people ? base_name(function->file) : function->file});
    if (!for_people) time.add(total.counts, whole, cells);
    grid.rows.push_back(std::move(cells));
  }
  printer.say("The rows of " + in_quotes(summary.command) +
              ", summed by the function in which each one ended:");
  printer.put(grid);
  std::map<std::string, double> unnamed;
  for (const FunctionTotal& each : totals.functions()) {
    if (!each.function->named)
      unnamed[each.function->file] += static_cast<double>(each.total.counts[key.value_or(0)]);
  }
  for (const auto& [path, count] : unnamed) {
    if (for_people && count >= key_sum / 20) printer.note(stripped_file_notice(path));
  }
  finish_report(printer, pipeline, recording);
}

}  // namespace perfslice
