#include "compare/findings.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "os/output_file.h"
#include "output/fields.h"

namespace perfslice {
namespace {

std::vector<Cell> operator+(std::vector<Cell> cells, const Change& change) {
  const std::optional<long double> percent = change.percent();
  cells.insert(cells.end(),
               {change.a, change.b, change.difference(),
                percent ? Cell(Percent{static_cast<double>(*percent), true}) : Cell()});
  return cells;
}

PageSection totals_section(const Findings& found) {
  Grid grid{{"total", "A", "B", "change", "percent", "name in B", "note"}};
  for (const Change& change : found.totals) {
    grid.rows.push_back(std::vector<Cell>{change.name} + change);
    grid.rows.back().insert(grid.rows.back().end(), {change.detail, change.note()});
  }
  return {fmt::format("A is {}, and B is {}.", found.a, found.b), grid};
}

PageSection parting_section(const Findings& found) {
  const IntervalChange& first = *found.first;
  return {
      fmt::format("The runs first part in thread {}, from {} to {} {}: {} is {} in A and {} in B.",
                  first.thread, first.from, first.to, found.clock, first.change.name,
                  std::get<uint64_t>(first.change.a), std::get<uint64_t>(first.change.b))};
}

PageSection places_section(const Findings& found) {
  Grid grid{{"thread", "from", "to", "from in B", "to in B", "event", "A", "B", "change", "percent",
             "work", "most in"}};
  for (const PlaceChange& place : found.places) {
    grid.rows.push_back(std::vector<Cell>{place.thread, place.from, place.to, place.from_in_b,
                                          place.to_in_b, place.change.name} +
                        place.change);
    grid.rows.back().insert(grid.rows.back().end(), {place.kind, place.change.detail});
  }
  return {fmt::format("Where the runs differ, in {}, aligned by what they execute:", found.clock),
          grid};
}

PageSection intervals_section(const Findings& found) {
  Grid grid{{"thread", "from", "to", "from in B", "A", "B", "change", "percent"}};
  for (const auto& [thread, from, to, change, from_in_b] : found.intervals) {
    grid.rows.push_back(
        std::vector<Cell>{thread, from, to, from_in_b != from ? Cell(from_in_b) : Cell()} + change);
  }
  return {fmt::format("The intervals that differ most in {}:", found.intervals[0].change.name),
          grid};
}

PageSection parts_section(const std::string& title, const std::vector<Change>& changes,
                          const char* name, const char* detail) {
  Grid grid{{"A", "B", "change", "percent", name, detail}};
  for (const Change& change : changes) {
    grid.rows.push_back(std::vector<Cell>() + change);
    grid.rows.back().insert(grid.rows.back().end(), {change.name, change.detail});
  }
  return {title, grid};
}

std::string verdict_line(const Verdict& verdict) {
  return (verdict.passed ? "Passed: " : "FAILED: ") + verdict.text + ".";
}

// The evidence as sections for people.
std::vector<PageSection> sections_of(const Findings& found) {
  std::vector<PageSection> sections = {totals_section(found)};
  const std::string event = found.key ? found.key->name : "";
  if (!found.places.empty()) sections.push_back(places_section(found));
  if (!found.regions.empty())
    sections.push_back(parts_section("The regions that differ most in " + event + ":",
                                     found.regions, "region", ""));
  if (!found.functions.empty()) {
    const bool is_exact = found.has_exact_functions && found.key->origin != Origin::kPerturbed;
    const char* how = is_exact                    ? "counted exactly"
                      : found.has_exact_functions ? "sampled"
                                                  : "by where each row ended";
    sections.push_back(
        parts_section(fmt::format("The functions that differ most in {}, {}:", event, how),
                      found.functions, "function", "file"));
  }
  if (!found.lines.empty())
    sections.push_back(parts_section("The lines that differ most in " + event + ":", found.lines,
                                     "line", "function"));
  if (found.first) sections.push_back(parting_section(found));
  if (!found.intervals.empty()) sections.push_back(intervals_section(found));
  return sections;
}

// Prints the warnings and the failed gates on stderr.
void tell_faults(const Findings& found) {
  for (const std::string& warning : found.warnings) tell("warning: " + warning);
  for (const Verdict& verdict : found.verdicts) {
    if (!verdict.passed) tell("failed: " + verdict.text);
  }
}

void print_for_people(const Findings& found, GridPrinter& printer) {
  if (!found.conclusion.empty()) printer.say(found.conclusion);
  for (const auto& [text, grid] : sections_of(found)) {
    printer.say(text);
    if (!grid.header.empty()) printer.put(grid);
  }
  for (const Verdict& verdict : found.verdicts) printer.say(verdict_line(verdict));
  printer.flush();
  for (const std::string& warning : found.warnings) {
    tell("warning: " + warning);
    if (printer.format() == Format::kMarkdown) printer.note("Warning: " + warning);
  }
}

void print_for_programs(const Findings& found, GridPrinter& printer) {
  Grid grid{{"kind", "event", "function", "file", "thread", "from", "to", "a", "b", "change",
             "percent", "note", "from_in_b", "to_in_b", "name"}};
  const Cell none;
  const auto add_interval = [&](const char* kind, const IntervalChange& interval) {
    const auto& [thread, from, to, change, from_in_b] = interval;
    grid.rows.push_back(std::vector<Cell>{kind, change.name, none, none, thread, from, to} +
                        change);
    grid.rows.back().insert(grid.rows.back().end(), {none, from_in_b, from_in_b + to - from});
  };
  const std::string event = found.key ? found.key->name : "";
  for (const Change& change : found.totals) {
    grid.rows.push_back(std::vector<Cell>{"total", change.name, none, none, none, none, none} +
                        change);
    grid.rows.back().emplace_back(change.note());
  }
  if (found.first) add_interval("first", *found.first);
  for (const IntervalChange& interval : found.intervals) add_interval("interval", interval);
  for (const Change& change : found.functions) {
    grid.rows.push_back(
        std::vector<Cell>{"function", event, change.name, change.detail, none, none, none} +
        change);
  }
  for (const PlaceChange& place : found.places) {
    grid.rows.push_back(std::vector<Cell>{place.kind, place.change.name, place.change.detail, none,
                                          place.thread, place.from, place.to} +
                        place.change);
    grid.rows.back().insert(grid.rows.back().end(), {none, place.from_in_b, place.to_in_b});
  }
  for (const auto& [kind, changes] :
       {std::pair("region", &found.regions), {"line", &found.lines}}) {
    for (const Change& change : *changes) {
      grid.rows.push_back(std::vector<Cell>{kind, event,
                                            change.detail.empty() ? none : change.detail, none,
                                            none, none, none} +
                          change);
      grid.rows.back().insert(grid.rows.back().end(), {none, none, none, change.name});
    }
  }
  printer.put(grid);
  tell_faults(found);
}

}  // namespace

void print_findings(const Findings& found, GridPrinter& printer) {
  is_for_people(printer.format()) ? print_for_people(found, printer)
                                  : print_for_programs(found, printer);
}

DiffPage::DiffPage(const Comparison& comparison, Side a, Side b)
    : sides_{std::move(a), std::move(b)} {
  if (!comparison.same_clock()) {
    throw Error(fmt::format("--format html: the intervals are {} and {}, so the runs share no axis",
                            clock_text(sides_[0].run.recording().header()),
                            clock_text(sides_[1].run.recording().header())),
                "record both on the same clock, or leave out --format");
  }
  for (Side& side : sides_) side.run.keep_overview(side.metrics);
}

void DiffPage::print(const Findings& found, GridPrinter& printer) const {
  PageContent content{.sections = sections_of(found), .notices = found.warnings};
  const auto note = [&](const std::string& notice) {
    if (std::ranges::count(content.notices, notice) == 0) content.notices.push_back(notice);
  };
  using enum PageVerdict::Tone;
  for (const Verdict& verdict : found.verdicts)
    content.verdicts.push_back({verdict_line(verdict), verdict.passed ? kPassed : kFailed});
  if (!found.conclusion.empty()) content.verdicts.push_back({found.conclusion});
  const bool has_ipc = std::ranges::all_of(sides_, [](const Side& side) {
    return Ratio::instructions_per_cycle(side.run.layout().columns).has_value();
  });
  if (has_ipc) content.ranked_by = found.key;
  for (const PlaceChange& place : found.places) {
    const size_t side = place.kind == "removed" ? 0 : 1;
    const auto& threads = sides_[side].run.itineraries().threads();
    if (!found.is_localised || place.thread > threads.size()) continue;
    const Thread& thread = threads[place.thread - 1].thread;
    content.places.push_back({side, thread.pid, thread.tid,
                              side == 0 ? place.from : place.from_in_b,
                              side == 0 ? place.to : place.to_in_b,
                              fmt::format("Place {}{}{}", content.places.size() + 1,
                                          place.change.detail.empty() ? "" : ": ",
                                          shortened_name(place.change.detail, 30)),
                              true});
  }
  Grid origins{{"event", "where the number comes from"}};
  std::vector<std::string> events;
  for (const auto& [run, path, metrics] : sides_) {
    content.runs.push_back({run.summary().command, path == "-" ? "" : path, &run.overview(),
                            metrics, run.profile() != nullptr});
    raise_alarms(run.summary(), run.overview(), content.runs.size() == 1 ? "Run A" : "Run B",
                 content);
    std::ranges::for_each(run.recording().job().caveats, note);
    std::ranges::for_each(run.overview().notices(), note);
    for (const Column& column : run.layout().columns) {
      if (std::ranges::count(events, column.name) != 0) continue;
      events.push_back(column.name);
      origins.rows.push_back({column.name, origin_words(run.layout(), column)});
    }
  }
  if (sides_[0].run.layout().clock.period != sides_[1].run.layout().clock.period) {
    note("B's counts per row are scaled to the width of A's rows");
  }
  content.sections.push_back({"Origins", origins});
  printer.put(content);
  printer.flush();
  tell_faults(found);
}

}  // namespace perfslice
