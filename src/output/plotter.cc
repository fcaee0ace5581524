#include "output/plotter.h"

#include <fmt/core.h>

#include <algorithm>

#include "output/axis.h"
#include "output/phase_grid.h"

namespace perfslice {

Plotter::Plotter(const Layout& layout, Style style, Screen screen, TextBuffer& out,
                 std::unique_ptr<Renderer> next)
    : Renderer(layout, out),
      style_(std::move(style)),
      screen_(std::move(screen)),
      next_(std::move(next)),
      overview_(layout, charted_curves(layout, style_.metrics, style_.charts),
                {.bins = 16'384, .spans = 4096, .phases = style_.phases}),
      pinned_(out),
      live_(screen_.live) {}

void Plotter::rows(const Table& table) {
  overview_.rows(table);
  if (style_.format != Format::kTable) next_->rows(table);
  draw_live();
}

void Plotter::marked(const Thread& thread, const Mark& mark) {
  overview_.marked(thread, mark);
  next_->marked(thread, mark);
}

void Plotter::thread_ended(const Thread& thread) {
  overview_.thread_ended(thread);
  next_->thread_ended(thread);
}

void Plotter::flush() {
  next_->flush();
  draw_live();
}

void Plotter::run_ended(const Totals& totals) {
  live_ = false;
  pinned_.release();
  overview_.run_ended(totals);
  next_->run_ended(totals);
}

size_t Plotter::final_charts() const {
  constexpr size_t kMostUnasked = 4;
  return style_.charts.empty() ? std::min(overview_.curves().size(), kMostUnasked)
                               : style_.charts.size();
}

PlotShape Plotter::shape_for(Screen::Size size) const {
  const size_t charts = final_charts();
  return {size.columns, charts, charts > 2 ? 7U : 9U, screen_.unicode, screen_.colour};
}

void Plotter::draw_live() {
  constexpr std::chrono::milliseconds kRedraw(100);
  constexpr size_t kLinesForProgram = 4;
  if (!live_ || std::chrono::steady_clock::now() < due_) return;
  const Track* track = overview_.busiest();
  if (track == nullptr) return;
  due_ = std::chrono::steady_clock::now() + kRedraw;

  const Screen::Size size = screen_.size();
  PlotShape shape = shape_for(size);
  while (shape.lines() + kLinesForProgram > size.lines) {
    if (shape.chart_height > 5 || (shape.charts == 1 && shape.chart_height > 3)) {
      shape.chart_height -= 2;
    } else if (--shape.charts == 0) {
      return pinned_.release();
    }
  }
  std::vector<std::string> lines = plot_lines(overview_, *track, shape);
  lines.resize(shape.lines());
  pinned_.show(lines, size);
}

std::vector<std::string> Plotter::notices() const {
  std::vector<std::string> lines = overview_.notices();
  if (overview_.busiest() == nullptr) lines.emplace_back("there is no row to plot");
  if (final_charts() < overview_.curves().size()) {
    lines.push_back(fmt::format("{} of {} charts are drawn; --chart NAME chooses others",
                                final_charts(), overview_.curves().size()));
  }
  for (const std::string& line : next_->notices()) lines.push_back(line);
  return lines;
}

void Plotter::end(const Summary& summary) {
  pinned_.release();
  if (const Track* track = overview_.busiest()) {
    out_.put('\n');
    for (const std::string& line : plot_lines(overview_, *track, shape_for(screen_.size()))) {
      out_.put(line + "\n");
    }
    if (style_.phases) {
      out_.put('\n');
      put_grid(phase_grid({track}, layout_, style_.metrics, true), {}, out_);
    }
    out_.flush();
  }
  next_->end(summary);
}

}  // namespace perfslice
