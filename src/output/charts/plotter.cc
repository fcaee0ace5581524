#include "output/charts/plotter.h"

#include <fmt/core.h>

#include <algorithm>

#include "output/charts/axis.h"
#include "output/grids.h"

namespace perfslice {
namespace {

constexpr const char* kSaveCursor = "\0337";
constexpr const char* kRestoreCursor = "\0338";
constexpr const char* kLineDown = "\033D";  // Unlike a newline, it keeps the column.

}  // namespace

void PinnedLines::show(const std::vector<std::string>& lines, Screen::Size size) {
  if (size != size_ || lines.size() != pinned_) {
    release();
    size_ = size;
    pinned_ = lines.size();
    for (size_t line = 0; line < pinned_; ++line) out_.put(kLineDown);
    out_.put(fmt::format("\033[{}A{}\033[1;{}r{}", pinned_, kSaveCursor, size.lines - pinned_,
                         kRestoreCursor));
  }
  out_.put(kSaveCursor);
  size_t place = size.lines - pinned_;
  for (const std::string& line : lines) out_.put(fmt::format("\033[{};1H{}\033[K", ++place, line));
  out_.put(kRestoreCursor);
  out_.flush();
}

void PinnedLines::release() {
  if (pinned_ == 0) return;
  pinned_ = 0;
  out_.put(fmt::format("{}\033[r{}\033[J", kSaveCursor, kRestoreCursor));
  out_.flush();
}

Plotter::Plotter(const Layout& layout, Style style, Screen screen, TextBuffer& out,
                 std::unique_ptr<Renderer> inner)
    : Renderer(layout, out),
      style_(std::move(style)),
      screen_(std::move(screen)),
      inner_(std::move(inner)),
      overview_(layout, charted_curves(layout, style_.metrics, style_.charts),
                {.bins = 16'384, .spans = 4096, .phases = style_.phases}),
      pinned_(out),
      live_(screen_.live) {
  next_ = inner_.get();
}

void Plotter::rows(const RowBatch& batch) {
  overview_.rows(batch);
  if (style_.format != Format::kTable) inner_->rows(batch);
  draw_live();
}

void Plotter::marked(const Thread& thread, const Mark& mark) {
  overview_.marked(thread, mark);
  inner_->marked(thread, mark);
}

void Plotter::thread_ended(const Thread& thread) {
  overview_.thread_ended(thread);
  inner_->thread_ended(thread);
}

void Plotter::idle() {
  inner_->idle();
  draw_live();
}

void Plotter::run_ended(const Totals& totals) {
  live_ = false;
  pinned_.release();
  overview_.run_ended(totals);
  inner_->run_ended(totals);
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
  for (const std::string& line : inner_->notices()) lines.push_back(line);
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
  inner_->end(summary);
}

}  // namespace perfslice
