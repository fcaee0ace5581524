// The trace-event JSON that Perfetto and chrome://tracing open. It is written as the rows come.
#include <fmt/core.h>

#include <map>
#include <utility>

#include "analysis/overview/overview.h"
#include "analysis/rows/column_notes.h"
#include "output/fields.h"
#include "output/formats.h"

namespace perfslice {
namespace {

class Perfetto final : public Renderer {
 public:
  Perfetto(const Layout& layout, const Style& style, TextBuffer& out)
      : Renderer(layout, out),
        curves_(style.charts.empty() ? curves_of(layout, style.metrics) : style.charts),
        by_event_(layout.clock.kind == Clock::Kind::kEvent) {
    // The viewer has no room for every ratio.
    std::erase_if(curves_, [&](const Curve& curve) {
      return style.charts.empty() && !curve.shown && std::holds_alternative<Ratio>(curve.source);
    });
    for (const Curve& curve : curves_) keys_.push_back(json_string(curve.name) + ":");
  }

  void begin() override { out_.put(R"({"displayTimeUnit":"ns","traceEvents":[)"); }

  void rows(const RowBatch& batch) override {
    if (runs_ != 0 || batch.rows.empty()) return;
    Series& series = series_of(batch.thread);
    // Counters belong to a process, so their name identifies the thread, and must not change.
    if (series.head.empty()) {
      series.head = head("C", batch.thread, track_title(batch.thread));
      series.begin = begin_of(batch.rows[0]);
    }
    series.thread = batch.thread;
    series.end = batch.rows.back().position;
    for (const Row& row : batch.rows) {
      put_counters(series, begin_of(row), [&](const Curve& curve) { return curve.of(row); });
      if (row.counted && (row.notes & kNotesOfTotals) == 0) continue;
      const std::string_view note =
          row.counted ? std::string_view(note_text(row.notes & kNotesOfTotals)) : kNotCounted;
      put_event(head("i", batch.thread, note), begin_of(row));
      out_.put(R"(,"cat":"note","s":"t","args":{)");
      put_event_notes(row);
      out_.put("}}");
    }
    rows_ += batch.rows.size();
  }

  void marked(const Thread& thread, const Mark& mark) override {
    constexpr size_t kMostSpans = 1'000'000;
    if (runs_ != 0) return;
    Spans& spans = series_of(row_owner(layout_, thread)).spans;
    spans.marked(thread, mark);
    if (spans.size() > kMostSpans) spans.halve();
  }

  void thread_ended(const Thread& thread) override {
    const auto found = live_.find(key_of(thread));
    if (found == live_.end()) return;
    end_series(found->second);
    live_.erase(found);
  }

  void run_ended(const Totals& /*totals*/) override {
    for (const auto& [key, series] : live_) end_series(series);
    live_.clear();
    ++runs_;
  }

  std::vector<std::string> notices() const override {
    constexpr uint64_t kManyRows = 1'000'000;
    std::vector<std::string> lines;
    if (runs_ > 1) lines.push_back(fmt::format("only the first of {} runs is shown", runs_));
    if (rows_ > kManyRows) lines.emplace_back("so many rows are slow to open; -I merges them");
    if (stride_ > 1) {
      lines.push_back(
          fmt::format("as few as 1 in {} regions and marks of a name are shown", stride_));
    }
    return lines;
  }

  void end(const Summary& summary) override {
    const std::string clock =
        by_event_ ? "1 ns is 1 of each thread's own " + layout_.columns[0].name : "wall time";
    out_.put(fmt::format("\n],\"otherData\":{{\"command\":{},\"clock\":{}",
                         json_string(summary.command), json_string(clock)));
    if (const Notes notes = summary.totals.overall.notes) {
      std::string row_remarks;
      for (const std::string& notice : summary.notices) row_remarks += notice + ".\n";
      out_.put(fmt::format(R"(,"totals":{},"row_remarks":{})",
                           json_string(scoped_note_text(notes, layout_.columns)),
                           json_string(row_remarks)));
    }
    out_.put("}}\n");
  }

