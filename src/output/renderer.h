#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <utility>
#include "analysis/curves.h"
#include "analysis/metric.h"
#include "analysis/summary.h"
#include "analysis/tally.h"
#include "analysis/totals.h"
#include "core/layout.h"
#include "output/text_buffer.h"

namespace perfslice {

// Only a Grid can be printed as kMarkdown.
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

// Whether it makes charts of the rows, as one document.
inline bool is_drawn(Format format) { return format >= Format::kHtml; }

// Keys and values for people.
using Facts = std::vector<std::pair<std::string, std::string>>;

struct Style {
  Format format = Format::kTable;
  std::string separator;  // Of kSeparated.
  // The table's alone; the other formats never vary.
  std::string thousands_mark;
  std::string decimal_mark = ".";
  // Whether kSeparated and kJson follow their rows with totals, as `perf stat --summary` does.
  bool summary_lines = false;
  bool csv_header = true;  // Off when rows are appended to earlier ones.
  std::vector<Metric> metrics;
  bool places = false;  // Whether rows end with their address, function, file and source line.

  // Of charts.
  std::vector<Curve> charts;  // If empty, the format chooses.
  bool phases = false;        // A page always has them.
  std::string input;          // The path of the recording, if there is one.
  Facts facts;
};

// Writes one format. It borrows its layout and its buffer.
class Renderer : public RunTable {
 public:
  Renderer(const Layout& layout, TextBuffer& out) : layout_(layout), out_(out) {}

  // In this order: begin; for each run, run_began, rows and run_ended; then end.
  virtual void begin() {}
  // Asked for just before the end: what it had to leave out.
  virtual std::vector<std::string> notices() const { return {}; }
  virtual void end(const Summary& /*summary*/) {}

  void flush() override { out_.flush(); }

 protected:
  const Layout& layout_;
  TextBuffer& out_;
};

std::unique_ptr<Renderer> make_renderer(const Layout& layout, const Style& style, TextBuffer& out);

// The first line of kCsv, with its newline.
std::string csv_header(const Layout& layout, const Style& style);

}  // namespace perfslice
