#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "analysis/summary.h"
#include "analysis/table.h"
#include "analysis/totals.h"
#include "core/layout.h"
#include "output/text_buffer.h"

namespace perfslice {

enum class Format : uint8_t { kTable, kSeparated, kJson, kCsv, kJsonLines, kWide };

struct Style {
  Format format = Format::kTable;
  std::string separator;  // Of kSeparated.
  // The table's alone; the other formats never vary.
  std::string thousands_mark;
  std::string decimal_mark = ".";
  // Whether kSeparated and kJson follow their rows with totals, as `perf stat --summary` does.
  bool summary_lines = false;
  bool csv_header = true;  // Off when rows are appended to earlier ones.
};

// Writes one format. It borrows its layout and its buffer.
class Renderer : public TableSink {
 public:
  Renderer(const Layout& layout, TextBuffer& out) : layout_(layout), out_(out) {}

  // In this order: begin; for each run, run_began, rows and run_ended; then end.
  virtual void begin() {}
  virtual void run_began(int32_t /*command_pid*/) {}
  virtual void run_ended(const Totals& /*totals*/) {}
  virtual void end(const Summary& /*summary*/) {}

  void flush() override { out_.flush(); }

 protected:
  const Layout& layout_;
  TextBuffer& out_;
};

std::unique_ptr<Renderer> make_renderer(const Layout& layout, const Style& style, TextBuffer& out);

// The first line of kCsv, with its newline.
std::string csv_header(const Layout& layout);

}  // namespace perfslice
