// perf's default format, for people.
#include <fmt/core.h>

#include <algorithm>

#include "core/column.h"
#include "core/text.h"
#include "output/fields.h"
#include "output/formats.h"
#include "output/grids.h"
#include "output/text/perf_lines.h"

namespace perfslice {
namespace {

constexpr size_t kPositionWidth = 16;
constexpr size_t kLabelWidth = 24;
constexpr size_t kCountWidth = 18;
constexpr size_t kUnitWidth = 4;
constexpr size_t kRatioWidth = 8;
constexpr size_t kRatioAndUnitWidth = 35;

class PerfTable final : public PerfLines {
 public:
  PerfTable(const Layout& layout, const Style& style, TextBuffer& out)
      : PerfLines(layout, style, out) {
    for (const Column& column : layout.columns) {
      if (!column.counts_samples) name_width_ = std::max(name_width_, column.name.size());
    }
  }

  void run_began(int32_t command_pid) override {
    command_pid_ = command_pid;
    header_due_ = true;
  }

  void end(const Summary& summary) override {
    out_.put(fmt::format("\n Performance counter stats for '{}'", printable(summary.command)));
    out_.put(summary.runs > 1 ? fmt::format(" ({} runs):\n\n", summary.runs) : ":\n\n");
    const Totals& totals = summary.totals;
    if (!totals.threads.empty()) {
      for (const Total& total : totals.threads) put_total(total, summary);
      out_.put('\n');
    }
    if (!totals.threads.empty() && !layout_.per_cpu) {
      put_process_totals(summary);
      out_.put('\n');
    }
    put_total(totals.overall, summary);
    if (!totals.regions.empty()) {
      out_.put(summary.runs > 1 ? "\n In the last run:\n\n" : "\n");
      put_grid(region_grid(totals, layout_, style_.metrics, true), style_, out_);
    }
    summary.timed ? put_times(summary) : out_.put('\n');
    for (const std::string& notice : summary.notices) {
      out_.put(fmt::format(" Note: {}.\n", printable(notice)));
    }
    if (!summary.notices.empty()) out_.put('\n');
  }

 private:
  std::string escaped(std::string_view text) const override { return printable(text); }

  // Printed with the first row, so that it does not come above the program's own early output.
  void put_header() {
    header_due_ = false;
    const std::string clock = has_event_clock() ? name(0) : "time";
    out_.put(fmt::format("#{:>{}} ", clock, kPositionWidth - 1));
    if (has_labels()) {
      out_.put(fmt::format("{:>{}} ", layout_.per_cpu ? "CPU" : "comm-tid", kLabelWidth));
    }
    out_.put(fmt::format("{:>{}} unit events\n", "counts", kCountWidth));
  }

  // Rewrites the number put since `start` with the locale's marks, and right-aligns it.
  void finish_number(size_t start, size_t width) {
    if (style_.thousands_mark.empty() && style_.decimal_mark == ".") {
      return out_.align_right(start, width);
    }
    plain_number_ = out_.since(start);
    out_.rewind(start);
    const size_t digits =
        std::min(plain_number_.find_first_not_of("0123456789"), plain_number_.size());
    for (size_t at = 0; at < plain_number_.size(); ++at) {
      if (at != 0 && at < digits && (digits - at) % 3 == 0 && !style_.thousands_mark.empty()) {
        out_.put(style_.thousands_mark);
        width += style_.thousands_mark.size() - 1;  // Several bytes, but one character.
      }
      plain_number_[at] == '.' ? out_.put(style_.decimal_mark) : out_.put(plain_number_[at]);
    }
    out_.align_right(start, width);
  }

  void put_decimal(double value, int decimals, size_t width) {
    const size_t start = out_.mark();
    out_.put_fixed(value, decimals);
    finish_number(start, width);
  }

  void put_lead(const Line& line) {
    if (!line.is_total && header_due_) put_header();
    size_t start = out_.mark();
    if (!line.is_total) {
      put_position(line.row);
      out_.align_right(start, kPositionWidth);
      out_.put(' ');
    }
    if (has_labels()) {
      start = out_.mark();
      out_.put(line.label);
      out_.align_right(start, kLabelWidth);
      out_.put(' ');
    }
  }

