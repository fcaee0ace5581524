#include "cli/diff_page.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/error.h"

namespace perfslice {

DiffPage::DiffPage(const Comparison& comparison, Side a, Side b)
    : sides_{std::move(a), std::move(b)} {
  if (!comparison.same_clock()) {
    throw Error(fmt::format("--format html: the intervals are {} and {}, so the runs share no axis",
                            clock_text(sides_[0].run.reading().header()),
                            clock_text(sides_[1].run.reading().header())),
                "record both on the same clock, or leave out --format");
  }
  for (Side& side : sides_) side.run.keep_overview(side.metrics);
}

void DiffPage::print(const Findings& found, Page& page) const {
  PageContent content{.sections = sections_of(found), .notices = found.warnings};
  const auto note = [&](const std::string& notice) {
    if (std::ranges::count(content.notices, notice) == 0) content.notices.push_back(notice);
  };
  Grid origins{{"event", "where the number comes from"}};
  std::vector<std::string> events;
  for (const auto& [run, path, metrics] : sides_) {
    content.runs.push_back(
        {run.summary().command, path == "-" ? "" : path, &run.overview(), metrics});
    std::ranges::for_each(run.reading().setup().caveats, note);
    std::ranges::for_each(run.overview().notices(), note);
    for (const Column& column : run.layout().columns) {
      if (std::ranges::count(events, column.name) != 0) continue;
      events.push_back(column.name);
      origins.rows.push_back({column.name, origin_words(run.layout(), column)});
    }
  }
  if (sides_[0].run.layout().clock.period != sides_[1].run.layout().clock.period) {
    note("B's counts per row are scaled to the width of A's rows");
  }
  content.sections.push_back({"Origins", origins});
  page.put(content);
  page.flush();
  tell_faults(found);
}

}  // namespace perfslice
