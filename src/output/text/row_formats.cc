// The formats with one line per interval: csv, jsonl and wide.
#include <fmt/core.h>

#include <algorithm>

#include "core/text.h"
#include "output/fields.h"
#include "output/formats.h"

namespace perfslice {
namespace {

// pid, tid and interval come before the counts.
constexpr size_t kLeadingFields = 3;

bool has_wall_clock(const Layout& layout) { return layout.clock.kind == Clock::Kind::kWallTime; }

// The fields before the note.
std::vector<std::string> numeric_fields(const Layout& layout) {
  std::vector<std::string> names = {"pid", "tid", "interval"};
  if (has_wall_clock(layout)) names.emplace_back("time-ns");
  for (const Column& column : layout.columns) names.push_back(column.name);
  return names;
}

// The numeric fields after the note. They come last so as not to move a field that scripts rely on.
std::vector<std::string> added_fields(const Layout& layout, const Style& style) {
  std::vector<std::string> names;
  if (layout.per_cpu) names.emplace_back("cpu");
  if (style.position) names.emplace_back("position");
  for (const Metric& metric : style.metrics) names.push_back(metric.label(layout.columns));
  return names;
}

class RowRenderer : public Renderer {
 public:
  RowRenderer(const Layout& layout, Style style, TextBuffer& out, PlaceTexts::Escape escape)
      : Renderer(layout, out), style_(std::move(style)), places_(std::move(escape)) {}

  // Without a clock, the whole run is the one interval.
  void run_ended(const Totals& totals) override {
    if (layout_.clock.kind != Clock::Kind::kNone) return;
    const auto put_total = [&](const Total& total) {
      const Row row = total.row(totals.wall_ns);
      rows({total.thread, {&row, 1}});
    };
    for (const Total& total : totals.threads) put_total(totals.with_ending(total));
    if (totals.threads.empty()) put_total(totals.overall);
  }

 protected:
  bool has_additions() const {
    return layout_.per_cpu || style_.position || !style_.metrics.empty() || style_.places;
  }

  const Style style_;
  PlaceTexts places_;
};

class Csv final : public RowRenderer {
 public:
  Csv(const Layout& layout, const Style& style, TextBuffer& out)
      : RowRenderer(layout, style, out,
                    [](std::string_view text) { return separated_field(text, ","); }) {}

  void begin() override {
    if (style_.csv_header) out_.put(csv_header(layout_, style_));
  }

  void rows(const RowBatch& batch) override {
    const std::string prefix = fmt::format("{},{},", batch.thread.pid, batch.thread.tid);
    const bool wall_clock = has_wall_clock(layout_);
    const bool additions = has_additions();
    for (const Row& row : batch.rows) {
      out_.put(prefix);
      out_.put_integer(row.interval);
      out_.put(',');
      if (wall_clock) {
        out_.put_integer(row.wall_ns);
        out_.put(',');
      }
      const bool whole = row.surely_has_counts();
      for (size_t column = 0; column < row.counts.size(); ++column) {
        if (whole || row.has_count(column)) out_.put_integer(row.counts[column]);
        out_.put(',');
      }
      if (row.labels != nullptr) {
        out_.put(separated_field(note_text(row.notes, *row.labels), ","));
      } else if (row.notes != 0) {
        out_.put(note_text(row.notes));
      }
      if (additions) put_additions(batch.thread, row);
      out_.put('\n');
      out_.end_row();
    }
  }

 private:
  void put_additions(const Thread& thread, const Row& row) {
    if (layout_.per_cpu) {
      out_.put(',');
      out_.put_signed(thread.cpu);
    }
    if (style_.position) {
      out_.put(',');
      out_.put_integer(row.position);
    }
    for (const Metric& metric : style_.metrics) {
      out_.put(',');
      if (const std::optional<double> value = metric.of(row)) out_.put_real(*value);
    }
    if (!style_.places) return;
    out_.put(',');
    if (row.address != 0) out_.put_address(row.address);
    for (const std::string& text : places_.of(*row.place)) {
      out_.put(',');
      out_.put(text);
    }
  }
};

class JsonLines final : public RowRenderer {
 public:
  JsonLines(const Layout& layout, const Style& style, TextBuffer& out)
      : RowRenderer(layout, style, out, json_string) {
    for (const auto& names : {numeric_fields(layout), added_fields(layout, style)}) {
      for (const std::string& name : names) keys_.push_back(fmt::format(",{}:", json_string(name)));
    }
  }

  void rows(const RowBatch& batch) override {
    const std::string prefix =
        fmt::format(R"({{"pid":{},"tid":{},"interval":)", batch.thread.pid, batch.thread.tid);
    for (const Row& row : batch.rows) {
      out_.put(prefix);
      out_.put_integer(row.interval);
      size_t field = kLeadingFields;
      if (has_wall_clock(layout_)) {
        out_.put(keys_[field++]);
        out_.put_integer(row.wall_ns);
      }
      const bool whole = row.surely_has_counts();
      for (size_t column = 0; column < row.counts.size(); ++column) {
        out_.put(keys_[field++]);
        whole || row.has_count(column) ? out_.put_integer(row.counts[column]) : out_.put("null");
      }
      out_.put(R"(,"note":)");
      put_json_note(row.notes, row.labels, out_);
      if (has_additions()) put_additions(batch.thread, row, field);
      out_.put("}\n");
      out_.end_row();
    }
  }

