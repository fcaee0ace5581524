#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "analysis/overview/overview.h"
#include "output/charts/plot.h"
#include "output/renderer.h"
#include "output/text_buffer.h"

namespace perfslice {

// The terminal on which a plot is shown.
struct Screen {
  struct Size {
    size_t columns = 80;
    size_t lines = 24;

    bool operator==(const Size&) const = default;
  };

  std::function<Size()> size;  // It may change at any time.
  bool unicode = false;
  bool colour = false;
  bool live = false;  // Whether to draw while rows are still arriving.
};

// The bottom lines of a terminal, kept out of its scroll region so that the measured program can go
// on writing above them. The cursor always returns to where that program left it.
class PinnedLines {
 public:
  explicit PinnedLines(TextBuffer& out) : out_(out) {}
  PinnedLines(const PinnedLines&) = delete;
  PinnedLines& operator=(const PinnedLines&) = delete;
  ~PinnedLines() { release(); }

  // There must be fewer `lines` than the terminal has.
  void show(const std::vector<std::string>& lines, Screen::Size size);
  // Erases the pinned lines, and lets the whole terminal scroll again.
  void release();

 private:
  TextBuffer& out_;
  Screen::Size size_;
  size_t pinned_ = 0;
};

// --plot: draws charts of the busiest thread, before the totals of the `inner` renderer. If that is
// perf's table, the charts replace its rows.
class Plotter final : public Renderer {
 public:
  Plotter(const Layout& layout, Style style, Screen screen, TextBuffer& out,
          std::unique_ptr<Renderer> inner);

  void begin() override { inner_->begin(); }
  void rows(const RowBatch& batch) override;
  void marked(const Thread& thread, const Mark& mark) override;
  void thread_ended(const Thread& thread) override;
  void idle() override;
  void run_ended(const Totals& totals) override;
  std::vector<std::string> notices() const override;
  void end(const Summary& summary) override;

 private:
  PlotShape shape_for(Screen::Size size) const;
  size_t final_charts() const;
  void draw_live();

  const Style style_;
  const Screen screen_;
  const std::unique_ptr<Renderer> inner_;
  Overview overview_;
  PinnedLines pinned_;
  std::chrono::steady_clock::time_point due_;
  bool live_;
};

}  // namespace perfslice