  void put_metric(const Line& line, const std::string& name, std::optional<double> value) override {
    put_lead(line);
    const size_t name_start = out_.mark() + kCountWidth + kUnitWidth + 2;
    out_.align_left(out_.mark(), kCountWidth + kUnitWidth + 2 + name_width_);
    out_.put(" # ");
    const size_t start = out_.mark();
    out_.put(value ? rounded(*value) : "-");
    finish_number(start, kRatioWidth);
    out_.put(' ');
    out_.put(name);
    if (line.notes != 0) {
      out_.align_left(name_start, name_width_ + kRatioAndUnitWidth);
      out_.put(" (");
      out_.put(note_text(line.notes));
      out_.put(')');
    }
    put_owner(line, name_start);
    out_.put('\n');
  }

  void put_line(const Line& line) override {
    put_lead(line);
    size_t start = out_.mark();
    put_count(line, 2);
    finish_number(start, kCountWidth);
    out_.put(' ');
    start = out_.mark();
    out_.put(unit(line.column));
    out_.align_left(start, kUnitWidth + 1);
    start = out_.mark();
    out_.put(name(line.column));
    if (line.ratio) {
      out_.align_left(start, name_width_);
      out_.put(" # ");
      put_decimal(line.ratio->value, line.ratio->decimals, kRatioWidth);
      out_.put(line.ratio->percent ? "% " : " ");
      put_ratio_unit(line);
    }
    put_remarks(line, start);
    out_.put('\n');
  }

  void put_remarks(const Line& line, size_t name_start) {
    const auto open_remark = [&](std::string_view opening) {
      out_.align_left(name_start, name_width_ + kRatioAndUnitWidth);
      out_.put(opening);
    };
    if (line.spread && line.counted) {
      open_remark(" ");
      put_spread(*line.spread);
    }
    if (line.time.running_ns < line.time.enabled_ns) {
      open_remark(" (");
      put_running_percent(line.time);
      out_.put("%)");
    }
    if (line.is_first && line.row.labels != nullptr) {
      open_remark(" (");
      out_.put(note_text(line.notes, *line.row.labels));
      out_.put(')');
    } else if (line.notes != 0) {
      open_remark(" (");
      out_.put(note_text(line.notes));
      out_.put(')');
    }
    if (line.samples) {
      open_remark(" (");
      out_.put_integer(*line.samples);
      out_.put(*line.samples == 1 ? " sample)" : " samples)");
    }
    put_owner(line, name_start);
  }

  // Whose row it is, and where it ended.
  void put_owner(const Line& line, size_t name_start) {
    // Each thread has its own clock, so rows of any thread but the first must name their thread.
    if (has_event_clock() && !line.is_total && !has_labels() && line.thread.tid != command_pid_ &&
        line.thread.tid != kAllThreads) {
      out_.align_left(name_start, name_width_ + kRatioAndUnitWidth);
      out_.put(" [");
      out_.put(line.label);
      out_.put(']');
    }
    if (line.is_first && place(line) != nullptr) {
      out_.align_left(name_start, name_width_ + kRatioAndUnitWidth);
      out_.put(' ');
      out_.put(PlaceTexts::for_people(*place(line)));
    }
  }

  void put_spread(double percent) {
    out_.put("( +-");
    put_decimal(percent, 2, 6);
    out_.put("% )");
  }

  void put_seconds(uint64_t time_ns, size_t width = kCountWidth) {
    const size_t start = out_.mark();
    out_.put_scaled(time_ns, 9);
    finish_number(start, width);
  }

  void put_times(const Summary& summary) {
    out_.put('\n');
    put_seconds(summary.exit.elapsed_ns);
    if (summary.runs > 1) {
      const auto elapsed_ns = static_cast<double>(summary.exit.elapsed_ns);
      out_.put(" +- ");
      put_seconds(static_cast<uint64_t>(elapsed_ns * summary.elapsed_spread / 100), 0);
      out_.put(" seconds time elapsed  ");
      put_spread(summary.elapsed_spread);
    } else {
      out_.put(" seconds time elapsed");
    }
    out_.put("\n\n");
    // User and system time are unknown for an attached process.
    if (summary.exit.user_ns == 0 && summary.exit.system_ns == 0) return;
    put_seconds(summary.exit.user_ns);
    out_.put(" seconds user\n");
    put_seconds(summary.exit.system_ns);
    out_.put(" seconds sys\n\n");
  }

  size_t name_width_ = 24;
  int32_t command_pid_ = 0;
  bool header_due_ = false;
  std::string plain_number_;
};

}  // namespace

std::unique_ptr<Renderer> make_perf_table(const Layout& layout, const Style& style,
                                          TextBuffer& out) {
  return std::make_unique<PerfTable>(layout, style, out);
}

}  // namespace perfslice
