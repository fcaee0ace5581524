// The page of one run.
#include <fmt/core.h>

#include <algorithm>

#include "analysis/rows/column_notes.h"
#include "core/column.h"
#include "output/fields.h"
#include "output/formats.h"
#include "output/grids.h"
#include "output/page/page.h"
#include "output/renderer.h"

namespace perfslice {
namespace {

class Html final : public OverviewRenderer {
 public:
  Html(const Layout& layout, Style style, const std::vector<Curve>& curves, TextBuffer& out)
      : OverviewRenderer(layout, out, curves, page_limits(layout, curves.size(), 1)),
        style_(std::move(style)) {}

  void end(const Summary& summary) override {
    PageContent content{
        .runs = {{summary.command, style_.input, &overview_, style_.metrics, style_.has_profile}},
        .notices = summary.notices};
    raise_alarms(summary, overview_, "The run", content);
    for (const RegionTotal& region : summary.totals.regions) {
      const RegionTotal::Instance& slowest = region.slowest;
      if (region.times > 1 && slowest.to > slowest.from)
        content.places.push_back(
            {0, slowest.pid, slowest.tid, slowest.from, slowest.to, "Slowest " + region.name});
    }
    content.sections.push_back(
        {summary.runs > 1 ? fmt::format("Totals: the mean of {} runs", summary.runs) : "Totals",
         totals_grid(summary)});
    if (!summary.totals.regions.empty()) {
      content.sections.push_back(
          {"Regions and marks", region_grid(summary.totals, layout_, style_.metrics)});
    }
    Grid facts{{"", ""}};
    for (const auto& [key, value] : style_.facts) facts.rows.push_back({key, value});
    if (!facts.rows.empty()) content.sections.push_back({"The recording", facts});
    put_page(content, out_);
  }

 private:
  Grid totals_grid(const Summary& summary) const {
    const Row total = summary.totals.overall.row(summary.totals.wall_ns);
    Grid grid{{"event", "total", "ratio", "", "note", "where the number comes from"}};
    for (size_t index = 0; index < layout_.columns.size(); ++index) {
      const Column& column = layout_.columns[index];
      const std::optional<Ratio> ratio = Ratio::choose(layout_.columns, index);
      const Notes notes = notes_on(total, layout_.columns, index);
      Cell value, unit;
      if (const std::optional<RatioValue> found = ratio ? ratio->of(total) : std::nullopt) {
        found->percent ? value = Percent{found->value} : value = found->value;
        const bool is_doubtful = notes_on(total, layout_.columns, parts_of(*ratio)) != notes;
        unit = std::string(found->unit) + (is_doubtful ? " (approx.)" : "");
      }
      grid.rows.push_back(
          {column.name + (column.unit == Unit::kNanoseconds ? " (ns)" : ""),
           total.has_count(index) ? Cell(total.counts[index]) : Cell(std::string(kNotCounted)),
           value, unit, note_text(notes),
           column.counts_samples ? "The number of samples" : origin_words(layout_, column)});
    }
    for (const Metric& metric : style_.metrics) {
      grid.rows.push_back({metric.label(layout_.columns), Cell(), cell_of(metric.of(total)), Cell(),
                           note_text(notes_on(total, layout_.columns, metric.parts())),
                           "A formula over the events above"});
    }
    if (summary.timed) {
      grid.rows.push_back({"elapsed (ns)", summary.exit.elapsed_ns, Cell(), Cell(), Cell(),
                           "Wall time of the whole command, with the cost of measuring it"});
    }
    return grid;
  }

  const Style style_;
};

}  // namespace

std::unique_ptr<Renderer> make_html(const Layout& layout, const Style& style, TextBuffer& out) {
  std::vector<Curve> curves = curves_of(layout, style.metrics);
  for (Curve& curve : curves) {
    if (!style.charts.empty()) {
      curve.shown = std::ranges::count(style.charts, curve.name, &Curve::name) != 0;
    }
  }
  return std::make_unique<Html>(layout, style, curves, out);
}

}  // namespace perfslice
