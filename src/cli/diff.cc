#include <fmt/core.h>

#include <algorithm>

#include "cli/options/output_options.h"
#include "cli/subcommands.h"
#include "compare/compare.h"
#include "core/error.h"
#include "events/quantity.h"

namespace perfslice {
namespace {

constexpr int kStatusGateFailed = 1;

constexpr const char* kDiffFooter = R"(Examples:
  perfslice diff before.slices after.slices
  perfslice diff main.slices branch.slices --fail-above instructions=1% --format markdown
  perfslice diff before.slices after.slices --format html -o diff.html

The exit status is 1 if a limit is passed or cannot be judged, 125 for a bad file or bad usage,
and otherwise 0.)";

size_t parse_shown(const std::string& text) {
  constexpr uint64_t kMostShown = 1000;
  const uint64_t shown = parse_count(text, "--top");
  if (shown <= kMostShown) return shown;
  throw Error(fmt::format("--top: the limit is {}", kMostShown), "ask for fewer");
}

}  // namespace

int run_diff(const Arguments& arguments) {
  CommandLine line(
      {"diff", "A B", "Shows how each total changed from A to B, and where the runs part.",
       kDiffFooter},
      CommandLine::Operands::kWords);
  CompareRequest request;
  const auto add_gates = [&](const Arguments& lists, bool on_falls) {
    std::ranges::copy(parse_gates(lists, on_falls), std::back_inserter(request.gates));
  };
  line.values("--fail-above", "NAME=N%",
              "Exit 1 if this grew by more: a total, a metric, a region or a\nfunction, as in "
              "cycles@parse or parse+callees. A comma list, or repeat it",
              [&](const Arguments& lists) { add_gates(lists, false); });
  line.values("--fail-below", "NAME=N%", "The same if it fell by more",
              [&](const Arguments& lists) { add_gates(lists, true); });
  line.value("--by", "EVENT", "What ranks places and functions (the event that changed most)",
             request.by);
  line.value("--top", "N", "How many of each to show (5)",
             [&](const std::string& text) { request.top = parse_shown(text); });
  add_output_options(line, request.output, "table (the default), markdown, csv, jsonl or html");
  if (!line.parse(arguments)) return 0;
  if (line.operands().size() != 2) {
    throw Error("diff takes two files", "give the baseline first: perfslice diff A B");
  }
  request.a = line.operands()[0];
  request.b = line.operands()[1];
  if (!request.output.path && !request.output.fd) request.output.path = "-";
  return compare(request).passed() ? 0 : kStatusGateFailed;
}

}  // namespace perfslice
