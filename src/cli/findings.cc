#include "cli/findings.h"

#include <fmt/core.h>
#include "cli/tell.h"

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

void print_for_people(const Findings& found, Page& page) {
  for (const auto& [text, grid] : sections_of(found)) {
    page.say(text);
    if (!grid.header.empty()) page.put(grid);
  }
  page.flush();
  for (const std::string& warning : found.warnings) {
    tell("warning: " + warning);
    if (page.format() == Format::kMarkdown) page.note("Warning: " + warning);
  }
}

void print_for_programs(const Findings& found, Page& page) {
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
  page.put(grid);
  tell_faults(found);
}

}  // namespace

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

void tell_faults(const Findings& found) {
  for (const std::string& warning : found.warnings) tell("warning: " + warning);
  for (const Verdict& verdict : found.verdicts) {
    if (!verdict.passed) tell("failed: " + verdict.text);
  }
}

void print_findings(const Findings& found, Page& page) {
  is_for_people(page.format()) ? print_for_people(found, page) : print_for_programs(found, page);
}

}  // namespace perfslice
