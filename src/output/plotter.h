#pragma once

#include <chrono>
#include <memory>

#include "analysis/overview.h"
#include "output/plot.h"
#include "output/renderer.h"
#include "output/screen.h"

namespace perfslice {

// --plot: charts of the busiest thread, before another renderer's totals. They take the place of
// that one's rows if it is perf's table.
class Plotter final : public Renderer {
 public:
  Plotter(const Layout& layout, Style style, Screen screen, TextBuffer& out,
          std::unique_ptr<Renderer> next);

  void begin() override { next_->begin(); }
  void run_began(int32_t command_pid) override { next_->run_began(command_pid); }
  void rows(const Table& table) override;
  void marked(const Thread& thread, const Mark& mark) override;
  void thread_ended(const Thread& thread) override;
  void flush() override;
  void run_ended(const Totals& totals) override;
  std::vector<std::string> notices() const override;
  void end(const Summary& summary) override;

 private:
  PlotShape shape_for(Screen::Size size) const;
  size_t final_charts() const;
  void draw_live();

  const Style style_;
  const Screen screen_;
  const std::unique_ptr<Renderer> next_;
  Overview overview_;
  PinnedLines pinned_;
  std::chrono::steady_clock::time_point due_;
  bool live_;
};

}  // namespace perfslice
