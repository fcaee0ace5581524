// The format of `perf stat -j`, down to the spaces around its colons.
#include "output/fields.h"
#include "output/formats.h"
#include "output/text/perf_lines.h"

namespace perfslice {
namespace {

class PerfJson final : public PerfLines {
 public:
  using PerfLines::PerfLines;

 private:
  std::string escaped(std::string_view text) const override { return json_string(text); }

  void put_lead(const Line& line) {
    out_.put('{');
    if (!line.is_total) {
      out_.put(R"("interval" : )");
      put_position(line.row);
      out_.put(", ");
    }
    if (line.thread.cpu >= 0) {
      out_.put(R"("cpu" : ")");
      out_.put_signed(line.thread.cpu);
      out_.put(R"(", )");
    } else if (has_labels()) {
      out_.put(R"("thread" : )");
      out_.put(line.label);
      out_.put(", ");
    }
  }

  void put_metric(const Line& line, const std::string& name, std::optional<double> value) override {
    put_lead(line);
    out_.put(R"("metric-value" : )");
    value ? out_.put_real(*value) : out_.put("null");
    out_.put(R"(, "metric-unit" : )");
    out_.put(name);
    put_additions(line);
    out_.put("}\n");
  }

  void put_line(const Line& line) override {
    put_lead(line);
    out_.put(R"("counter-value" : ")");
    put_count(line, 6);
    if (line.counted && !is_time(line.column)) out_.put(".000000");
    out_.put(R"(", "unit" : ")");
    out_.put(unit(line.column));
    out_.put(R"(", "event" : )");
    out_.put(name(line.column));
    if (line.spread) {
      out_.put(R"(, "variance" : )");
      out_.put_fixed(*line.spread, 2);
    }
    out_.put(R"(, "event-runtime" : )");
    out_.put_integer(line.time.running_ns);
    out_.put(R"(, "pcnt-running" : )");
    put_running_percent(line.time);
    out_.put(R"(, "metric-value" : )");
    out_.put_fixed(line.ratio ? line.ratio->value : 0, 6);
    out_.put(R"(, "metric-unit" : ")");
    put_ratio_unit(line);
    out_.put('"');
    put_additions(line);
    out_.put("}\n");
  }

  void put_additions(const Line& line) {
    if (has_event_clock()) {
      out_.put(R"(, "pid" : )");
      out_.put_signed(line.thread.pid);
      out_.put(R"(, "tid" : )");
      out_.put_signed(line.thread.tid);
    }
    const Notes notes = machine_notes(line);
    if (has_event_clock() || notes != 0 || line.row.labels != nullptr) {
      out_.put(R"(, "note" : )");
      put_json_note(notes, line.row.labels, out_);
    }
    if (line.samples) {
      out_.put(R"(, "samples" : )");
      out_.put_integer(*line.samples);
    }
    if (const PlaceTexts::Texts* texts = place(line)) {
      out_.put(R"(, "address" : ")");
      if (line.row.address != 0) out_.put_address(line.row.address);
      out_.put('"');
      for (size_t field = 0; field < texts->size(); ++field) {
        out_.put(R"(, ")");
        out_.put(PlaceTexts::kNames[field]);
        out_.put(R"(" : )");
        out_.put((*texts)[field]);
      }
    }
  }
};

}  // namespace

std::unique_ptr<Renderer> make_perf_json(const Layout& layout, const Style& style,
                                         TextBuffer& out) {
  return std::make_unique<PerfJson>(layout, style, out);
}

}  // namespace perfslice