 private:
  struct Series {
    Thread thread;
    std::string head;  // The start of its counter events; empty until it has a row.
    uint64_t begin = 0;
    uint64_t end = 0;
    Spans spans;
  };

  Series& series_of(const Thread& thread) { return live_[key_of(thread)]; }

  uint64_t begin_of(const Row& row) const {
    return row.position - (by_event_ ? row.counts[0] : row.wall_ns);
  }

  // The start of an event. Viewers take tid 0 for the idle task, and accept no negative ids.
  static std::string head(const char* phase, const Thread& thread, std::string_view name) {
    const int32_t pid = thread.cpu >= 0 ? 1 : thread.pid;
    const int32_t tid = thread.cpu >= 0 ? thread.cpu + 1 : thread.tid;
    return fmt::format(R"({{"ph":"{}","pid":{},"tid":{},"name":{},"ts":)", phase, pid,
                       tid == kAllThreads ? pid : tid, json_string(name));
  }

  // Writes an event without its closing brace. Timestamps are in microseconds.
  void put_event(const std::string& event_head, uint64_t position) {
    out_.end_row();
    out_.put(std::exchange(is_first_, false) ? "\n" : ",\n");
    out_.put(event_head);
    out_.put_scaled(position, 3);
  }

  // A counter keeps its value until the next event of the same name. Missing values are left out.
  template <typename Value>
  void put_counters(const Series& series, uint64_t position, Value value_of) {
    bool is_open = false;
    for (size_t curve = 0; curve < curves_.size(); ++curve) {
      const std::optional<double> value = value_of(curves_[curve]);
      if (!value) continue;
      if (!is_open) put_event(series.head, position);
      out_.put(std::exchange(is_open, true) ? "," : R"(,"args":{)");
      out_.put(keys_[curve]);
      out_.put_real(*value);
    }
    if (is_open) out_.put("}}");
  }

  void put_event_notes(const Row& row) {
    const char* comma = "";
    for (size_t column = 0; column < layout_.columns.size(); ++column) {
      const Notes notes = notes_on(row, layout_.columns, column) & kNotesOfTotals;
      if (notes == 0) continue;
      out_.put(fmt::format(R"({}{}:"{}")", std::exchange(comma, ","),
                           json_string(layout_.columns[column].name), note_text(notes)));
    }
  }

  void put_name(const char* kind, const Thread& thread, const std::string& name) {
    put_event(head("M", thread, kind), 0);
    out_.put(fmt::format(R"(,"args":{{"name":{}}}}})", json_string(name)));
  }

  void end_series(const Series& series) {
    if (series.head.empty()) return;
    put_counters(series, series.end, [](const Curve&) { return std::optional(0.0); });
    const Thread& thread = series.thread;
    const bool is_thread = thread.cpu < 0 && thread.tid != kAllThreads;
    put_name("thread_name", thread, is_thread ? thread.name : track_title(thread));
    if (!is_thread || thread.tid == thread.pid) {
      put_name("process_name", thread, is_thread ? thread.name : "perfslice");
    }
    stride_ = std::max(stride_, series.spans.stride());
    for (const Span& span : series.spans.within(series.begin, series.end)) {
      put_event(head(span.is_point ? "i" : "X", {span.pid, span.tid}, *span.name), span.begin);
      out_.put(span.is_point ? R"(,"cat":"mark","s":"t")" : R"(,"cat":"region","dur":)");
      if (!span.is_point) out_.put_scaled(span.end - span.begin, 3);
      out_.put('}');
    }
  }

  std::vector<Curve> curves_;
  const bool by_event_;
  std::vector<std::string> keys_;
  std::map<ThreadKey, Series> live_;
  uint64_t rows_ = 0;
  uint64_t runs_ = 0;
  uint64_t stride_ = 1;
  bool is_first_ = true;
};

}  // namespace

std::unique_ptr<Renderer> make_perfetto(const Layout& layout, const Style& style, TextBuffer& out) {
  return std::make_unique<Perfetto>(layout, style, out);
}

}  // namespace perfslice
