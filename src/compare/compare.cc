#include "compare/compare.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/rows/column_notes.h"
#include "compare/code_changes.h"
#include "compare/conclusion.h"
#include "compare/gate_subject.h"
#include "core/error.h"
#include "core/text.h"
#include "output/fields.h"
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
        a_(request.a, keys_),
        b_(request.b, keys_),
        comparison_(a_, b_),
        printer_(request.output, true) {
    a_.recording().protect_from(printer_.file());
    b_.recording().protect_from(printer_.file());
  }

  void add_metrics(const std::vector<std::string>& definitions) {
    const auto parse = [&](Layout layout) {
      layout.clock = {};
      std::vector<Metric> metrics =
          parse_metrics(with_recorded(shared_metrics(), definitions, layout), layout);
      if (request_.output.plain_metric_names)
        std::ranges::for_each(metrics, &Metric::keep_plain_name);
      return metrics;
    };
    metrics_a_ = parse(a_.layout());
    metrics_b_ = parse(b_.layout());
  }

  void rank_by(const std::string& event) {
    by_ = comparison_.pair_of(column_of(a_.layout(), event, "--by"));
    if (!by_) throw Error("--by: B lacks " + in_quotes(event), "name an event that both have");
    comparison_.look_only_at(*by_);
  }

  Findings run() {
    for (const Gate& gate : request_.gates) {
      const std::optional<size_t> column = find_column(a_.layout(), gate.name, gate.option());
      if (column && !by_) by_ = comparison_.pair_of(*column);
    }
    std::optional<DiffPage> html;
    if (printer_.format() == Format::kHtml) {
      html.emplace(comparison_, DiffPage::Side{a_, request_.a, metrics_a_},
                   DiffPage::Side{b_, request_.b, metrics_b_});
    }
    comparison_.read();
    Findings found = find(request_.top);
    for (const Gate& gate : request_.gates) found.verdicts.push_back(verdict_on(gate, found));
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
    if (comparison_.pairs().empty()) return found;
    const std::optional<ColumnPair> changed = comparison_.most_changed();
    const ColumnPair key = by_.value_or(changed.value_or(comparison_.default_event()));
    found.key = a_.layout().columns[key.a];
    if (comparison_.has_intervals()) {
      const bool by_event = a_.layout().clock.kind == Clock::Kind::kEvent;
      found.clock = by_event ? a_.layout().columns[0].name : "ns";
      found.first = comparison_.first_interval();
      if (found.first || changed || by_) found.intervals = comparison_.largest_intervals(key, top);
      for (const Place& place : comparison_.places()) {
        if (found.places.size() < top) found.places.push_back(in_words(place));
      }
    }
    found.regions = region_changes(a_, b_, key);
    std::erase_if(found.regions, [](const Change& change) {
      return change.a.index() == change.b.index() && number_in(change.a) == number_in(change.b);
    });
    found.regions.resize(std::min(found.regions.size(), top));
    if (comparison_.has_functions()) {
      found.has_exact_functions = comparison_.has_profiles();
      found.functions = function_changes(a_, b_, key, top);
      found.lines = line_changes(a_, b_, key, top);
    }
    conclude(comparison_, keys_, found);
    return found;
  }

  PlaceChange in_words(const Place& place) const {
    return {place.thread + 1,
            place.a_from,
            place.a_to,
            place.b_from,
            place.b_to,
            place.is_inserted  ? "inserted"
            : place.is_removed ? "removed"
                               : "changed",
            {a_.layout().columns[place.event->columns.a].name, place.a, place.b,
             place.function ? keys_[*place.function].name : ""}};
  }

  Verdict verdict_on(const Gate& gate, const Findings& found) const {
    const Change* total = named(gate, found);
    const std::optional<Change> part =
        total == nullptr ? part_named_by(gate, comparison_) : std::nullopt;
    Verdict verdict = judge(gate, part ? &*part : total, a_, b_);
    const std::optional<size_t> column =
        total != nullptr ? find_column(a_.layout(), total->name, gate.option()) : std::nullopt;
    const std::optional<ColumnPair> pair = column ? comparison_.pair_of(*column) : std::nullopt;
    if (verdict.is_over_limit && pair) verdict.text += culprit(comparison_, *pair);
    return verdict;
  }

  const Change* named(const Gate& gate, const Findings& found) const {
    std::string name = gate.name;
    for (const ComparedRun* run : {&b_, &a_}) {
      if (const auto column = find_column(run->layout(), gate.name, gate.option())) {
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
  FunctionKeys keys_;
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
