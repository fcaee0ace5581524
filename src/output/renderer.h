#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "analysis/metrics/curves.h"
#include "analysis/metrics/metric.h"
#include "analysis/overview/overview.h"
#include "analysis/rows/totals.h"
#include "core/layout.h"
#include "output/text_buffer.h"

namespace perfslice {

// The table in formats.cc has an entry for each.
enum class Format : uint8_t {
  kTable,
  kSeparated,
  kJson,
  kCsv,
  kJsonLines,
  kWide,
  kMarkdown,
  kHtml,
  kSvg,
  kPerfetto
};

// Keys and values for people.
using Facts = std::vector<std::pair<std::string, std::string>>;

struct Style {
  Format format = Format::kTable;
  std::string separator;  // For kSeparated.
  // Only the formats for people use these; the others ignore the locale.
  std::string thousands_mark;
  std::string decimal_mark = ".";
  // Whether kSeparated and kJson follow their rows with totals, as `perf stat --summary` does.
  bool summary_lines = false;
  size_t width = 0;        // Of the terminal, which function names are shortened to fit; 0 if none.
  bool csv_header = true;  // Off when rows are appended to earlier ones.
  std::vector<Metric> metrics;
  bool position = false;  // Whether csv, jsonl and wide add the clock's count at each row's end.
  bool places = false;    // Whether rows end with their address, function, file and source line.

  // Settings for charts.
  std::vector<Curve> charts;  // If empty, the format chooses.
  bool phases = false;        // The HTML page always has phases.
  bool has_profile = false;
  std::string input;  // The path of the recording, if there is one.
  Facts facts;
};

// Writes rows and totals in one format. It borrows its layout and its buffer.
class Renderer : public RowSink {
 public:
  Renderer(const Layout& layout, TextBuffer& out) : layout_(layout), out_(out) {}

  // In this order: begin; for each run, run_began, rows and run_ended; then end.
  virtual void begin() {}
  // Remarks on what the renderer had to leave out. Called just before end().
  virtual std::vector<std::string> notices() const { return {}; }
  virtual void end(const Summary& /*summary*/) {}

  void idle() override { out_.flush(); }

 protected:
  const Layout& layout_;
  TextBuffer& out_;
};

// For a format that is written at the end, from an overview of the rows.
class OverviewRenderer : public Renderer {
 public:
  OverviewRenderer(const Layout& layout, TextBuffer& out, std::vector<Curve> curves,
                   const Overview::Limits& limits)
      : Renderer(layout, out), overview_(layout, std::move(curves), limits) {
    next_ = &overview_;
  }

  std::vector<std::string> notices() const override { return overview_.notices(); }

 protected:
  Overview overview_;
};

}  // namespace perfslice
