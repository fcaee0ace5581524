#include "compare/findings.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/error.h"
#include "os/output_file.h"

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
  if (!found.first) return {"The runs do not part in any interval."};
  const auto& [thread, from, to, change] = *found.first;
  return {
      fmt::format("The runs first part in thread {}, from {} to {} {}: {} is {} in A and {} in B.",
                  thread, from, to, found.clock, change.name, std::get<uint64_t>(change.a),
                  std::get<uint64_t>(change.b))};
}

PageSection intervals_section(const Findings& found) {
  Grid grid{{"thread", "from", "to", "A", "B", "change", "percent"}};
  for (const auto& [thread, from, to, change] : found.intervals) {
    grid.rows.push_back(std::vector<Cell>{thread, from, to} + change);
  }
  return {fmt::format("The intervals that differ most in {}:", found.intervals[0].change.name),
          grid};
}

PageSection functions_section(const Findings& found) {
  Grid grid{{"A", "B", "change", "percent", "function", "file"}};
  for (const Change& change : found.functions) {
    grid.rows.push_back(std::vector<Cell>() + change);
    grid.rows.back().insert(grid.rows.back().end(), {change.name, change.detail});
  }
  return {fmt::format("The functions that differ most in {}, by where each row ended:",
                      found.function_event),
          grid};
}

// The findings as sections for people, without the warnings.
std::vector<PageSection> sections_of(const Findings& found) {
  std::vector<PageSection> sections = {totals_section(found)};
  if (!found.clock.empty()) sections.push_back(parting_section(found));
  if (!found.intervals.empty()) sections.push_back(intervals_section(found));
  if (!found.functions.empty()) sections.push_back(functions_section(found));
  for (const Verdict& verdict : found.verdicts) {
    sections.push_back({(verdict.passed ? "Passed: " : "FAILED: ") + verdict.text + "."});
  }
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
  for (const auto& [text, grid] : sections_of(found)) {
    printer.say(text);
    if (!grid.header.empty()) printer.put(grid);
  }
  printer.flush();
  for (const std::string& warning : found.warnings) {
    tell("warning: " + warning);
    if (printer.format() == Format::kMarkdown) printer.note("Warning: " + warning);
  }
}

void print_for_programs(const Findings& found, GridPrinter& printer) {
  Grid grid{{"kind", "event", "function", "file", "thread", "from", "to", "a", "b", "change",
             "percent", "note"}};
  const Cell none;
  const auto add_interval = [&](const char* kind, const IntervalChange& interval) {
    const auto& [thread, from, to, change] = interval;
    grid.rows.push_back(std::vector<Cell>{kind, change.name, none, none, thread, from, to} +
                        change);
  };
  for (const Change& change : found.totals) {
    grid.rows.push_back(std::vector<Cell>{"total", change.name, none, none, none, none, none} +
                        change);
    grid.rows.back().emplace_back(change.note());
  }
  if (found.first) add_interval("first", *found.first);
  for (const IntervalChange& interval : found.intervals) add_interval("interval", interval);
  for (const Change& change : found.functions) {
    grid.rows.push_back(std::vector<Cell>{"function", found.function_event, change.name,
                                          change.detail, none, none, none} +
                        change);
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
  Grid origins{{"event", "where the number comes from"}};
  std::vector<std::string> events;
  for (const auto& [run, path, metrics] : sides_) {
    content.runs.push_back(
        {run.summary().command, path == "-" ? "" : path, &run.overview(), metrics});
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
