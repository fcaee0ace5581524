#include "output/formats.h"

#include <algorithm>
#include <array>

#include "core/error.h"

namespace perfslice {
namespace {

using FormatKind = FormatTraits::Kind;

constexpr auto kFormats = std::to_array<FormatTraits>({
    {Format::kTable, "table", FormatKind::kForPeople, true, make_perf_table},
    {Format::kSeparated, nullptr, FormatKind::kForPrograms, true, make_perf_separated},
    {Format::kJson, nullptr, FormatKind::kForPrograms, true, make_perf_json},
    {Format::kCsv, "csv", FormatKind::kForPrograms, false, make_csv},
    {Format::kJsonLines, "jsonl", FormatKind::kForPrograms, false, make_json_lines},
    {Format::kWide, "wide", FormatKind::kForPeople, false, make_wide},
    {Format::kMarkdown, "markdown", FormatKind::kForPeople, true, nullptr},
    {Format::kHtml, "html", FormatKind::kDrawn, true, make_html},
    {Format::kSvg, "svg", FormatKind::kDrawn, false, make_svg},
    {Format::kPerfetto, "perfetto", FormatKind::kDrawn, false, make_perfetto},
});

}  // namespace

std::span<const FormatTraits> all_formats() { return kFormats; }

const FormatTraits& traits_of(Format format) {
  return *std::ranges::find(kFormats, format, &FormatTraits::format);
}

std::unique_ptr<Renderer> make_renderer(const Layout& layout, const Style& style, TextBuffer& out) {
  const FormatTraits& traits = traits_of(style.format);
  if (traits.make == nullptr) {
    throw Error(std::string("--format ") + traits.name + " is not for rows",
                "use it with diff, or with report's --summary or --by-function");
  }
  return traits.make(layout, style, out);
}

}  // namespace perfslice
