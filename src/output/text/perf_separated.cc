// The format of `perf stat -x`.
#include "output/fields.h"
#include "output/formats.h"
#include "output/text/perf_lines.h"

namespace perfslice {
namespace {

class PerfSeparated final : public PerfLines {
 public:
  using PerfLines::PerfLines;

 private:
  std::string escaped(std::string_view text) const override {
    return separated_field(text, style_.separator);
  }

  void next_field() { out_.put(style_.separator); }

  // Quotes the text since `start` if it holds the separator. Our own words need no other escaping.
  void quote_since(size_t start) {
    if (out_.since(start).find(style_.separator) == std::string_view::npos) return;
    const std::string field = escaped(out_.since(start));
    out_.rewind(start);
    out_.put(field);
  }

  void put_word(std::string_view word) {
    const size_t start = out_.mark();
    out_.put(word);
    quote_since(start);
  }

  void put_lead(const Line& line) {
    if (layout_.clock.kind != Clock::Kind::kNone) {
      const size_t start = out_.mark();
      line.is_total ? put_word("summary") : put_position(line.row);
      const bool spaces_separate = style_.separator.find(' ') != std::string::npos;
      if (!has_event_clock() && !spaces_separate) out_.align_right(start, 16);
      next_field();
    }
    if (has_labels()) {
      out_.put(line.label);
      next_field();
    }
  }

  void put_line(const Line& line) override {
    put_lead(line);
    line.counted ? put_count(line, 2) : put_word(kNotCounted);
    next_field();
    put_word(unit(line.column));
    next_field();
    out_.put(name(line.column));
    next_field();
    if (line.spread) {
      const size_t start = out_.mark();
      out_.put_fixed(*line.spread, 2);
      out_.put('%');
      quote_since(start);
      next_field();
    }
    out_.put_integer(line.time.running_ns);
    next_field();
    put_running_percent(line.time);
    next_field();
    if (line.ratio) out_.put_fixed(line.ratio->value, line.ratio->decimals);
    next_field();
    const size_t unit_start = out_.mark();
    put_ratio_unit(line);
    quote_since(unit_start);
    put_additions(line);
    out_.put('\n');
  }

  void put_metric(const Line& line, const std::string& name, std::optional<double> value) override {
    put_lead(line);
    const int empty_fields = line.spread ? 6 : 5;
    for (int field = 0; field < empty_fields; ++field) next_field();
    const size_t start = out_.mark();
    if (value) out_.put_real(*value);
    quote_since(start);
    next_field();
    out_.put(name);
    put_additions(line);
    out_.put('\n');
  }

  void put_additions(const Line& line) {
    if (has_event_clock()) {
      next_field();
      out_.put_signed(line.thread.pid);
      next_field();
      out_.put_signed(line.thread.tid);
    }
    const Notes notes = machine_notes(line);
    if (line.row.labels != nullptr) {
      next_field();
      out_.put(escaped(note_text(notes, *line.row.labels)));
    } else if (has_event_clock() || notes != 0 || line.samples) {
      next_field();
      put_word(note_text(notes));
    }
    if (line.samples) {
      next_field();
      out_.put_integer(*line.samples);
    }
    if (const PlaceTexts::Texts* texts = place(line)) {
      next_field();
      const size_t start = out_.mark();
      if (line.row.address != 0) out_.put_address(line.row.address);
      quote_since(start);
      for (const std::string& text : *texts) {
        next_field();
        out_.put(text);
      }
    }
  }
};

}  // namespace

std::unique_ptr<Renderer> make_perf_separated(const Layout& layout, const Style& style,
                                              TextBuffer& out) {
  return std::make_unique<PerfSeparated>(layout, style, out);
}

}  // namespace perfslice
