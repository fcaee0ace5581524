#include "output/charts/plot.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "analysis/rows/column_notes.h"
#include "core/text.h"
#include "output/charts/axis.h"
#include "output/fields.h"

namespace perfslice {
namespace {

constexpr size_t kMargin = 8;  // A label and a space.
// A Braille character has two columns of four dots.
constexpr size_t kDotsWide = 2;
constexpr size_t kDotsHigh = 4;

constexpr const char* kBold = "1";
constexpr const char* kFaint = "2";
constexpr const char* kRed = "31";
constexpr std::array kCurveColours = {"36", "33", "35", "32"};

struct Glyphs {
  const char* mean;  // The mean's symbol in the legend.
  const char* range;
  const char* beyond;
  const char* upright;
  const char* upright_tick;
  const char* corner;
  const char* level;
  const char* level_tick;
};
constexpr Glyphs kUnicodeGlyphs = {"⠒", "░", "▲", "│", "┤", "└", "─", "┬"};
constexpr Glyphs kAsciiGlyphs = {"*", ":", "^", "|", "+", "+", "-", "+"};

std::string braille(uint8_t dots) {
  return {'\xe2', static_cast<char>(0xa0 | dots >> 6), static_cast<char>(0x80 | (dots & 0x3f))};
}

struct PlotCell {
  uint8_t dots = 0;
  bool in_range = false;
  bool beyond = false;
};

class Plot {
 public:
  Plot(const Overview& overview, const Track& track, const PlotShape& shape)
      : overview_(overview),
        track_(track),
        shape_(shape),
        glyphs_(shape.unicode ? kUnicodeGlyphs : kAsciiGlyphs),
        columns_(std::max(shape.width, kMargin + 6) - kMargin - 2),
        bins_(track.bins.resampled(columns_ * kDotsWide)),
        clock_(overview.layout(), track, columns_ / 11) {}

  std::vector<std::string> draw() {
    add_text(printable(track_text(overview_, track_)));
    for (size_t curve = 0; curve < shape_.charts; ++curve) add_chart(curve);
    add_clock();
    add_phases();
    add_spans();
    add_notes();
    add_key();
    return std::move(lines_);
  }

 private:
  std::string styled(const std::string& text, const char* style) const {
    return shape_.colour && !text.empty() ? fmt::format("\x1b[{}m{}\x1b[0m", style, text) : text;
  }

  size_t room() const { return kMargin + columns_; }
  void add_text(const std::string& text) { lines_.push_back(" " + cut_to_width(text, room())); }

  size_t column_at(double position) const {
    const double column = clock_.share(position) * static_cast<double>(columns_);
    return std::min(static_cast<size_t>(std::max(column, 0.0)), columns_ - 1);
  }

  // Indexed by line from the bottom, then by column.
  std::vector<std::vector<PlotCell>> cells_of(size_t curve, const ValueAxis& axis) const {
    constexpr std::array<std::array<uint8_t, kDotsHigh>, kDotsWide> kDots = {
        {{0x40, 0x04, 0x02, 0x01}, {0x80, 0x20, 0x10, 0x08}}};
    // The labels stand beside the middle of their lines.
    const auto dot_at = [&](double value) {
      const auto dots = static_cast<double>((shape_.chart_height - 1) * kDotsHigh);
      return static_cast<size_t>(std::lround(axis.share(value) * dots)) + 1;
    };
    std::vector cells(shape_.chart_height, std::vector<PlotCell>(columns_));
    for (size_t x = 0; x < bins_.size(); ++x) {
      const Envelope& envelope = bins_[x].curves[curve];
      if (envelope.empty()) continue;
      const size_t column = x / kDotsWide;
      for (size_t y = dot_at(envelope.low); y <= dot_at(envelope.high); ++y) {
        cells[y / kDotsHigh][column].in_range = true;
      }
      cells.back()[column].beyond |= envelope.high > axis.high * (1 + 1e-9);
      const size_t mean = dot_at(envelope.mean());
      const bool is_joined = x != 0 && !bins_[x - 1].curves[curve].empty();
      const size_t before = is_joined ? dot_at(bins_[x - 1].curves[curve].mean()) : mean;
      for (size_t y = std::min(mean, before + 1); y <= std::max(mean, before - 1); ++y) {
        cells[y / kDotsHigh][column].dots |= kDots[x % kDotsWide][y % kDotsHigh];
      }
    }
    return cells;
  }

  std::string text_of(const std::vector<PlotCell>& cells, const char* colour) const {
    std::string line, run;
    const char* run_style = colour;
    for (const PlotCell& cell : cells) {
      std::string glyph = cell.in_range ? glyphs_.range : " ";
      if (cell.dots != 0) glyph = shape_.unicode ? braille(cell.dots) : glyphs_.mean;
      if (cell.beyond) glyph = glyphs_.beyond;
      const char* style = cell.dots != 0 || cell.beyond ? colour : kFaint;
      if (style != run_style && glyph != " ") {
        line += styled(std::exchange(run, ""), std::exchange(run_style, style));
      }
      run += glyph;
    }
    return line + styled(run.substr(0, run.find_last_not_of(' ') + 1), run_style);
  }

