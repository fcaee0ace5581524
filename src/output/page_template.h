#pragma once

#include <string_view>

namespace perfslice {

// page/page.html with its style, its scripts and dygraphs, as the build put them together. It has
// one {{title}}, and then one {{data}}.
extern const std::string_view kPageTemplate;

}  // namespace perfslice
