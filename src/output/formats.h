#pragma once

#include <memory>
#include <span>
#include <string>

#include "output/renderer.h"

namespace perfslice {

using MakeRenderer = std::unique_ptr<Renderer>(const Layout&, const Style&, TextBuffer& out);

struct FormatTraits {
  enum class Kind : uint8_t {
    kForPeople,
    kForPrograms,
    kDrawn,  // One document of charts of the rows.
  };

  Format format;
  const char* name;  // For --format; null if another option chooses it.
  Kind kind;
  bool has_totals;     // If not, --summary prints them on stderr.
  MakeRenderer* make;  // Null if it is only for grids.
};

std::span<const FormatTraits> all_formats();
const FormatTraits& traits_of(Format format);

inline bool is_for_people(Format format) {
  return traits_of(format).kind == FormatTraits::Kind::kForPeople;
}

inline bool is_drawn(Format format) { return traits_of(format).kind == FormatTraits::Kind::kDrawn; }

// The renderer for the style's format. Throws Error if that format cannot show rows.
MakeRenderer make_renderer;

// Each is defined beside its renderer.
MakeRenderer make_perf_table, make_perf_separated, make_perf_json, make_csv, make_json_lines,
    make_wide, make_html, make_svg, make_perfetto;

// The first line of kCsv, with its newline.
std::string csv_header(const Layout& layout, const Style& style);

}  // namespace perfslice
