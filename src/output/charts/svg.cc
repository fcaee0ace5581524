// A figure for a paper: plain shapes and text, on white, that survive conversion to PDF.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <sstream>
#include <utility>

#include "analysis/rows/column_notes.h"
#include "output/charts/axis.h"
#include "output/fields.h"
#include "output/formats.h"
#include "output/renderer.h"

namespace perfslice {
namespace {

constexpr double kFigureWidth = 720;
constexpr double kLeft = 56;
constexpr double kPlotWidth = 648;
constexpr double kChartHeight = 96;
constexpr double kTextHeight = 16;
constexpr double kLetterWidth = 6.4;
constexpr size_t kPoints = 648;

// Okabe and Ito's palette, which people with any colour vision can tell apart.
constexpr std::array kInks = {"#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"};

class Figure {
 public:
  Figure(const Overview& overview, const Track& track)
      : overview_(overview),
        track_(track),
        bins_(track.bins.resampled(kPoints)),
        clock_(overview.layout(), track, 8) {}

  double height() const { return top_; }

  std::string draw(const std::optional<CpiStack>& stack, const Summary& summary) {
    add_bands();
    for (size_t curve = 0; curve < overview_.curves().size(); ++curve) add_chart(curve);
    if (stack) add_stack(*stack);
    for (const Tick& tick : clock_.ticks)
      add_text(x_at(tick.value), top_ + 6, tick.label, "middle");
    add_text(kLeft + kPlotWidth / 2, top_ + 6 + kTextHeight, clock_.name, "middle");
    top_ += 6 + 2 * kTextHeight;
    add_key();
    // A figure gets copied without the text printed beside it, so it carries the row_remarks
    // itself.
    if ((summary.totals.overall.notes & ~kNoteEstimated) != 0) {
      for (const std::string& notice : summary.notices) add_paragraph("Note: " + notice + ".");
    }
    return std::move(body_);
  }

 private:
  double x_at(double position) const { return kLeft + clock_.share(position) * kPlotWidth; }
  static double x_of(size_t point) {
    return kLeft + static_cast<double>(point) * kPlotWidth / kPoints;
  }
  double y_of(double share) const { return top_ + (1 - share) * kChartHeight; }

  void add_text(double x, double y, const std::string& text, const char* anchor = "start",
                const char* weight = "normal") {
    body_ +=
        fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}" font-weight="{}">{}</text>)"
                    "\n",
                    x, y, anchor, weight, markup_text(text));
  }

  void add_paragraph(const std::string& text) {
    std::istringstream words(text);
    std::string line;
    for (std::string word; words >> word; line += word + " ") {
      if (kLetterWidth * static_cast<double>(line.size() + word.size()) <= kPlotWidth) continue;
      add_text(kLeft, top_ + 8, std::exchange(line, {}));
      top_ += kTextHeight;
    }
    add_text(kLeft, top_ + 8, line);
    top_ += kTextHeight;
  }

  void add_box(double x, double y, double width, double height, const char* ink, double opacity) {
    body_ += fmt::format(
        R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{}" fill="{}" fill-opacity="{}"/>)"
        "\n",
        x, y, width, height, ink, opacity);
  }

  void add_line(const std::string& path, const char* ink, double width) {
    if (path.empty()) return;
    body_ += fmt::format(R"(<path d="{}" fill="none" stroke="{}" stroke-width="{}"/>)"
                         "\n",
                         path, ink, width);
  }

  void add_area(const std::string& path, const char* ink, double opacity) {
    if (path.empty()) return;
    body_ += fmt::format(R"(<path d="{}" fill="{}" fill-opacity="{}"/>)"
                         "\n",
                         path, ink, opacity);
  }

  // An SVG path that steps through the points [first, end), forwards or backwards.
  template <typename Share>
  std::string steps(size_t first, size_t end, bool backwards, Share share) const {
    std::string path, level;
    for (size_t count = 0; count < end - first; ++count) {
      const size_t point = backwards ? end - 1 - count : first + count;
      const std::string y = fmt::format("{:.1f}", y_of(share(bins_[point])));
      if (y == level) continue;
      const double x = x_of(backwards ? point + 1 : point);
      path += count == 0 ? fmt::format("{}{} {}", backwards ? 'L' : 'M', x, y)
                         : fmt::format("H{}V{}", x, y);
      level = y;
    }
    return path + fmt::format("H{}", x_of(backwards ? first : end));
  }

