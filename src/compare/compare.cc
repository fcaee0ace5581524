#include "compare/compare.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/rows/column_notes.h"
#include "compare/code_changes.h"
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
      return parse_metrics(with_recorded(shared_metrics(), definitions, layout), layout);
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
    const ColumnPair key = by_.value_or(changed.value_or(default_event()));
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
    conclude(changed, found);
    return found;
  }

  ColumnPair default_event() const {
    const std::optional<size_t> instructions = find_column(a_.layout(), "instructions:u", "diff");
    return comparison_.pair_of(instructions.value_or(0)).value_or(comparison_.pairs()[0]);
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

  // ", most of it in parse (+1200)", for the function that changed most in the total's direction.
  std::string culprit(ColumnPair event) const {
    if (!comparison_.has_functions()) return "";
    const bool grew = b_.total().counts[event.b] > a_.total().counts[event.a];
    for (const Change& change : function_changes(a_, b_, event, SIZE_MAX)) {
      const long double difference = number_in(change.difference()).value_or(0);
      if ((difference > 0) == grew)
        return fmt::format(", most in {} ({:+.0f})", shortened_name(change.name, 100),
                           static_cast<double>(difference));
    }
    return "";
  }

  void conclude(std::optional<ColumnPair> changed, Findings& found) const {
    if (!changed) {
      if (comparison_.has_intervals() && !found.first)
        found.conclusion = "The runs do not part in any interval, beyond noise.";
      return;
    }
    const auto percent = [](uint64_t a, uint64_t b) {
      return a == 0 ? fmt::format("from 0 to {}", b)
                    : fmt::format("by {:+.3g}%",
                                  100 * (static_cast<double>(b) / static_cast<double>(a) - 1));
    };
    const std::string& event = a_.layout().columns[changed->a].name;
    const uint64_t in_a = a_.total().counts[changed->a];
    const uint64_t in_b = b_.total().counts[changed->b];
    const std::vector<Place>& places = comparison_.places();
    const auto place = std::ranges::find(places, changed->a,
                                         [](const Place& each) { return each.event->columns.a; });
    // A place stands out if it has much more than its share of the change.
    if (place != places.end()) {
      const double share_of_run =
          static_cast<double>(place->a) / static_cast<double>(std::max<uint64_t>(in_a, 1));
      const double share_of_change =
          std::abs(place->change()) /
          std::max(std::abs(static_cast<double>(in_b) - static_cast<double>(in_a)), 1.0);
      found.is_localised =
          share_of_run < 0.9 &&
          share_of_change > std::min(std::max(2 * share_of_run, 0.2), (1 + share_of_run) / 2);
    }
    if (!found.is_localised) {
      found.conclusion = fmt::format("The runs differ{}: {} changed {}{}.",
                                     comparison_.has_intervals() ? " throughout" : "", event,
                                     percent(in_a, in_b), culprit(*changed));
      return;
    }
    const std::string function =
        place->function ? ", most in " + shortened_name(keys_[*place->function].name, 100) : "";
    const std::string thread =
        std::max(a_.itineraries().threads().size(), b_.itineraries().threads().size()) > 1
            ? fmt::format(" of thread {}", place->thread + 1)
            : "";
    found.conclusion =
        place->is_inserted
            ? fmt::format("B has work that A lacks, from {} to {} {}{}: {} {}{}.", place->b_from,
                          place->b_to, found.clock, thread, place->b, event, function)
        : place->is_removed
            ? fmt::format("B lacks work that A has, from {} to {} {}{}: {} {}{}.", place->a_from,
                          place->a_to, found.clock, thread, place->a, event, function)
            : fmt::format("The runs differ most from {} to {} {}{} in A: there {} changed {}{}.",
                          place->a_from, place->a_to, found.clock, thread, event,
                          percent(place->a, place->b), function);
  }

  // [EVENT@][region:|function:]NAME[+callees]
  std::optional<Change> named_part(const Gate& gate) const {
    if (comparison_.pairs().empty()) return std::nullopt;
    std::string_view name = gate.name;
    ColumnPair event = default_event();
    const size_t at = name.find('@');
    if (const auto column = at != std::string_view::npos
                                ? find_column(a_.layout(), name.substr(0, at), gate.option())
                                : std::nullopt) {
      const std::optional<ColumnPair> pair = comparison_.pair_of(*column);
      if (!pair || a_.layout().columns[pair->a].name != b_.layout().columns[pair->b].name)
        return std::nullopt;
      event = *pair;
      name = trimmed(name.substr(at + 1));
    }
    const auto take = [&](std::string_view word, bool at_end) {
      const bool has = at_end ? lowercase(name).ends_with(word) : lowercase(name).starts_with(word);
      if (has)
        name =
            trimmed(at_end ? name.substr(0, name.size() - word.size()) : name.substr(word.size()));
      return has;
    };
    const bool is_region = take("region:", false);
    const bool is_function = take("function:", false);
    const bool with_callees = take("+callees", true);
    const std::string& counted = a_.layout().columns[event.a].name;
    std::vector<Change> regions =
        is_function || with_callees ? std::vector<Change>() : region_changes(a_, b_, event);
    auto region = std::ranges::find(regions, name, &Change::name);
    if (region == regions.end())
      region = std::ranges::find(regions, lowercase(name),
                                 [](const Change& each) { return lowercase(each.name); });
    if (region != regions.end())
      return Change{fmt::format("{} in region {}", counted, in_quotes(region->name)), region->a,
                    region->b};
    std::optional<Change> function =
        is_region ? std::nullopt : named_function(a_, b_, event, std::string(name), with_callees);
    if (function)
      function->name = fmt::format("{} in function {}{}", counted, in_quotes(name),
                                   with_callees ? " and its callees" : "");
    return function;
  }

  Verdict verdict_on(const Gate& gate, const Findings& found) const {
    const Change* total = named(gate, found);
    const std::optional<Change> part = total == nullptr ? named_part(gate) : std::nullopt;
    Verdict verdict = judge(gate, part ? &*part : total, a_, b_);
    const std::optional<size_t> column =
        total != nullptr ? find_column(a_.layout(), total->name, gate.option()) : std::nullopt;
    const std::optional<ColumnPair> pair = column ? comparison_.pair_of(*column) : std::nullopt;
    if (verdict.is_over_limit && pair) verdict.text += culprit(*pair);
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
