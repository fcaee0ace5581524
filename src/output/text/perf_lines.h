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
    std::optional<uint64_t> samples;  // From which the count is estimated.
    bool is_first = false;            // Of its row.
    Notes notes = 0;                  // Those that are true of this event or metric.
    bool ratio_is_doubtful = false;   // Its other event has a note that this one has not.
    bool counted = true;
    CounterTime time;
  };

  virtual std::string escaped(std::string_view text) const = 0;
  virtual void put_line(const Line& line) = 0;
  // As in perf, a further metric has a line without a count. `name` is escaped.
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

  // A clock in time is in seconds, as in perf.
  void put_position(const Row& row);
  // The count, or milliseconds with `decimals`, or <not counted>.
  void put_count(const Line& line, int decimals);
  // It ends in "(approx.)" if the ratio is in more doubt than the count beside it.
  void put_ratio_unit(const Line& line) {
    if (!line.ratio) return;
    out_.put(line.ratio->unit);
    if (line.ratio_is_doubtful) out_.put(" (approx.)");
  }
  void put_running_percent(const CounterTime& time);
  // Parsers of perf's output know its last row to be short, and expect no further field on it.
  Notes machine_notes(const Line& line) const;
  // Escaped; null if the line shows no place.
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
  std::vector<std::string> names_;  // Of the columns, then of the metrics.
  PlaceTexts places_;
};

}  // namespace perfslice
