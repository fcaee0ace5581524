#include "analysis/metrics/curves.h"

#include <algorithm>

#include "analysis/rows/column_notes.h"
#include "core/column.h"

namespace perfslice {

std::optional<Spread> Spread::find(const std::vector<Column>& columns) {
  const auto place = [&](NativeEvent::Kind kind) {
    const auto is_of_kind = [&](const Column& column) {
      return column.is_native() && std::get<NativeEvent>(column.encoding).kind == kind;
    };
    return static_cast<size_t>(std::ranges::find_if(columns, is_of_kind) - columns.begin());
  };
  using enum NativeEvent::Kind;
  const Spread spread = {place(kCycles), place(kLeastCycles), place(kMostCycles)};
  const bool whole = std::max({spread.median, spread.least, spread.most}) < columns.size();
  return whole ? std::optional(spread) : std::nullopt;
}

std::pair<double, double> Curve::range_of(const Row& row, double value) const {
  if (!spread || row.counts[spread->least] == 0) return {value, value};
  const auto least = static_cast<double>(row.counts[spread->least]);
  const auto most = static_cast<double>(row.counts[spread->most]);
  if (std::holds_alternative<size_t>(source)) return std::minmax({least, value, most});
  const double dividend = value * static_cast<double>(row.counts[spread->median]);
  return std::minmax({dividend / most, value, dividend / least});
}

std::vector<size_t> Curve::parts() const {
  if (const auto* ratio = std::get_if<Ratio>(&source)) return parts_of(*ratio);
  if (const auto* metric = std::get_if<Metric>(&source)) return metric->parts();
  return {std::get<size_t>(source)};
}

Curve::Weight Curve::weight() const {
  if (const auto* ratio = std::get_if<Ratio>(&source)) {
    return {ratio->denominator(), !ratio->denominator()};
  }
  const auto* metric = std::get_if<Metric>(&source);
  return metric != nullptr ? Weight{metric->denominator(), metric->is_per_wall_time()} : Weight{};
}

std::vector<Curve> curves_of(const Layout& layout, const std::vector<Metric>& metrics) {
  const std::vector<Column>& columns = layout.columns;
  std::vector<Curve> curves;
  const std::optional<Ratio> ipc = Ratio::instructions_per_cycle(columns);
  if (ipc) curves.push_back({ipc->name(columns), "IPC", *ipc});
  for (const Metric& metric : metrics) curves.push_back({metric.label(columns), "", metric});

  const std::optional<CpiStack> stack = CpiStack::find(columns);
  const size_t first_event = curves.size();
  for (size_t column = 0; column < columns.size(); ++column) {
    const bool is_clock = column == 0 && layout.clock.kind == Clock::Kind::kEvent;
    const bool is_stacked = stack && std::ranges::count(stack->parts, column) != 0;
    curves.push_back({columns[column].name,
                      columns[column].unit == Unit::kNanoseconds ? "ns per row" : "per row", column,
                      !is_clock && !is_stacked && !columns[column].counts_samples &&
                          !columns[column].is_spread()});
  }
  if (std::ranges::none_of(curves, &Curve::shown)) curves[first_event].shown = true;

  for (size_t column = 0; column < columns.size(); ++column) {
    const std::optional<Ratio> ratio = Ratio::choose(columns, column);
    if (!ratio || std::ranges::count(curves, ratio->name(columns), &Curve::name) != 0) continue;
    // An event clock's rows have no wall time, and a ratio over the clock only repeats the count.
    if (layout.clock.kind == Clock::Kind::kEvent && ratio->denominator().value_or(0) == 0) continue;
    curves.push_back({ratio->name(columns), "", *ratio, false});
  }
  if (const std::optional<Spread> spread = Spread::find(columns)) {
    if (ipc && ipc->denominator() == spread->median) curves[0].spread = spread;
    curves[first_event + spread->median].spread = spread;
  }
  return curves;
}

std::optional<CpiStack> CpiStack::find(const std::vector<Column>& columns) {
  const auto place = [&](const std::string& event) {
    return static_cast<size_t>(std::ranges::find(columns, event, &Column::event) - columns.begin());
  };
  CpiStack stack{place("instructions")};
  for (size_t part = 0; part < kParts.size(); ++part) {
    stack.parts[part] = place(std::string("cycles-") + kParts[part]);
  }
  const bool whole = std::max(stack.instructions, std::ranges::max(stack.parts)) < columns.size();
  return whole ? std::optional(stack) : std::nullopt;
}

}  // namespace perfslice
