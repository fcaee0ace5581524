#pragma once

#include <utility>

#include "analysis/overview.h"
#include "output/renderer.h"

namespace perfslice {

// A format that is written at the end, from an overview of the rows.
class OverviewRenderer : public Renderer {
 public:
  OverviewRenderer(const Layout& layout, TextBuffer& out, std::vector<Curve> curves,
                   const Overview::Limits& limits)
      : Renderer(layout, out), overview_(layout, std::move(curves), limits) {}

  void rows(const Table& table) override { overview_.rows(table); }
  void marked(const Thread& thread, const Mark& mark) override { overview_.marked(thread, mark); }
  void thread_ended(const Thread& thread) override { overview_.thread_ended(thread); }
  void run_ended(const Totals& totals) override { overview_.run_ended(totals); }
  std::vector<std::string> notices() const override { return overview_.notices(); }

 protected:
  Overview overview_;
};

}  // namespace perfslice
