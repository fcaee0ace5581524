// The formats with one line per interval: csv, jsonl and wide.
#include <fmt/core.h>

#include <algorithm>

#include "output/fields.h"
#include "output/formats.h"

namespace perfslice {
namespace {

// pid, tid and interval come before the counts.
constexpr size_t kLeadingFields = 3;

bool has_wall_clock(const Layout& layout) { return layout.clock.kind == Clock::Kind::kWallTime; }

// All but the note, which is last.
std::vector<std::string> numeric_fields(const Layout& layout) {
  std::vector<std::string> names = {"pid", "tid", "interval"};
  if (has_wall_clock(layout)) names.emplace_back("time-ns");
  for (const Column& column : layout.columns) names.push_back(column.name);
  return names;
}

class RowRenderer : public Renderer {
 public:
  using Renderer::Renderer;

  // Without a clock, the whole run is the one interval.
  void run_ended(const Totals& totals) override {
    if (layout_.clock.kind != Clock::Kind::kNone) return;
    const auto put_total = [&](const Total& total) {
      const Row row = total.row(totals.wall_ns);
      rows({total.thread, {&row, 1}});
    };
    for (const Total& total : totals.threads) put_total(total);
    if (totals.threads.empty()) put_total(totals.overall);
  }
};

class Csv final : public RowRenderer {
 public:
  Csv(const Layout& layout, const Style& style, TextBuffer& out)
      : RowRenderer(layout, out), header_(style.csv_header) {}

  void begin() override {
    if (header_) out_.put(csv_header(layout_));
  }

  void rows(const Table& table) override {
    const std::string prefix = fmt::format("{},{},", table.thread.pid, table.thread.tid);
    const bool wall_clock = has_wall_clock(layout_);
    for (const Row& row : table.rows) {
      out_.put(prefix);
      out_.put_integer(row.interval);
      out_.put(',');
      if (wall_clock) {
        out_.put_integer(row.wall_ns);
        out_.put(',');
      }
      for (const uint64_t count : row.counts) {
        if (row.counted) out_.put_integer(count);
        out_.put(',');
      }
      if (row.notes != 0) out_.put(note_text(row.notes));
      out_.put('\n');
      out_.end_row();
    }
  }

 private:
  bool header_;
};

class JsonLines final : public RowRenderer {
 public:
  JsonLines(const Layout& layout, TextBuffer& out) : RowRenderer(layout, out) {
    for (const std::string& name : numeric_fields(layout)) {
      keys_.push_back(fmt::format(",{}:", json_string(name)));
    }
  }

  void rows(const Table& table) override {
    const std::string prefix =
        fmt::format(R"({{"pid":{},"tid":{},"interval":)", table.thread.pid, table.thread.tid);
    for (const Row& row : table.rows) {
      out_.put(prefix);
      out_.put_integer(row.interval);
      size_t field = kLeadingFields;
      if (has_wall_clock(layout_)) {
        out_.put(keys_[field++]);
        out_.put_integer(row.wall_ns);
      }
      for (const uint64_t count : row.counts) {
        out_.put(keys_[field++]);
        row.counted ? out_.put_integer(count) : out_.put("null");
      }
      out_.put(R"(,"note":")");
      out_.put(note_text(row.notes));
      out_.put("\"}\n");
      out_.end_row();
    }
  }

 private:
  std::vector<std::string> keys_;
};

class Wide final : public RowRenderer {
 public:
  Wide(const Layout& layout, TextBuffer& out)
      : RowRenderer(layout, out), names_(numeric_fields(layout)) {}

  void begin() override {
    for (size_t field = 0; field < names_.size(); ++field) {
      out_.put(fmt::format("{:>{}} ", names_[field], width(field)));
    }
    out_.put("note\n");
  }

  void rows(const Table& table) override {
    for (const Row& row : table.rows) {
      size_t field = 0;
      put_cell(field++, static_cast<uint64_t>(table.thread.pid));
      put_cell(field++, static_cast<uint64_t>(table.thread.tid));
      put_cell(field++, row.interval);
      if (has_wall_clock(layout_)) put_cell(field++, row.wall_ns);
      for (const uint64_t count : row.counts) put_cell(field++, count, row.counted);
      if (row.notes != 0) {
        out_.put(' ');
        out_.put(note_text(row.notes));
      }
      out_.put('\n');
      out_.end_row();
    }
  }

 private:
  size_t width(size_t field) const {
    return std::max(names_[field].size(), field < kLeadingFields ? 8 : kNotCounted.size());
  }

  void put_cell(size_t field, uint64_t value, bool counted = true) {
    if (field != 0) out_.put(' ');
    const size_t start = out_.mark();
    counted ? out_.put_integer(value) : out_.put(kNotCounted);
    out_.align_right(start, width(field));
  }

  std::vector<std::string> names_;
};

}  // namespace

std::string csv_header(const Layout& layout) {
  std::string header;
  for (const std::string& name : numeric_fields(layout)) {
    header.append(separated_field(name, ",")) += ',';
  }
  return header + "note\n";
}

std::unique_ptr<Renderer> make_csv(const Layout& layout, const Style& style, TextBuffer& out) {
  return std::make_unique<Csv>(layout, style, out);
}

std::unique_ptr<Renderer> make_json_lines(const Layout& layout, TextBuffer& out) {
  return std::make_unique<JsonLines>(layout, out);
}

std::unique_ptr<Renderer> make_wide(const Layout& layout, TextBuffer& out) {
  return std::make_unique<Wide>(layout, out);
}

}  // namespace perfslice
