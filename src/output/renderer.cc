#include "output/renderer.h"

#include "output/formats.h"

namespace perfslice {

std::unique_ptr<Renderer> make_renderer(const Layout& layout, const Style& style, TextBuffer& out) {
  switch (style.format) {
    case Format::kSeparated:
      return make_perf_separated(layout, style, out);
    case Format::kJson:
      return make_perf_json(layout, style, out);
    case Format::kCsv:
      return make_csv(layout, style, out);
    case Format::kJsonLines:
      return make_json_lines(layout, style, out);
    case Format::kWide:
      return make_wide(layout, style, out);
    case Format::kHtml:
      return make_html(layout, style, out);
    case Format::kSvg:
      return make_svg(layout, style, out);
    case Format::kPerfetto:
      return make_perfetto(layout, style, out);
    case Format::kTable:
    case Format::kMarkdown:
      break;
  }
  return make_perf_table(layout, style, out);
}

}  // namespace perfslice
