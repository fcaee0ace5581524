#include "compare/compare.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/rows/column_notes.h"
#include "core/error.h"
#include "core/text.h"
#include "report/formulas.h"

namespace perfslice {
namespace {

bool uses_ticks(const Metric& metric, const Layout& layout) {
  return std::ranges::any_of(metric.parts(),
                             [&](size_t column) { return layout.columns[column].counts_ticks(); });
}

class Diff {
 public:
  explicit Diff(const CompareRequest& request)
      : request_(request),
        a_(request.a),
        b_(request.b),
        comparison_(a_, b_),
        printer_(request.output, true) {
    a_.recording().protect_from(printer_.file());
    b_.recording().protect_from(printer_.file());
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

  Findings run() {
    for (const Gate& gate : request_.gates) {
      const std::optional<size_t> column = find_column(a_.layout(), gate.name, "--fail-above");
      if (column && !by_) by_ = comparison_.pair_of(*column);
    }
    std::optional<DiffPage> html;
    if (printer_.format() == Format::kHtml) {
      html.emplace(comparison_, DiffPage::Side{a_, request_.a, metrics_a_},
                   DiffPage::Side{b_, request_.b, metrics_b_});
    }
    comparison_.read();
    Findings found = find(request_.top);
    for (const Gate& gate : request_.gates)
      found.verdicts.push_back(judge(gate, named(gate, found), a_, b_));
    html ? html->print(found, printer_) : print_findings(found, printer_);
    printer_.finish();
    a_.recording().check_readable();
    b_.recording().check_readable();
    return found;
  }

 private:
  std::vector<std::string> shared_metrics() const {
    std::vector<std::string> shared = a_.recording().header().job.metrics;
    std::erase_if(shared, [&](const std::string& definition) {
      return std::ranges::count(b_.recording().header().job.metrics, definition) == 0;
    });
    return shared;
  }

  Findings find(size_t top) const {
    const auto title = [](const ComparedRun& run) {
      return fmt::format("{} ({})", run.recording().name(), run.summary().command);
    };
    Findings found{title(a_), title(b_)};
    found.warnings = comparability_warnings(a_, b_, comparison_.pairs());
    found.totals = comparison_.totals();
    for (size_t index = 0; index < metrics_a_.size(); ++index) {
      const bool same_unit =
          uses_ticks(metrics_a_[index], a_.layout()) == uses_ticks(metrics_b_[index], b_.layout());
      const std::string in_a = metrics_a_[index].label(a_.layout().columns);
      const std::string in_b = metrics_b_[index].label(b_.layout().columns);
      found.totals.push_back(
          {in_a, cell_of(metrics_a_[index].of(a_.total())),
           same_unit ? cell_of(metrics_b_[index].of(b_.total())) : Cell(), in_a == in_b ? "" : in_b,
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

  const CompareRequest& request_;
  ComparedRun a_;
  ComparedRun b_;
  Comparison comparison_;
  GridPrinter printer_;
  std::vector<Metric> metrics_a_, metrics_b_;
  std::optional<ColumnPair> by_;
};

}  // namespace

Findings compare(const CompareRequest& request) {
  Diff diff(request);
  diff.add_metrics(request.output.metric_definitions);
  if (request.by) diff.rank_by(*request.by);
  return diff.run();
}

}  // namespace perfslice