  void add_band(double y, uint64_t begin, uint64_t end, const std::string& name, const char* ink) {
    const double x = x_at(static_cast<double>(begin));
    const double width = std::max(x_at(static_cast<double>(end)) - x - 0.5, 0.5);
    add_box(x, y, width, kTextHeight - 2, ink, 0.35);
    if (kLetterWidth * static_cast<double>(name.size()) + 2 > width) return;
    add_text(x + width / 2, y + 11, name, "middle");
  }

  void add_bands() {
    constexpr size_t kMostLanes = 16;  // Deeper regions are drawn over the last.
    for (const Phase& phase : track_.phases) {
      add_band(top_, phase.begin, phase.end, phase.kind_name(), kInks[phase.kind % kInks.size()]);
    }
    if (!track_.phases.empty()) end_lanes("phases", 1);

    const std::vector<Span> spans = track_.spans.within(track_.begin, track_.end);
    std::vector<uint64_t> lane_ends;
    for (const Span& span : spans) {
      if (span.is_point) continue;
      const auto lane =
          std::min<size_t>(kMostLanes - 1, std::ranges::find_if(lane_ends, [&](uint64_t end) {
                                             return end <= span.begin;
                                           }) - lane_ends.begin());
      lane_ends.resize(std::max(lane_ends.size(), lane + 1));
      lane_ends[lane] = span.end;
      add_band(top_ + static_cast<double>(lane) * kTextHeight, span.begin, span.end, *span.name,
               "#888");
    }
    if (!lane_ends.empty()) end_lanes("regions", lane_ends.size());
    add_points(spans);
  }

  void add_points(const std::vector<Span>& spans) {
    std::string path;
    double next_x = kFigureWidth;
    for (auto span = spans.rbegin(); span != spans.rend(); ++span) {
      if (!span->is_point) continue;
      const double x = x_at(static_cast<double>(span->begin));
      path += fmt::format("M{:.1f} {}v{}", x, top_, kTextHeight - 2);
      const double width = kLetterWidth * static_cast<double>(span->name->size());
      if (x + 4 + width < next_x) add_text(x + 3, top_ + 11, *span->name);
      next_x = x;
    }
    add_line(path, "#000", 1);
    if (!path.empty()) end_lanes("marks", 1);
  }

  void end_lanes(const char* name, size_t lanes) {
    add_text(kLeft - 6, top_ + 11, name, "end");
    top_ += static_cast<double>(lanes) * kTextHeight;
  }

  void begin_chart(const std::string& title, const ValueAxis& axis, std::span<const size_t> parts) {
    add_text(kLeft, top_ + kTextHeight, title, "start", "bold");
    top_ += kTextHeight + 7;
    std::string grid, noted;
    for (const Tick& tick : axis.ticks) {
      const double y = y_of(axis.share(tick.value));
      grid += fmt::format("M{} {:.1f}h{}", kLeft, y, kPlotWidth);
      add_text(kLeft - 6, y + 4, tick.label, "end");
    }
    add_line(grid, "#ddd", 0.6);
    for (size_t point = 0; point < kPoints; ++point) {
      const Notes notes = bins_[point].notes & kNotesOfTotals;
      if (notes_on(notes, overview_.layout().columns, parts) == 0) continue;
      notes_ |= notes;
      noted += fmt::format("M{} {}h1v3h-1z", x_of(point), top_);
    }
    add_area(noted, "#d00", 1);
  }

  void end_chart() {
    std::string frame = fmt::format("M{} {}v{}h{}", kLeft, top_, kChartHeight, kPlotWidth);
    for (const Tick& tick : clock_.ticks) {
      frame += fmt::format("M{:.1f} {}v4", x_at(tick.value), top_ + kChartHeight);
    }
    add_line(frame, "#000", 0.8);
    top_ += kChartHeight + 10;
  }

