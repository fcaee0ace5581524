#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "analysis/metrics/ratio.h"
#include "output/fields.h"
#include "output/renderer.h"

namespace perfslice {

// What perf's three formats share: a line per event, for each row and for the totals.
class PerfLines : public Renderer {
 public:
  PerfLines(const Layout& layout, Style style, TextBuffer& out);

  void rows(const RowBatch& batch) final;
  // As in perf, totals follow rows only if they are asked for.
  void end(const Summary& summary) override;

 protected:
  struct Line {
    const Thread& thread;
    const std::string& label;  // perf's comm-tid or CPUn, escaped.
    const Row& row;
    bool is_total = false;
    size_t column = 0;
    std::optional<RatioValue> ratio;
    std::optional<double> spread;
    std::optional<uint64_t> samples;  // How many samples the estimate is based on.
    bool is_first = false;            // The first line of its row.
    Notes notes = 0;                  // The notes that apply to this event or metric.
    bool ratio_is_doubtful = false;   // The ratio's other event has a note that this one lacks.
    bool counted = true;
    CounterTime time;
  };

  virtual std::string escaped(std::string_view text) const = 0;
  virtual void put_line(const Line& line) = 0;
  // As in perf, an extra metric gets a line without a count. `name` is already escaped.
  virtual void put_metric(const Line& line, const std::string& name,
                          std::optional<double> value) = 0;

  // Lines for `total`, under perf's comm-tid, or "process-PID", or "all".
  void put_total(const Total& total, const Summary& summary);
  void put_process_totals(const Summary& summary);

  bool has_event_clock() const { return layout_.clock.kind == Clock::Kind::kEvent; }
  bool has_labels() const { return layout_.per_thread || layout_.per_cpu; }
  bool is_time(size_t column) const { return layout_.columns[column].unit == Unit::kNanoseconds; }
  std::string_view unit(size_t column) const { return is_time(column) ? "msec" : ""; }
  const std::string& name(size_t column);

  // A clock that counts time is printed in seconds, as in perf.
  void put_position(const Row& row);
  // The count, or milliseconds with `decimals`, or <not counted>.
  void put_count(const Line& line, int decimals);
  // Appends "(approx.)" if the ratio is less certain than the count beside it.
  void put_ratio_unit(const Line& line) {
    if (!line.ratio) return;
    out_.put(line.ratio->unit);
    if (line.ratio_is_doubtful) out_.put(" (approx.)");
  }
  void put_running_percent(const CounterTime& time);
  // The notes for -x and -j. Parsers of perf's output know that its last row is short, and expect
  // no extra field on it, so `partial` is left out of wall-time rows.
  Notes machine_notes(const Line& line) const;
  // The escaped function, file and source line; null if the line shows none.
  const PlaceTexts::Texts* place(const Line& line);

  const Style style_;

 private:
  struct Entry {
    size_t column;
    std::optional<Ratio> ratio;
    std::vector<size_t> ratio_parts;
    std::optional<size_t> samples;
  };

  void put_lines(Line line, const std::vector<Entry>& entries,
                 const std::vector<double>* spreads = nullptr);

  void narrow_notes(Line& line, const Entry& entry) const;
  std::vector<Entry> entries_for(const std::vector<size_t>& columns) const;

  std::vector<Entry> row_entries_;
  std::vector<Entry> total_entries_;
  std::vector<std::vector<size_t>> metric_parts_;
  std::vector<std::string> names_;  // The columns' names, then the metrics'.
  PlaceTexts places_;
};

}  // namespace perfslice
