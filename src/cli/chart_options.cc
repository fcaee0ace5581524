#include "cli/chart_options.h"

#include <algorithm>

#include "cli/formulas.h"
#include "core/error.h"
#include "core/text.h"

namespace perfslice {
namespace {

std::optional<Curve> curve_named(std::string_view text, const Layout& layout,
                                 const std::vector<Curve>& curves) {
  const std::string name = lowercase(trimmed(text));
  for (const Curve& curve : curves) {
    const auto* metric = std::get_if<Metric>(&curve.source);
    if (lowercase(curve.name) == name || (metric != nullptr && lowercase(metric->name()) == name)) {
      return curve;
    }
  }
  if (name == "ipc" && curves[0].unit == "IPC") return curves[0];
  const std::optional<size_t> column = find_column(layout, name, "--chart");
  if (!column) return std::nullopt;
  return *std::ranges::find(curves, layout.columns[*column].name, &Curve::name);
}

Error unknown_curve(const std::string& name, const std::vector<Curve>& curves) {
  std::string known;
  for (const Curve& curve : curves) {
    known += (known.empty() ? "" : ", ") + (curve.unit == "IPC" ? "ipc" : curve.name);
  }
  return Error("--chart: there is no " + in_quotes(name), "choose from " + known);
}

std::vector<Curve> named_curves(const std::vector<std::string>& lists, const Layout& layout,
                                const std::vector<Metric>& metrics) {
  const std::vector<Curve> curves = curves_of(layout, metrics);
  std::vector<Curve> named;
  for (const std::string& list : lists) {
    // An event's own name may hold commas, so the shortest piece that is a name is taken.
    size_t start = 0;
    for (size_t end = 0; end <= list.size(); ++end) {
      if (end < list.size() && list[end] != ',') continue;
      const std::string piece = list.substr(start, end - start);
      const std::optional<Curve> curve = curve_named(piece, layout, curves);
      if (curve && std::ranges::count(named, curve->name, &Curve::name) == 0)
        named.push_back(*curve);
      if (curve || trimmed(piece).empty()) start = end + 1;
    }
    if (start <= list.size()) {
      throw unknown_curve(list.substr(start, list.find(',', start) - start), curves);
    }
  }
  return named;
}

}  // namespace

ChartFlags::ChartFlags(CommandLine& line) {
  line.flag("--plot", plot_, "Chart the rows in the terminal; with --format and -o, keep them too");
  line.values("--chart", names_, "NAMES", "What to chart: ipc, events and metrics, between commas");
}

void ChartFlags::apply(const Layout& layout, OutputOptions& output) const {
  if (!plot_ && !is_drawn(output.format)) {
    if (names_.empty()) return;
    throw Error("--chart has nothing to draw", "add --plot, or --format html, svg or perfetto");
  }
  if (layout.clock.kind == Clock::Kind::kNone && (plot_ || output.format != Format::kHtml)) {
    throw Error("there are only totals, and no rows to draw",
                "measure with an interval, as in -I 1M:instructions");
  }
  output.plot = plot_;
  output.charts = named_curves(names_, layout, output.metrics);
}

}  // namespace perfslice