 private:
  void put_additions(const Thread& thread, const Row& row, size_t field) {
    if (layout_.per_cpu) {
      out_.put(keys_[field++]);
      out_.put_signed(thread.cpu);
    }
    if (style_.position) {
      out_.put(keys_[field++]);
      out_.put_integer(row.position);
    }
    for (const Metric& metric : style_.metrics) {
      out_.put(keys_[field++]);
      const std::optional<double> value = metric.of(row);
      value ? out_.put_real(*value) : out_.put("null");
    }
    if (!style_.places) return;
    out_.put(R"(,"address":")");
    if (row.address != 0) out_.put_address(row.address);
    out_.put('"');
    const PlaceTexts::Texts& texts = places_.of(*row.place);
    for (size_t index = 0; index < texts.size(); ++index) {
      out_.put(",\"");
      out_.put(PlaceTexts::kNames[index]);
      out_.put("\":");
      out_.put(texts[index]);
    }
  }

  std::vector<std::string> keys_;
};

class Wide final : public RowRenderer {
 public:
  Wide(const Layout& layout, const Style& style, TextBuffer& out)
      : RowRenderer(layout, style, out, printable), names_(numeric_fields(layout)) {
    // In this format all the numbers come before the note, for readability.
    for (const std::string& name : added_fields(layout, style)) names_.push_back(name);
  }

  void begin() override {
    for (size_t field = 0; field < names_.size(); ++field) {
      out_.put(fmt::format("{:>{}} ", printable(names_[field]), width(field)));
    }
    out_.put(style_.places ? fmt::format("{:<{}}function\n", "note", kNoteWidth) : "note\n");
  }

  void rows(const RowBatch& batch) override {
    for (const Row& row : batch.rows) {
      field_ = 0;
      put_cell([&] { out_.put_signed(batch.thread.pid); });
      put_cell([&] { out_.put_signed(batch.thread.tid); });
      put_cell([&] { out_.put_integer(row.interval); });
      if (has_wall_clock(layout_)) put_cell([&] { out_.put_integer(row.wall_ns); });
      for (size_t column = 0; column < row.counts.size(); ++column) {
        put_cell([&] {
          row.has_count(column) ? out_.put_integer(row.counts[column]) : out_.put(kNotCounted);
        });
      }
      if (layout_.per_cpu) put_cell([&] { out_.put_signed(batch.thread.cpu); });
      if (style_.position) put_cell([&] { out_.put_integer(row.position); });
      for (const Metric& metric : style_.metrics) {
        const std::optional<double> value = metric.of(row);
        put_cell([&] { out_.put(value ? rounded(*value) : "-"); });
      }
      if (row.notes != 0 || row.labels != nullptr || style_.places) put_words(row);
      out_.put('\n');
      out_.end_row();
    }
  }

 private:
  static constexpr size_t kNoteWidth = 10;

  size_t width(size_t field) const {
    return std::max(names_[field].size(), field < kLeadingFields ? 8 : kNotCounted.size());
  }

  template <typename Put>
  void put_cell(Put put) {
    if (field_ != 0) out_.put(' ');
    const size_t start = out_.mark();
    put();
    out_.align_right(start, width(field_++));
  }

  void put_words(const Row& row) {
    out_.put(' ');
    const size_t start = out_.mark();
    out_.put(row.labels != nullptr ? note_text(row.notes, *row.labels) : note_text(row.notes));
    if (!style_.places) return;
    out_.put(' ');
    out_.align_left(start, kNoteWidth);
    out_.put(PlaceTexts::for_people(places_.of(*row.place)));
  }

  std::vector<std::string> names_;
  size_t field_ = 0;
};

}  // namespace

std::string csv_header(const Layout& layout, const Style& style) {
  std::string header;
  for (const std::string& name : numeric_fields(layout)) {
    header.append(separated_field(name, ",")) += ',';
  }
  header += "note";
  for (const std::string& name : added_fields(layout, style))
    header += "," + separated_field(name, ",");
  if (style.places) {
    header += ",address";
    for (const char* name : PlaceTexts::kNames) header.append(",") += name;
  }
  return header + "\n";
}

std::unique_ptr<Renderer> make_csv(const Layout& layout, const Style& style, TextBuffer& out) {
  return std::make_unique<Csv>(layout, style, out);
}

std::unique_ptr<Renderer> make_json_lines(const Layout& layout, const Style& style,
                                          TextBuffer& out) {
  return std::make_unique<JsonLines>(layout, style, out);
}

std::unique_ptr<Renderer> make_wide(const Layout& layout, const Style& style, TextBuffer& out) {
  return std::make_unique<Wide>(layout, style, out);
}

}  // namespace perfslice
