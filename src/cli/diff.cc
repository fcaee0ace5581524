#include <fmt/core.h>

#include <algorithm>

#include "analysis/column_notes.h"
#include "cli/comparability.h"
#include "cli/diff_page.h"
#include "cli/findings.h"
#include "cli/formulas.h"
#include "cli/subcommands.h"
#include "core/error.h"
#include "core/text.h"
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

class Diff {
 public:
  Diff(const Arguments& paths, const OutputOptions& output)
      : a_(paths[0]), b_(paths[1]), comparison_(a_, b_), page_(output, true), paths_(paths) {
    a_.reading().protect_from(page_.file());
    b_.reading().protect_from(page_.file());
  }

  void add_metrics(const std::vector<std::string>& definitions) {
    const auto parse = [&](Layout layout) {
      layout.clock = {};
      return parse_metrics(with_recorded(shared_metrics(), definitions, layout), layout);
    };
    metrics_a_ = parse(a_.layout());
    metrics_b_ = parse(b_.layout());
  }

  void rank_by(const std::string& event) {
    by_ = comparison_.pair_of(column_of(a_.layout(), event, "--by"));
    if (!by_) throw Error("--by: B lacks " + in_quotes(event), "name an event that both have");
  }

  int run(const std::vector<Gate>& gates, size_t top) {
    for (const Gate& gate : gates) {
      const std::optional<size_t> column = find_column(a_.layout(), gate.name, "--fail-above");
      if (column && !by_) by_ = comparison_.pair_of(*column);
    }
    std::optional<DiffPage> html;
    if (page_.format() == Format::kHtml) {
      html.emplace(comparison_, DiffPage::Side{a_, paths_[0], metrics_a_},
                   DiffPage::Side{b_, paths_[1], metrics_b_});
    }
    comparison_.read();
    Findings found = find(top);
    for (const Gate& gate : gates)
      found.verdicts.push_back(judge(gate, named(gate, found), a_, b_));
    html ? html->print(found, page_) : print_findings(found, page_);
    page_.finish();
    a_.reading().check_readable();
    b_.reading().check_readable();
    return std::ranges::all_of(found.verdicts, &Verdict::passed) ? 0 : kStatusGateFailed;
  }

 private:
  std::vector<std::string> shared_metrics() const {
    std::vector<std::string> shared = a_.reading().header().metrics;
    std::erase_if(shared, [&](const std::string& definition) {
      return std::ranges::count(b_.reading().header().metrics, definition) == 0;
    });
    return shared;
  }

  Findings find(size_t top) const {
    const auto title = [](const ComparedRun& run) {
      return fmt::format("{} ({})", run.reading().name(), run.summary().command);
    };
    Findings found{title(a_), title(b_)};
    found.warnings = comparability_warnings(a_, b_, comparison_.pairs());
    found.totals = comparison_.totals();
    for (size_t index = 0; index < metrics_a_.size(); ++index) {
      const std::string in_a = metrics_a_[index].label(a_.layout().columns);
      const std::string in_b = metrics_b_[index].label(b_.layout().columns);
      found.totals.push_back(
          {in_a, cell_of(metrics_a_[index].of(a_.total())),
           cell_of(metrics_b_[index].of(b_.total())), in_a == in_b ? "" : in_b,
           notes_on(a_.total(), a_.layout().columns, metrics_a_[index].parts()),
           notes_on(b_.total(), b_.layout().columns, metrics_b_[index].parts())});
    }
    if (comparison_.has_intervals()) {
      const bool by_event = a_.layout().clock.kind == Clock::Kind::kEvent;
      found.clock = by_event ? a_.layout().columns[0].name : "ns";
      found.first = comparison_.first_interval();
      if (found.first || by_) found.intervals = comparison_.largest_intervals(by_, top);
    }
    if (comparison_.has_functions()) {
      const ColumnPair key = comparison_.function_key(by_);
      found.function_event = a_.layout().columns[key.a].name;
      found.functions = comparison_.largest_functions(key, top);
    }
    return found;
  }

  const Change* named(const Gate& gate, const Findings& found) const {
    std::string name = gate.name;
    for (const ComparedRun* run : {&b_, &a_}) {
      if (const auto column = find_column(run->layout(), gate.name, "--fail-above")) {
        name = run->layout().columns[*column].name;
      }
    }
    for (const Metric& metric : metrics_a_) {
      if (lowercase(metric.name()) == lowercase(name)) name = metric.label(a_.layout().columns);
    }
    const auto match = std::ranges::find_if(found.totals, [&](const Change& change) {
      return lowercase(change.name) == lowercase(name) || change.detail == name;
    });
    return match == found.totals.end() ? nullptr : &*match;
  }

  ComparedRun a_;
  ComparedRun b_;
  Comparison comparison_;
  Page page_;
  const Arguments paths_;
  std::vector<Metric> metrics_a_, metrics_b_;
  std::optional<ColumnPair> by_;
};

}  // namespace

int run_diff(const Arguments& arguments) {
  constexpr uint64_t kMostShown = 1000;
  CommandLine line(
      {"diff", "A B", "Shows how each total changed from A to B, and where the runs part.",
       kDiffFooter},
      CommandLine::Operands::kWords);
  std::vector<std::string> limits;
  std::optional<std::string> by, top;
  line.values("--fail-above", limits, "EVENT=N%",
              "Exit 1 if this total or metric grew by more; a comma list, or repeat it");
  line.value("--by", by, "EVENT", "What ranks intervals and functions");
  line.value("--top", top, "N", "How many of each to show (5)");
  OutputFlags output_flags(line, "table (the default), markdown, csv, jsonl or html");
  if (!line.parse(arguments)) return 0;

  if (line.operands().size() != 2) {
    throw Error("diff takes two files", "give the baseline first: perfslice diff A B");
  }
  OutputOptions output = output_flags.options();
  if (!output.path && !output.fd) output.path = "-";
  const std::vector<Gate> gates = parse_gates(limits);
  const uint64_t shown = top ? parse_count(*top, "--top") : 5;
  if (shown > kMostShown)
    throw Error(fmt::format("--top: the limit is {}", kMostShown), "ask for fewer");

  Diff diff(line.operands(), output);
  diff.add_metrics(output_flags.metrics());
  if (by) diff.rank_by(*by);
  return diff.run(gates, shown);
}

}  // namespace perfslice