  void add_chart(size_t curve) {
    const ValueAxis axis(bins_, curve, 2);
    is_clipped_ |= axis.whole.high > axis.high * (1 + 1e-9);
    const std::string title =
        cut_to_width(printable(curve_title(overview_.curves()[curve])), room());
    const std::string figures = ": " + envelope_text(axis.whole);
    lines_.push_back(" " + styled(title, kBold) +
                     (title.size() + figures.size() <= room() ? figures : ""));
    const auto cells = cells_of(curve, axis);
    const size_t lines_per_tick = (shape_.chart_height - 1) / 2;
    for (size_t line = cells.size(); line-- != 0;) {
      const bool has_tick = line % lines_per_tick == 0;
      const std::string label = has_tick ? axis.ticks[line / lines_per_tick].label : "";
      lines_.push_back(
          fmt::format("{:>{}} {}{}", label.substr(0, kMargin - 1), kMargin - 1,
                      has_tick ? glyphs_.upright_tick : glyphs_.upright,
                      text_of(cells[line], kCurveColours[curve % kCurveColours.size()])));
    }
  }

  void add_clock() {
    std::vector<const char*> rule(columns_, glyphs_.level);
    std::string labels;
    for (const Tick& tick : clock_.ticks) {
      const size_t column = column_at(tick.value);
      rule[column] = glyphs_.level_tick;
      const size_t middle = kMargin + 1 + column;
      const size_t start = std::min(middle - std::min(middle, tick.label.size() / 2),
                                    room() + 1 - std::min(room(), tick.label.size()));
      if (start <= labels.size()) continue;
      labels.append(start - labels.size(), ' ') += tick.label;
    }
    std::string line = std::string(kMargin, ' ') + glyphs_.corner;
    for (const char* glyph : rule) line += glyph;
    const std::string name = cut_to_width(printable(clock_.name), columns_);
    const size_t indent = kMargin + 1 + (columns_ - std::min(columns_, name.size())) / 2;
    lines_.insert(lines_.end(), {line, labels, std::string(indent, ' ') + name});
  }

  // Adds a line under the charts with one character per column, unless it is all spaces.
  void add_strip(const char* name, const std::string& strip, const char* style) {
    const std::string text = strip.substr(0, strip.find_last_not_of(' ') + 1);
    if (text.empty()) return;
    lines_.push_back(fmt::format("{:>{}}  {}", name, kMargin - 1, styled(text, style)));
  }

  // Writes "[name----" over the range, as far as there is room.
  void write_band(std::string& strip, uint64_t begin, uint64_t end, const std::string& name) const {
    const size_t first = column_at(static_cast<double>(begin));
    const size_t last = column_at(static_cast<double>(end));
    const size_t length = std::max<size_t>(last - std::min(last, first) + (end == track_.end), 1);
    std::string band = (length == 1 && name.size() == 1 ? "" : "[") + name;
    std::ranges::replace_if(
        band, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
    band.resize(length, '-');
    strip.replace(first, length, band);
  }

  void add_phases() {
    std::string strip(columns_, ' ');
    for (const Phase& phase : track_.phases)
      write_band(strip, phase.begin, phase.end, phase.kind_name());
    add_strip("phases", strip, kBold);
  }

  // Inner regions are drawn over outer ones.
  void add_spans() {
    const std::vector<Span> spans = track_.spans.within(track_.begin, track_.end);
    std::string strip(columns_, ' ');
    for (const Span& span : spans) {
      if (!span.is_point) write_band(strip, span.begin, span.end, *span.name);
    }
    for (const Span& span : spans) {
      if (span.is_point) strip[column_at(static_cast<double>(span.begin))] = '|';
    }
    add_strip("marks", strip, kBold);
  }

  void add_notes() {
    std::vector<size_t> charted;
    for (size_t curve = 0; curve < shape_.charts; ++curve) {
      std::ranges::copy(overview_.curves()[curve].parts(), std::back_inserter(charted));
    }
    std::string strip(columns_, ' ');
    for (size_t x = 0; x < bins_.size(); ++x) {
      const Notes notes = bins_[x].notes & kNotesOfTotals;
      if (notes_on(notes, overview_.layout().columns, charted) == 0) continue;
      notes_ |= notes;
      strip[x / kDotsWide] = '!';
    }
    add_strip("notes", strip, kRed);
  }

  void add_key() {
    std::string notes;
    if (notes_ != 0)
      notes = "! " + printable(scoped_note_text(notes_, overview_.layout().columns)) + "   ";
    std::string key;
    if (track_.rows > bins_.size() || Spread::find(overview_.layout().columns)) {
      key += fmt::format("{} mean   {} {}   ", glyphs_.mean, glyphs_.range,
                         shade_text(overview_.layout()));
    }
    if (is_clipped_) key += fmt::format("{} above the axis", glyphs_.beyond);
    key = trimmed(key);
    if (display_width(notes + key) <= room()) key.insert(0, std::exchange(notes, {}));
    for (const std::string& line : {notes, key}) {
      if (!line.empty()) add_text(std::string(trimmed(line)));
    }
  }

  const Overview& overview_;
  const Track& track_;
  const PlotShape& shape_;
  const Glyphs& glyphs_;
  const size_t columns_;
  const std::vector<Bin> bins_;
  const ClockAxis clock_;
  std::vector<std::string> lines_;
  Notes notes_ = 0;
  bool is_clipped_ = false;
};

}  // namespace

size_t PlotShape::lines() const {
  // The heading, the clock, the strips of marks and of notes, and the key's two.
  constexpr size_t kOtherLines = 8;
  return kOtherLines + charts * (chart_height + 1);
}

std::vector<std::string> plot_lines(const Overview& overview, const Track& track,
                                    const PlotShape& shape) {
  return Plot(overview, track, shape).draw();
}

}  // namespace perfslice
