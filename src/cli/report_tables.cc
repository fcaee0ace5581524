#include "cli/report_tables.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/column_notes.h"
#include "analysis/function_totals.h"
#include "analysis/ratio.h"
#include "analysis/row_statistics.h"
#include "cli/destination.h"
#include "cli/page.h"
#include "cli/trace_options.h"
#include "core/column_names.h"
#include "core/text.h"
#include "output/count_cells.h"
#include "output/fields.h"
#include "output/phase_grid.h"
#include "output/region_grid.h"

namespace perfslice {
namespace {

void finish(Page& page, const Tally& tally, const Reading& reading) {
  if (is_for_people(page.format())) {
    for (const std::string& caveat : tally.caveats()) page.note(caveat);
  }
  for (const std::string& notice : tally.summary().notices) page.note(notice);
  page.finish();
  reading.check_readable();
}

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

Facts facts_of(const Reading& reading) {
  const Header& header = reading.header();
  const Setup& setup = header.setup;
  Facts facts;
  const auto add = [&](const std::string& key, const std::string& value) {
    facts.emplace_back(key, value);
  };
  add("command", joined(setup.command));
  add("engine", engine_name(setup.engine));
  add("interval", clock_text(header));
  for (const Column& column : setup.layout.columns) {
    if (!counts_samples(column)) add("event", origin_text(header, column));
  }
  for (const std::string& metric : header.metrics) add("metric", metric);
  if (setup.trace) add("trace", trace_text(*setup.trace));
  if (setup.block_vectors) add("block vectors", "yes");
  if (setup.reproducible) add("reproducible", "yes");
  if (setup.model) {
    add("model", setup.model->name);
    std::string parameters = setup.model->json;
    std::erase_if(parameters, [](char letter) { return letter == ' ' || letter == '\n'; });
    add("parameters", parameters);
  }
  for (const auto& [key, value] : header.facts) {
    add(key, key == fact::kStarted && reading.started() ? local_date(*reading.started()) : value);
  }
  return facts;
}

void report_header(const Reading& reading, const OutputOptions& output) {
  Page page(output);
  reading.protect_from(page.file());
  Grid grid{{"key", "value"}};
  for (const auto& [key, value] : facts_of(reading)) grid.rows.push_back({key, value});
  page.put(grid);
  page.finish();
}

void report_statistics(Reading& reading, const Query& query, const OutputOptions& output) {
  const Layout layout = result_layout(reading.layout(), query);
  Page page(output);
  reading.protect_from(page.file());
  RowStatistics statistics(layout, output.metrics);
  Tally tally(reading.setup(), query, statistics);
  reading.replay(tally, query);

  const Summary summary = tally.summary();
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
  page.say("The rows of " + in_quotes(summary.command) + ":");
  page.put(grid);
  if (statistics.partial_rows() != 0 && is_for_people(page.format())) {
    page.note(fmt::format("partial rows ({}) count only in the overall figures",
                          statistics.partial_rows()));
  }
  finish(page, tally, reading);
}

void report_phases(Reading& reading, const Query& query, const OutputOptions& output) {
  const Layout layout = result_layout(reading.layout(), query);
  Page page(output);
  reading.protect_from(page.file());
  Overview overview(layout, {}, {.phases = true});
  Tally tally(reading.setup(), query, overview, reading.locate_functions());
  reading.replay(tally, query);

  constexpr uint64_t kLeastPart = 100;
  const Track* busiest = overview.busiest();
  std::vector<const Track*> tracks;
  for (const Track& track : overview.tracks()) {
    if (!query.tids.empty() || track.work >= busiest->work / kLeastPart) tracks.push_back(&track);
  }
  const bool by_event = layout.clock.kind == Clock::Kind::kEvent;
  page.say(fmt::format("The phases of {}, in {}:", in_quotes(tally.summary().command),
                       by_event ? layout.columns[0].name : "ns"));
  page.put(phase_grid(tracks, layout, output.metrics, is_for_people(page.format())));
  if (const size_t idle = overview.tracks().size() - tracks.size()) {
    page.note(
        fmt::format("threads with under 1% of the busiest one's work ({}) are left out; "
                    "--tid selects them",
                    idle));
  }
  for (const std::string& notice : overview.notices()) page.note(notice);
  finish(page, tally, reading);
}

void report_regions(Reading& reading, Query query, const OutputOptions& output) {
  query.totals = true;
  Page page(output);
  reading.protect_from(page.file());
  NoRows no_rows;
  Tally tally(reading.setup(), query, no_rows);
  reading.replay(tally, query);

  const Summary summary = tally.summary();
  page.say("The regions and marks of " + in_quotes(summary.command) +
           (summary.runs > 1 ? ", in its last run:" : ":"));
  page.put(region_grid(summary.totals, result_layout(reading.layout(), query), output.metrics));
  if (summary.totals.regions.empty()) page.note("there are none; libperfslice makes them");
  finish(page, tally, reading);
}

void report_functions(Reading& reading, Query query, const OutputOptions& output) {
  const Layout layout = result_layout(reading.layout(), query);
  const size_t top = std::exchange(query.top, 0);
  Page page(output);
  reading.protect_from(page.file());
  FunctionTotals totals;
  Tally tally(reading.setup(), query, totals, &reading.locate_code(false));
  reading.replay(tally, query);

  const std::optional<size_t> key = query.by->single_column();
  double key_sum = 0;
  for (const FunctionTotal& each : totals.functions()) {
    key_sum += static_cast<double>(each.total.counts[key.value_or(0)]);
  }
  const CountCells counts(layout, output.metrics);
  const bool for_people = is_for_people(page.format());
  Grid grid{{"share", "rows"}};
  counts.add_names(grid.header);
  grid.header.emplace_back("note");
  // Names can be very long, so people get them last.
  grid.header.insert(for_people ? grid.header.end() : grid.header.begin(), {"function", "file"});

  const Summary summary = tally.summary();
  for (const FunctionTotal& each : ranked(totals.functions(), *query.by, top)) {
    const Total& total = each.total;
    const Function* function = each.function;
    const auto part = static_cast<double>(total.counts[key.value_or(0)]);
    std::vector<Cell> cells = {key_sum != 0 ? Cell(Percent{100 * part / key_sum}) : Cell(),
                               each.rows};
    counts.add(total.row(0), cells);
    const Notes notes = each.notes(layout.columns) | summary.totals.ending_notes;
    cells.emplace_back(for_people ? scoped_note_text(notes, layout.columns) : note_text(notes));
    cells.insert(for_people ? cells.end() : cells.begin(),
                 {function->name, for_people ? base_name(function->file) : function->file});
    grid.rows.push_back(std::move(cells));
  }
  page.say("The rows of " + in_quotes(summary.command) +
           ", summed by the function in which each one ended:");
  page.put(grid);
  finish(page, tally, reading);
}

}  // namespace perfslice
