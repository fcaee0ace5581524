#pragma once

#include <memory>

#include "output/renderer.h"

namespace perfslice {

// The cases of make_renderer.
std::unique_ptr<Renderer> make_perf_table(const Layout& layout, const Style& style,
                                          TextBuffer& out);
std::unique_ptr<Renderer> make_perf_separated(const Layout& layout, const Style& style,
                                              TextBuffer& out);
std::unique_ptr<Renderer> make_perf_json(const Layout& layout, const Style& style, TextBuffer& out);
std::unique_ptr<Renderer> make_csv(const Layout& layout, const Style& style, TextBuffer& out);
std::unique_ptr<Renderer> make_json_lines(const Layout& layout, const Style& style,
                                          TextBuffer& out);
std::unique_ptr<Renderer> make_wide(const Layout& layout, const Style& style, TextBuffer& out);
std::unique_ptr<Renderer> make_html(const Layout& layout, const Style& style, TextBuffer& out);
std::unique_ptr<Renderer> make_svg(const Layout& layout, const Style& style, TextBuffer& out);
std::unique_ptr<Renderer> make_perfetto(const Layout& layout, const Style& style, TextBuffer& out);

}  // namespace perfslice
