#include "plan/translate_caveats.h"

#include <fmt/core.h>

#include <algorithm>

namespace perfslice {
namespace {

bool has_origin(const Layout& layout, Origin origin) {
  return std::ranges::count(layout.columns, origin, &Column::origin) != 0;
}

bool has_ticks(const Layout& layout) {
  return std::ranges::count(layout.columns, Encoding(CountedEvent::kTscCycles),
                            &Column::encoding) != 0;
}

bool has_kernel_events(const Layout& layout) {
  return std::ranges::any_of(layout.columns, [](const Column& column) {
    return std::holds_alternative<PerfEncoding>(column.encoding);
  });
}

}  // namespace

std::string announce_translate(const std::string& reason, const Layout& layout) {
  std::vector<std::string> parts;
  if (has_origin(layout, Origin::kCounted)) {
    parts.emplace_back(has_kernel_events(layout)
                           ? "counts named :u are exact and cover user code only"
                           : "counts are exact and cover user code only");
  }
  if (has_ticks(layout)) {
    parts.emplace_back("cycles are time-stamp-counter ticks, which counting inflates");
  }
  if (has_kernel_events(layout)) {
    parts.emplace_back("those named translated/ include the translator's own share");
  }
  if (has_origin(layout, Origin::kModelled)) {
    parts.emplace_back("those named model/ are simulated, not measured");
  }
  std::string text = "using the translate engine, as " + reason;
  for (const std::string& part : parts) text += (&part == parts.data() ? ": " : "; ") + part;
  return text;
}

std::vector<std::string> translate_caveats(const std::vector<Event>& events, const Layout& layout) {
  std::vector<std::string> lines;
  if (has_ticks(layout)) {
    lines.emplace_back(
        "tsc/cycles/ are time-stamp-counter ticks under the translator; counting inflates them");
  }
  if (has_kernel_events(layout)) {
    lines.emplace_back(
        "translated/ events are the kernel's, and include the translator's own time and faults");
  }
  std::string unscoped;
  for (size_t index = 0; index < events.size(); ++index) {
    const Event& event = events[index];
    if (!event.translated || event.scope.empty() || event.scope.starts_with("uk")) continue;
    unscoped += (unscoped.empty() ? "" : ", ") + layout.columns[index].name;
  }
  if (!unscoped.empty()) {
    lines.push_back(fmt::format(
        "what happens inside system calls is also in {}; only --engine perf can leave it out",
        unscoped));
  }
  return lines;
}

}  // namespace perfslice