  void add_chart(size_t curve) {
    const ValueAxis axis(bins_, curve, 3);
    add_text(kLeft + kPlotWidth, top_ + kTextHeight, envelope_text(axis.whole), "end");
    begin_chart(curve_title(overview_.curves()[curve]), axis, overview_.curves()[curve].parts());
    const auto low = [&](const Bin& bin) { return axis.share(bin.curves[curve].low); };
    const auto high = [&](const Bin& bin) { return axis.share(bin.curves[curve].high); };
    const auto mean = [&](const Bin& bin) { return axis.share(bin.curves[curve].mean()); };
    std::string range, line, beyond;
    for (size_t first = 0, end = 0; first < kPoints; first = ++end) {
      for (; end < kPoints && !bins_[end].curves[curve].empty(); ++end) {
        if (bins_[end].curves[curve].high <= axis.high * (1 + 1e-9)) continue;
        beyond += fmt::format("M{} {}l2.5 4h-5z", x_of(end) + 0.5, top_ - 4);
      }
      if (end == first) continue;
      range += steps(first, end, false, high) + steps(first, end, true, low) + "z";
      line += steps(first, end, false, mean);
    }
    is_clipped_ |= !beyond.empty();
    add_area(range, kInks[0], 0.3);
    add_line(line, kInks[0], 1.1);
    add_area(beyond, kInks[0], 1);
    end_chart();
  }

  void add_stack(const CpiStack& stack) {
    const auto cpi = [&](const Bin& bin, size_t parts) {
      if (bin.rows == 0 || bin.counts[stack.instructions] == 0) return 0.0;
      double cycles = 0;
      for (size_t part = 0; part < parts; ++part) {
        cycles += static_cast<double>(bin.counts[stack.parts[part]]);
      }
      return cycles / static_cast<double>(bin.counts[stack.instructions]);
    };
    std::vector<Bin> tops;
    for (const Bin& bin : bins_) {
      const double top = cpi(bin, stack.parts.size());
      tops.push_back({.curves = {{top, top, top, 1}}});
    }
    const ValueAxis axis(tops, 0, 3);
    for (size_t part = 0; part < stack.parts.size(); ++part) {
      const double x = kLeft + kPlotWidth - 72 * static_cast<double>(stack.parts.size() - part);
      add_box(x, top_ + 7, 10, 10, kInks[part], 1);
      add_text(x + 13, top_ + kTextHeight, CpiStack::kParts[part]);
    }
    begin_chart("CPI stack, cycles per insn (model)", axis, stack.parts);
    for (size_t part = 0; part < stack.parts.size(); ++part) {
      add_area(
          steps(0, kPoints, false, [&](const Bin& bin) { return axis.share(cpi(bin, part + 1)); }) +
              steps(0, kPoints, true, [&](const Bin& bin) { return axis.share(cpi(bin, part)); }) +
              "z",
          kInks[part], 1);
    }
    end_chart();
  }

  void add_key() {
    std::string key = track_text(overview_, track_) + ".";
    if (track_.rows > kPoints || Spread::find(overview_.layout().columns)) {
      key += fmt::format(" Line: mean. Shade: {}.", shade_text(overview_.layout()));
    }
    if (is_clipped_) key += " Triangle: above the axis.";
    add_text(kLeft, top_, key);
    if (notes_ != 0)
      add_text(kLeft, top_ += kTextHeight,
               "Red: rows marked " + scoped_note_text(notes_, overview_.layout().columns) + ".");
    top_ += 8;
  }

  const Overview& overview_;
  const Track& track_;
  const std::vector<Bin> bins_;
  const ClockAxis clock_;
  std::string body_;
  double top_ = 6;  // The y at which the next element is drawn.
  Notes notes_ = 0;
  bool is_clipped_ = false;
};

class Svg final : public OverviewRenderer {
 public:
  Svg(const Layout& layout, const Style& style, TextBuffer& out)
      : OverviewRenderer(layout, out, charted_curves(layout, style.metrics, style.charts),
                         {.bins = 16'384, .spans = 2048, .phases = style.phases}),
        stack_(style.charts.empty() ? CpiStack::find(layout.columns) : std::nullopt) {}

  void end(const Summary& summary) override {
    std::string body = "<text x=\"10\" y=\"24\">There is no row to draw.</text>\n";
    double height = 40;
    if (const Track* track = overview_.busiest()) {
      Figure figure(overview_, *track);
      body = figure.draw(stack_, summary);
      height = figure.height();
    }
    out_.put(fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
        R"(font-family="Helvetica, Arial, sans-serif" font-size="11">)"
        "\n<title>{2}</title>\n"
        R"(<rect width="{0}" height="{1}" fill="#fff"/>)"
        "\n{3}</svg>\n",
        kFigureWidth, height, markup_text(summary.command), body));
  }

 private:
  const std::optional<CpiStack> stack_;
};

}  // namespace

std::unique_ptr<Renderer> make_svg(const Layout& layout, const Style& style, TextBuffer& out) {
  return std::make_unique<Svg>(layout, style, out);
}

}  // namespace perfslice
