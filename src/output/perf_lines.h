#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "analysis/ratio.h"
#include "output/renderer.h"

namespace perfslice {

// What perf's three formats share: a line per event, for each row and for the totals.
class PerfLines : public Renderer {
 public:
  PerfLines(const Layout& layout, Style style, TextBuffer& out);

  void rows(const Table& table) final;
  // As in perf, totals follow rows only if they are asked for.
  void end(const Summary& summary) override;

 protected:
  struct Line {
    const Thread& thread;
    const std::string& label;  // perf's comm-tid, escaped.
    const Row& row;
    bool is_total = false;
    size_t column = 0;
    std::optional<RatioValue> ratio;
    std::optional<double> spread;
  };

  virtual std::string escaped(std::string_view text) const = 0;
  virtual void put_line(const Line& line) = 0;

  // Lines for `total`, under perf's comm-tid, or "process-PID", or "all".
  void put_total(const Total& total, const Summary& summary);

  bool has_event_clock() const { return layout_.clock.kind == Clock::Kind::kEvent; }
  bool is_time(size_t column) const { return layout_.columns[column].unit == Unit::kNanoseconds; }
  std::string_view unit(size_t column) const { return is_time(column) ? "msec" : ""; }
  const std::string& name(size_t column);

  // A clock in time is in seconds, as in perf.
  void put_position(const Row& row);
  // The count, or milliseconds with `decimals`, or <not counted>.
  void put_count(const Line& line, int decimals);
  void put_running_percent(const Row& row);
  // Parsers of perf's output know its last row to be short, and expect no further field on it.
  Notes machine_notes(const Row& row) const;

  const Style style_;

 private:
  struct Entry {
    size_t column;
    std::optional<Ratio> ratio;
  };

  std::vector<Entry> entries_for(const std::vector<size_t>& columns) const;

  std::vector<Entry> row_entries_;
  std::vector<Entry> total_entries_;
  std::vector<std::string> names_;
};

}  // namespace perfslice
